# SPDX-License-Identifier: GPL-2.0-only
"""What encryption and a share cost, and whether limits and weights hold."""
import json
import os
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from vm.guest import GuestError

from . import peers
from .compare import disks_for
from .jobs import COMPARED, SATURATED, Job, check_cold, run_fio
from .report import Report
from .rig import KIB, MIB, MTU, NODE, Cost, Rig

WEIGHTS = {"heavy": 300, "light": 100}
SETTLING_SECONDS, SECONDS = 4, 12
SATURATING = [*SATURATED, replace(COMPARED[3], depth=8), replace(COMPARED[5], depth=8)]


def steady_cost(rig: Rig, peer: peers.Peer, job: Job, size: int) -> Cost:
    """Leaves out what connecting costs, since nvmet's initiator has connected in advance."""
    def total(requests: int) -> Cost:
        rig.drop_caches()
        return rig.measure(1, *replace(job, requests=requests).fio(peer, size))

    few = job.requests // 8
    return check_cold(job, total(job.requests + few).beyond(total(few), job.requests))


def encryption(rig: Rig, options: Namespace, report: Report) -> None:
    key, size = f"{os.environ['SHARED']}/key", options.size
    ours = peers.FlashNet(rig.node, rig.client, NODE, size, "sealed")
    rig.node.shell(f"""modprobe aesni_intel; flashnet-ctl genkey {key}
        flashnet-ctl update sealed --key-file {key}""")
    ours.fio.append(f"--key_file={key}")
    others = {"plain nvmet": peers.Nvmet(rig.node, rig.client, NODE, "/dev/nvme1n1", "tcp")}
    if options.tlshd:
        for guest in rig.node, rig.client:
            peers.start_tlshd(guest, options.tlshd)
        others["nvmet, TLS"] = peers.Nvmet(rig.node, rig.client, NODE, "/dev/nvme2n1", "tls")
    for job in (COMPARED[i] for i in (0, 1, 3, 4, 5)):
        row = f"encrypted {job.title}"
        report.add(row, "flashnet", steady_cost(rig, ours, job, size))
        for name, peer in others.items():
            report.add(row, name, steady_cost(rig, peer, job, size))
            if name == "nvmet, TLS" and job.reads and job.length == 4 * KIB:
                report.add_bounded_ratio(row, "flashnet", name, 0.7)
            elif not options.tlshd and job is COMPARED[0]:
                report.add_bounded_ratio(row, "flashnet", name, 1)
            else:
                report.add_ratio(row, "flashnet", name)


def lone_client(rig: Rig, options: Namespace, report: Report) -> None:
    row, size = "a lone client, 4 KiB read, depth 64", options.size
    ours = peers.FlashNet(rig.node, rig.client, NODE, size)
    report.add(row, "no weight", run_fio(rig, ours, COMPARED[0], size))
    # A file that has been read before costs a little more.
    weighted = peers.FlashNet(rig.node, rig.client, NODE, size, "weighted")
    rig.node.run("flashnet-ctl", "update", "weighted", "--weight", "1")
    report.add(row, "flashnet", run_fio(rig, weighted, COMPARED[0], size))
    report.add_bounded_ratio(row, "flashnet", "no weight", 1.03)
    report.add("  requests that were held back", "flashnet", traffic(rig)["weighted"]["delays"])
    report.add_bound("  requests that were held back", "flashnet", 0)


def traffic(rig: Rig) -> dict[str, dict[str, int]]:
    return {export["name"]: {"delays": export["delays"], **{
        unit: export["read"][unit] + export["write"][unit] for unit in ("bytes", "requests")}}
        for export in json.loads(rig.node.run("flashnet-ctl", "stats", "--json"))}


@contextmanager
def load_from_host(peer: peers.Peer, job: Job, size: int) -> Iterator[None]:
    endless = replace(job, requests=1 << 24, extra=("--time_based", "--runtime=600", "--thread"))
    with subprocess.Popen(endless.fio(peer, size), stdout=subprocess.DEVNULL) as fio:
        try:
            yield
            if fio.poll() is not None:
                raise GuestError(f"{job.title}: fio has ended, with status {fio.returncode}")
        finally:
            fio.kill()


def rates(rig: Rig, loaded: list[peers.Peer], job: Job, size: int, unit: str) -> dict[str, float]:
    """Returns what each export is served in a second, while the host saturates those @loaded."""
    rig.drop_caches()
    with ExitStack() as loads:
        for peer in loaded:
            loads.enter_context(load_from_host(peer, job, size))
        time.sleep(SETTLING_SECONDS)
        before, start = traffic(rig), time.monotonic()
        time.sleep(SECONDS)
        after, seconds = traffic(rig), time.monotonic() - start
    return {name: (after[name][unit] - before[name][unit]) / seconds for name in after}


def add_within(report: Report, row: str, value: float, tolerance: float) -> None:
    report.add(row, "measured / set", value)
    report.add_lower_bound(row, "measured / set", 1 - tolerance)
    report.add_bound(row, "measured / set", 1 + tolerance)


def weights(rig: Rig, files: list[peers.Peer], size: int, report: Report) -> None:
    for job in SATURATING:
        row, served = f"weights 3 to 1, {job.title}", {}
        for weighted in (False, True):
            for name, weight in WEIGHTS.items():
                rig.node.run("flashnet-ctl", "update", name, "--weight",
                             str(weight) if weighted else "none")
            served[weighted] = rates(rig, files, job, size, "bytes")
        add_within(report, row, served[True]["heavy"] / served[True]["light"] /
                   (WEIGHTS["heavy"] / WEIGHTS["light"]), 0.15)
        report.add(row, "total / unweighted", sum(served[True].values()) / sum(served[False].values()))


def limits(rig: Rig, files: list[peers.Peer], size: int, report: Report) -> None:
    """Two clients share each limit."""
    for job in SATURATING:
        unit, limit = ("bytes", 8 * MIB) if job.length == MIB else ("requests", 1000)
        rig.node.run("flashnet-ctl", "update", "heavy", f"--limit-{unit}", str(limit))
        served = rates(rig, [files[0]] * 2, job, size, unit)
        rig.node.run("flashnet-ctl", "update", "heavy", f"--limit-{unit}", "none")
        add_within(report, f"{limit:,} {unit} a second, {job.title}", served["heavy"] / limit, 0.1)


def sharing(options: Namespace, report: Report) -> None:
    report.unit += ", unless the column says otherwise"
    size = options.size
    costs = [one for one in (encryption, lone_client) if report.wants(one.__name__)]
    shares = [one for one in (weights, limits) if report.wants(one.__name__)]
    for cost in costs:
        with closing(Rig(disks_for(size), options.profile)) as rig:
            peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
            cost(rig, options, report)
    if shares:
        # While instructions are counted, the guest's clock is not the host's.
        with closing(Rig(disks_for(size), False, counted="none", with_client=False)) as rig:
            subprocess.run(["ip", "link", "set", "bridge0", "mtu", str(MTU)], check=True)
            peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
            files: list[peers.Peer] = [peers.FlashNet(rig.node, rig.client, NODE, size, name)
                                       for name in WEIGHTS]
            for share in shares:
                share(rig, files, size, report)
