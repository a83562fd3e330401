# SPDX-License-Identifier: GPL-2.0-only
"""The suites that run the flash controller in user space."""
import json
import subprocess
from argparse import Namespace

from vm.guest import ROOT

from .report import Report
from .rig import MIB

POOL_MIB, PASSES = 2048, 15


def run(program: str, *arguments: object) -> dict[str, float]:
    result: dict[str, float] = json.loads(subprocess.check_output(
        [ROOT / "build/tests" / program, *map(str, arguments)]))
    return result


def wa(options: Namespace, report: Report) -> None:
    report.unit = ("blocks written per block of the user's, with 90% of the raw space live. "
                   "Heat is kept in spare bits of the map's entries, and takes 0 bytes of RAM")
    for row, skew in (("uniform", 0), ("Zipf 0.90", 0.9), ("Zipf 1.12", 1.12)):
        if not report.wants(row):
            continue
        for mode in ("greedy", "lanes"):
            result = run("bench-wa", mode, skew, POOL_MIB, PASSES)
            report.add(row, mode, result["data"])
            report.add(row, f"{mode}, with metadata", result["total"])
        report.add_ratio(row, "lanes", "greedy")
        report.add(row, "most wear / mean", result["wear"])


def scale(options: Namespace, report: Report) -> None:
    report.unit = "after a power cut just before a checkpoint"
    for tib in (1, 10):
        row = f"{tib} TiB"
        if report.wants(row):
            result = run("bench-scale", tib * 1024, tib * 5_000_000)
            report.add(row, "blocks", result["blocks"])
            report.add(row, "map nodes", result["nodes"])
            report.add(row, "MiB read by the mount", result["mount_read"] / MIB)
            report.add(row, "MiB of unreclaimable RAM, at most", result["heap"] / MIB)
