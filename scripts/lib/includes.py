# SPDX-License-Identifier: GPL-2.0-only
"""Checks that the module's layers include each other only from the top down."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INTERFACES = Path("kernel/include")
EVERYONE = {"platform.h", "version.h"}

# What each layer, and each interface, may take from kernel/include.
ALLOWED = {
    "kernel/flash": {"flash.h"},
    "kernel/iwarp": {"iwarp.h", "region.h"},
    "contigfs": {"contigfs.h", "flash.h", "region.h", "uapi/contigfs_ioctl.h"},
    "kernel/export": {"export.h", "control.h", "iwarp.h", "contigfs.h", "region.h",
                      "uapi/flashnet_ioctl.h", "uapi/flashnet_wire.h"},
    "kernel/verbs": {"verbs.h", "iwarp.h", "contigfs.h", "region.h"},
    "kernel/main.c": {"flash.h", "contigfs.h", "iwarp.h", "export.h", "verbs.h"},
    "kernel/include/contigfs.h": {"flash.h", "region.h"},
    "kernel/include/platform.h": {"checksum.h"},
    "kernel/include/control.h": {"uapi/flashnet_wire.h"},
    "kernel/include/iwarp.h": {"region.h"},
    "kernel/include/uapi/flashnet_ioctl.h": {"uapi/flashnet_wire.h"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def faults(source: Path) -> Iterator[str]:
    layer = next((Path(name) for name in ALLOWED if source.is_relative_to(name)), source)
    allowed = EVERYONE | ALLOWED.get(str(layer), set())
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if "LINUX_VERSION_CODE" in line and source != INTERFACES / "compat.h":
            yield f"{source}:{number}: checks of the kernel's version belong in compat.h"
        if not (include := INCLUDE.match(line)):
            continue
        found = [path for path in (source.parent / include[1], INTERFACES / include[1])
                 if path.exists()]
        if not found:
            continue
        header = found[0].resolve().relative_to(Path.cwd())
        if header.is_relative_to(INTERFACES):
            is_allowed = str(header.relative_to(INTERFACES)) in allowed
        else:
            is_allowed = header.is_relative_to(layer)
        if not is_allowed:
            yield f"{source}:{number}: {layer} may not include {header}"


def main() -> int:
    sources = sorted(path for top in ("kernel", "contigfs") for path in Path(top).rglob("*.[ch]"))
    found = [fault for source in sources for fault in faults(source)]
    sys.stdout.writelines(f"{fault}\n" for fault in found)
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
