# SPDX-License-Identifier: GPL-2.0-only
"""Ordinary programs in a mount, beside NFS. The instructions of node and client count together."""
import io
import os
import random
import tarfile
from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vm.guest import GuestError

from . import peers
from .compare import disks_for
from .report import Report
from .rig import KIB, MIB, NODE, Rig

BOUND = 0.8
LARGE_MIB, MEDIUM_MIB = 512, 128
FILES, FILES_PER_DIRECTORY, FILE_SIZE = 10000, 100, 4 * KIB
ARCHIVE = "/dev/shm/files.tar"


@dataclass
class Job:
    title: str
    count: int
    script: str     # runs on the client, in the mount
    cold_bytes: int = 0     # that each must read from the node's drive
    bound: float | None = BOUND


JOBS = [
    Job("reading half the client's memory, per MiB", LARGE_MIB,
        "dd if=large of=/dev/null bs=1M status=none", MIB),
    Job("reading an eighth of it, per MiB", MEDIUM_MIB,
        "dd if=medium of=/dev/null bs=1M status=none", MIB, None),
    Job("write and fsync, per MiB", LARGE_MIB,
        f"dd if=/dev/zero of=new bs=1M count={LARGE_MIB} conv=fsync status=none"),
    Job("reading cold 4 KiB files, per file", FILES,
        "find files -type f -exec cat {} + >/dev/null", FILE_SIZE),
    Job("unpacking 4 KiB files, per file", FILES, f"mkdir unpacked; tar -xf {ARCHIVE} -C unpacked"),
]


def write_archive(path: Path) -> None:
    contents = random.Random(1)
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        for number in range(FILES):
            directory = tarfile.TarInfo(f"files/{number // FILES_PER_DIRECTORY}")
            directory.type, directory.mode = tarfile.DIRTYPE, 0o755
            if number % FILES_PER_DIRECTORY == 0:
                archive.addfile(directory)
            file = tarfile.TarInfo(f"{directory.name}/{number}")
            file.size = FILE_SIZE
            archive.addfile(file, io.BytesIO(contents.randbytes(FILE_SIZE)))


def mount_flashnet(rig: Rig) -> tuple[str, str]:
    """Returns the directory on the node, and its mount point on the client."""
    peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
    rig.node.shell(f"flashnet-ctl register {peers.POOL} --write --public >/dev/null")
    rig.client.shell(f"mkdir /mnt/flashnet; flashnet mount {NODE}/pool /mnt/flashnet")
    return peers.POOL, "/mnt/flashnet"


def mount_nfs(rig: Rig) -> tuple[str, str]:
    peers.make_ext4(rig.node, "/dev/nvme2n1", 4 * MIB)
    peers.Nfs(rig.node, rig.client, NODE)
    return peers.EXT4, "/mnt/nfs"


def run(rig: Rig, job: Job, mount_point: str, name: str, report: Report) -> None:
    rig.drop_caches()
    # The programs are loaded again before the count starts.
    rig.client.shell("""sync; echo 3 >/proc/sys/vm/drop_caches
        for program in cat dd find mkdir tar; do $program --version; done""")
    close = rig.open_window()
    rig.client.shell(f"cd {mount_point}; {job.script}", 1200)
    rig.node.run("busybox", "sync")
    cost = close(job.count)
    if cost.bytes_read < 0.99 * job.cold_bytes:
        raise GuestError(f"{job.title}: {name} did not read it all from its drive")
    report.add(job.title, name, cost)
    report.add(job.title, f"{name}'s node", cost.by_guest["node"])


def mount(options: Namespace, report: Report) -> None:
    report.unit = "instructions of node and client together, under emulation"
    jobs = [job for job in JOBS if report.wants(job.title)]
    archive = Path(os.environ["SHARED"]) / "files.tar"
    write_archive(archive)
    with closing(Rig(disks_for(options.size), options.profile, counted="both")) as rig:
        rig.client.run("cp", str(archive), ARCHIVE)
        for name, mount_peer in (("flashnet", mount_flashnet), ("nfs", mount_nfs)):
            if name not in options.peers:
                continue
            directory, mount_point = mount_peer(rig)
            rig.node.shell(f"""{peers.fill(f"{directory}/large", LARGE_MIB * MIB)}
                {peers.fill(f"{directory}/medium", MEDIUM_MIB * MIB)}
                tar -xf {archive} -C {directory}""", 600)
            for job in jobs:
                run(rig, job, mount_point, name, report)
            rig.client.run("umount", mount_point)
    for job in jobs:
        report.add_ratio(job.title, "flashnet", "nfs")
        if job.bound and "flashnet / nfs" in report.rows[job.title]:
            report.add_bound(job.title, "flashnet / nfs", job.bound)
