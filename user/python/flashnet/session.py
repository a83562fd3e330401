# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The package's own interface to a node."""
import errno
import os
from collections.abc import Iterable
from types import TracebackType
from typing import Any, Literal, TypeVar, cast, overload

from . import links
from ._native import Connection, parse_remote
from .attributes import Stat, without_umask
from .node import Node, address_of
from .options import make_options
from .ranges import Method, read_ranges
from .reader import Reader
from .writer import Writer

T = TypeVar("T")
Path = str | bytes | os.PathLike[str]
# A file, an offset, and any writable, contiguous buffer.
BufferRange = tuple[Path | Reader, int, Any]
# A file, and a start and an end as in a slice.
SliceRange = tuple[Path | Reader, int | None, int | None]


def check_block_size(block_size: int | None) -> None:
    if block_size is not None and (not isinstance(block_size, int) or block_size < 0):
        raise ValueError(f"block_size must be a number of bytes, not {block_size!r}")


class Session:
    """The files of one node. It connects when first used, and anew in each process.

    The remote is HOST[:PORT], HOST:/ or flashnet://HOST[:PORT]. If it goes on with a path, that
    comes before every path given later. Threads may share a session, and it can be pickled.
    """

    def __init__(self, remote: str, *, key_file: str | os.PathLike[str] | None = None,
                 transport: str | None = None, connections: int = 1, timeout: float = 30,
                 reconnect: float | None = None, detect_changes: bool = True,
                 plaintext: bool = False) -> None:
        host, port, self._prefix = parse_remote(remote)
        self.node = Node(address_of(host, port), make_options(
            key_file, transport, connections, timeout, reconnect, detect_changes, plaintext))

    def __repr__(self) -> str:
        return f"<flashnet.Session {self.node.address + '/' + self._prefix!r}>"

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        """Disconnects, once the open files are closed too. A later call connects again."""
        self.node.disconnect()

    def _locate(self, path: Path) -> str:
        return f"{self._prefix}/{os.fsdecode(path)}".strip("/")

    @overload
    def open(self, path: Path, mode: Literal["rb"] = "rb", *,
             block_size: int | None = None) -> Reader: ...

    @overload
    def open(self, path: Path, mode: Literal["wb", "xb", "ab"], *, block_size: int | None = None,
             autocommit: bool = True) -> Writer: ...

    def open(self, path: Path, mode: str = "rb", *, block_size: int | None = None,
             autocommit: bool = True) -> Reader | Writer:
        """block_size is the most that is read ahead, or collected before it is sent."""
        check_block_size(block_size)
        if mode == "rb":
            return Reader(self.node, self._locate(path), block_size)
        if mode in ("wb", "xb", "ab"):
            return Writer(self.node, self._locate(path), mode, block_size, autocommit)
        raise ValueError(f"the mode must be rb, wb, xb or ab, not {mode!r}")

    def _read(self, ranges: Iterable[Any], method: Method[T], on_error: str) -> list[T | OSError]:
        if on_error not in ("raise", "return"):
            raise ValueError(f"on_error must be 'raise' or 'return', not {on_error!r}")
        results, failed = read_ranges(self.node, self._locate, list(ranges), method)
        if failed and on_error == "raise":
            raise next(result for result in results if isinstance(result, OSError))
        return results

    @overload
    def read_into(self, ranges: Iterable[BufferRange],
                  on_error: Literal["raise"] = "raise") -> list[int]: ...

    @overload
    def read_into(self, ranges: Iterable[BufferRange],
                  on_error: Literal["return"]) -> list[int | OSError]: ...

    def read_into(self, ranges: Iterable[BufferRange], on_error: str = "raise") -> list[Any]:
        """Fills each (file, offset, buffer), all in one batch. A file is a path or a Reader.

        Returns how many bytes each buffer got, which is less than it holds only at the end of its
        file. With on_error="return", a range that fails has its OSError there instead.
        """
        return self._read(ranges, cast("Method[int]", Connection.read_into_buffers), on_error)

    @overload
    def read(self, ranges: Iterable[SliceRange],
             on_error: Literal["raise"] = "raise") -> list[bytes]: ...

    @overload
    def read(self, ranges: Iterable[SliceRange],
             on_error: Literal["return"]) -> list[bytes | OSError]: ...

    def read(self, ranges: Iterable[SliceRange], on_error: str = "raise") -> list[Any]:
        """As read_into(), but returns the bytes [start:end] for each (file, start, end)."""
        return self._read(ranges, cast("Method[bytes]", Connection.read_slices), on_error)

    def stat(self, path: Path, *, follow_links: bool = True) -> Stat:
        located = self._locate(path)
        stat = Stat(*links.on_name(self.node, located, Connection.stat))
        if stat.kind == "link" and follow_links:
            return Stat(*self.node.connection().stat(links.resolve(self.node, located)))
        return stat

    def listdir(self, path: Path = "") -> dict[str, Stat]:
        """Describes each entry itself, even if it is a link. A node's top lists its exports."""
        located = self._locate(path)
        try:
            entries = links.on_name(self.node, located, Connection.listdir)
        except OSError as error:
            if error.errno not in (errno.ELOOP, errno.ENOTDIR):
                raise
            entries = None
        if entries is None:
            entries = self.node.connection().listdir(links.resolve(self.node, located))
        return {name: Stat(*stat) for name, stat in entries}

    def mkdir(self, path: Path, mode: int = 0o777) -> None:
        mode = without_umask(mode)
        links.on_name(self.node, self._locate(path),
                      lambda connection, name: connection.mkdir(name, mode))

    def makedirs(self, path: Path, mode: int = 0o777, exist_ok: bool = False) -> None:
        """As os.makedirs(). Several clients may make the same directories at once."""
        missing, located = [], self._locate(path)
        while "/" in located and not (found := links.find(self.node, located)[1]):
            missing.append(located)
            located = located.rpartition("/")[0]
        if "/" not in located:
            found = Stat(*self.node.connection().stat(located))
        if not missing and not (exist_ok and found and found.kind == "directory"):
            raise self.node.error(errno.EEXIST, located)
        while missing:
            located = missing.pop()
            bits = without_umask(0o777 if missing else mode)
            try:
                links.on_name(self.node, located,
                              lambda connection, name: connection.mkdir(name, bits))
            except FileExistsError:
                found = links.find(self.node, located)[1]
                if not (found and found.kind == "directory" and (missing or exist_ok)):
                    raise

    def rmdir(self, path: Path) -> None:
        links.on_name(self.node, self._locate(path), Connection.rmdir)

    def unlink(self, path: Path) -> None:
        links.on_name(self.node, self._locate(path), Connection.unlink)

    def rename(self, old: Path, new: Path) -> None:
        """Replaces what has the new name, in one durable step."""
        names = self._locate(old), self._locate(new)
        try:
            return self.node.connection().rename(*names)
        except OSError as error:
            if error.errno not in (errno.ELOOP, errno.EXDEV):
                raise
        self.node.connection().rename(*(links.resolve(self.node, name, False) for name in names))

    def symlink(self, target: Path, path: Path) -> None:
        links.on_name(self.node, self._locate(path),
                      lambda connection, name: connection.symlink(os.fsdecode(target), name))

    def readlink(self, path: Path) -> str:
        return links.on_name(self.node, self._locate(path), Connection.readlink)
