# SPDX-License-Identifier: GPL-2.0-only
"""Usage: references.py ROOT

Checks that the documentation of the tree at ROOT names only files and headings that exist, and
prints a line for each that does not.

A link is relative to its page. A path in code font may leave out leading directories, as in
`core/format.h`, and may have the shell's * and {a,b}. A word in capitals stands for any name.
"""
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

SOURCE_DIRECTORIES = ("Documentation", "contigfs", "debian", "kernel", "scripts", "tests", "user")
SOURCE_SUFFIXES = (".bash", ".bats", ".c", ".h", ".md", ".mk", ".py", ".scd", ".sh")
# These look like files of the tree, but are the kernel's or the reader's.
FOREIGN = {"scripts/sign-file", "show.c"}

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^):]+)\)", FENCED.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def expand_braces(word: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", word)
    if not braces:
        return [word]
    return [name for choice in braces[1].split(",")
            for name in expand_braces(word[:braces.start()] + choice + word[braces.end():])]


def named_paths(page: Path) -> Iterator[str]:
    """Of the code blocks, only shell commands count: C includes the system's headers too."""
    text = page.read_text()
    code = re.findall(r"`([^`]+)`", FENCED.sub("", text))
    code += [block for block in FENCED.findall(text) if block.startswith("```sh\n")]
    for word in " ".join(code).split():
        if not re.fullmatch(r"[\w*{][\w*{},./-]*", word):
            continue
        for path in expand_braces(word):
            top, slash, _ = path.partition("/")
            if (slash and top in SOURCE_DIRECTORIES) or path.endswith(SOURCE_SUFFIXES):
                yield path


def missing_paths(page: Path, tree: list[str]) -> Iterator[str]:
    for path in sorted(set(named_paths(page)) - FOREIGN):
        pattern = "*/" + re.sub(r"\b[A-Z]+\b", "*", path.rstrip("/"))
        if not any(fnmatchcase(name, pattern) for name in tree):
            yield path


def main(root: Path) -> None:
    files = [*root.iterdir(), *(file for top in SOURCE_DIRECTORIES for file in (root / top).rglob("*"))]
    tree = [f"/{file.relative_to(root)}" for file in files]
    problems = [f"{page.relative_to(root)}: there is no {name}"
                for page in sorted(files) if page.suffix == ".md"
                for name in (*broken_links(page), *missing_paths(page, tree))]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
