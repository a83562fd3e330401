# SPDX-License-Identifier: GPL-2.0-only
"""Which locks cold reads take, from the lock statistics of the debug kernel on two CPUs."""
import json
import re
from argparse import Namespace
from collections import Counter
from contextlib import closing

from . import peers
from .jobs import Job
from .report import Report
from .rig import KIB, MIB, NODE, Rig

JOB = Job("4 KiB random read", "randread", 4 * KIB, 4, 2048)
SIZE = 64 * MIB
RARE = 0.05     # acquisitions per read


def locks(options: Namespace, report: Report) -> None:
    report.unit = f"per cold read, from {JOB.depth} connections; locks taken less often are left out"
    with closing(Rig(["1G"], False, counted="none", cpus=2, kernel="debug")) as rig:
        peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
        ours = peers.FlashNet(rig.node, rig.client, NODE, SIZE)
        ours.warm()

        def start() -> None:
            listed = json.loads(rig.node.run("flashnet-ctl", "connections", "--json"))
            for cpu, count in Counter(entry["cpu"] for entry in listed).items():
                report.add(f"connections on CPU {cpu}", "count", count)
            rig.node.shell("echo 0 >/proc/lock_stat; echo 1 >/proc/sys/kernel/lock_stat")

        rig.measure_window(JOB.requests, *JOB.load(ours.load, SIZE), at_start=start)
        table = rig.node.shell("echo 0 >/proc/sys/kernel/lock_stat; cat /proc/lock_stat")

    for name, numbers in re.findall(r"^ *(\S.*?):((?: +[\d.]+){12})$", table, re.MULTILINE):
        columns = numbers.split()
        contended, taken = (int(columns[index]) / JOB.requests for index in (1, 7))
        if taken >= RARE:
            report.add(name, "taken", taken)
            report.add(name, "contended", contended)
