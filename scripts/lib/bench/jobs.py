# SPDX-License-Identifier: GPL-2.0-only
"""The jobs, and how to run one with empty caches."""
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from vm.guest import ROOT, GuestError

from .peers import Peer
from .rig import KIB, MIB, Cost, Rig

BATCH = ("--iodepth_batch_submit=16", "--iodepth_batch_complete_min=16")

# Each run has its own seed, so that no block is read often enough to be cached.
_seeds = itertools.count(1)


@dataclass(frozen=True)
class Job:
    title: str
    operation: str          # as for fio's --rw
    length: int
    depth: int
    requests: int
    extra: tuple[str, ...] = ()

    @property
    def reads(self) -> bool:
        return "read" in self.operation

    def fio(self, peer: Peer, size: int) -> list[str]:
        return ["fio", "--name=job", *peer.fio, f"--size={size}", f"--rw={self.operation}",
                f"--bs={self.length}", f"--iodepth={self.depth}", *self.extra,
                f"--io_size={self.requests * self.length}", f"--randseed={next(_seeds)}",
                "--randrepeat=0", "--end_fsync=1"]

    def load(self, target: str, size: int) -> list[str]:
        first = next(_seeds) * 16411 if "rand" in self.operation else 0
        numbers = (self.depth, self.length, self.requests, size, first)
        return ["bench-load", target, self.operation, *map(str, numbers)]

    def saturate(self, peer: Peer, size: int) -> list[str]:
        numbers = (self.depth, self.requests, size, next(_seeds) * 16411)
        return [f"{ROOT}/build/tests/bench-saturate", *peer.saturate, self.operation,
                *map(str, numbers)]


COMPARED = [
    Job("4 KiB random read, depth 64, batch 16", "randread", 4 * KIB, 64, 32768, BATCH),
    Job("4 KiB random read, depth 32", "randread", 4 * KIB, 32, 8192),
    Job("4 KiB random read, depth 1", "randread", 4 * KIB, 1, 2048),
    Job("1 MiB sequential read", "read", MIB, 4, 128),
    Job("4 KiB random write, depth 64, batch 16", "randwrite", 4 * KIB, 64, 8192, BATCH),
    Job("1 MiB sequential write", "write", MIB, 4, 128),
]
SATURATED = [
    Job("saturated 4 KiB read", "randread", 4 * KIB, 128, 32768),
    Job("saturated 4 KiB write", "randwrite", 4 * KIB, 128, 32768),
]


def check_cold(job: Job, cost: Cost) -> Cost:
    if job.reads and cost.bytes_read < 0.95 * job.length:
        raise GuestError(f"{job.title}: only {cost.bytes_read / job.length:.0%} came from the disk")
    return cost


def run_fio(rig: Rig, peer: Peer, job: Job, size: int,
            at_start: Callable[[], object] = lambda: None) -> Cost:
    rig.drop_caches()
    peer.warm()
    at_start()
    return check_cold(job, rig.measure(job.requests, *job.fio(peer, size)))


def run_load(rig: Rig, peer: Peer, job: Job, size: int) -> Cost:
    """Runs the job with bench-load, which opens one connection for each unit of its depth."""
    rig.drop_caches()
    peer.warm()
    return check_cold(job, rig.measure_window(job.requests, *job.load(peer.load, size)))


def run_saturated(rig: Rig, peer: Peer, job: Job, size: int) -> Cost:
    """Runs the job on the host, which is so much faster than the node that the queue stays full."""
    rig.drop_caches()
    peer.warm()
    return check_cold(job, rig.measure_from_host(job.requests, *job.saturate(peer, size)))
