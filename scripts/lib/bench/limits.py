# SPDX-License-Identifier: GPL-2.0-only
"""How the cost holds up: with commits, large or scattered files, connections and readers."""
import json
import re
import time
from argparse import Namespace
from contextlib import closing
from dataclasses import replace

from vm.guest import GuestError

from . import peers
from .jobs import COMPARED, Job, run_fio
from .report import Report
from .rig import GIB, KIB, MIB, NODE, Rig

POOL_DRIVE = "/dev/nvme0n1"
DURABLE = Job("durable 4 KiB writes, 32 connections", "randsync", 4 * KIB, 32, 2048)


def flushes(rig: Rig) -> int:
    """Reads the count of flushes in the guest, since QEMU's NVMe device keeps none."""
    stats = rig.node.shell("cat /sys/block/nvme*/stat")
    return sum(int(line.split()[15]) for line in stats.splitlines())


def commits(rig: Rig) -> int:
    return int(json.loads(rig.node.run("flashnet-ctl", "status", "--json"))["pools"][0]["commits"])


def durable_writes(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    def measure(name: str, peer: peers.Peer) -> None:
        rig.drop_caches()
        peer.warm()
        before = flushes(rig)
        cost = rig.measure_window(DURABLE.requests, *DURABLE.load(peer.load, size))
        report.add(DURABLE.title, name, cost)
        report.add("  writes per device flush", name, DURABLE.requests / (flushes(rig) - before))
        report.add("  bytes read per write", name, cost.bytes_read)

    earlier = commits(rig)
    measure("flashnet", ours)
    report.add("  writes per commit", "flashnet", DURABLE.requests / (commits(rig) - earlier))
    peers.make_ext4(rig.node, "/dev/nvme2n1", size)
    measure("peer", peers.Nfs(rig.node, rig.client, NODE))
    report.add_ratio(DURABLE.title, "flashnet", "peer")


def verbs_region(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    row, job = "ibv_reg_mr region, siw client, depth 32", COMPARED[1]
    peers.add_siw(rig.client)
    rig.node.shell(f"""rdma link add fn0 type flashnet netdev eth0
        share-file {NODE} 7471 {peers.POOL}/data >/run/sharing 2>&1 & echo $! >/run/sharer
        until [ -s /run/sharing ]; do sleep 0.2; done
        grep -q ^sharing /run/sharing || {{ cat /run/sharing; exit 1; }}""")
    rig.drop_caches()
    ours.warm()
    report.add(row, "flashnet", rig.measure_window(job.requests, "bench-rdma-load", NODE, "7471",
                                                   str(job.requests)))

    rig.node.shell("kill $(cat /run/sharer); rdma link delete fn0")
    peers.add_siw(rig.node)
    nvmet = peers.Nvmet(rig.node, rig.client, NODE, "/dev/nvme1n1", "rdma")
    report.add(row, "peer", run_fio(rig, nvmet, job, size))
    report.add_ratio(row, "flashnet", "peer")


def kernel_memory(rig: Rig) -> int:
    """Returns the bytes that the node's kernel uses and cannot reclaim."""
    info = dict(re.findall(r"(\w+): +(\d+)", rig.node.run("busybox", "cat", "/proc/meminfo")))
    return KIB * (int(info["MemTotal"]) - sum(int(info[name]) for name in (
        "MemFree", "Cached", "Buffers", "AnonPages", "SReclaimable")))


def many_connections(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    for count in (16, 1024):
        # Enough requests for each connection to get past TCP's slow start.
        job = Job(f"4 KiB read, {count:,} connections at depth 1", "randread", 4 * KIB, count, 32768)
        rig.drop_caches()
        ours.warm()
        memory = [kernel_memory(rig)]
        # Under the default policy, the client's one CPU serves a few threads and starves the rest.
        cost = rig.measure_window(job.requests, "prlimit", "--nofile=16384", "chrt", "--fifo", "1",
                                  *job.load(ours.load, size),
                                  at_start=lambda: memory.append(kernel_memory(rig)))
        report.add(job.title, "flashnet", cost)
    report.add("  KiB per idle connection, with its socket", "flashnet",
               (memory[1] - memory[0]) / count / KIB)


def caching(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    hot = Job("hot set of 8 MiB", "randread", 4 * KIB, 8, 2048)

    def read_hot_set() -> float:
        return rig.measure_window(hot.requests, *hot.load(ours.load, 8 * MIB)).reads

    scanned = peers.FlashNet(rig.node, rig.client, NODE, 3 * GIB // 2, "scanned")
    rig.drop_caches()
    for _ in range(3):
        read_hot_set()
    report.add("flash reads per read of a hot set", "flashnet", read_hot_set())
    scan = Job("scan", "read", MIB, 4, 1536)
    rig.measure_window(1, *scan.load(scanned.load, 3 * GIB // 2))
    report.add("  after a cold scan of 1.5 times the RAM", "flashnet", read_hot_set())

    rig.drop_caches()
    sequential = Job("sequential", "read", 4 * KIB, 1, 4096)
    report.add("flash reads per sequential 4 KiB read, depth 1", "flashnet",
               rig.measure_window(sequential.requests, *sequential.load(ours.load, size)).reads)


def fairness(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    small = replace(COMPARED[2], requests=256)
    bulk = Job("bulk", "read", MIB, 16, 1 << 20, ("--time_based", "--runtime=600", "--thread"))
    rig.drop_caches()
    bulk_reader = rig.client.spawn(*bulk.fio(ours, size))
    try:
        if not any(rig.measure(1, "sleep", "1").bytes_read >= MIB for _ in range(60)):
            raise GuestError("the bulk reader did not start")
        cost = rig.measure_window(small.requests, *small.load(ours.load, size))
    finally:
        bulk_reader.close()
    report.add("KiB read at depth 16 per depth-1 read beside it", "flashnet",
               cost.bytes_read / KIB)
    if all(rig.measure(1, "sleep", "1").bytes_read for _ in range(10)):
        raise GuestError("the bulk reader did not stop")


def large_file(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    job = COMPARED[0]
    report.add(f"4 KiB read, batch 16, file of {size / GIB:g} GiB", "flashnet",
               run_fio(rig, ours, job, size))
    large = peers.FlashNet(rig.node, rig.client, NODE, 10 * size, "large")
    report.add(f"4 KiB read, batch 16, file of {10 * size / GIB:g} GiB", "flashnet",
               run_fio(rig, large, job, 10 * size))


def writes_in_flight(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    """Counts what one connection sends to a drive that completes nothing."""
    row, job = "MiB of one connection's writes in flight", replace(COMPARED[5], depth=16, requests=16)
    rig.node.shell("""modprobe dm_mod; sectors=$(blockdev --getsz /dev/nvme1n1)
        dmsetup --noudevsync create held --table "0 $sectors linear /dev/nvme1n1 0"
        dmsetup mknodes; mkfs.contigfs -f -L held /dev/mapper/held >/dev/null
        mkdir -p /mnt/held; mount -i -t contigfs /dev/mapper/held /mnt/held""")
    held = peers.FlashNet(rig.node, rig.client, NODE, job.requests * MIB, "held", pool="/mnt/held")

    def sent() -> int:
        pools = json.loads(rig.node.run("flashnet-ctl", "status", "--json"))["pools"]
        return sum(int(pool["devices"][0]["written"]) for pool in pools if pool["label"] == "held")

    rig.node.shell("sync; dmsetup --noudevsync suspend --nolockfs held")
    before = earlier = sent()
    with closing(rig.client.spawn(*job.fio(held, job.requests * MIB))):
        for _ in range(30):
            time.sleep(2)
            now = sent()
            if before < earlier == now:
                break
            earlier = now
        rig.node.shell("dmsetup --noudevsync resume held")
    rig.node.shell("""flashnet-ctl unregister held >/dev/null; umount /mnt/held
        dmsetup --noudevsync remove held""")
    report.add(row, "flashnet", (earlier - before) / MIB)
    report.add_lower_bound(row, "flashnet", 4)


def moved_bytes(rig: Rig) -> int:
    status = json.loads(rig.node.run("flashnet-ctl", "status", "--json"))
    return int(status["pools"][0]["gc_written"])


def forget_misses(rig: Rig) -> None:
    """Reloads the module, or blocks that have been missed often would be copied to the cache."""
    rig.node.shell(f"""flashnet-ctl clear >/dev/null; umount {peers.POOL}
        for try in $(seq 50); do rmmod flashnet && exit; sleep 0.2; done; exit 1""")
    rig.node.load_module("stock")
    rig.node.shell(f"""mount -i -t contigfs {POOL_DRIVE} {peers.POOL}
        flashnet-ctl listen {NODE} >/dev/null
        flashnet-ctl register {peers.POOL}/scattered --write --public >/dev/null""")


def scattered_file(rig: Rig, ours: peers.FlashNet, size: int, report: Report) -> None:
    """It ends all exports, so it must run last."""
    row, job = "cold 1 MiB read of a file", COMPARED[3]
    size = job.requests * job.length
    file = peers.FlashNet(rig.node, rig.client, NODE, size, "scattered")

    def measure(column: str) -> None:
        forget_misses(rig)
        report.add(row, column, run_fio(rig, file, job, size))

    measure("fresh")
    # Durable in small groups, or writeback would sort the blocks again.
    scatter = replace(COMPARED[4], requests=size // COMPARED[4].length, extra=("--fsync=256",))
    rig.client.shell(" ".join(scatter.fio(file, size)), 3600)
    measure("scattered")
    if moved_bytes(rig):
        raise GuestError("a single scan made the pool move blocks")

    for _ in range(2):
        rig.drop_caches()
        rig.client.run(*job.fio(file, size))
    earlier = -1
    while earlier < (moved := moved_bytes(rig)):
        earlier = moved
        rig.node.run("busybox", "sleep", "2")
    measure("after three reads")
    report.add_ratio(row, "scattered", "fresh")
    report.add_ratio(row, "after three reads", "fresh")
    report.add_bound(row, "after three reads / fresh", 1.3)


EXPERIMENTS = {"connections": many_connections, "caching": caching, "fairness": fairness,
               "large": large_file, "flight": writes_in_flight, "durable": durable_writes,
               "verbs": verbs_region, "scattered": scattered_file}


def limits(options: Namespace, report: Report) -> None:
    report.unit += ", unless the row says otherwise"
    with closing(Rig([f"{16 * options.size // GIB + 4}G", "4G", "4G"], options.profile)) as rig:
        peers.make_pool(rig.node, NODE, POOL_DRIVE)
        ours = peers.FlashNet(rig.node, rig.client, NODE, options.size)
        for name, experiment in EXPERIMENTS.items():
            if report.wants(name):
                experiment(rig, ours, options.size, report)
