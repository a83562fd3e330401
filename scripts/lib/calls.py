# SPDX-License-Identifier: GPL-2.0-only
"""Checks that no sources call each other in a circle.

The arguments are build directories, in which each object has the path of its source. Taking a
function's address counts as calling it. Naming a table of operations does not: such a table is how
a file calls back into one above it.
"""
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from folders import PRODUCT, RULES, files

# For each source, the sources that it calls, and by which functions.
Calls = dict[Path, dict[Path, list[str]]]


def symbols(built: Path) -> Iterator[tuple[Path, str, str]]:
    sources = {str(built / source.with_suffix(".o")): source for source in files(PRODUCT, ".c")}
    objects = [name for name in sources if Path(name).exists()]
    if not objects:
        sys.exit(f"{built} has no objects")
    listing = subprocess.run(["nm", "--print-file-name", "--portability", *objects], check=True,
                             stdout=subprocess.PIPE, text=True).stdout
    for line in listing.splitlines():
        name, _, entry = line.rpartition(": ")
        symbol, kind, *_ = entry.split()
        yield sources[name], symbol, kind


def may_circle(caller: Path, callee: Path) -> bool:
    return caller.parent == callee.parent and str(caller.parent) in RULES["circles"]


def calls_in(built: Path) -> Calls:
    table = list(symbols(built))
    home = {symbol: source for source, symbol, kind in table if kind == "T"}
    calls: Calls = defaultdict(lambda: defaultdict(list))
    for source, symbol, kind in table:
        if kind == "U" and symbol in home and not may_circle(source, home[symbol]):
            calls[source][home[symbol]].append(symbol)
    return calls


def circles(calls: Calls) -> Iterator[str]:
    while True:
        try:
            TopologicalSorter(calls).prepare()
            return
        except CycleError as error:
            steps = list(pairwise(reversed(error.args[1])))
        yield "these call each other in a circle:" + "".join(
            f"\n  {caller}: {', '.join(calls[caller][callee])}" for caller, callee in steps)
        # Cut it where that is easiest, and look for the next.
        caller, callee = min(steps, key=lambda step: len(calls[step[0]][step[1]]))
        del calls[caller][callee]


def main() -> int:
    found = [circle for built in sys.argv[1:] for circle in circles(calls_in(Path(built)))]
    sys.stdout.writelines(f"{circle}\n" for circle in found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
