# SPDX-License-Identifier: GPL-2.0-only
"""A pool with two copies beside one with one copy, on the same two drives, and a replacement."""
import json
from argparse import Namespace
from contextlib import closing

from . import peers
from .jobs import COMPARED, run_fio
from .report import Report
from .rig import GIB, MIB, NODE, Rig

DRIVES = ["/dev/nvme0n1", "/dev/nvme1n1"]
SPARE = "/dev/nvme2n1"
DRIVE_BYTES = 4 * GIB
SIZE = 256 * MIB
COLUMNS = {1: "one copy", 2: "two copies"}
READ_BOUND, WRITE_BOUND, REPLACE_BOUND = 1.05, 1.4, 0.15


def replace_a_drive(rig: Rig, report: Report) -> None:
    """The pool has two copies, and holds one file of SIZE."""
    pool = json.loads(rig.node.run("flashnet-ctl", "status", "--json"))["pools"][0]
    rig.node.shell(peers.fill(f"{peers.POOL}/more", pool["size"] // 10 - pool["used"] + 4 * MIB))
    pool = json.loads(rig.node.shell(f"flashnet-ctl pool replace {peers.POOL} 2 {SPARE} --json", 600))
    written = next(drive["written"] for drive in pool["devices"] if drive["device"] == SPARE)
    row, column = "replacing a drive of a pool that is 10% full", "share of the drive written"
    report.add(row, column, written / DRIVE_BYTES)
    report.add_bound(row, column, REPLACE_BOUND)


def copies(options: Namespace, report: Report) -> None:
    jobs = [job for job in COMPARED if report.wants(job.title)]
    with closing(Rig([str(DRIVE_BYTES)] * 3, options.profile)) as rig:
        for count, column in COLUMNS.items():
            rig.node.shell(f"flashnet-ctl clear; ! mountpoint -q {peers.POOL} || umount {peers.POOL}")
            peers.make_pool(rig.node, NODE, *DRIVES, copies=count)
            ours = peers.FlashNet(rig.node, rig.client, NODE, SIZE)
            for job in jobs:
                report.add(job.title, column, run_fio(rig, ours, job, SIZE))
        for job in jobs:
            report.add_ratio(job.title, COLUMNS[2], COLUMNS[1])
            report.add_bound(job.title, f"{COLUMNS[2]} / {COLUMNS[1]}",
                             READ_BOUND if job.reads else WRITE_BOUND)
        if report.wants("replacing"):
            replace_a_drive(rig, report)
