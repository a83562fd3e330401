# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A file that is open for writing."""
import errno
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, NoReturn

from . import links
from ._native import O_CREATE, O_TEMPORARY, O_WRITE, Connection, Handle
from .attributes import Stat, without_umask
from .node import Node
from .reader import DEFAULT_BLOCK_SIZE, seek_target
from .unwinding import exception_leaves_with_block

NODE_BLOCK = 4 << 10
LARGEST_APPEND = 64 << 10
# Less than this is not worth a round trip of its own.
SMALLEST_DIRECT_WRITE = 256 << 10


class Writer(io.BufferedIOBase):
    """Collects what is written in a file that has no name. Session.open() makes it.

    close() commits it: the bytes replace the file, or with mode "ab" are added to it, and are then
    durable. Until then nobody sees them. Without autocommit, close() leaves that to commit().
    """

    _settled = True     # committed or discarded; also while __init__() may still fail

    def __init__(self, node: Node, path: str, mode: str, block_size: int | None = None,
                 autocommit: bool = True) -> None:
        self.node = node
        self.name = f"{node.address}/{path}"
        self.mode = mode
        self.block_size = DEFAULT_BLOCK_SIZE if block_size is None else block_size
        self.autocommit = autocommit
        self.discarded = False
        self._process = os.getpid()
        self._exception_at_open = sys.exception()
        self._failure: OSError | None = None
        self._buffer, self._buffer_start = bytearray(), 0
        self._stored = 0            # the length of the nameless file
        self._interrupted = False   # in a write, which may have made that file longer
        self._handle: Handle | None = None

        self.resolved, old = self._examine(path)
        self._old_size = old.size if old and mode == "ab" else 0
        if old and mode == "ab":
            # Only to find out now whether that is allowed. A short addition needs no other file.
            node.connection(room=1).open_for_writing(self.resolved, O_WRITE, 0)
        else:
            self._nameless()
        self._settled = False

    def _examine(self, path: str) -> tuple[str, Stat | None]:
        resolved, old = links.find(self.node, path)
        if old and self.mode == "xb":
            raise self.node.error(errno.EEXIST, path)
        if old and old.kind == "directory":
            raise self.node.error(errno.EISDIR, path)
        return resolved, old

    def __repr__(self) -> str:
        return f"<flashnet.Writer {self.name!r}, mode {self.mode!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {self.name}: it is open for writing")

    def _nameless(self) -> Handle:
        if self._handle is None:
            self._handle = self.node.connection(room=1).open_for_writing(
                self.resolved, O_TEMPORARY, without_umask(0o666))
        return self._handle

    def _check_usable(self) -> None:
        if self._process != os.getpid():
            raise self.node.error(errno.EBADF, self.resolved,
                                  "only the process that opened a file for writing can write it")
        if self._failure:
            raise OSError(self._failure.errno, self._failure.strerror, self._failure.filename)

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError(f"{self.name} is closed")

    @contextmanager
    def _storing(self) -> Iterator[Handle]:
        """An interrupted write can be repeated. After one that failed, bytes may be missing."""
        self._check_usable()
        try:
            if self._interrupted:
                self._nameless().truncate(self._stored)
            self._interrupted = True
            yield self._nameless()
            self._interrupted = False
        except OSError as error:
            # One without a file's name comes from a signal handler, or from connecting.
            if error.filename:
                self._failure = OSError(error.errno, error.strerror, error.filename)
            raise

    def _store(self, data: memoryview, keep: int = 0) -> None:
        """Sends the buffer and the data, but for the last bytes, which become the new buffer."""
        middle = self._buffer_start + len(self._buffer)
        sent = len(data) - keep
        # The node is fastest with whole blocks.
        head = sent if sent < SMALLEST_DIRECT_WRITE else -middle % NODE_BLOCK
        with self._storing() as handle:
            if self._buffer or head:
                handle.write(self._buffer + data[:head], self._buffer_start)
            if sent > head:
                handle.write(data[head:sent], middle + head)
            stored = max(self._stored, middle + sent) if self._buffer or sent else self._stored
            rest = bytearray(data[sent:])
            # With no call among these, no signal handler can run between them.
            self._stored, self._buffer, self._buffer_start = stored, rest, middle + sent

    def write(self, data: Any, /) -> int:
        self._check_open()
        self._check_usable()
        with memoryview(data) as whole:
            if not whole.nbytes:
                return 0
            with whole.cast("B") as view:
                if len(self._buffer) + len(view) < self.block_size:
                    self._buffer += view
                else:
                    end = self._buffer_start + len(self._buffer) + len(view)
                    self._store(view, min(len(view), end % NODE_BLOCK))
            return whole.nbytes

    def _store_buffer(self) -> None:
        if self._buffer or self._interrupted:
            self._store(memoryview(b""))

    def tell(self) -> int:
        self._check_open()
        return self._old_size + self._buffer_start + len(self._buffer)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = self.tell()
        size = max(self._old_size + self._stored, position if self._buffer else 0)
        target = seek_target(offset, whence, position, size)
        if target != position:
            self._check_seekable()
            self._store_buffer()
            self._buffer_start = target
        return target

    def truncate(self, size: int | None = None, /) -> int:
        size = seek_target(self.tell() if size is None else size, os.SEEK_SET, 0, 0)
        self._check_open()
        self._check_seekable()
        self._store_buffer()
        with self._storing() as handle:
            self._stored = size
            handle.truncate(size)
        return size

    def _check_seekable(self) -> None:
        if not self.seekable():
            raise io.UnsupportedOperation(f"{self.name} is open for appending")

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.mode != "ab"

    def close(self) -> None:
        if self.closed:
            return
        if self._process != os.getpid() or exception_leaves_with_block(self._exception_at_open):
            self.discard()
        elif self.autocommit:
            self.commit()
        else:
            with self._discarding_on_failure():
                self._check_usable()
                if self._handle:
                    self._store_buffer()
            super().close()

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._abandon("could not be completed")
            raise

    def prepare(self) -> None:
        """For a transaction. Fails now if it can be foreseen that commit() would."""
        self._check_usable()
        if not self.closed:
            raise ValueError(f"{self.name} is still open at the end of its transaction")
        if self._handle:
            self._handle.sync()
        self._examine(self.resolved)

    def commit(self) -> None:
        """Closes the file, and makes what was written visible and durable."""
        if self.discarded:
            self._check_usable()
            raise ValueError(f"{self.name} was discarded")
        if self._settled:
            return
        with self._discarding_on_failure():
            self._check_usable()
            if self.mode == "ab":
                self._append(self.node.connection(room=1))
            else:
                self._store_buffer()
                self._nameless().publish(self.mode != "xb")
        self._settle()

    def _append(self, connection: Connection) -> None:
        if self._handle:
            # A sync fails if the node has lost any of it.
            self._handle.sync()
        try:
            target = connection.open_for_writing(self.resolved, O_WRITE, 0)
        except FileNotFoundError:
            target = connection.open_for_writing(self.resolved, O_WRITE | O_CREATE,
                                                 without_umask(0o666))
        for piece in self._pieces():
            for at in range(0, len(piece), LARGEST_APPEND):
                target.append(piece[at:at + LARGEST_APPEND])
        target.sync()

    def _pieces(self) -> Iterator[bytes | bytearray]:
        for at in range(0, self._stored, DEFAULT_BLOCK_SIZE):
            length = min(DEFAULT_BLOCK_SIZE, self._stored - at)
            piece = self._nameless().read(length, at)
            if len(piece) < length:
                raise self.node.error(errno.EIO, self.resolved, "the node has lost writes")
            yield piece
        yield self._buffer

    def discard(self) -> None:
        """Closes the file, and forgets what was written. It does not wait for the node."""
        if not self._settled:
            self.discarded = True
            self._settle()

    def _settle(self) -> None:
        self._settled = True
        self._handle, self._buffer, self._exception_at_open = None, bytearray(), None
        super().close()

    def _abandon(self, why: str) -> None:
        """A discard that the program has not asked for, and so one that fails a transaction."""
        self._failure = self._failure or self.node.error(errno.ECANCELED, self.resolved,
                                                         f"the file {why}")
        self.discard()

    @property
    def withdrawn(self) -> bool:
        """Whether the program has discarded it, by a call or by an exception of its own."""
        return self.discarded and not self._failure

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        if kind:
            self.discard()
        else:
            self.close()

    def _dealloc_warn(self, source: object) -> None:
        """The wrappers of the io module call this before they close a file as garbage."""
        if self._settled or self.closed:
            return
        self._abandon("was never closed")
        if self._process == os.getpid():
            warnings.warn(f"{self.name} was never closed, so what was written to it is discarded",
                          RuntimeWarning, stacklevel=2)

    def __del__(self) -> None:
        self._dealloc_warn(self)
