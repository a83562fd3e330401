# SPDX-License-Identifier: GPL-2.0-only
"""The same fio jobs against FlashNet and its peers, counted on the node or on the client."""
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from . import chart, peers
from .jobs import COMPARED, SATURATED, run_fio, run_load, run_saturated
from .report import Report
from .rig import GIB, MIB, NODE, Rig

PEERS = ["flashnet", "nvmet-tcp", "nvmet-siw", "nfs", "sendfile"]

# The most that FlashNet may cost, as a fraction of NVMe over TCP.
NODE_BOUNDS = {
    "4 KiB random read, depth 64, batch 16": 0.28,
    "4 KiB random read, depth 32": 0.31,
    "4 KiB random read, depth 1": 0.80,
    "1 MiB sequential read": 0.48,
    "saturated 4 KiB read": 0.37,
    "4 KiB random write, depth 64, batch 16": 0.38,
    "1 MiB sequential write": 0.85,
    "saturated 4 KiB write": 0.52,
}
CLIENT_BOUND = 1.1


def disks_for(size: int) -> list[str]:
    """Returns the sizes of three disks: for contigfs, nvmet and ext4."""
    return [f"{max(4, 2 * size // GIB)}G"] * 3


def start_peers(rig: Rig, names: list[str], size: int) -> Iterator[tuple[str, peers.Peer]]:
    """Starts each service only when its turn comes, so that it cannot disturb earlier ones."""
    node, client = rig.node, rig.client
    if "flashnet" in names:
        peers.make_pool(node, NODE, "/dev/nvme0n1")
        yield "flashnet", peers.FlashNet(node, client, NODE, size)
    if "nvmet-tcp" in names:
        yield "nvmet-tcp", peers.Nvmet(node, client, NODE, "/dev/nvme1n1", "tcp")
    if "nvmet-siw" in names:
        peers.add_siw(node)
        peers.add_siw(client)
        yield "nvmet-siw", peers.Nvmet(node, client, NODE, "/dev/nvme1n1", "rdma")
    if {"nfs", "sendfile", "direct"} & set(names):
        peers.make_ext4(node, "/dev/nvme2n1", size)
    for mode in ("sendfile", "direct"):
        if mode in names:
            yield mode, peers.SocketServer(node, NODE, mode)
    if "nfs" in names:
        yield "nfs", peers.Nfs(node, client, NODE)


def compare(options: Namespace, report: Report) -> None:
    # Reads come first, since random writes scatter the file.
    jobs = sorted((job for job in COMPARED + SATURATED if report.wants(job.title)),
                  key=lambda job: not job.reads)
    with closing(Rig(disks_for(options.size), options.profile)) as rig:
        for name, peer in start_peers(rig, options.peers, options.size):
            for job in jobs:
                if job in SATURATED:
                    if peer.saturate:
                        report.add(job.title, name, run_saturated(rig, peer, job, options.size))
                elif peer.fio:
                    report.add(job.title, name, run_fio(rig, peer, job, options.size))
                elif job.reads and not job.extra:
                    report.add(job.title, name, run_load(rig, peer, job, options.size))
    for job in jobs:
        report.add_bounded_ratio(job.title, "flashnet", "nvmet-tcp", NODE_BOUNDS[job.title])
    options.chart.parent.mkdir(parents=True, exist_ok=True)
    options.chart.write_text(chart.draw(report))


def client(options: Namespace, report: Report) -> None:
    """fio's start-up is taken out by running each job at two lengths."""
    report.unit = "the client's instructions per request, fio included, under emulation"
    jobs = [job for job in COMPARED if report.wants(job.title)]
    names = [name for name in ("flashnet", "nvmet-tcp") if name in options.peers]
    with closing(Rig(disks_for(options.size), options.profile, counted="client")) as rig:
        for name, peer in start_peers(rig, names, options.size):
            rig.client.run(*replace(COMPARED[0], requests=64).fio(peer, options.size))
            for job in jobs:
                short = replace(job, requests=job.requests // 8)
                whole, part = (rig.measure(1, *run.fio(peer, options.size)) for run in (job, short))
                report.add(job.title, name, whole.beyond(part, job.requests - short.requests))
    for job in jobs:
        if job.length == MIB:
            report.add_bounded_ratio(job.title, "flashnet", "nvmet-tcp", CLIENT_BOUND)
        else:
            report.add_ratio(job.title, "flashnet", "nvmet-tcp")
