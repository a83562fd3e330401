# SPDX-License-Identifier: GPL-2.0-only
"""Turns the table of tests/bench/profile.c into instructions by kernel function."""
import bisect
from array import array
from collections import Counter
from pathlib import Path


class Profiler:
    def __init__(self, table: Path) -> None:
        self._table = table
        self._before = array("Q")

    def _read(self) -> "array[int]":
        return array("Q", self._table.read_bytes())

    def start(self) -> None:
        self._before = self._read()

    def stop(self) -> dict[int, int]:
        """Returns the instructions since start(), by address."""
        after = self._read()
        return {address: new - old for address, new, old
                in zip(after[::2], after[1::2], self._before[1::2]) if new != old}


def by_function(counts: dict[int, int], kallsyms: str) -> Counter[str]:
    symbols = [(0, "(user space)")]
    for address, kind, name, *module in map(str.split, kallsyms.splitlines()):
        if kind in "tTwW" and not name.startswith("__pfx_"):
            symbols.append((int(address, 16), " ".join([name, *module])))
    symbols.sort()
    starts = [start for start, _ in symbols]
    functions: Counter[str] = Counter()
    for at, count in counts.items():
        functions[symbols[bisect.bisect_right(starts, at) - 1][1]] += count
    return functions
