# SPDX-License-Identifier: GPL-2.0-only
"""The storage services under test, each at its defaults. All can run side by side."""
import lzma
import shlex
import subprocess
import uuid
from pathlib import Path
from typing import Protocol

from vm.guest import CACHE, ROOT, Guest

from .rig import MIB

POOL = "/mnt/pool"
EXT4 = "/mnt/ext4"
NVMET_PORTS = {"tcp": 4420, "rdma": 4421, "tls": 4422}
NFS_RDMA_PORT = 20049
HOST_NQN = "bench-client"


class Machine(Protocol):
    def shell(self, script: str, seconds: float = ...) -> str: ...


class Peer:
    """A service, with what names it to fio, bench-saturate and bench-load, if they can reach it."""
    fio: list[str] = []
    saturate: list[str] = []
    load = ""

    def warm(self) -> None:
        """Reloads the metadata that a running node would have cached, after caches are dropped."""


def fill(path: str, size: int) -> str:
    return f"dd if=/dev/zero of={path} bs=4M count={size // (4 * MIB)} oflag=direct status=none"


class FlashNet(Peer):
    """One exported file of a pool that make_pool() made."""

    def __init__(self, node: Machine, client: Machine, address: str, size: int, name: str = "data",
                 engine: str = f"{ROOT}/build/lib/fio-flashnet.so", pool: str = POOL,
                 transport: str = "tcp") -> None:
        self._client, self._size = client, size
        self.fio = [f"--ioengine=external:{engine}", f"--host={address}", f"--filename={name}",
                    f"--transport={transport}"]
        self.saturate = ["flashnet", address, name]
        self.load = f"flashnet:{address}/{name}"
        node.shell(f"""{fill(f"{pool}/{name}", size)}
            flashnet-ctl register {pool}/{name} --write --public >/dev/null""", 3600)

    def warm(self) -> None:
        """One read per MiB loads the map."""
        self._client.shell(f"fio --name=warm {' '.join(self.fio)} --size={self._size} "
                           f"--rw=read:1020k --iodepth=32 --number_ios={self._size // MIB}")


def make_pool(node: Machine, address: str, *devices: str, copies: int = 1) -> None:
    options = ",".join(f"device={device}" for device in devices)
    node.shell(f"""mkfs.contigfs -f --copies {copies} {" ".join(devices)} >/dev/null
        mkdir -p {POOL}; mount -i -t contigfs -o {options} {devices[0]} {POOL}
        flashnet-ctl listen {address} >/dev/null""")


def start_tlshd(machine: Machine, tlshd: Path) -> None:
    """Gives the machine the key for nvmet's transport "tls", and the daemon that shakes hands."""
    machine.shell(f"""modprobe -a tls nvme-tcp
        head -c 32 /dev/zero | keyctl padd psk "NVMe0R01 {HOST_NQN} bench-tls" %:.nvme
        printf '[authenticate]\\nkeyrings=.nvme\\n' >/run/tlshd.conf
        setsid {shlex.quote(str(tlshd))} -c /run/tlshd.conf </dev/null >/dev/null 2>&1 &
        sleep 3""")


class Nvmet(Peer):
    def __init__(self, node: Machine, client: Machine, address: str, device: str,
                 transport: str) -> None:
        name, port = f"bench-{transport}", NVMET_PORTS[transport]
        secure = identity = ""
        if transport == "tls":
            transport, secure = "tcp", "echo tls1.3 >addr_tsas"
            identity = f",tls,hostnqn={HOST_NQN},hostid={uuid.uuid4()}"
        node.shell(f"""modprobe nvmet-{transport}
            mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
            cd /sys/kernel/config/nvmet; mkdir subsystems/{name} ports/{port}
            cd subsystems/{name}; echo 1 >attr_allow_any_host; mkdir namespaces/1
            printf {device} >namespaces/1/device_path; echo 1 >namespaces/1/enable
            cd ../../ports/{port}; echo {transport} >addr_trtype; echo ipv4 >addr_adrfam
            echo {address} >addr_traddr; echo {port} >addr_trsvcid; {secure}
            ln -s /sys/kernel/config/nvmet/subsystems/{name} subsystems/""")
        # Keep-alives would be counted against whoever is measured later.
        disk = client.shell(f"""modprobe nvme-{transport}
            where=transport={transport},traddr={address},trsvcid={port},nqn={name}
            echo $where,keep_alive_tmo=0{identity} >/dev/nvme-fabrics
            for try in $(seq 100); do
                for disk in /sys/block/nvme*n1; do
                    grep -qsx {name} $disk/device/subsysnqn && [ -b /dev/${{disk##*/}} ] &&
                        echo /dev/${{disk##*/}} && exit
                done
                sleep 0.2
            done; exit 1""").strip()
        self.fio = ["--ioengine=libaio", "--direct=1", f"--filename={disk}"]
        self.saturate = ["nvme", address, name] if transport == "tcp" else []
        self.load = f"direct:{disk}"


def remove_nvmet(node: Machine, client: Machine, transport: str) -> None:
    name, port = f"bench-{transport}", NVMET_PORTS[transport]
    client.shell(f"""for controller in /sys/class/nvme/*; do
            ! grep -qsx {name} $controller/subsysnqn || echo 1 >$controller/delete_controller
        done""")
    node.shell(f"""cd /sys/kernel/config/nvmet && [ -d subsystems/{name} ] || exit 0
        rm -f ports/{port}/subsystems/{name}
        rmdir ports/{port} subsystems/{name}/namespaces/1 subsystems/{name}""")


def add_siw(machine: Machine) -> None:
    machine.shell("modprobe siw; rdma link add siw0 type siw netdev eth0")


def add_rxe(guest: Guest) -> None:
    """Guests lack the modules for rxe's checksum. This loads the best that the CPU can run."""
    name = "crc32_pclmul" if "pclmulqdq" in guest.shell("cat /proc/cpuinfo") else "crc32_generic"
    release = guest.run("uname", "-r").strip()
    packed = subprocess.check_output(["modinfo", "-k", release, "-n", name], text=True).strip()
    module = guest.shared / f"{name}.ko"
    module.write_bytes(lzma.decompress(Path(packed).read_bytes()))
    guest.shell(f"""insmod {shlex.quote(str(module))}; modprobe -a rdma_rxe rdma_ucm
        rdma link add rxe0 type rxe netdev eth0""")


def make_ext4(node: Machine, device: str, size: int) -> None:
    node.shell(f"""mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0 {device}
        mkdir -p {EXT4}; mount -t ext4 {device} {EXT4}; {fill(f"{EXT4}/data", size)}""", 3600)


class Nfs(Peer):
    """NFS 4.2 over TCP or RDMA, of the ext4 that make_ext4() made."""

    def __init__(self, node: Machine, client: Machine, address: str, rdma: bool = False) -> None:
        node.shell(f"""PATH={CACHE}/nfs/usr/sbin:$PATH
            modprobe nfsd; mount -t nfsd nfsd /proc/fs/nfsd
            mkdir -p /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab
            exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 '*:{EXT4}'
            rpc.mountd -N 3 >/dev/null 2>&1; rpc.nfsd -N 3 -G 10 16 2>/dev/null""")
        options = f"vers=4.2,addr={address}"
        if rdma:
            node.shell(f"modprobe rpcrdma; echo rdma {NFS_RDMA_PORT} >/proc/fs/nfsd/portlist")
            client.shell("modprobe rpcrdma")
            options += f",proto=rdma,port={NFS_RDMA_PORT}"
        client.shell(f"""modprobe nfsv4; mkdir -p /mnt/nfs
            mount -i -t nfs4 -o {options} {address}:/ /mnt/nfs
            head -c 1 /mnt/nfs/data >/dev/null""")
        self.fio = ["--ioengine=libaio", "--direct=1", "--filename=/mnt/nfs/data"]
        self.load = "direct:/mnt/nfs/data"


class SocketServer(Peer):
    """tests/bench/server.c, serving the ext4 that make_ext4() made."""

    def __init__(self, node: Machine, address: str, mode: str) -> None:
        port = {"direct": 7001, "sendfile": 7002}[mode]
        node.shell(f"bench-server {port} {mode} {EXT4}/data")
        self.load = f"socket:{address}:{port}"
