# SPDX-License-Identifier: GPL-2.0-only
"""Collects a suite's figures, and prints them as they come, as a table, and as JSON."""
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from .rig import Cost

PROFILE_LINES = 25


def show(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Report:
    only: str
    unit: str = "guest instructions per request, under emulation"
    rows: dict[str, dict[str, float]] = field(default_factory=dict)
    profiles: dict[str, dict[str, float]] = field(default_factory=dict)
    broken_bounds: list[str] = field(default_factory=list)

    def wants(self, row: str) -> bool:
        return bool(re.search(self.only, row))

    def add(self, row: str, column: str, value: float | Cost) -> None:
        number = value.instructions if isinstance(value, Cost) else value
        self.rows.setdefault(row, {})[column] = number
        print(f"{row}: {column}: {show(number)}", flush=True)
        if isinstance(value, Cost) and value.profile:
            self.profiles[f"{row}: {column}"] = value.profile
            for name, count in list(value.profile.items())[:PROFILE_LINES]:
                print(f"{count:12,.0f}  {name}")

    def add_ratio(self, row: str, ours: str, theirs: str) -> None:
        cells = self.rows.get(row, {})
        if ours in cells and theirs in cells:
            cells[f"{ours} / {theirs}"] = cells[ours] / cells[theirs]

    def add_bound(self, row: str, column: str, most: float) -> None:
        cells = self.rows[row]
        cells[f"bound on {column}"] = most
        if cells[column] > most:
            self.broken_bounds.append(f"{row}: {column} is {cells[column]:.3f}, above {most:g}")

    def add_lower_bound(self, row: str, column: str, least: float) -> None:
        cells = self.rows[row]
        cells[f"lower bound on {column}"] = least
        if cells[column] < least:
            self.broken_bounds.append(f"{row}: {column} is {cells[column]:.3f}, below {least:g}")

    def add_bounded_ratio(self, row: str, ours: str, theirs: str, most: float) -> None:
        """Does nothing unless both columns have been measured."""
        self.add_ratio(row, ours, theirs)
        if f"{ours} / {theirs}" in self.rows.get(row, {}):
            self.add_bound(row, f"{ours} / {theirs}", most)

    def table(self) -> str:
        """Formats the figures as a Markdown table."""
        columns = list(dict.fromkeys(name for cells in self.rows.values() for name in cells))
        columns.sort(key=lambda name: " / " in name)
        lines = [["", *columns]]
        lines += [[row, *(show(cells[name]) if name in cells else "" for name in columns)]
                  for row, cells in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": 1, "unit": self.unit, "rows": self.rows,
                                    "profiles": self.profiles}, indent=1) + "\n")
