# SPDX-License-Identifier: GPL-2.0-only
"""Makes, changes and compares local trees, for the tests of flashnet sync.

  mutate TREE SEED CHANGES LARGEST   changes it at random, and prints how much data is new
  fill TREE FILES PER_DIRECTORY SIZE makes that many files, each of less than SIZE bytes
  same EXPECTED TREE...              fails unless they are equal in all but owners
  whole OLD NEW TREE                 fails unless each file of TREE is that of OLD or NEW
  relink TREE LIST                   makes the hard links between FIFOs, which tar loses
  crc32c FILE...                     prints what flashnet sum should
  stop PID BYTES                     stops a process once the node's link has carried that much;
                                     the status is 3 if it ends before
"""
import errno
import hashlib
import os
import random
import shutil
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
ODD_NAMES = [" ", "a b", "-rf", "*", "[x]", "?", "new\nline", "tab\t", "back\\slash", "ä€",
             os.fsdecode(b"\xff\xfe"), ".hidden", "...", "a.", "a-", "a0", "A", "host:", "%41",
             "n" * 255]
EDGE_SIZES = [0, 1, 4095, 4096, 4097, 65536, MIB - 1, MIB, MIB + 1]
POLYNOMIAL = 0x82f63b78


def walk(top: Path) -> Iterator[Path]:
    yield top
    if is_directory(top):
        for child in sorted(top.iterdir()):
            yield from walk(child)


def is_directory(path: Path) -> bool:
    return stat.S_ISDIR(path.lstat().st_mode)


def is_file(path: Path) -> bool:
    return stat.S_ISREG(path.lstat().st_mode)


def remove(path: Path) -> None:
    if is_directory(path):
        shutil.rmtree(path)
    else:
        path.unlink()


class Mutator:
    """Needs root's privileges. The owner can always read what it makes, but not always write."""

    def __init__(self, top: Path, seed: str, largest: int) -> None:
        self.top, self.random, self.largest = top, random.Random(seed), largest

    def pick(self, wanted: Callable[[Path], bool] = lambda _: True) -> Path | None:
        paths = [path for path in walk(self.top) if path != self.top and wanted(path)]
        return self.random.choice(paths) if paths else None

    def free_name(self, outside: Path | None = None) -> Path:
        parents = [path for path in walk(self.top)
                   if is_directory(path) and not (outside and path.is_relative_to(outside))]
        while True:
            odd = self.random.random() < 0.3
            name = self.random.choice(ODD_NAMES) if odd else f"a{self.random.randrange(1000)}"
            path = self.random.choice(parents) / name
            if not os.path.lexists(path):
                return path

    def set_time(self, path: Path) -> None:
        when = self.random.randrange(1_600_000_000 * 10**9)
        os.utime(path, ns=(when, when), follow_symlinks=False)

    def make_file(self, path: Path, size: int | None = None) -> None:
        if size is None:
            edge = self.random.random() < 0.15
            size = self.random.choice(EDGE_SIZES) if edge else self.random.randrange(20000)
        path.write_bytes(self.random.randbytes(size))
        self.set_time(path)

    def make_sparse(self, path: Path) -> None:
        size = self.random.randrange(1, 2 * self.largest)
        with path.open("wb") as file:
            file.truncate(size)
            for _ in range(self.random.randrange(4)):
                file.seek(self.random.randrange(size))
                file.write(self.random.randbytes(self.random.randrange(9000)))
        self.set_time(path)

    def make_symlink(self, path: Path) -> None:
        near = os.path.relpath(self.pick() or self.top, path.parent)
        odd = self.random.choice(ODD_NAMES)
        path.symlink_to(self.random.choice([near, near, odd, ".", "..", "/missing", "t" * 1000]))
        self.set_time(path)

    def make_hard_link(self, path: Path) -> None:
        if other := self.pick(lambda other: not is_directory(other)):
            os.link(other, path, follow_symlinks=False)

    def make_any(self, path: Path) -> None:
        makers: list[Callable[[Path], None]] = [
            self.make_file, Path.mkdir, self.make_symlink, self.make_hard_link, self.make_sparse,
            os.mkfifo]
        self.random.choices(makers, [8, 4, 2, 3, 1, 1])[0](path)

    def add(self) -> None:
        self.make_any(self.free_name())

    def delete(self) -> None:
        if path := self.pick():
            remove(path)

    def change_type(self) -> None:
        if path := self.pick():
            remove(path)
            self.make_any(path)
            if os.path.lexists(path) and is_directory(path):
                self.make_file(path / "inner")

    def rename(self) -> None:
        if path := self.pick():
            path.rename(self.free_name(outside=path))

    def swap(self) -> None:
        one, other = self.pick(), self.pick()
        if one and other and not one.is_relative_to(other) and not other.is_relative_to(one):
            spare = one.rename(self.top / "spare")
            other.rename(one)
            spare.rename(other)

    def overwrite(self) -> None:
        """Only the nanoseconds of the time show this change."""
        if path := self.pick(lambda path: is_file(path) and path.stat().st_size > 0):
            before = path.stat()
            with path.open("r+b") as file:
                file.seek(at := self.random.randrange(before.st_size))
                file.write(self.random.randbytes(min(100, before.st_size - at)))
            # Two copies of a file must not get the same time along with different contents.
            when = before.st_mtime_ns + self.random.randrange(1, 1000)
            os.utime(path, ns=(when, when))

    def resize(self) -> None:
        """Keeps the time, unless an earlier size might come back with other contents."""
        if path := self.pick(is_file):
            before = path.stat()
            if self.random.random() < 0.5:
                os.truncate(path, self.random.randrange(before.st_size + 1))
                self.set_time(path)
            else:
                with path.open("ab") as file:
                    file.write(self.random.randbytes(self.random.randrange(1, 9000)))
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def break_link(self) -> None:
        if path := self.pick(lambda path: is_file(path) and path.stat().st_nlink > 1):
            shutil.copy2(path, self.top / "spare")
            (self.top / "spare").rename(path)

    def change_mode(self) -> None:
        if path := self.pick(lambda path: not path.is_symlink() and not is_directory(path)):
            path.chmod(0o400 | self.random.randrange(0o1000))

    def change_directory_mode(self) -> None:
        path = self.pick(is_directory) if self.random.random() < 0.9 else None
        (path or self.top).chmod(self.random.choice([0o555, 0o500, 0o755, 0o700, 0o1777, 0o2775]))

    def touch(self) -> None:
        self.set_time(self.pick() or self.top)

    def versions(self) -> dict[tuple[Path, int, int], int]:
        """The bytes of data in each file, without those of its further links."""
        paths = {path.stat().st_ino: path for path in walk(self.top) if is_file(path)}
        files = {path: path.stat() for path in paths.values()}
        return {(path, file.st_size, file.st_mtime_ns): min(file.st_size, 512 * file.st_blocks)
                for path, file in files.items()}

    def run(self, changes: int) -> int:
        before = self.versions()
        while sum(1 for _ in walk(self.top)) < changes:
            self.add()
        for change in self.random.choices(
                [self.add, self.delete, self.change_type, self.rename, self.swap, self.overwrite,
                 self.resize, self.break_link, self.change_mode, self.change_directory_mode,
                 self.touch], [6, 2, 2, 2, 1, 2, 2, 1, 2, 2, 2], k=changes):
            change()
        # One large file is new each time, mostly in place of the last one.
        large = self.pick(lambda path: is_file(path) and path.stat().st_size > self.largest // 2)
        self.make_file(large or self.free_name(),
                       self.random.randrange(self.largest * 3 // 4, self.largest))
        return sum(size for version, size in self.versions().items() if version not in before)


@dataclass
class Entry:
    kind: str
    contents: str
    mode: str
    mtime: int
    first_link: str
    links: int


def describe(top: Path) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    first_links: dict[int, str] = {}
    for path in walk(top):
        name, status, contents = str(path.relative_to(top)), path.lstat(), ""
        if is_file(path):
            contents = f"{status.st_size} {hashlib.sha1(path.read_bytes()).hexdigest()}"
        elif path.is_symlink():
            contents = os.readlink(path)
        mode = stat.filemode(status.st_mode)
        entries[name] = Entry(mode[0], contents, mode, status.st_mtime_ns,
                              first_links.setdefault(status.st_ino, name),
                              1 if is_directory(path) else status.st_nlink)
    return entries


def same(expected: str, *trees: str) -> None:
    wanted, faults = describe(Path(expected)), []
    for tree in trees:
        found = describe(Path(tree))
        faults += [f"{tree}: {name!a}\n  is        {found.get(name)!a}\n"
                   f"  should be {wanted.get(name)!a}"
                   for name in sorted({*wanted, *found}) if wanted.get(name) != found.get(name)]
    sys.exit("\n".join(faults[:10]) or 0)


def whole(old: str, new: str, tree: str) -> None:
    versions, found = [describe(Path(old)), describe(Path(new))], describe(Path(tree))
    for name in sorted({*found, *versions[0]}):
        allowed = [(version[name].kind, version[name].contents)
                   for version in versions if name in version]
        if name not in found:
            if [kind for kind, _ in allowed] == ["-", "-"]:
                sys.exit(f"{name!a} is missing")
        elif (found[name].kind, found[name].contents) not in allowed and ".flashnet-" not in name:
            sys.exit(f"{name!a} is {found[name]!a}, but should be one of {allowed!a}")


def mutate(tree: str, seed: str, changes: str, largest: str) -> None:
    print(Mutator(Path(tree), seed, int(largest)).run(int(changes)))


def fill(tree: str, files: str, per_directory: str, size: str) -> None:
    contents = random.Random(1)
    for number in range(int(files)):
        group, place = divmod(number, int(per_directory))
        directory = f"{tree}/{group % 10}/{group}"
        if not place:
            os.makedirs(directory)
        with open(f"{directory}/file-{number:07}.data", "wb") as file:
            file.write(contents.randbytes(contents.randrange(int(size))))


def relink(tree: str, listing: str) -> None:
    first_links: dict[str, Path] = {}
    for line in os.fsdecode(Path(listing).read_bytes()).split("\0")[:-1]:
        inode, name = line.split(" ", 1)
        path = Path(tree, name)
        if first_links.setdefault(inode, path) != path:
            parent = path.parent.stat()
            path.unlink()
            os.link(first_links[inode], path)
            os.utime(path.parent, ns=(parent.st_atime_ns, parent.st_mtime_ns))


def multiply(one: int, other: int) -> int:
    """Of two polynomials modulo that of CRC32C. The top bit is the constant term."""
    product = 0
    for bit in reversed(range(32)):
        product ^= other * (one >> bit & 1)
        other = other >> 1 ^ POLYNOMIAL * (other & 1)
    return product


def add_zeros(crc: int, count: int) -> int:
    power = 1 << 23
    while count:
        crc = multiply(crc, power) if count & 1 else crc
        power, count = multiply(power, power), count >> 1
    return crc


def crc32c(*paths: str) -> None:
    table = [add_zeros(byte, 1) for byte in range(256)]
    for path in paths:
        crc, done = 0xffffffff, 0
        with open(path, "rb", buffering=0) as file:
            try:
                while True:
                    start = file.seek(done, os.SEEK_DATA)
                    crc, done = add_zeros(crc, start - done), file.seek(start, os.SEEK_HOLE)
                    for byte in os.pread(file.fileno(), done - start, start):
                        crc = table[crc & 0xff ^ byte] ^ crc >> 8
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
        print(f"{add_zeros(crc, os.path.getsize(path) - done) ^ 0xffffffff:08x}  {path}")


def link_bytes() -> int:
    fields = Path("/proc/net/dev").read_text().partition("tap1:")[2].split()
    return int(fields[0]) + int(fields[8])


def stop(pid: str, goal: str) -> None:
    def state() -> str:
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        except (FileNotFoundError, ProcessLookupError):
            return "Z"

    deadline = time.monotonic() + 300
    while (now := state()) != "T":
        if now in "ZX":
            print("the command has ended before it could be stopped")
            sys.exit(3)
        if time.monotonic() > deadline:
            sys.exit("the command hangs")
        if link_bytes() >= int(goal):
            try:
                os.kill(int(pid), signal.SIGSTOP)
            except ProcessLookupError:
                pass
        time.sleep(0.002)


COMMANDS: list[Callable[..., None]] = [mutate, fill, same, whole, relink, crc32c, stop]

if __name__ == "__main__":
    {command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
