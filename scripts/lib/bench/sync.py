# SPDX-License-Identifier: GPL-2.0-only
"""flashnet sync beside rsync, on small files. Node and client count together."""
import os
from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vm.guest import GuestError

from . import peers
from .compare import disks_for
from .mount import FILE_SIZE, FILES, write_archive
from .report import Report
from .rig import MIB, NODE, Rig

BOUND = 0.5
SOURCE, COPY, SAMPLE = "/dev/shm/files", "/dev/shm/copy", "/dev/shm/sample"
UP = "to the node, per file"
UP_AGAIN = "to the node, nothing to do, per file"
DOWN = "from a cold node, per file"
DOWN_AGAIN = "from the node, nothing to do, per file"


@dataclass
class Tool:
    command: str
    remote: str     # a directory of the node


def serve_flashnet(rig: Rig) -> Tool:
    peers.make_pool(rig.node, NODE, "/dev/nvme0n1")
    rig.node.shell(f"flashnet-ctl register {peers.POOL} --write --public >/dev/null")
    return Tool("flashnet sync", f"flashnet://{NODE}/pool")


def serve_rsync(rig: Rig) -> Tool:
    peers.make_ext4(rig.node, "/dev/nvme2n1", 4 * MIB)
    rig.node.shell(f"""printf '%s\\n' 'reverse lookup = no' [ext4] 'path = {peers.EXT4}' \\
            'read only = no' 'uid = 0' 'gid = 0' >/run/rsyncd.conf
        rsync --daemon --config /run/rsyncd.conf --log-file /dev/null </dev/null >/dev/null 2>&1""")
    rig.client.shell(f"""for try in $(seq 100); do
            rsync rsync://{NODE} >/dev/null 2>&1 && exit
            sleep 0.2
        done; exit 1""")
    return Tool("rsync -aH --fsync", f"rsync://{NODE}/ext4")


def run(rig: Rig, tool: Tool, name: str, report: Report) -> None:
    remote = f"{tool.remote}/files"
    for title, source, target in ((UP, SOURCE, remote), (UP_AGAIN, SOURCE, remote),
                                  (DOWN, remote, COPY), (DOWN_AGAIN, remote, COPY)):
        rig.drop_caches()
        # The programs are loaded again before the count starts.
        rig.client.shell(f"{tool.command} {SAMPLE}/ {tool.remote}/sample")
        rig.node.run("busybox", "sync")
        close = rig.open_window()
        rig.client.shell(f"{tool.command} {source}/ {target}", 1200)
        rig.node.run("busybox", "sync")
        cost = close(FILES)
        if title == DOWN and cost.bytes_read < 0.99 * FILE_SIZE:
            raise GuestError(f"{title}: {name} did not read it all from its drive")
        if report.wants(title):
            report.add(title, name, cost)
            report.add(title, f"{name}'s node", cost.by_guest["node"])
        if title == UP and not any(map(report.wants, (UP_AGAIN, DOWN, DOWN_AGAIN))):
            return
    rig.client.shell(f"diff -r {SOURCE} {COPY}; rm -r {COPY}", 600)


def sync(options: Namespace, report: Report) -> None:
    report.unit = "instructions of node and client together, under emulation"
    archive = Path(os.environ["SHARED"]) / "files.tar"
    write_archive(archive)
    with closing(Rig(disks_for(options.size), options.profile, counted="both")) as rig:
        rig.client.shell(f"""tar -xf {archive} -C /dev/shm
            mkdir {SAMPLE}; echo sample >{SAMPLE}/file""", 600)
        for name, serve in (("flashnet", serve_flashnet), ("rsync", serve_rsync)):
            if name in options.peers:
                run(rig, serve(rig), name, report)
    for title in report.rows:
        report.add_ratio(title, "flashnet", "rsync")
    if "flashnet / rsync" in report.rows.get(UP, {}):
        report.add_bound(UP, "flashnet / rsync", BOUND)
