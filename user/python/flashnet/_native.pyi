# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""libflashnet, as ../native wraps it. No call follows a link, and each one releases the GIL."""
from __future__ import annotations

from typing import Any, Literal, final

# The fields of flashnet.Stat.
_Stat = tuple[Literal["file", "directory", "link", "other"], int, int, float, tuple[int, int, int],
              int]

version: str
PORT: int
RDMA_PORT: int
MAX_CONNECTIONS: int
O_WRITE: int
O_CREATE: int
O_TEMPORARY: int


def parse_remote(text: str, /) -> tuple[str, int, str]:
    """Returns the host, the port and the path."""


def check_key_file(path: str, /) -> None: ...


@final
class Handle:
    @property
    def connection(self) -> Connection: ...
    @property
    def path(self) -> str: ...

    @property
    def stat(self) -> _Stat:
        """As it was when the file was opened for reading."""

    def read(self, length: int, offset: int, /) -> bytes: ...
    def write(self, data: bytes | bytearray | memoryview, offset: int, /) -> None: ...
    def append(self, data: bytes | bytearray | memoryview, /) -> None: ...
    def truncate(self, size: int, /) -> None: ...
    def sync(self) -> None: ...
    def publish(self, replace: bool, /) -> None: ...


_Files = dict[Any, Handle | OSError]


@final
class Connection:
    def __new__(cls, address: str, transport: str | None, key_file: bytes | None, connections: int,
                timeout_ms: int, reconnect_ms: int, retry_first: bool, plaintext: bool,
                /) -> Connection: ...

    @property
    def inherited(self) -> bool:
        """Whether this is a forked child's copy, which cannot be used."""

    @property
    def open_files(self) -> int: ...
    def stat(self, path: str, /) -> _Stat: ...
    def listdir(self, path: str, /) -> list[tuple[str, _Stat]]: ...
    def readlink(self, path: str, /) -> str: ...
    def unlink(self, path: str, /) -> None: ...
    def rmdir(self, path: str, /) -> None: ...
    def mkdir(self, path: str, mode: int, /) -> None: ...
    def rename(self, old: str, new: str, /) -> None: ...
    def symlink(self, target: str, path: str, /) -> None: ...
    def open_for_reading(self, paths: tuple[str, ...], /) -> list[Handle | OSError]: ...
    def open_for_writing(self, path: str, flags: int, mode: int, /) -> Handle: ...

    def read_into_buffers(self, ranges: list[Any], files: _Files, detect_changes: bool,
                          /) -> tuple[list[int | OSError], bool]:
        """A range is (key in files, offset, buffer). Returns the results, and if any failed."""

    def read_slices(self, ranges: list[Any], files: _Files, detect_changes: bool,
                    /) -> tuple[list[bytes | OSError], bool]:
        """The same for (key in files, start, end)."""
