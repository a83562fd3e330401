# SPDX-License-Identifier: GPL-2.0-only
"""Checks the tree in the current directory against the rules of scripts/lib/folders.toml."""
import os
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from references import expand_braces

RULES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
PRODUCT = ("kernel", "contigfs", "user")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def files(tops: Iterable[str], *suffixes: str) -> list[Path]:
    return sorted(path for top in tops for path in Path(top).rglob("*") if path.suffix in suffixes)


def headers(patterns: list[str]) -> set[Path]:
    return {path for pattern in patterns for name in expand_braces(pattern)
            for path in Path().glob(name)}


def find_header(source: Path, name: str) -> Path | None:
    places = (Path(os.path.normpath(Path(folder, name)))
              for folder in (source.parent, *RULES["search"]))
    return next((place for place in places if place.exists()), None)


def forbidden_includes(source: Path) -> Iterator[str]:
    owner = str(source if str(source) in RULES["includes"] else source.parent)
    if owner not in RULES["includes"]:
        yield f"{source}: its folder has no include rule in scripts/lib/folders.toml"
        return
    allowed = headers(RULES["includes"][owner] + RULES["common"])
    if source.parent != Path("kernel/include"):
        allowed |= set(source.parent.glob("*.h"))
    for number, line in enumerate(source.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        header = include and find_header(source, include[1])
        if header and header not in allowed:
            yield f"{source}:{number}: {owner} may not include {header}"


def stray_names() -> Iterator[str]:
    for rule in RULES["confined"]:
        for source in files(rule["among"], ".c", ".h"):
            for number, line in enumerate(source.read_text().splitlines(), 1):
                if re.search(rule["pattern"], line) and not source.is_relative_to(rule["home"]):
                    yield f"{source}:{number}: {rule['what']} belong in {rule['home']}"


def crowded_folders() -> Iterator[str]:
    sources = files((*PRODUCT, "scripts", "tests"), ".c", ".py", ".sh", ".bash", ".bats")
    for folder, count in Counter(source.parent for source in sources).items():
        if count > RULES["max_sources"]:
            yield f"{folder}: {count} sources are more than {RULES['max_sources']}; split it"


def main() -> int:
    sources = files(PRODUCT, ".c", ".h")
    if not sources:
        sys.exit("there are no sources here")
    found = [*(fault for source in sources for fault in forbidden_includes(source)),
             *stray_names(), *crowded_folders()]
    sys.stdout.writelines(f"{fault}\n" for fault in found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
