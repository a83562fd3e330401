# SPDX-License-Identifier: GPL-2.0-only
"""The options of scripts/bench, which documents them."""
import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from vm.guest import ROOT, GuestError

from .compare import PEERS, client, compare
from .copies import copies
from .drives import drives
from .limits import limits
from .local import local
from .locks import locks
from .mount import mount
from .python import python
from .rdma import RIVALS, rdma
from .remote import ssh
from .report import Report
from .rig import MIB
from .sharing import sharing
from .simulated import scale, wa, writes
from .sync import sync
from .thesis import thesis

SUITES = {suite.__name__: suite
          for suite in (compare, rdma, limits, drives, copies, thesis, local, client, mount, sync,
                        sharing, locks, python, wa, scale, writes, ssh)}
ALL_PEERS = [*PEERS, *RIVALS, "rsync"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", add_help=False, usage="see --help")
    parser.add_argument("suite", nargs="?", choices=SUITES, default="compare")
    parser.add_argument("--only", default="")
    parser.add_argument("--peers", type=lambda names: names.split(","), default=ALL_PEERS)
    parser.add_argument("--file-size", type=int, default=1024)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--chart", type=Path, default=ROOT / "build/bench/compare.svg")
    parser.add_argument("--tlshd", type=lambda name: Path(name).resolve(), default=shutil.which("tlshd"))
    parser.add_argument("--no-build", action="store_true")
    for name in ("--node", "--client", "--address"):
        parser.add_argument(name)
    parser.add_argument("--format", type=lambda devices: devices.split(","), default=[])
    parser.add_argument("--engine", default="/usr/local/lib/flashnet/fio-flashnet.so")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    for name in set(options.peers) - set(ALL_PEERS):
        parser.error(f"unknown peer '{name}'")
    if options.file_size < 128:
        parser.error("the file must have at least 128 MiB")
    options.size = options.file_size * MIB
    return options


def main() -> None:
    options = parse_arguments()
    report = Report(options.only)
    SUITES[options.suite](options, report)
    print(f"\n{report.unit[0].upper()}{report.unit[1:]}:\n\n{report.table()}")
    report.write(options.json or ROOT / f"build/bench/{options.suite}.json")
    if report.broken_bounds:
        sys.exit("\n".join(f"bench: {line}" for line in report.broken_bounds))


try:
    main()
except (GuestError, OSError, subprocess.CalledProcessError) as error:
    sys.exit(f"bench: {error}")
