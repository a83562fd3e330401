# SPDX-License-Identifier: GPL-2.0-only
"""The experiments of the published FlashNet: against socket servers, and against DRAM."""
from argparse import Namespace
from contextlib import closing

from . import peers
from .compare import disks_for, start_peers
from .jobs import Job, run_load
from .report import Report
from .rig import GIB, KIB, MIB, Rig

JOBS = [
    *(Job(f"4 KiB read, clients: {count}", "randread", 4 * KIB, count, 2048)
      for count in (1, 2, 4, 8, 16, 32, 64, 128)),
    *(Job(f"{length // KIB} KiB read, clients: 8", "randread", length, 8, 32 * MIB // length)
      for length in (16 * KIB, 64 * KIB, 256 * KIB, MIB)),
    # These come last, because they scatter the file.
    *(Job(f"4 KiB synchronous write, clients: {count}", "randsync", 4 * KIB, count, requests)
      for count, requests in ((1, 512), (8, 512), (64, 512), (128, 2048))),
]
SERVERS = ["direct", "sendfile"]
# The most that a synchronous write may cost, as a fraction of the O_DIRECT server's, by clients.
WRITE_BOUNDS = {1: 1.1, 128: 0.48}


def registration(rig: Rig, report: Report) -> None:
    """The guest's clock counts instructions, so verbs-register's nanoseconds are instructions."""
    rig.node.shell("rdma link add fn0 type flashnet netdev eth0")
    for size in (MIB, 16 * MIB, 256 * MIB, 1024 * GIB):
        places = {"flashnet": peers.POOL} | ({"DRAM": "/dev/shm"} if size < GIB else {})
        for name, directory in places.items():
            count = rig.node.shell(f"truncate -s {size} {directory}/region; "
                                   f"verbs-register {directory}/region; rm {directory}/region")
            report.add(f"map and register {size // MIB:,} MiB", name, int(count))


def add_ratios(report: Report, job: Job) -> None:
    if job.reads:
        for server in SERVERS:
            report.add_bounded_ratio(job.title, "flashnet", server, 1)
    elif job.depth in WRITE_BOUNDS:
        report.add_bounded_ratio(job.title, "flashnet", "direct", WRITE_BOUNDS[job.depth])
    else:
        report.add_ratio(job.title, "flashnet", "direct")


def thesis(options: Namespace, report: Report) -> None:
    with closing(Rig(disks_for(options.size), options.profile)) as rig:
        for name, peer in start_peers(rig, ["flashnet", *SERVERS], options.size):
            for job in JOBS:
                if report.wants(job.title):
                    report.add(job.title, name, run_load(rig, peer, job, options.size))
        if report.wants("register"):
            registration(rig, report)
    for job in JOBS:
        add_ratios(report, job)
