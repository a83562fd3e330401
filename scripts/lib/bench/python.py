# SPDX-License-Identifier: GPL-2.0-only
"""What batched reads cost the client in Python, beside the same reads in C."""
import sys
from argparse import Namespace
from contextlib import closing

from vm.guest import ROOT

from . import peers
from .report import Report
from .rig import MIB, NODE, Rig

BOUND = 2
SIZE, READS = 128 * MIB, 16384
BATCHES = (64, 256, 1024)
CALLS = ("read_into", "cat_ranges")


def python(options: Namespace, report: Report) -> None:
    report.unit = "the client's instructions per 4 KiB read, under emulation"
    program = ["env", f"PYTHONPATH={ROOT}/build/python/site", sys.executable, "-B",
               f"{ROOT}/tests/bench/ranges.py"]
    with closing(Rig(["1G"], options.profile, counted="client")) as rig:
        peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
        peers.FlashNet(rig.node, rig.client, NODE, SIZE)
        for batch in BATCHES:
            row = f"batches of {batch}"
            if not report.wants(row):
                continue
            job = [NODE, "data", str(SIZE), str(batch), str(READS // batch)]
            for name, command in (("C", ["bench-ranges"]),
                                  *((call, [*program, call]) for call in CALLS)):
                # Each starts cold: the pace of the answers decides how many the client takes at once.
                rig.drop_caches()
                report.add(row, name, rig.measure_window(READS, *command, *job))
            for call in CALLS:
                report.add_ratio(row, call, "C")
                report.add_bound(row, f"{call} / C", BOUND)
