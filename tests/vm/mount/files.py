# SPDX-License-Identifier: GPL-2.0-only
"""What one client's programs expect of a file system."""
import ctypes
import mmap
import os
import shutil
import socket
import stat
import subprocess
import time
from errno import (E2BIG, EEXIST, EINVAL, EISDIR, ELOOP, ENAMETOOLONG, ENODATA, ENOENT, ENOTDIR,
                   ENOTEMPTY, ENXIO, EPERM, ERANGE)

from common import A, B, CACHE_SECONDS, KIB, MIB, dice, fails, there

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, RENAME_NOREPLACE, RENAME_EXCHANGE = -100, 1, 2
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 1, 2, 16


def checked(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def rename(old, new, flags):
    checked(libc.renameat2(AT_FDCWD, bytes(old), AT_FDCWD, bytes(new), flags))


def fallocate(fd, mode, offset, length):
    checked(libc.fallocate(fd, mode, ctypes.c_long(offset), ctypes.c_long(length)))


def names():
    (A / "d/e").mkdir(parents=True)
    (A / "d/f").write_text("f")
    (A / "g").write_text("g")
    odd = os.fsdecode(b"\xff \n" + b"n" * 252)
    (A / odd).touch()
    assert set(os.listdir(B)) == {"d", "g", odd}
    for code, action in (
            (EEXIST, (A / "d").mkdir), (ENOTEMPTY, (A / "d").rmdir), (EISDIR, (A / "d").unlink),
            (ENOTDIR, (A / "g").rmdir), (ENOENT, (A / "none").unlink),
            (ENAMETOOLONG, (A / ("n" * 256)).touch), (EINVAL, lambda: (A / "d").rename(A / "d/e/d")),
            (EEXIST, lambda: open(B / "g", "x")),
            (EEXIST, lambda: rename(A / "g", A / "d/f", RENAME_NOREPLACE))):
        with fails(code):
            action()

    inode = (A / "g").stat().st_ino
    rename(A / "g", A / "d/f", RENAME_EXCHANGE)
    assert ((A / "g").read_text(), (B / "d/f").read_text()) == ("f", "g")
    assert (A / "d/f").stat().st_ino == inode == int(there("stat -c %i d/f"))

    # A working directory follows another client's rename, and may lie deeper than a path reaches.
    os.chdir(A / "d/e")
    (B / "d").rename(B / "moved")
    for _ in range(20):
        os.mkdir("x" * 250)
        os.chdir("x" * 250)
    with open("deep", "w") as file:
        file.write("deep")
    assert there("find moved -name deep -execdir cat {} +") == "deep"
    os.chdir("/")

    os.mkfifo(A / "fifo", 0o640)
    socket.socket(socket.AF_UNIX).bind(bytes(A / "socket"))
    assert there("stat -c '%F %a' fifo") == "fifo 640" and (B / "socket").is_socket()
    space = os.statvfs(A)
    assert space.f_blocks * space.f_frsize == int(there("stat -f -c %b .")) * 4096


def listing():
    """Over several batches, while entries are removed."""
    there("seq -f 'entry-%0100g' 400 | xargs touch")
    seen = []
    for entry in os.scandir(A):
        seen.append(entry.name)
        if len(seen) % 20 == 0:
            os.unlink(entry.path)
    assert sorted(seen) == [f"entry-{number:0100}" for number in range(1, 401)]
    assert len(os.listdir(B)) == 380 and not (A / seen[19]).exists()


def links():
    (A / "file").write_text("one")
    os.link(A / "file", A / "twin")
    (A / "twin").write_text("two")
    assert (B / "file").read_text() == "two" and (A / "file").stat().st_nlink == 2
    (A / "twin").unlink()
    assert (A / "file").read_text() == "two" and (A / "file").stat().st_nlink == 1

    (A / "near").symlink_to("file")
    (A / "loop").symlink_to("loop")
    (A / "long").symlink_to("t" * 4095)
    assert (B / "near").read_text() == "two" and os.readlink(B / "long") == "t" * 4095
    with fails(ELOOP):
        (A / "loop").read_text()
    os.utime(A / "near", (5, 7), follow_symlinks=False)
    assert there("stat -c %Y near") == "7"

    # The client resolves a link, so an absolute one leads to the client's own file.
    there("echo node >/run/only-on-the-node; ln -s /run/only-on-the-node out")
    with fails(ENOENT):
        (A / "out").read_text()


def open_files():
    for size in (100, MIB):
        for remover in (A, B):
            old = dice.randbytes(size)
            (A / "file").write_bytes(old)
            (A / "gone").write_bytes(old)
            with open(A / "file", "rb", 0) as replaced, open(A / "gone", "rb", 0) as removed:
                (remover / "new").write_text("new")
                (remover / "new").rename(remover / "file")
                (remover / "gone").unlink()
                assert replaced.readall() == removed.readall() == old
                assert os.fstat(removed.fileno()).st_size == size
                assert (A / "file").read_text() == "new"

    with open(A / "scratch", "w+b", 0) as file:
        (A / "scratch").unlink()
        file.write(b"kept")
        os.fchmod(file.fileno(), 0o400)
        os.fsync(file.fileno())
        status = os.fstat(file.fileno())
        assert (status.st_nlink, status.st_size, stat.S_IMODE(status.st_mode)) == (0, 4, 0o400)
        assert open(f"/proc/self/fd/{file.fileno()}").read() == "kept"
    assert os.listdir(B) == ["file"]


def attributes():
    os.umask(0o027)
    (A / "file").touch()
    (A / "dir").mkdir()
    assert there("stat -c %a file dir").split() == ["640", "750"]
    os.chmod(A / "dir", 0o3775)
    os.utime(A / "file", ns=(1_000_000_001, -2_000_000_002))
    status = (B / "file").stat()
    assert (status.st_atime_ns, status.st_mtime_ns) == (1_000_000_001, -2_000_000_002)
    assert there("stat -c %a dir") == "3775"

    # The time that is set before close() stays, although the bytes are sent later.
    with open(A / "unpacked", "wb", 0) as file:
        file.write(b"bytes")
        os.utime(file.fileno(), (9, 9))
    assert there("stat -c '%Y %s' unpacked") == "9 5"

    for action in (lambda: os.chmod(A / "file", 0o4755), lambda: os.chmod(A / "file", 0o2755),
                   lambda: os.chown(A / "file", 5, -1),
                   lambda: os.setxattr(A / "file", "security.capability", bytes(3) + b"\2" + bytes(16))):
        with fails(EPERM, EINVAL):
            action()
    os.close(os.open(A / "setuid", os.O_CREAT, 0o6755))
    assert there("stat -c '%a %u' file setuid").split() == ["640", "0", "750", "0"]


def xattrs():
    (A / "file").touch()
    large = dice.randbytes(64 * KIB)
    os.setxattr(A / "file", "user.large", large)
    os.setxattr(A / "file", "user.empty", b"")
    there("setfattr -n trusted.hidden -v 1 file")
    assert os.getxattr(B / "file", "user.large") == large
    assert sorted(os.listxattr(B / "file")) == ["user.empty", "user.large"]
    with fails(ERANGE):
        checked(libc.getxattr(bytes(A / "file"), b"user.large", ctypes.create_string_buffer(9), 9))
    with fails(EEXIST):
        os.setxattr(A / "file", "user.empty", b"x", os.XATTR_CREATE)
    with fails(E2BIG):
        os.setxattr(A / "file", "user.huge", large + b"x")
    os.removexattr(A / "file", "user.large")
    with fails(ENODATA):
        os.getxattr(B / "file", "user.large")

    # Under a default ACL there is no umask.
    (A / "dir").mkdir()
    subprocess.run(["setfacl", "-m", "d:u::rwx,d:g::rwx,d:o::-", A / "dir"], check=True)
    os.umask(0o077)
    (A / "dir/file").touch()
    assert there("stat -c %a dir/file") == "660"
    subprocess.run(["setfacl", "-m", "g::-", A / "dir/file"], check=True)
    assert stat.S_IMODE((A / "dir/file").stat().st_mode) == 0o600


def holes():
    with open(A / "sparse", "w+b", 0) as file:
        fd = file.fileno()
        os.pwrite(fd, b"data" * KIB, 8 * MIB)
        assert os.lseek(fd, 0, os.SEEK_DATA) == 8 * MIB and os.lseek(fd, 0, os.SEEK_HOLE) == 0
        assert os.lseek(fd, 8 * MIB, os.SEEK_HOLE) == 8 * MIB + 4 * KIB
        with fails(ENXIO):
            os.lseek(fd, 9 * MIB, os.SEEK_DATA)
        assert os.fstat(fd).st_blocks == 8
        fallocate(fd, KEEP_SIZE, 16 * MIB, MIB)
        assert (os.fstat(fd).st_size, os.fstat(fd).st_blocks) == (8 * MIB + 4 * KIB, 8 + 2 * KIB)


def programs_run():
    shutil.copy("/usr/bin/echo", A / "program")
    assert subprocess.check_output([B / "program", "old"]) == b"old\n"
    shutil.copy("/usr/bin/basename", A / "program")
    assert subprocess.check_output([B / "program", "a/new"]) == b"new\n"


class Exerciser:
    """Changes a file at random in every way, and compares it with a copy in memory."""
    MOST = 600 * KIB

    def __init__(self):
        self.model = bytearray()
        (A / "file").touch()
        self.fds = []
        self.reopen()

    def span(self, within=MOST):
        start = dice.randrange(within + 1)
        return start, min(start + dice.randint(1, dice.choice((99, 9 * KIB, 200 * KIB))), within)

    def store(self, start, data):
        if data:
            self.model.extend(bytes(max(start - len(self.model), 0)))
            self.model[start:start + len(data)] = data

    def reopen(self):
        for fd in self.fds:
            os.close(fd)
        assert (B / "file").read_bytes() == self.model
        self.fds = [os.open(A / "file", flags) for flags in (
            os.O_RDWR, os.O_RDWR | os.O_DIRECT, os.O_WRONLY, os.O_WRONLY | os.O_APPEND)]

    def read(self):
        start, end = self.span()
        assert os.pread(dice.choice(self.fds[:2]), end - start, start) == self.model[start:end]

    def write(self):
        start, end = self.span()
        data = dice.randbytes(end - start)
        assert os.pwrite(dice.choice(self.fds[:3]), data, start) == len(data)
        self.store(start, data)

    def append(self):
        data = dice.randbytes(min(dice.choice((9, 70 * KIB)), self.MOST - len(self.model)))
        os.write(self.fds[3], data)
        self.model += data

    def map(self):
        start, end = self.span(len(self.model))
        if start < end:
            with mmap.mmap(self.fds[0], len(self.model)) as mapping:
                assert mapping[start:end] == self.model[start:end]
                if dice.randrange(2):
                    mapping[start:end] = self.model[start:end] = dice.randbytes(end - start)

    def truncate(self):
        size = dice.randrange(self.MOST)
        os.truncate(dice.choice((self.fds[0], A / "file")), size)
        self.model = self.model[:size].ljust(size, b"\0")

    def allocate(self):
        start, end = self.span()
        mode = dice.choice((0, KEEP_SIZE, ZERO_RANGE, PUNCH_HOLE | KEEP_SIZE))
        if start < end:
            fallocate(self.fds[0], mode, start, end - start)
            if not mode & KEEP_SIZE:
                self.model = self.model.ljust(end, b"\0")
            if mode & (ZERO_RANGE | PUNCH_HOLE):
                self.store(start, bytes(len(self.model[start:end])))

    def measure(self):
        assert (A / "file").stat().st_size == len(self.model)


def random_operations(count):
    file = Exerciser()
    for action in dice.choices(
            (file.read, file.write, file.append, file.map, file.truncate, file.allocate,
             file.measure, file.reopen), (30, 25, 5, 10, 5, 5, 5, 1), k=count):
        action()
    time.sleep(CACHE_SECONDS)
    file.reopen()
