# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The file objects for fsspec's options compression and cache_type."""
import io
from contextlib import suppress
from typing import Any

from fsspec.caching import caches
from fsspec.spec import AbstractBufferedFile

from .reader import Reader
from .writer import Writer


class CompressingWriter(io.BufferedIOBase):
    """Most compressors leave their file open when they are closed, so it would never appear."""

    def __init__(self, compressor: Any, writer: Writer) -> None:
        self._compressor, self._writer = compressor, writer
        self.name, self.mode = writer.name, writer.mode

    def write(self, data: Any, /) -> int:
        self._compressor.write(data)
        return memoryview(data).nbytes

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        try:
            if self._writer.closed:
                with suppress(ValueError):
                    self._compressor.close()
            else:
                with self._writer:
                    self._compressor.close()
        finally:
            super().close()

    def commit(self) -> None:
        self.close()
        self._writer.commit()

    def discard(self) -> None:
        self._writer.discard()
        self.close()

    def _dealloc_warn(self, source: object) -> None:
        self._writer._dealloc_warn(source)

    def __del__(self) -> None:
        self._dealloc_warn(self)
        self.close()


class CachingReader(AbstractBufferedFile):  # type: ignore[misc]
    """Reads through one of fsspec's caches."""

    def __init__(self, fs: Any, path: str, reader: Reader, block_size: int | None, cache_type: str,
                 cache_options: dict[str, Any] | None) -> None:
        self._reader = reader
        if cache_type not in caches:
            raise ValueError(f"fsspec has no cache_type {cache_type!r}")
        self._arguments = fs, path, reader, block_size, cache_type, cache_options
        super().__init__(fs, path, "rb", block_size, cache_type=cache_type,
                         cache_options=cache_options and dict(cache_options), size=reader.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments, {"loc": self.loc}

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self._reader.pread(max(end - start, 0), start)

    def close(self) -> None:
        super().close()
        self._reader.close()
