# SPDX-License-Identifier: GPL-2.0-only
"""The suites that run the flash controller in user space."""
import json
import subprocess
from argparse import Namespace

from vm.guest import ROOT

from .report import Report
from .rig import MIB

POOL_MIB, PASSES = 2048, 15

# Small drives stand in for real ones. They have enough segments for the lanes to stripe over all
# of them, and the limit on dirty nodes grows with the map, up to the largest on eight drives.
DRIVE_COUNTS = (1, 2, 4, 8)
DIRTY_NODES_PER_DRIVE, MOST_DIRTY_NODES = 2048, 16384
LEAST_SPEEDUP = 6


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


def add_waits(report: Report, row: str, result: dict[str, float], most_overlap: float) -> None:
    report.add(row, "MB/s", result["rate"] / 1e6)
    report.add(row, "drives busy", result["busy"])
    report.add(row, "mean checkpoint, ms", result["checkpoint_ns"] / 1e6)
    for request in ("write", "fsync"):
        report.add(row, f"longest {request}, ms", result[f"{request}_ns"] / 1e6)
        report.add(row, f"{request} overlap", result[f"{request}_overlap"])
        report.add_bound(row, f"{request} overlap", most_overlap)


def writes(options: Namespace, report: Report) -> None:
    report.unit = ("random overwrites of a pool that is 80% full, in virtual time. An overlap is "
                   "the largest part of any one checkpoint for which one request was waiting")
    for title, kind, mib, segment in (("16 x 4 KiB", "small", 2048, 256),
                                      ("1 MiB", "large", 8192, 1024)):
        if not report.wants(title):
            continue
        rates = {}
        for drives in DRIVE_COUNTS:
            row = f"{title}, {drives} drive{'s' if drives > 1 else ''}"
            result = run("bench-writes", kind, drives, mib, segment, drives * DIRTY_NODES_PER_DRIVE)
            add_waits(report, row, result, 0.9)
            rates[drives] = result["rate"]
            report.add(row, "speedup", rates[drives] / rates[1])
        report.add_lower_bound(row, "speedup", LEAST_SPEEDUP)

    # The longest checkpoints, which show that the waits do not grow with them.
    row = "long checkpoints, 1 drive"
    if report.wants(row):
        add_waits(report, row, run("bench-writes", "small", 1, 16384, 2048, MOST_DIRTY_NODES), 0.3)
