# SPDX-License-Identifier: GPL-2.0-only
"""Usage: line_coverage.py DIRECTORY

Sums up the gcov counters that guests have left under the directory, by folder, and lists the lines
that never ran in its file "missed".
"""
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

OWN_SOURCE = re.compile(r"/build/module/[^/]+/((?:kernel/\w+|kernel|contigfs)/.*\.c)$")


def read_lines(directory: Path) -> dict[tuple[str, int], bool]:
    """Tells for each line that has code whether it ran."""
    ran: dict[tuple[str, int], bool] = defaultdict(bool)
    for counters in directory.iterdir():
        files = sorted(counters.rglob("*.gcda"))
        if not files:
            continue
        output = subprocess.run(["gcov", "--json-format", "--stdout", *files], check=True,
                                stdout=subprocess.PIPE).stdout
        for source in (entry for line in output.splitlines() for entry in json.loads(line)["files"]):
            if name := OWN_SOURCE.search(source["file"]):
                for line in source["lines"]:
                    ran[name[1], line["line_number"]] |= line["count"] > 0
    return ran


def main(directory: Path) -> None:
    ran = read_lines(directory)
    if not ran:
        sys.exit("no coverage was recorded")
    (directory / "missed").write_text("".join(f"{name}:{number}\n" for name, number in sorted(ran)
                                              if not ran[name, number]))
    folders: dict[str, list[bool]] = defaultdict(list)
    for (name, _), has_run in sorted(ran.items()):
        folders[str(Path(name).parent)].append(has_run)
    for folder, lines in [*folders.items(), ("the module", list(ran.values()))]:
        print(f"{folder:24}{sum(lines):6} of {len(lines):5} lines {sum(lines) / len(lines):7.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
