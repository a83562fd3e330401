# SPDX-License-Identifier: GPL-2.0-only
"""Checks of threads, forks and pickles."""
import errno
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

from common import MIB, URL, data, filesystem, names, on_node, raises
from relay import Relay

CONTENTS = data(MIB)
KEPT_OPEN: list[Any] = []   # until a worker ends


def threads() -> None:
    fs, relay = filesystem(), Relay()

    def work(number: int) -> None:
        for turn in range(4):
            path, contents = f"{relay.remote}/{number}", data(50000 + turn, number)
            fs.pipe(path, contents)
            assert fs.cat_ranges([path] * 2, [0, 100], [100, None]) == [contents[:100],
                                                                        contents[100:]]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def forks() -> None:
    """Another thread is in the library at each fork, and each child exits in the ordinary way."""
    fs, path = filesystem(), f"{URL}/file"
    fs.pipe(path, CONTENTS)
    reader, writer = fs.open(path), fs.open(f"{URL}/written", "wb", block_size=0)
    reader.read(10)
    writer.write(CONTENTS[:9000])
    stop = threading.Event()

    def keep_reading() -> None:
        while not stop.is_set():
            assert reader.pread(50000, 7) == CONTENTS[7:50007]

    pool = ThreadPoolExecutor(1)
    busy = pool.submit(keep_reading)
    for number in range(4):
        if not (child := os.fork()):
            assert reader.read() == CONTENTS[10:]
            fs.pipe(f"{URL}/child-{number}", b"")
            with raises(OSError, errno.EBADF, "only the process"):
                writer.write(b"child")
            if number % 2:
                writer.close()
            sys.exit()
        status = os.waitpid(child, 0)[1]
        if status:
            stop.set()
        assert status == 0
    stop.set()
    busy.result()
    assert names() == [*(f"child-{number}" for number in range(4)), "file"]
    writer.write(CONTENTS[9000:])
    writer.close()
    assert reader.read() == CONTENTS[10:] and on_node("written") == CONTENTS


def read_all(fs: Any, path: str, files: list[Any]) -> list[bytes]:
    KEPT_OPEN.extend(files)
    return [fs.cat(path), *(file.read() for file in files)]


def workers() -> None:
    fs, path = filesystem(timeout=20), f"{URL}/file"
    fs.pipe(path, CONTENTS)
    files = [fs.open(path), fs.open(path, cache_type="bytes")]
    for file in files:
        file.read(10)
    for method in ("fork", "spawn"):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            assert pool.submit(read_all, fs, path, files).result() == [
                CONTENTS, CONTENTS[10:], CONTENTS[10:]]

    pickled = pickle.dumps(files[0])
    assert len(pickled) < 2000
    with raises(TypeError, text="open for writing"), fs.open(path, "wb") as writer:
        pickle.dumps(writer)
    fs.pipe(path, data(MIB, 2))
    with raises(OSError, errno.ESTALE, "replaced"):
        pickle.loads(pickled).read()
