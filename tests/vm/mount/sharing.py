# SPDX-License-Identifier: GPL-2.0-only
"""What clients see of each other, and of programs on the node."""
import fcntl
import os
import signal
import sqlite3
import struct
import time
from errno import EACCES, EAGAIN, ENOENT, ENOLCK

from common import (A, B, CACHE_SECONDS, KIB, MIB, dice, eventually, fails, in_child, join,
                    start_there, there)
from plain_client import node_status, on_node

NOW = fcntl.LOCK_NB


def close_to_open():
    """The cache time is an hour here."""
    with fails(ENOENT):
        (B / "file").stat()
    for size in (5, 5, 100 * KIB, 100 * KIB, 2 * MIB, 7):
        data = dice.randbytes(size)
        (A / "file").write_bytes(data)
        os.utime(A / "file", (1, 1))
        with open(B / "file", "rb") as file:
            assert os.fstat(file.fileno()).st_size == size and file.read() == data
    there("echo local >file; touch new")
    assert (B / "file").read_text() == "local\n" and "new" in os.listdir(B)

    mode = (B / "file").stat().st_mode
    (A / "file").chmod(0o600)
    assert (B / "file").stat().st_mode == mode


def cache_time():
    (A / "file").write_text("old")
    (A / "gone").touch()
    os.listdir(B)
    with open(B / "file", "rb", 0) as file:
        assert file.read() == b"old"
        before = (A / "file").stat()
        (A / "file").write_text("new")
        os.utime(A / "file", ns=(0, before.st_mtime_ns))
        (A / "gone").unlink()
        (A / "gone").mkdir()
        time.sleep(CACHE_SECONDS + 0.1)
        assert os.pread(file.fileno(), 9, 0) == b"new" and (B / "gone").is_dir()


def replacing(rounds):
    """A reader always finds one whole version, and no error."""
    def write():
        for number in range(rounds):
            (A / "new").write_bytes(bytes([number % 256]) * (10 if number % 2 else 50 * KIB))
            (A / "new").rename(A / "file")
            (A / "new").symlink_to("x" * (1 + number % 9))
            (A / "new").rename(A / "link")

    (A / "file").write_bytes(bytes(10))
    (A / "link").symlink_to("x")
    writer = in_child(write)
    while not (ended := os.waitpid(writer, os.WNOHANG))[0]:
        data = (B / "file").read_bytes()
        assert len(data) in (10, 50 * KIB) and len(set(data)) == 1
        assert (B / "file").stat().st_size in (10, 50 * KIB) and set(os.readlink(B / "link")) == {"x"}
    assert not ended[1]


def appending():
    def append(mount):
        fd = os.open(mount / "log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        for number in range(200):
            os.write(fd, f"{mount.name} {number} {'x' * 30 * number}\n".encode())
            if number % 9 == 0:
                os.fstat(fd)
        os.close(fd)

    join(in_child(append, A), in_child(append, B))
    records = [line.split(" ") for line in (A / "log").read_text().splitlines()]
    for mount in (A, B):
        assert [(int(number), len(rest)) for name, number, rest in records if name == mount.name] \
            == [(number, 30 * number) for number in range(200)]


def lock_in_way(file, start, length):
    asked = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, start, length, 0)
    kind, _, start, length, _ = struct.unpack("hhqqi4x", fcntl.fcntl(file, fcntl.F_GETLK, asked))
    return kind != fcntl.F_UNLCK and (kind, start, length)


def flocks():
    (A / "file").touch()
    first, second, other = open(A / "file"), open(A / "file"), open(B / "file")
    fcntl.flock(first, fcntl.LOCK_EX)
    for rival in (second, other):
        with fails(EAGAIN):
            fcntl.flock(rival, fcntl.LOCK_SH | NOW)
    assert there("flock -sn file true || echo refused") == "refused"
    assert node_status()["locks"] == 1

    def interrupt(*_):
        raise InterruptedError(EACCES, "alarm")
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with fails(EACCES):
        fcntl.flock(other, fcntl.LOCK_SH)

    first.close()
    fcntl.flock(other, fcntl.LOCK_SH)
    fcntl.flock(second, fcntl.LOCK_SH | NOW)
    other.close()
    second.close()

    local = start_there("flock file sh -c 'echo; until [ -e done ]; do sleep 0.1; done'")
    with open(B / "file") as file:
        with fails(EAGAIN):
            fcntl.flock(file, fcntl.LOCK_EX | NOW)
        (A / "done").touch()
        fcntl.flock(file, fcntl.LOCK_EX)
    assert not local.wait()
    eventually(lambda: not node_status()["locks"])


def range_locks():
    (A / "file").touch()
    reader, mine, other = open(A / "file"), open(A / "file", "r+"), open(B / "file", "r+")
    fcntl.lockf(reader, fcntl.LOCK_SH, 100, 0)
    fcntl.lockf(mine, fcntl.LOCK_EX | NOW, 10, 40)
    fcntl.lockf(other, fcntl.LOCK_SH | NOW, 40, 0)
    with fails(EAGAIN):
        fcntl.lockf(other, fcntl.LOCK_SH | NOW, 1, 49)
    assert lock_in_way(other, 45, 1) == (fcntl.F_WRLCK, 40, 10) and not lock_in_way(mine, 45, 1)
    assert there("grep -c 'OFDLCK.*WRITE.* 40 49$' /proc/locks") == "1"

    def from_another_process():
        assert lock_in_way(mine, 45, 1)
    join(in_child(from_another_process))
    assert lock_in_way(other, 45, 1)
    # Closing any descriptor drops all of the process's locks.
    reader.close()
    assert not lock_in_way(other, 0, 0)

    limit = "/sys/module/flashnet/parameters/max_open_files"
    on_node(f"echo 8 >{limit}")
    try:
        fcntl.lockf(mine, fcntl.LOCK_EX, 100, 1000)
        with fails(ENOLCK):
            for start in range(1001, 1100, 2):
                fcntl.lockf(mine, fcntl.LOCK_UN, 1, start)
        assert node_status()["locks"] == 1 + 8
    finally:
        on_node(f"echo 4096 >{limit}")


def locked_counter(rounds):
    """Each lock shows the last holder's write, although both keep the file open and cached."""
    def count(mount):
        with open(mount / "counter", "r+b", 0) as file:
            for _ in range(rounds):
                fcntl.lockf(file, fcntl.LOCK_EX)
                value = int(os.pread(file.fileno(), 8, 0))
                os.pwrite(file.fileno(), b"%08d" % (value + 1), 0)
                # Within a tick of the node's clock, a write leaves the time as it was.
                os.utime(file.fileno(), (1, 1))
                fcntl.lockf(file, fcntl.LOCK_UN)
                time.sleep(dice.random() / 20)

    (A / "counter").write_text("0" * 8)
    join(in_child(count, A), in_child(count, B))
    assert int(there("cat counter")) == 2 * rounds


def database(rounds):
    def insert(mount):
        connection = sqlite3.connect(mount / "db", timeout=200, isolation_level=None)
        for _ in range(rounds):
            connection.execute("begin immediate")
            connection.execute("insert into t select coalesce(max(n), 0) + 1, randomblob(3000) from t")
            connection.execute("commit")
            time.sleep(dice.random() / 10)

    sqlite3.connect(A / "db", isolation_level=None).execute("create table t(n unique, pad)")
    join(in_child(insert, A), in_child(insert, B))
    connection = sqlite3.connect(B / "db")
    assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert connection.execute("select count(*), max(n) from t").fetchone() == (2 * rounds,) * 2


def model_cache():
    """As huggingface_hub keeps one: each client fetches a blob under its lock file, if need be."""
    def fetch(mount):
        model = mount / "models--team--model"
        for folder in ("blobs", "refs", "snapshots/abc", "../.locks"):
            (model / folder).mkdir(parents=True, exist_ok=True)
        for name in ("config.json", "weights.bin"):
            blob = model / "blobs" / name.encode().hex()
            with open(mount / ".locks" / f"{blob.name}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not blob.exists():
                    with open(f"{blob}.incomplete", "ab") as partial:
                        partial.write(name.encode() * 30000)
                    os.rename(f"{blob}.incomplete", blob)
                    (model / "snapshots/abc" / name).symlink_to(f"../../blobs/{blob.name}")
            assert (model / "snapshots/abc" / name).read_bytes() == name.encode() * 30000
        (model / "refs/main").write_text("abc")

    join(*(in_child(fetch, mount) for mount in (A, B, A, B)))
    assert there("find . -type f | wc -l; cat */snapshots/abc/* | wc -c").split() == ["5", "660000"]
