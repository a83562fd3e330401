# SPDX-License-Identifier: GPL-2.0-only
"""The same fio jobs on two real machines, on which FlashNet is installed. Needs root on both."""
import json
import os
import shlex
import subprocess
from argparse import Namespace
from dataclasses import replace

from vm.guest import GuestError

from . import peers
from .jobs import COMPARED, Job
from .report import Report


class Remote:
    def __init__(self, host: str) -> None:
        self._ssh = [*shlex.split(os.environ.get("SSH", "ssh")), host]

    def shell(self, script: str, seconds: float = 3600) -> str:
        result = subprocess.run([*self._ssh, "sh", "-ec", shlex.quote(script)], check=False, text=True,
                                stdout=subprocess.PIPE, timeout=seconds)
        if result.returncode:
            raise GuestError(f"a command failed on {self._ssh[-1]}, with status {result.returncode}")
        return result.stdout

    def busy_seconds(self) -> float:
        ticks, _, *times = self.shell("getconf CLK_TCK; head -n 1 /proc/stat").split()
        user, nice, system, _, _, irq, softirq = map(int, times[:7])
        return (user + nice + system + irq + softirq) / int(ticks)


def measure(node: Remote, client: Remote, peer: peers.Peer, job: Job,
            options: Namespace) -> dict[str, float]:
    """It reads no block twice, so that the data stays cold."""
    whole = replace(job, requests=options.size // job.length,
                    extra=(*job.extra, f"--runtime={options.seconds}", "--output-format=json"))
    node.shell("sync; echo 3 >/proc/sys/vm/drop_caches")
    peer.warm()
    before = node.busy_seconds()
    output = client.shell(shlex.join(whole.fio(peer, options.size)))
    busy = node.busy_seconds() - before

    result = json.loads(output[output.index("{"):])["jobs"][0]["read" if job.reads else "write"]
    latency = result["clat_ns"]["percentile"]
    return {"IOPS": result["iops"],
            **{f"p{rank:g} µs": latency[f"{rank:f}"] / 1000 for rank in (50, 99, 99.9)},
            "node CPU µs per request": busy * 1e6 / result["total_ios"]}


def ssh(options: Namespace, report: Report) -> None:
    if not (options.node and options.client and options.address) or len(options.format) != 2:
        raise GuestError("ssh needs --node, --client, --address, and two devices for --format, "
                         "whose contents are destroyed")
    report.unit = "wall-clock figures"
    node, client = Remote(options.node), Remote(options.client)
    if options.format[0] == options.format[1]:
        raise GuestError("--format needs two different devices")
    for device in map(shlex.quote, options.format):
        # wipefs opens it exclusively, which fails if it or a part of it is in any use.
        node.shell(f"test -b {device} && wipefs --all --no-act --quiet {device} || "
                   f"{{ echo {device}: not an unused device >&2; exit 1; }}")
    node.shell("[ -d /sys/module/flashnet ] || modprobe flashnet")
    try:
        peers.make_pool(node, options.address, options.format[0])
        node.shell(peers.fill(options.format[1], options.size))
        services = {
            "flashnet": peers.FlashNet(node, client, options.address, options.size,
                                       engine=options.engine),
            "nvmet-tcp": peers.Nvmet(node, client, options.address, options.format[1], "tcp"),
        }
        for job in filter(lambda job: report.wants(job.title), COMPARED):
            for name, peer in services.items():
                for column, value in measure(node, client, peer, job, options).items():
                    report.add(f"{job.title}, {name}", column, value)
    finally:
        peers.remove_nvmet(node, client, "tcp")
        node.shell(f"set +e; flashnet-ctl unregister data; flashnet-ctl unlisten {options.address}; "
                   f"umount {peers.POOL}")
