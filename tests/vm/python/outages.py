# SPDX-License-Identifier: GPL-2.0-only
"""Checks of a node that is silent, or whose connections break."""
import errno
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from common import MIB, data, filesystem, names, on_node, raises
from relay import Relay

import flashnet

CONTENTS = data(MIB)
DELAY = 0.1
PROMPTLY = 2    # seconds, on a busy machine. A call that is not interrupted takes 90.


@contextmanager
def interrupted(relay: Relay) -> Iterator[None]:
    """Silences the node, and expects Ctrl-C to end the block."""
    relay.flowing.clear()
    threading.Timer(DELAY, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with raises(KeyboardInterrupt):
        yield
    assert time.monotonic() - start < DELAY + PROMPTLY
    relay.flowing.set()


def prepare() -> tuple[Relay, flashnet.Session]:
    # A shell makes its background jobs ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    relay = Relay()
    session = flashnet.Session(relay.remote, connections=2)
    with session.open("file", "wb") as file:
        file.write(CONTENTS)
    return relay, session


def ctrl_c() -> None:
    relay, session = prepare()
    reader, writer = session.open("file"), session.open("written", "wb", block_size=0)
    buffer = bytearray(MIB)
    calls: list[Callable[[], object]] = [
        lambda: flashnet.Session(relay.remote).stat("file"),
        lambda: flashnet.Session("127.0.0.1:1", reconnect=60).stat("open"),
        lambda: filesystem().exists(f"{relay.remote}/file"),
        lambda: session.stat("file"), session.listdir, lambda: session.open("file"), reader.read,
        lambda: session.read([(f"{'./' * number}file", 0, 1) for number in range(100)]),
        lambda: session.read_into([(reader, 0, buffer)]),
        lambda: writer.write(data(2 * MIB, 2))]
    for call in calls:
        with interrupted(relay):
            call()
        assert reader.pread(MIB, 0) == CONTENTS and not any(buffer)
    assert reader.read() == CONTENTS
    writer.write(b"short")
    writer.close()
    assert on_node("written") == b"short"

    # Closing the files on the way out must not wait for the node either.
    reader, writer = session.open("file"), session.open("never", "wb")
    with interrupted(relay), reader, writer:
        writer.write(b"partial")
        reader.read()
    assert names() == ["file", "written"]


def late_writes() -> None:
    """Which connection carries a file's writes depends on its inode, so this tries several."""
    relay, session = prepare()
    for writer in [session.open(f"late-{number}", "wb", block_size=0) for number in range(4)]:
        relay.bulk_flowing.clear()
        threading.Timer(DELAY, os.kill, (os.getpid(), signal.SIGINT)).start()
        with raises(KeyboardInterrupt):
            writer.write(CONTENTS[:32768])
        writer.truncate(0)
        relay.bulk_flowing.set()
        time.sleep(DELAY)
        writer.close()
        assert session.stat(writer.name.rpartition("/")[2]).size == 0


def other_threads_and_handlers() -> None:
    relay, session = prepare()
    reader = session.open("file")
    with ThreadPoolExecutor(2) as pool:
        with interrupted(relay):
            reading, making = pool.submit(reader.pread, MIB, 0), pool.submit(session.mkdir, "new")
            session.stat("file")
        assert reading.result() == CONTENTS and making.result() is None

    def save(*details: object) -> None:
        relay.flowing.set()
        with session.open("saved", "wb") as file:
            file.write(b"saved")

    signal.signal(signal.SIGALRM, save)
    relay.flowing.clear()
    signal.setitimer(signal.ITIMER_REAL, DELAY)
    assert reader.read() == CONTENTS and on_node("saved") == b"saved"


def lost_connections() -> None:
    relay = Relay()
    relay.cut_after = 700000
    session, contents = flashnet.Session(relay.remote), data(3 * MIB)
    with session.open("file", "wb", block_size=100000) as file:
        for at in range(0, len(contents), 50000):
            file.write(contents[at:at + 50000])
    pieces = session.read([("file", at, at + 4096) for at in range(0, len(contents), 4096)])
    assert b"".join(pieces) == on_node("file") == contents and relay.connections > 8

    hasty = flashnet.Session(relay.remote, timeout=0.3, reconnect=0.3)
    reader = hasty.open("file")
    relay.flowing.clear()
    with raises(TimeoutError, errno.ETIMEDOUT):
        reader.read(10)
    relay.flowing.set()
    assert reader.read(10) == contents[:10]
