# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reads and writes the files of FlashNet storage nodes.

Session is the package's own interface, and needs no other package. fsspec finds
flashnet.filesystem by itself, for URLs that start with flashnet://.
"""
from ._native import version as __version__
from .attributes import Stat
from .reader import Reader
from .session import Session
from .writer import Writer

__all__ = ["Reader", "Session", "Stat", "Writer", "__version__"]
