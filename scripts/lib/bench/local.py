# SPDX-License-Identifier: GPL-2.0-only
"""contigfs beside ext4, with the program on the storage node itself."""
from argparse import Namespace
from contextlib import closing

from . import peers
from .compare import disks_for
from .jobs import Job, check_cold
from .report import Report
from .rig import KIB, MIB, NODE, Rig

# The way to open the file, its name, and the job.
JOBS = [
    ("direct", "data", Job("direct 4 KiB random read", "randread", 4 * KIB, 1, 4096)),
    ("direct", "data", Job("direct 4 KiB random write", "randwrite", 4 * KIB, 1, 4096)),
    ("file", "data", Job("buffered 1 MiB read", "read", MIB, 1, 128)),
    ("file", "new", Job("buffered 1 MiB write", "write", MIB, 1, 128)),
    ("file", "data", Job("4 KiB write and fsync", "randsync", 4 * KIB, 1, 1024)),
]


def local(options: Namespace, report: Report) -> None:
    with closing(Rig(disks_for(options.size), options.profile, with_client=False)) as rig:
        peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
        rig.node.shell(peers.fill(f"{peers.POOL}/data", options.size), 3600)
        peers.make_ext4(rig.node, "/dev/nvme2n1", options.size)
        for mode, file, job in JOBS:
            if not report.wants(job.title):
                continue
            for name, mount in (("contigfs", peers.POOL), ("ext4", peers.EXT4)):
                # Drop only the page cache. contigfs's map and ext4's extents stay loaded.
                rig.node.run("busybox", "sh", "-c", "sync; echo 1 >/proc/sys/vm/drop_caches")
                load = job.load(f"{mode}:{mount}/{file}", options.size)
                cost = rig.measure_window(job.requests, *load, local=True)
                report.add(job.title, name, check_cold(job, cost))
            report.add_ratio(job.title, "contigfs", "ext4")
