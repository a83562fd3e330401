# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Tells whether a file is being closed because an exception is leaving a with block.

A file's own __exit__() is told so. But fsspec.open(), io.TextIOWrapper and most other wrappers keep
that to themselves, and only call close().
"""
import inspect
import opcode
import sys

# The instruction that calls __exit__() with an exception.
_EXIT_WITH_EXCEPTION = opcode.opmap["WITH_EXCEPT_START"]


def exception_leaves_with_block(earlier: BaseException | None) -> bool:
    """An earlier exception, which was being handled when the file was opened, does not count."""
    exception = sys.exception()
    if exception is None or exception is earlier:
        return False
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_code[frame.f_lasti] == _EXIT_WITH_EXCEPTION:
            return True
        frame = frame.f_back
    return False
