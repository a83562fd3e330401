# SPDX-License-Identifier: GPL-2.0-only
"""The folders of the module and the library, and what each may depend on."""
from pathlib import Path

TOPS = ("kernel", "contigfs", "user/lib")


def sources() -> list[Path]:
    return sorted(path for top in TOPS for path in Path(top).rglob("*.c"))


def may_circle(caller: Path, callee: Path) -> bool:
    return False
