# SPDX-License-Identifier: GPL-2.0-only
"""Runs each line of situations.txt through flashnet, and through cp, mv or rm.

situations.py prepare DIRECTORY      makes DIRECTORY/{ours,theirs}/LINE/{here,there}
situations.py run DIRECTORY REMOTE   REMOTE has a copy of DIRECTORY/ours
situations.py compare DIRECTORY      DIRECTORY/node has what became of that copy
"""
import os
import re
import stat
import subprocess
import sys
from pathlib import Path

MAKE_FILES = r"""f() {
    for path; do
        [[ $path != */* || -d ${path%/*} ]] || mkdir -p "${path%/*}"
        echo "$path" >"$path"
    done
}
"""
PROGRAMS = {
    "ours": "".join(f'{name}() {{ flashnet {name} "$@"; }}; ' for name in ("get", "put", "cp", "mv"))
    + 'rm() { if [[ $* == *://* ]]; then flashnet rm "$@"; else command rm "$@"; fi; }; ',
    # flashnet rm takes empty directories, as rm does with -d.
    "theirs": 'get() { cp "$@"; }; put() { cp "$@"; }; rm() { command rm -d "$@"; }; ',
}
# Modes then count for root too, as they do on the node.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def situations() -> list[tuple[str, str, str]]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return [(str(number), *line.partition(" :: ")[::2])
            for number, line in enumerate(lines, 1) if line and not line.startswith("#")]


def prepare(top: Path) -> None:
    for number, setup, _ in situations():
        for side in PROGRAMS:
            for directory in "here", "there":
                (top / side / number / directory).mkdir(parents=True)
            subprocess.run(["bash", "-ec", MAKE_FILES + setup], cwd=top / side / number / "here",
                           check=True)


def run(top: Path, remote: str) -> None:
    for number, _, command in situations():
        for side, root in ("ours", f"flashnet://{remote}"), ("theirs", top / "theirs"):
            script = PROGRAMS[side] + re.sub("(?<= )@", f"{root}/{number}/there/", command)
            result = subprocess.run([*UNPRIVILEGED, "bash", "-c", script], timeout=120,
                                    cwd=top / side / number / "here", stdin=subprocess.DEVNULL,
                                    stderr=subprocess.PIPE)
            (top / side / number / "status").write_text(str(result.returncode))
            (top / side / number / "said").write_bytes(result.stderr)


def describe(side: Path, there: Path) -> set[str]:
    """A message is compared only as to whether there was one."""
    facts = {f"status {(side / 'status').read_text()}"}
    if (side / "said").stat().st_size:
        facts.add("a message")
    for top in side / "here", there:
        for path in top, *top.rglob("*"):
            mode = path.lstat().st_mode
            contents = (path.read_bytes() if stat.S_ISREG(mode) else
                        os.readlink(path) if stat.S_ISLNK(mode) else "")
            facts.add(f"{str(path.relative_to(top.parent))!a} {stat.filemode(mode)} {contents!a}")
    return facts


def compare(top: Path) -> bool:
    alike = 0
    for number, setup, command in situations():
        ours = describe(top / "ours" / number, top / "node" / number / "there")
        theirs = describe(top / "theirs" / number, top / "theirs" / number / "there")
        if ours == theirs:
            alike += 1
            continue
        print(f"line {number}: {setup} :: {command}")
        print("  only flashnet:", sorted(ours - theirs))
        print("  only coreutils:", sorted(theirs - ours))
        print("  flashnet said:", (top / "ours" / number / "said").read_bytes())
    print(f"{alike} of {len(situations())} situations end alike")
    return 0 < alike == len(situations())


def main(step: str, directory: str, *remote: str) -> int:
    os.umask(0o022)
    if step == "prepare":
        prepare(Path(directory))
    elif step == "run":
        run(Path(directory), *remote)
    else:
        return not compare(Path(directory))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
