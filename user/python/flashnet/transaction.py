# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""fsspec's transactions: the files that are written in one are committed at its end, or none is."""
import os
from contextlib import suppress
from types import TracebackType
from typing import Any

from .writer import Writer


def _commit_all(writers: list[Writer]) -> None:
    for writer in writers:
        writer.prepare()
    # Only a file that must be new can still be refused. Those go first, since they can be undone.
    created: list[Writer] = []
    try:
        for writer in writers:
            if writer.mode == "xb":
                writer.commit()
                created.append(writer)
    except BaseException as error:
        if isinstance(error, OSError) and not isinstance(error, TimeoutError):
            for writer in created:
                with suppress(OSError):
                    writer.node.connection().unlink(writer.resolved)
        raise
    for writer in writers:
        writer.commit()


class Transaction:
    """Has the methods of fsspec's class, which commits each file without a look at the others."""

    def __init__(self, fs: Any) -> None:
        self.fs = fs
        self.files: list[Writer] = []
        self.process = os.getpid()

    def __enter__(self) -> "Transaction":
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        self.complete(commit=kind is None)

    def start(self) -> None:
        if self.fs._intrans:
            raise RuntimeError("this file system is in a transaction already")
        self.fs._intrans = True

    def complete(self, commit: bool = True) -> None:
        writers, self.files = self.files, []
        self.fs._intrans = False
        try:
            if commit and self.process == os.getpid():
                _commit_all([writer for writer in writers if not writer.withdrawn])
        finally:
            for writer in writers:
                writer.discard()
