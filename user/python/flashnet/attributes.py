# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a node says of a file, and the mode that a new one gets."""
import os
from typing import Literal, NamedTuple


class Stat(NamedTuple):
    kind: Literal["file", "directory", "link", "other"]
    size: int
    mode: int                       # permission bits
    mtime: float
    identity: tuple[int, int, int]  # names the file for good, across renames and reboots
    change: int                     # differs once the contents may have changed


def without_umask(mode: int) -> int:
    """os.umask() can only read the mask by changing it, which other threads would notice."""
    try:
        with open("/proc/self/status", "rb") as status:
            mask = int(status.read().partition(b"\nUmask:")[2].split()[0], 8)
    except (OSError, IndexError):
        mask = os.umask(0o077)
        os.umask(mask)
    return mode & ~mask
