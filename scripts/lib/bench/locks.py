# SPDX-License-Identifier: GPL-2.0-only
"""Which locks small requests take, from the lock statistics of the debug kernel on two CPUs."""
import json
import re
from argparse import Namespace
from collections import Counter
from contextlib import closing

from vm.guest import GuestError

from . import peers
from .jobs import BATCH, Job
from .report import Report
from .rig import KIB, MIB, NODE, Rig

READS = Job("cold reads", "randread", 4 * KIB, 4, 2048)
LONE_WRITES = Job("writes at depth 1", "randwrite", 4 * KIB, 4, 4096)
DEEP_WRITES = Job("writes at depth 64", "randwrite", 4 * KIB, 64, 4096, BATCH)
DURABLE_WRITES = Job("durable writes", "randsync", 4 * KIB, 64, 2048)
SIZE = 256 * MIB
RARE = 0.05     # acquisitions per request
MOST = 1 / 8    # for a lock of the whole pool

# As lockdep names the locks of which a pool, or the whole node, has only one.
POOL_WIDE = re.compile(r"^&?\(?&?(pool|fs|map|log|cache|syncer|drives)->|^budget_lock|^conns_lock")
# The kernel's workqueues have pools too, one for each CPU.
PER_CPU = "&pool->lock"


def start_counting(rig: Rig) -> None:
    rig.node.shell("echo 0 >/proc/lock_stat; echo 1 >/proc/sys/kernel/lock_stat")


def report_locks(rig: Rig, report: Report, job: Job, requests: int) -> None:
    title = job.title
    table = rig.node.shell("echo 0 >/proc/sys/kernel/lock_stat; cat /proc/lock_stat")
    pool_wide = {}
    for name, numbers in re.findall(r"^ *(\S.*?):((?: +[\d.]+){12})$", table, re.MULTILINE):
        columns = numbers.split()
        contended, taken = (int(columns[index]) / requests for index in (1, 7))
        if POOL_WIDE.search(name) and not name.startswith(PER_CPU):
            pool_wide[name] = (taken, contended)
        elif taken >= RARE:
            report.add(f"{title}: {name}", "taken", taken)
            report.add(f"{title}: {name}", "contended", contended)
    if not pool_wide:
        raise GuestError(f"{title}: the lock statistics name no lock of the pool's")
    for name in sorted(pool_wide, key=lambda name: pool_wide[name], reverse=True)[:3]:
        row = f"{title}: pool-wide {name}"
        report.add(row, "taken", pool_wide[name][0])
        report.add(row, "contended", pool_wide[name][1])
        # Each commit takes these locks, so their share depends on how many writes it serves.
        if job != DURABLE_WRITES:
            report.add_bound(row, "taken", MOST)


def locks(options: Namespace, report: Report) -> None:
    report.unit = "per 4 KiB request, from several connections; rare locks are left out"
    with closing(Rig(["2G"], False, counted="none", cpus=2, kernel="debug")) as rig:
        peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
        ours = peers.FlashNet(rig.node, rig.client, NODE, SIZE)
        ours.warm()

        def start() -> None:
            listed = json.loads(rig.node.run("flashnet-ctl", "connections", "--json"))
            for cpu, count in Counter(entry["cpu"] for entry in listed).items():
                print(f"connections on CPU {cpu}: {count}")
            start_counting(rig)

        if report.wants(DEEP_WRITES.title):
            start_counting(rig)
            rig.client.run(*DEEP_WRITES.fio(ours, SIZE), "--numjobs=2", "--thread")
            # A freeze writes a checkpoint, whose locks are part of the cost.
            rig.node.shell(f"fsfreeze -f {peers.POOL}; fsfreeze -u {peers.POOL}")
            report_locks(rig, report, DEEP_WRITES, 2 * DEEP_WRITES.requests)
        for job in (READS, DURABLE_WRITES, LONE_WRITES):
            if report.wants(job.title):
                rig.measure_window(job.requests, *job.load(ours.load, SIZE), at_start=start)
                report_locks(rig, report, job, job.requests)
