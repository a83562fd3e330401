# SPDX-License-Identifier: GPL-2.0-only
"""Adds source lines to the module's frames in a kernel log."""
import re
import subprocess
from pathlib import Path

FRAME = re.compile(r"(\? )?([\w.]+)\+0x([0-9a-f]+)/0x([0-9a-f]+) \[flashnet\]")
FUNCTION = re.compile(r"^([0-9a-f]+) .{6}F (\S+)\s+([0-9a-f]+) (\S+)$", re.MULTILINE)


def _output(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbolize(log: str, module: Path, binutils_prefix: str) -> str:
    if not FRAME.search(log):
        return log
    symbols = _output(f"{binutils_prefix}objdump", "-t", module)
    # The size tells static functions of the same name apart.
    functions = {(name, int(size, 16)): (section, int(start, 16))
                 for start, section, size, name in FUNCTION.findall(symbols)}
    known: dict[str, str] = {}

    def annotate(frame: re.Match[str]) -> str:
        unreliable, name, offset, size = frame.groups()
        # The kernel's size runs to the next symbol, so it includes padding.
        fitting = [pair for pair in functions if pair[0] == name and pair[1] <= int(size, 16)]
        if unreliable or not fitting:
            return frame[0]
        if frame[0] not in known:
            section, start = functions[max(fitting)]
            is_return_address = not log.endswith(("0010:", "pc : "), 0, frame.start())
            address = start + max(int(offset, 16) - is_return_address, 0)
            places = _output(f"{binutils_prefix}addr2line", "-i", "-e", module, "-j", section,
                             hex(address))
            known[frame[0]] = " < ".join("/".join(line.split()[0].split("/")[-2:])
                                         for line in places.splitlines())
        return f"{frame[0]} {known[frame[0]]}"

    return FRAME.sub(annotate, log)
