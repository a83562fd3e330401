# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A file that is open for reading."""
import errno
import io
import operator
import os
import sys
from typing import Any, TypeVar

from . import links
from ._native import Handle
from .attributes import Stat
from .leaving import disconnect_at_exit
from .node import Node

DEFAULT_BLOCK_SIZE = 4 << 20
FIRST_READ_AHEAD = 4 << 10
# For less than this, reading ahead saves more than a copy costs.
SMALLEST_DIRECT_READ = 256 << 10

T = TypeVar("T")


def value_of(result: T | OSError) -> T:
    if isinstance(result, OSError):
        raise result
    return result


def _open(node: Node, path: str) -> Handle:
    return value_of(links.open_all(node, node.connection(room=1), [path])[0])


class Reader(io.BufferedIOBase):
    """Gives the bytes of one version of a file, or fails with ESTALE. Session.open() makes it.

    While reads follow each other, it reads further and further ahead, up to block_size.
    """

    mode = "rb"

    def __init__(self, node: Node, path: str, block_size: int | None = None,
                 stat: Stat | None = None) -> None:
        """With a stat, the file is opened when first used, and must still be that one."""
        self.node = node
        self.name = f"{node.address}/{path}"
        self.block_size = DEFAULT_BLOCK_SIZE if block_size is None else block_size
        self._handle = None
        if stat is None:
            self._handle = _open(node, path)
            path, stat = self._handle.path, Stat(*self._handle.stat)
        self.stat = stat
        self.size = stat.size
        self._resolved = path
        disconnect_at_exit(self)
        self._position = 0
        self._ahead, self._ahead_start = b"", 0
        self._fetched_to, self._window, self._most_ahead = 0, 0, sys.maxsize

    def __repr__(self) -> str:
        return f"<flashnet.Reader {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_open()
        own = {"_handle", "_ahead", "_ahead_start"}
        return (type(self), (self.node, self._resolved, self.block_size, self.stat),
                {name: value for name, value in vars(self).items() if name not in own})

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError(f"{self.name} is closed")

    def handle(self) -> Handle:
        """For this package. Opens the file again in a process that has inherited or unpickled it."""
        self._check_open()
        handle = self._handle
        if handle is None or handle.connection.inherited:
            handle = self._handle = self._reopen()
        return handle

    def disconnect(self) -> None:
        """Closes the file on the node. A later read opens it again, if it is still there."""
        self._handle = None

    def _reopen(self) -> Handle:
        try:
            handle = _open(self.node, self._resolved)
        except FileNotFoundError as error:
            raise self._stale(f"is gone: {error.strerror}") from None
        now = Stat(*handle.stat)
        if now.identity != self.stat.identity:
            raise self._stale("was replaced since it was opened")
        if self.node.options.detect_changes and now.change != self.stat.change:
            raise self._stale("has changed since it was opened")
        return handle

    def _stale(self, what: str) -> OSError:
        return self.node.error(errno.ESTALE, self._resolved, f"the file {what}")

    def pread(self, length: int, offset: int) -> bytes:
        """Reads with no regard to the position, so threads can share the file for this."""
        if length < 0 or offset < 0:
            raise ValueError("the length and the offset must not be negative")
        handle = self.handle()
        end = min(offset + length, self.size)
        if offset >= end:
            return b""
        results, _ = handle.connection.read_slices([(None, offset, end)], {None: handle},
                                                   self.node.options.detect_changes)
        return value_of(results[0])

    def _next_window(self, position: int) -> int:
        """How much to fetch at least. A seek starts small again, so that it wastes little."""
        self._window = 4 * self._window if position == self._fetched_to else 0
        self._window = min(max(self._window, FIRST_READ_AHEAD), self.block_size)
        return self._window

    def _pread_ahead(self, needed: int, wanted: int, position: int) -> bytes:
        """Settles for less than @wanted where a grant's range ends."""
        while True:
            length = max(needed, min(wanted, self._most_ahead))
            try:
                return self.pread(length, position)
            except PermissionError:
                if length == needed:
                    raise
                self._most_ahead = min(length, self.size - position) // 16

    def _buffered(self, position: int, length: int) -> bytes:
        at = position - self._ahead_start
        return self._ahead[at:at + length] if at >= 0 else b""

    def _fetch(self, position: int, length: int) -> bytes:
        data = self._pread_ahead(length, self._next_window(position), position)
        self._fetched_to = position + len(data)
        if len(data) > length:
            self._ahead, self._ahead_start = data, position
        return data[:length]

    def read(self, size: int | None = -1, /) -> bytes:
        self._check_open()
        left = max(self.size - self._position, 0)
        length = left if size is None or size < 0 else min(size, left)
        # Joining two parts of a long read would double its memory.
        data = b"" if length > 2 * self.block_size else self._buffered(self._position, length)
        if len(data) < length:
            data += self._fetch(self._position + len(data), length - len(data))
        self._position += len(data)
        return data

    def read1(self, size: int | None = -1, /) -> bytes:
        return self.read(FIRST_READ_AHEAD if size is None or size < 0 else size)

    def peek(self, size: int = 0, /) -> bytes:
        data = self.read(max(size, 1))
        self._position -= len(data)
        self._keep(data)
        return data

    def _keep(self, data: bytes) -> None:
        """Makes sure that what lies at the position need not be fetched again."""
        if len(self._buffered(self._position, len(data))) < len(data):
            self._ahead, self._ahead_start = data, self._position

    def readinto(self, buffer: Any, /) -> int:
        """A large read goes straight into the buffer."""
        with memoryview(buffer) as whole, whole.cast("B") as view:
            if len(view) < max(self._window, min(SMALLEST_DIRECT_READ, self.block_size)):
                data = self.read(len(view))
                view[:len(data)] = data
                return len(data)
            handle = self.handle()
            results, _ = handle.connection.read_into_buffers(
                [(None, self._position, view)], {None: handle}, self.node.options.detect_changes)
        length: int = value_of(results[0])
        self._position += length
        return length

    def readline(self, size: int | None = -1, /) -> bytes:
        self._check_open()
        position, parts = self._position, []
        end = self.size if size is None or size < 0 else min(self.size, position + size)
        while position < end:
            at = position - self._ahead_start
            if not 0 <= at < len(self._ahead):
                data = self._pread_ahead(1, max(self._next_window(position), 256), position)
                self._ahead, self._ahead_start, at = data, position, 0
                self._fetched_to = position + len(data)
            stop = at + end - position
            newline = self._ahead.find(b"\n", at, stop)
            parts.append(self._ahead[at:stop if newline < 0 else newline + 1])
            position += len(parts[-1])
            if newline >= 0 or not parts[-1]:
                break
        self._position = position
        return b"".join(parts)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._check_open()
        self._position = seek_target(offset, whence, self._position, self.size)
        return self._position

    def tell(self) -> int:
        self._check_open()
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._handle, self._ahead = None, b""
        super().close()


def seek_target(offset: int, whence: int, position: int, size: int) -> int:
    origins = {os.SEEK_SET: 0, os.SEEK_CUR: position, os.SEEK_END: size}
    if whence not in origins:
        raise ValueError(f"whence must be 0, 1 or 2, not {whence!r}")
    target = origins[whence] + operator.index(offset)
    if target < 0:
        raise OSError(errno.EINVAL, "cannot seek before the start of the file")
    return target
