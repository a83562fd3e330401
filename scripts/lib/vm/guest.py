# SPDX-License-Identifier: GPL-2.0-only
"""One QEMU guest. All its state is in a directory, so that many processes can drive it."""
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .channel import Command
from .disks import disk_arguments

ROOT = Path(os.environ["ROOT"])
CACHE = Path(os.environ["CACHE"])
BOOT_SECONDS = 180
SERVICE_PORT = 20050

# QEMU emulates SSE 4.2's CRC instruction more slowly than the tables that replace it.
BASE_CPU = "qemu64,+ssse3,+sse4.1,+popcnt"
# Under QEMU 7.2, an interrupt near CMPXCHG16B can leave garbage in EFLAGS: a double fault.
EMULATED_CPU = BASE_CPU + ",-cx16"
# No ERMS: with it, a copy counts as one instruction a byte.
COUNTED_CPU = BASE_CPU + ",+cx16,+sse4.2,+pclmulqdq,+aes"

# It has pages of 16 KiB, and no pointer authentication, which is slow to emulate.
ARM64_CPU = "neoverse-n1"
ARM64_TARGET = "aarch64-linux-gnu"

KERNEL_OPTIONS = [
    "console=ttyS0", "quiet", "panic=-1", "oops=panic", "sysrq_always_enabled", "printk.devkmsg=on",
    # QEMU reuses a translation only at the same address.
    "nokaslr", "norandmaps",
    "mitigations=off", "no_timer_check", "tsc=reliable", "cryptomgr.notests",
    "rcupdate.rcu_expedited=1",
]


class GuestError(Exception):
    pass


@dataclass
class Hardware:
    kernel: str = "stock"
    release: str | None = None      # for the kernel "installed": which one boots from system.raw
    cpus: int = 1
    nodes: int = 1                  # NUMA nodes, which share the CPUs and the memory evenly
    memory: str = "1G"
    disks: Sequence[str] = ()       # as disks.py describes them
    number: int = 1                 # the guest is 10.0.0.NUMBER and fd00::NUMBER
    mtu: int = 1500
    forward: int | None = None      # instead of the bridge, forward this port of 127.0.0.1
    count_instructions: bool = False
    plugin: str | None = None       # for QEMU, while counting
    kvm: bool = False
    kernel_options: Sequence[str] = ()


def is_arm64(kernel: str) -> bool:
    return kernel.startswith("arm64")


def build_directory(kernel: str) -> Path:
    return ROOT / "build" / ARM64_TARGET if is_arm64(kernel) else ROOT / "build"


def binutils_prefix(kernel: str) -> str:
    return f"{ARM64_TARGET}-" if is_arm64(kernel) else ""


def module_path(kernel: str) -> Path:
    (release,) = (CACHE / kernel / "lib/modules").iterdir()
    return build_directory(kernel) / "module" / release.name / "flashnet.ko"


class Guest:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.shared = directory.parent / "shared"
        self.console = directory / "console.log"

    def start(self, hardware: Hardware, owner: int) -> None:
        """Powers the guest on, and keeps any disks that it has. Commands wait for it to boot."""
        self.directory.mkdir(exist_ok=True)
        self.shared.mkdir(exist_ok=True)
        self.stop()
        argv = [*self._machine(hardware), *self._boot(hardware), *self._devices(hardware),
                *disk_arguments(hardware.disks, self.directory), *self._network(hardware)]
        argv += self._numa(hardware)
        with socket.socket(socket.AF_UNIX) as listener, self.console.open("ab") as log:
            listener.bind(f"{self.directory}/commands")
            listener.listen(256)
            relay = subprocess.Popen(
                [sys.executable, "-m", "vm.relay", str(listener.fileno()), str(owner), *argv],
                pass_fds=[listener.fileno()], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        (self.directory / "pid").write_text(str(relay.pid))

    def wait_for_boot(self) -> None:
        try:
            self.run("busybox", "true", seconds=BOOT_SECONDS)
        except (TimeoutError, ConnectionError) as error:
            raise GuestError(f"the guest did not boot:\n{self.log_tail()}") from error

    def log_tail(self) -> str:
        return "\n".join(self.console.read_text(errors="replace").splitlines()[-60:])

    def stop(self) -> None:
        """Cuts the power."""
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                # Only the relay listens here, so its process ID is still its own.
                probe.connect(f"{self.directory}/commands")
                relay = os.pidfd_open(int((self.directory / "pid").read_text()))
            signal.pidfd_send_signal(relay, signal.SIGTERM)
            select.select([relay], [], [])
            os.close(relay)
        except (FileNotFoundError, ConnectionError, ProcessLookupError):
            pass
        for name in ("commands", "pid", "hung"):
            (self.directory / name).unlink(missing_ok=True)

    def spawn(self, *argv: str | Path, stdin: bytes = b"") -> Command:
        return Command(str(self.directory), [str(word) for word in argv], stdin)

    def run(self, *argv: str | Path, stdin: bytes = b"", seconds: float = 300) -> str:
        """Returns the command's output, which must succeed."""
        output, errors = bytearray(), bytearray()
        command = self.spawn(*argv, stdin=stdin)
        try:
            status = command.wait(output.extend, errors.extend, seconds)
        finally:
            command.close()
        if status:
            raise GuestError(f"status {status} from {' '.join(map(str, argv))}\n"
                             + (output + errors).decode(errors="replace"))
        return output.decode(errors="replace")

    def shell(self, script: str, seconds: float = 300) -> str:
        return self.run("dash", "-ec", script, seconds=seconds)

    def load_module(self, kernel: str) -> None:
        module = module_path(kernel)
        stripped = self.shared / f"flashnet-{kernel}.ko"
        if not stripped.exists():
            subprocess.run([f"{binutils_prefix(kernel)}objcopy", "--strip-debug", module, stripped],
                           check=True)
        needed = subprocess.run(["modinfo", "-F", "depends", module], check=True, text=True,
                                stdout=subprocess.PIPE).stdout.replace(",", " ").split()
        if needed:
            self.run("modprobe", "-a", *needed)
        self.run("insmod", stripped)

    def monitor(self, command: str, **arguments: object) -> Any:
        """Runs one QMP command."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(f"{self.directory}/monitor")
            connection.sendall(json.dumps({"execute": "qmp_capabilities"}).encode())
            connection.sendall(json.dumps({"execute": command, "arguments": arguments,
                                           "id": "request"}).encode())
            with connection.makefile() as reader:
                for reply in map(json.loads, reader):
                    if reply.get("id") == "request" and "return" in reply:
                        return reply["return"]
                    if "error" in reply:
                        raise GuestError(f"{command}: {reply['error']['desc']}")
        raise GuestError(f"{command}: QEMU has exited")

    def dump_tasks(self) -> None:
        """Logs the stacks of busy CPUs and blocked tasks. Needs only interrupts to work."""
        for letter in "lw":
            with socket.socket(socket.AF_UNIX) as serial:
                serial.connect(f"{self.directory}/serial")
                self.monitor("chardev-send-break", id="console")
                time.sleep(0.2)
                serial.sendall(letter.encode())
                serial.settimeout(1)
                deadline = time.monotonic() + 10
                try:
                    while time.monotonic() < deadline and serial.recv(65536):
                        pass
                except TimeoutError:
                    pass

    def _machine(self, hardware: Hardware) -> list[str]:
        arm64 = is_arm64(hardware.kernel)
        argv = (["qemu-system-aarch64", "-M", "virt"] if arm64 else
                ["qemu-system-x86_64", "-M", "q35,sata=off,smbus=off,smm=off,i8042=off,vmport=off"])
        argv += ["-nodefaults", "-no-reboot", "-display", "none",
                 "-m", hardware.memory, "-smp", str(hardware.cpus)]
        if hardware.kvm and not arm64:
            return argv + ["-accel", "kvm", "-cpu", "host"]
        if hardware.count_instructions:
            argv += ["-plugin", hardware.plugin] if hardware.plugin else []
            return argv + ["-accel", "tcg", "-icount", "shift=0", "-cpu", COUNTED_CPU]
        # With room for one CPU only, QEMU 7.2 drops the guest's memory barriers. The NVMe driver
        # then misses a doorbell now and then, and the disk hangs until it is reset.
        argv[-1] += f",maxcpus={max(hardware.cpus, 2)}"
        return argv + ["-accel", "tcg,thread=multi", "-cpu", ARM64_CPU if arm64 else EMULATED_CPU]

    def _boot(self, hardware: Hardware) -> list[str]:
        kernel_dir = CACHE / hardware.kernel
        options = [*KERNEL_OPTIONS, f"possible_cpus={hardware.cpus}", *hardware.kernel_options]
        if hardware.kernel == "debug":
            options.append("kmemleak=on")
        if hardware.release:
            return ["-kernel", f"{kernel_dir}/vmlinuz-{hardware.release}",
                    "-initrd", f"{kernel_dir}/initrd.img-{hardware.release}",
                    "-append", " ".join([*options, "root=/dev/vda"]),
                    "-drive", f"file={self.directory}/system.raw,if=virtio,format=raw,cache=unsafe"]

        initramfs = self.directory / "initramfs.cpio"
        parts = [build_directory(hardware.kernel) / "vm/initramfs.cpio",
                 *kernel_dir.glob("modules.cpio")]
        initramfs.write_bytes(b"".join(part.read_bytes() for part in parts))
        environment = {"ROOT": ROOT, "SHARED": self.shared, "KERNEL_DIR": kernel_dir.resolve(),
                       "ADDRESS": f"10.0.0.{hardware.number}",
                       "ADDRESS6": f"fd00::{hardware.number}", "MTU": hardware.mtu}
        if is_arm64(hardware.kernel):
            environment |= {"SYSTEM": (CACHE / "arm64-system").resolve(),
                            "BUILD": build_directory(hardware.kernel)}
        options += [f'{name}="{value}"' for name, value in environment.items()]
        return ["-kernel", str(kernel_dir / "vmlinux"), "-initrd", str(initramfs),
                "-append", " ".join(options)]

    def _devices(self, hardware: Hardware) -> list[str]:
        def listen(name: str) -> str:
            return f"path={self.directory}/{name},server=on,wait=off"

        def serial_port(name: str) -> list[str]:
            if is_arm64(hardware.kernel):
                return ["-device", f"pci-serial,chardev={name}"]
            return ["-serial", f"chardev:{name}"]

        return [
            "-chardev", f"socket,id=console,{listen('serial')},logfile={self.console},logappend=on",
            *serial_port("console"),
            "-chardev", f"socket,id=terminal,{listen('terminal')}", *serial_port("terminal"),
            "-chardev", f"socket,id=monitor,{listen('monitor')}", "-mon", "monitor,mode=control",
            "-device", "virtio-serial-pci,max_ports=2",
            "-device", "virtserialport,chardev=agent,nr=1",
            "-fsdev", "local,id=root,path=/,security_model=none,readonly=on,multidevs=remap",
            "-device", "virtio-9p-pci,fsdev=root,mount_tag=root",
            "-fsdev", f"local,id=shared,path={self.shared},security_model=none",
            "-device", "virtio-9p-pci,fsdev=shared,mount_tag=shared",
        ]

    def _numa(self, hardware: Hardware) -> list[str]:
        if hardware.nodes == 1:
            return []
        if hardware.cpus % hardware.nodes:
            raise GuestError(f"{hardware.nodes} nodes cannot share {hardware.cpus} CPUs evenly")
        size = int(subprocess.check_output(["numfmt", "--from=iec", hardware.memory]))
        argv = ["-smp", f"sockets={hardware.nodes}"]
        for node in range(hardware.nodes):
            argv += ["-object", f"memory-backend-ram,id=ram{node},size={size // hardware.nodes}",
                     "-numa", f"node,nodeid={node},memdev=ram{node}",
                     "-numa", f"cpu,node-id={node},socket-id={node}"]
        return argv

    def _network(self, hardware: Hardware) -> list[str]:
        if hardware.forward is not None:
            backend = ("user,restrict=on,net=10.0.0.0/24,host=10.0.0.254,dns=10.0.0.253,hostfwd="
                       f"tcp:127.0.0.1:{hardware.forward}-10.0.0.{hardware.number}:{SERVICE_PORT}")
        else:
            backend = f"tap,ifname=tap{hardware.number},script=no,downscript=no,vnet_hdr=on"
        return ["-netdev", f"{backend},id=net", "-device",
                f"virtio-net-pci,netdev=net,romfile=,mac=52:54:00:00:00:{hardware.number:02x}"]
