# SPDX-License-Identifier: GPL-2.0-only
"""A mount whose node fills up, drops it, stands still or reboots."""
import fcntl
import os
import signal
import subprocess
import time
from errno import EAGAIN, EINTR, EIO, ENOSPC, ESTALE

from common import (A, B, KIB, MIB, dice, eventually, fails, in_child, join, let_the_test_act,
                    start_there, there)
from plain_client import on_node


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def full_pool():
    fds = [os.open(A / name, os.O_WRONLY | os.O_CREAT | flags)
           for name, flags in (("closed", 0), ("synced", 0), ("written", 0), ("log", os.O_APPEND))]
    closed, synced, written, log = fds
    let_the_test_act("fill_pool")
    for fd in fds:
        os.write(fd, bytes(64 * KIB))
    # A child's close must not use the error up.
    with fails(ENOSPC):
        os.close(os.dup(closed))
    for action in (lambda: os.close(closed), lambda: os.fsync(synced), lambda: os.close(log)):
        with fails(ENOSPC):
            action()
    with fails(ENOSPC):
        for _ in range(1000):
            os.write(written, bytes(64 * KIB))
            time.sleep(0.02)
    with fails(ENOSPC):
        os.close(written)

    on_node("rm $POOL/filler")
    os.pwrite(synced, b"room again", 0)
    os.close(synced)
    assert (B / "synced").read_bytes()[:10] == b"room again"


def resets(rounds):
    """No call fails, none happens twice, and locks and removed files stay."""
    def work():
        log = os.open(A / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for number in range(rounds):
            data = dice.randbytes(dice.choice((10, 300 * KIB)))
            (A / "dir").mkdir()
            fd = os.open(A / "dir/new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
            os.write(fd, data)
            os.close(fd)
            os.link(A / "dir/new", A / "dir/twin")
            (A / "dir/link").symlink_to("new")
            os.setxattr(A / "dir", "user.large", data[:40 * KIB], os.XATTR_CREATE)
            assert (A / "dir/link").read_bytes() == data
            assert os.getxattr(A / "dir", "user.large") == data[:40 * KIB]
            (A / "dir").rename(A / str(number))
            os.write(log, b"%9999d\n" % number)
        os.close(log)

    with open(A / "removed", "w+b", 0) as removed, open(A / "locked", "w") as locked:
        removed.write(b"kept")
        (A / "removed").unlink()
        fcntl.flock(locked, fcntl.LOCK_EX)
        worker, count = in_child(work), 0
        while not (ended := os.waitpid(worker, os.WNOHANG))[0]:
            on_node("flashnet-ctl disconnect --all")
            count += 1
            assert is_locked(B / "locked")
            time.sleep(dice.random() / 5)
        print(count, "resets")
        assert not ended[1] and count > 1
        assert os.pread(removed.fileno(), 9, 0) == b"kept"
    assert list(map(int, (B / "log").read_text().split())) == list(range(rounds))


def reboot():
    # A longer write would bypass the node's page cache, and any commit would make it durable.
    data = dice.randbytes(100 * KIB)
    (A / "dir").mkdir()
    for name in ("dir/read", "kept", "changed"):
        (A / name).write_bytes(data)
    os.chdir(A / "dir")
    directory = os.open(".", os.O_RDONLY)
    reader, kept, changed = open("read", "rb", 0), open(A / "kept"), open(A / "changed", "r+b", 0)
    fcntl.flock(kept, fcntl.LOCK_EX)
    fcntl.lockf(changed, fcntl.LOCK_EX)
    resent, log = os.open("new", os.O_RDWR | os.O_CREAT, 0o444), open("log", "ab", 0)
    os.rename("new", "resent")
    os.fsync(resent)
    os.fsync(log.fileno())
    there("echo other >>changed; sync")

    # Once the node has these, the daemon is stopped before it can sync them.
    daemon = int(A.with_suffix(".pid").read_text())
    os.write(resent, data)
    log.write(b"lost")
    assert (os.fstat(resent).st_size, os.fstat(log.fileno()).st_size) == (len(data), 4)
    os.kill(daemon, signal.SIGSTOP)
    let_the_test_act("reboot_and_lose_writes")

    os.posix_fadvise(resent, 0, 0, os.POSIX_FADV_DONTNEED)
    assert os.pread(resent, len(data), 0) == data
    os.fsync(resent)
    assert (B / "dir/resent").read_bytes() == data
    with fails(EIO):
        os.fsync(log.fileno())
    assert reader.readall() == data and sorted(os.listdir(directory)) == ["log", "read", "resent"]

    # A lock is taken anew only if the file is as it was.
    assert is_locked(B / "kept")
    changed.write(b"no longer under a lock")
    with fails(EIO):
        os.fsync(changed.fileno())
    assert (A / "changed").read_bytes() == data + b"other\n"
    with fails(EIO):
        changed.close()


def interruptions():
    def interrupt(*_):
        raise InterruptedError(EINTR, "alarm")

    def ignores_children():
        signal.signal(signal.SIGCHLD, lambda *_: None)
        subprocess.Popen(["sleep", "0.2"])
        os.mkdir(A / "late")

    (A / "file").write_bytes(bytes(MIB))
    writer = subprocess.Popen(["dd", f"of={A}/written", "bs=1", "status=none"], stdin=subprocess.PIPE)
    eventually((B / "written").exists)
    let_the_test_act("cut_link")
    patient = in_child(ignores_children)
    reader = subprocess.Popen(["cat", A / "file"], stdout=subprocess.DEVNULL)
    writer.stdin.write(b"x")
    writer.stdin.flush()

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with fails(EINTR):
        os.mkdir(B / "dir")
    # The writer has unsynced bytes, which its exit must not wait for.
    for process in (reader, writer):
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM

    let_the_test_act("mend_link")
    join(patient)
    assert (A / "file").read_bytes() == bytes(MIB)
    eventually(lambda: (B / "written").read_bytes() == b"x")


def killed_daemon():
    (A / "file").write_bytes(bytes(MIB))
    holder = open(A / "file")
    fcntl.flock(holder, fcntl.LOCK_EX)
    waiter = subprocess.Popen(["flock", A / "file", "true"], stderr=subprocess.DEVNULL)
    with open(B / "file") as rival:
        with fails(EAGAIN):
            fcntl.flock(rival, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.kill(int(A.with_suffix(".pid").read_text()), signal.SIGKILL)
        assert waiter.wait(30)
        eventually(lambda: not is_locked(B / "file"))


def unregistered():
    (A / "file").touch()
    on_node("flashnet-ctl unregister open")
    for action in ((A / "file").read_text, (A / "missing").stat):
        with fails(ESTALE):
            action()
    on_node("flashnet-ctl register $POOL/open --write --public")
    assert (A / "file").read_text() == ""


def directory_sync():
    # It is started first, since a child's closing its copy of the file would sync that.
    watcher = start_there("""count() { flashnet-ctl --json status | grep -o '"commits": *[0-9]*'; }
        sync; before=$(count); echo ready
        until [ -e file ]; do sleep 0.05; done; sleep 0.2; [ "$(count)" != "$before" ]""")
    with open(A / "file", "w"):
        assert watcher.wait() == 0
