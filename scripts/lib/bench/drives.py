# SPDX-License-Identifier: GPL-2.0-only
"""Cold reads from drives that Linux stacks a driver on, beside the same reads from a plain one."""
from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass, replace

from . import peers
from .jobs import COMPARED, Job, run_fio
from .report import Report
from .rig import MIB, NODE, Rig

DISKS = ["1G", "1G:multipath", "1G", "1G"]
SIZE = 256 * MIB
JOBS = {"depth 64, batch 16": COMPARED[0], "depth 1": COMPARED[2]}
LOCAL_REQUESTS = 16384


@dataclass(frozen=True)
class Drive:
    title: str
    device: str
    make: str = ""
    remove: str = ""
    bound: float | None = None      # on its cost, as a multiple of the plain drive's


def array(level: int) -> Drive:
    return Drive(f"md RAID{level}", "/dev/md0",
                 f"""modprobe raid{level}; MDADM_NO_UDEV=1 mdadm -q -C /dev/md0 -R -l {level} -n 2 \\
                     --assume-clean /dev/nvme2n1 /dev/nvme3n1 2>/dev/null""",
                 "MDADM_NO_UDEV=1 mdadm -q --stop /dev/md0")


PLAIN = Drive("plain", "/dev/nvme0n1")
STACKED = [
    Drive("multipath", "/dev/nvme1n1", bound=1.15),
    array(0),
    array(1),
    Drive("dm-crypt", "/dev/mapper/secret",
          f"""modprobe -a dm_crypt aesni_intel; dmsetup --noudevsync create secret --table \\
              '0 2097152 crypt aes-xts-plain64 {bytes(range(64)).hex()} 0 /dev/nvme2n1 0 1 sector_size:4096'
              dmsetup mknodes""",
          "dmsetup --noudevsync remove secret"),
]


def local_cost(rig: Rig, device: str, job: Job) -> float:
    """The job as fio runs it on the node itself, on the bare device."""
    bare = peers.Peer()
    bare.fio = ["--ioengine=libaio", "--direct=1", f"--filename={device}"]
    return rig.measure(job.requests, *job.fio(bare, SIZE), local=True).instructions


def measure(rig: Rig, drive: Drive, report: Report) -> dict[str, float]:
    """Reports the remote costs, and returns the local ones."""
    rig.node.shell(drive.make)
    local_cost(rig, drive.device, replace(COMPARED[0], requests=64))    # brings fio into the cache
    local = {name: local_cost(rig, drive.device, replace(job, requests=LOCAL_REQUESTS))
             for name, job in JOBS.items()}
    peers.make_pool(rig.node, NODE, drive.device)
    ours = peers.FlashNet(rig.node, rig.client, NODE, SIZE)
    for name, job in JOBS.items():
        report.add(f"{drive.title}, {name}", "flashnet", run_fio(rig, ours, job, SIZE))
    rig.node.shell(f"flashnet-ctl clear; umount {peers.POOL}\n{drive.remove}")
    return local


def drives(options: Namespace, report: Report) -> None:
    """A row's baseline is the plain drive's cost, plus what the driver adds to a local read."""
    report.unit = "guest instructions per cold 4 KiB read, under emulation"
    with closing(Rig(DISKS, options.profile)) as rig:
        plain_local = measure(rig, PLAIN, report)
        for drive in filter(lambda drive: report.wants(drive.title), STACKED):
            for name, local in measure(rig, drive, report).items():
                row, plain = f"{drive.title}, {name}", report.rows[f"plain, {name}"]["flashnet"]
                report.add(row, "plain", plain)
                report.add(row, "baseline", plain + local - plain_local[name])
                report.add_ratio(row, "flashnet", "plain")
                report.add_ratio(row, "flashnet", "baseline")
                if drive.bound:
                    report.add_bound(row, "flashnet / plain", drive.bound)
