# SPDX-License-Identifier: GPL-2.0-only
"""FlashNet, nvmet and NFS over rxe, and what of each a real adapter would leave to the node."""
import json
import math
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from vm.guest import Guest, GuestError

from . import peers
from .compare import disks_for
from .jobs import COMPARED, Job, run_fio
from .profile import Owner
from .report import Report
from .rig import NODE, Cost, Rig

# The most that FlashNet's short reads at depth may cost, as a fraction of each.
RIVALS = {"nvmet-rxe": 0.8, "nfs-rxe": 0.5}
OUTSIDE = "outside rxe"

DEVICE_MODULES = {"rdma_rxe", "virtio_net"}
DEVICE_FUNCTIONS = {"net_rx_action", "net_tx_action", "vring_interrupt"}
# Both sides call these modules, as they do the kernel itself.
LIBRARIES = {"", "ib_core", "crc32_pclmul", "crc32c_intel", "libcrc32c", "udp_tunnel"}
# How completions reach a service. An adapter's interrupt would call them too.
COMPLETIONS = ("ib_cq_completion_", "ib_cq_poll_work", "ib_poll_handler")
# These do not work for the code that they interrupt, or that last had their stack.
DISPATCHERS = ("common_interrupt", "sysvec_", "handle_softirqs", "ret_from_fork", "do_idle",
               "do_syscall_64")

# Each of these counts a loss, or a packet that came twice.
RETRIES = ("duplicate_request", "out_of_seq_request", "rcvd_seq_err", "completer_retry_err",
           "rcvd_rnr_err", "send_rnr_err", "send_err")
ROCE_MTU = 4096
MOST_OTHER_PACKETS = 0.01
PROFILE_TOLERANCE = 0.01


def owner_of(function: str, module: str) -> Owner | None:
    if module in DEVICE_MODULES or function in DEVICE_FUNCTIONS:
        return Owner.DEVICE
    if module not in LIBRARIES or function.startswith(COMPLETIONS):
        return Owner.SERVICE
    return Owner.NOBODY if function.startswith(DISPATCHERS) else None


def start_peers(rig: Rig, names: list[str], size: int) -> Iterator[tuple[str, peers.Peer]]:
    node, client = rig.node, rig.client
    peers.add_rxe(node)
    peers.add_rxe(client)
    if "flashnet" in names:
        peers.make_pool(node, NODE, "/dev/nvme0n1")
        node.run("flashnet-ctl", "listen", NODE, "--rdma")
        yield "flashnet", peers.FlashNet(node, client, NODE, size, transport="rdma")
    if "nvmet-rxe" in names:
        yield "nvmet-rxe", peers.Nvmet(node, client, NODE, "/dev/nvme1n1", "rdma")
    if "nfs-rxe" in names:
        peers.make_ext4(node, "/dev/nvme2n1", size)
        yield "nfs-rxe", peers.Nfs(node, client, NODE, rdma=True)


def count_packets(guest: Guest) -> Counter[str]:
    """Returns rxe's counters, and as "frames" all that its interface has sent and received."""
    link, *frames = guest.shell("""rdma -j statistic show link rxe0/1
        cat /sys/class/net/eth0/statistics/[rt]x_packets""").splitlines()
    (counters,) = json.loads(link)
    counters["frames"] = sum(map(int, frames))
    wanted = ("frames", "sent_pkts", "rcvd_pkts", *RETRIES)
    return Counter({name: counters[name] for name in wanted})


def run_checked(rig: Rig, peer: peers.Peer, job: Job, size: int) -> tuple[Cost, float]:
    """Returns the job's cost, and the node's RoCE packets for each request."""
    guests = (rig.node, rig.client)
    before: list[Counter[str]] = []
    cost = run_fio(rig, peer, job, size, lambda: before.extend(map(count_packets, guests)))
    node, client = (count_packets(guest) - old for guest, old in zip(guests, before))
    packets = node["sent_pkts"] + node["rcvd_pkts"]

    carried = node["sent_pkts" if job.reads else "rcvd_pkts"] * ROCE_MTU
    if carried < job.requests * job.length or node["frames"] > packets * (1 + MOST_OTHER_PACKETS):
        raise GuestError(f"{job.title}: the data did not go over RoCE alone: {dict(node)}")
    if retries := {name: count for name, count in (node + client).items() if name in RETRIES}:
        raise GuestError(f"{job.title}: rxe sent packets again, which spoils the count: {retries}")
    if not math.isclose(sum(cost.by_owner.values()), cost.instructions, rel_tol=PROFILE_TOLERANCE):
        raise GuestError(f"{job.title}: the profile does not add up to QEMU's count")
    return cost, packets / job.requests


def rdma(options: Namespace, report: Report) -> None:
    jobs = [job for job in COMPARED if report.wants(job.title)]
    with closing(Rig(disks_for(options.size), options.profile, rule=owner_of)) as rig:
        for name, peer in start_peers(rig, options.peers, options.size):
            rig.learn_symbols()
            for job in jobs:
                cost, packets = run_checked(rig, peer, job, options.size)
                unowned = cost.by_owner[Owner.NOBODY]
                report.add(job.title, name, cost if options.profile else replace(cost, profile={}))
                report.add(f"{job.title}, {OUTSIDE}", name, cost.by_owner[Owner.SERVICE] + unowned)
                report.add(f"{job.title}, of that without an owner", name, unowned)
                report.add(f"{job.title}, RoCE packets", name, packets)
    for job in jobs:
        for rival, bound in RIVALS.items():
            report.add_ratio(f"{job.title}, {OUTSIDE}", "flashnet", rival)
            if job.operation == "randread" and job.depth > 1:
                report.add_bounded_ratio(job.title, "flashnet", rival, bound)
            else:
                report.add_ratio(job.title, "flashnet", rival)
