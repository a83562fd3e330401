# SPDX-License-Identifier: GPL-2.0-only
"""What the checks of the mount share. tests/vm/mount.bash sets up A, B and THERE."""
import errno
import json
import os
import random
import subprocess
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

from plain_client import node_command, on_node

A, B, WORK = (Path(os.environ[name]) for name in ("A", "B", "WORK"))
THERE = os.environ["THERE"]
KIB, MIB = 1 << 10, 1 << 20
CACHE_SECONDS = 1

SEED = int(os.environ.get("SEED") or random.randrange(1 << 30))
print("seed", SEED, flush=True)
dice = random.Random(SEED)


@contextmanager
def fails(*codes):
    try:
        yield
    except OSError as error:
        assert error.errno in codes, f"{error}, and not {[errno.errorcode[code] for code in codes]}"
    else:
        raise AssertionError(f"no {errno.errorcode[codes[0]]}")


def there(script):
    return on_node(f"cd {THERE}; {script}").strip()


def start_there(script):
    """Returns once the script has printed a line."""
    process = subprocess.Popen(node_command(f"cd {THERE}; {script}"), stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def counters():
    return json.loads(on_node("flashnet-ctl --json stats open"))[0]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def let_the_test_act(action):
    """Has the test's shell run one of its functions."""
    (WORK / "paused.new").write_text(action)
    (WORK / "paused.new").rename(WORK / "paused")
    eventually(lambda: not (WORK / "paused").exists(), 300)


def in_child(function, *arguments):
    """Returns the process id."""
    child = os.fork()
    if child:
        return child
    try:
        function(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def join(*children):
    assert not any([os.waitpid(child, 0)[1] for child in children])
