# SPDX-License-Identifier: GPL-2.0-only
"""Turns the table of tests/bench/profile.c into instructions by kernel function, and by owner."""
import bisect
from array import array
from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path

from vm.guest import ROOT

TEXT_START, TEXT_GRAIN = 0xffffffff80000000, 16
ADOPTS = 0xff
# Once it has run a work item, a worker's loop and its sleep count for the owner of that item.
WORKER_LOOP = {"worker_thread", "process_one_work"}
# The last function of a module ends long before the next symbol.
LONGEST_FUNCTION = 1 << 16


class Owner(IntEnum):
    NOBODY = 0
    SERVICE = 1
    DEVICE = 2


# Given a function and its module or "", returns its owner, or None if that is its caller's.
Rule = Callable[[str, str], Owner | None]
Counts = dict[tuple[int, Owner], int]


class Profiler:
    """With a @rule, it tells owners apart. Otherwise, nobody owns anything."""

    def __init__(self, table: Path, rule: Rule | None) -> None:
        self._table, self._owners, self._rule = table, table.with_suffix(".owners"), rule
        self._before = array("Q")
        self._symbols: list[tuple[int, str, str]] = []
        self.plugin = f"{ROOT}/build/tests/bench-profile.so,table={table}"
        if rule:
            self.plugin += f",owners={self._owners}"

    def learn(self, kallsyms: str) -> None:
        self._symbols = [(0, "(user space)", "")]
        for address, kind, name, *module in map(str.split, kallsyms.splitlines()):
            if kind in "tTwW" and not name.startswith("__pfx_"):
                self._symbols.append((int(address, 16), name, "".join(module).strip("[]")))
        self._symbols.sort()
        if self._rule:
            self._claim(self._rule)

    def _claim(self, rule: Rule) -> None:
        with self._owners.open("r+b") as claims:
            for (start, name, module), (end, _, _) in zip(self._symbols, self._symbols[1:]):
                if start >= TEXT_START:
                    owner = rule(name, module)
                    grains = min(end - start, LONGEST_FUNCTION) // TEXT_GRAIN + 1
                    claims.seek((start - TEXT_START) // TEXT_GRAIN)
                    if name in WORKER_LOOP:
                        claims.write(bytes([Owner.NOBODY + 1, *[ADOPTS] * (grains - 1)]))
                    else:
                        claims.write(bytes([0 if owner is None else owner + 1]) * grains)

    def _read(self) -> "array[int]":
        return array("Q", self._table.read_bytes())

    def start(self) -> None:
        self._before = self._read()

    def stop(self) -> Counts:
        """Returns the instructions since start(), by address and owner."""
        after, width = self._read(), 1 + len(Owner)
        return {(address, owner): new - old
                for owner in (list(Owner) if self._rule else [Owner.NOBODY])
                for address, new, old in zip(after[::width], after[1 + owner::width],
                                             self._before[1 + owner::width]) if new != old}

    def by_function(self, counts: Counts) -> Counter[str]:
        starts = [start for start, _, _ in self._symbols]
        functions: Counter[str] = Counter()
        for (at, owner), count in counts.items():
            _, name, module = self._symbols[bisect.bisect_right(starts, at) - 1]
            prefix = f"{owner.name.lower()}: " if self._rule else ""
            functions[prefix + name + (f" [{module}]" if module else "")] += count
        return functions
