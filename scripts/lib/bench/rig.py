# SPDX-License-Identifier: GPL-2.0-only
"""Two guests, and what one of them spends on a job. Counters are read from outside the guest."""
import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vm.guest import ROOT, Guest, GuestError, Hardware

from .profile import Profiler, by_function

NODE = "10.0.0.1"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
PROFILE_ROWS = 800


@dataclass
class Cost:
    """What a job has cost, per request."""
    instructions: float
    bytes_read: float
    reads: float
    profile: dict[str, float] = field(default_factory=dict)


class Rig:
    def __init__(self, disks: Sequence[str], profile: bool, counted: str = "node",
                 with_client: bool = True, cpus: int = 1, kernel: str = "stock") -> None:
        directory = Path(os.environ["GUESTS"])
        self.node, self.client = Guest(directory / "1"), Guest(directory / "2")
        self._counted = self.client if counted == "client" else self.node
        self._profiler = Profiler(directory / "profile") if profile else None
        self._kallsyms = ""
        plugin = f"{ROOT}/build/tests/bench-profile.so,table={directory}/profile" if profile else None

        for image in self.node.directory.glob("*.img"):
            image.unlink()
        guests = {self.node: Hardware(disks=disks, cpus=cpus, kernel=kernel)}
        if with_client:
            guests[self.client] = Hardware(number=2)
        for guest, hardware in guests.items():
            hardware.mtu = 9000
            if guest is self._counted and counted != "none":
                hardware.count_instructions, hardware.plugin = True, plugin
            guest.start(hardware, int(os.environ["GUESTS_OWNER"]))
        for guest in guests:
            guest.wait_for_boot()
        self.node.load_module(kernel)

    def close(self) -> None:
        self.node.stop()
        self.client.stop()

    def drop_caches(self) -> None:
        self.node.run("busybox", "sh", "-c", "sync; echo 3 >/proc/sys/vm/drop_caches")

    def _counters(self) -> list[int]:
        disks = [disk["stats"] for disk in self.node.monitor("query-blockstats")]
        return [self._counted.monitor("query-replay")["icount"],
                *(sum(disk[name] for disk in disks) for name in ("rd_bytes", "rd_operations"))]

    def _open_window(self) -> Callable[[int], Cost]:
        if self._profiler:
            self._profiler.start()
        before = self._counters()

        def close(requests: int) -> Cost:
            instructions, bytes_read, reads = (
                (new - old) / requests for new, old in zip(self._counters(), before))
            cost = Cost(instructions, bytes_read, reads)
            if self._profiler:
                counts = self._profiler.stop()
                functions = by_function(counts, self._symbols())
                cost.profile = {name: count / requests
                                for name, count in functions.most_common(PROFILE_ROWS)}
            return cost
        return close

    def _symbols(self) -> str:
        modules = len(self._counted.run("busybox", "cat", "/proc/modules").splitlines())
        if not self._kallsyms or modules != self._modules:
            self._kallsyms = self._counted.run("busybox", "cat", "/proc/kallsyms")
        self._modules: int = modules
        return self._kallsyms

    def measure(self, requests: int, *argv: str, local: bool = False) -> Cost:
        """Counts a whole command on the client, or with @local on the node."""
        close = self._open_window()
        (self.node if local else self.client).run(*argv)
        return close(requests)

    def measure_window(self, requests: int, *argv: str, local: bool = False,
                       at_start: Callable[[], object] = lambda: None) -> Cost:
        """Counts between the start and the end that tests/bench/window.c marks."""
        command = (self.node if local else self.client).spawn(*argv)
        output = bytearray()
        windows: list[Callable[[int], Cost]] = []
        costs: list[Cost] = []

        def watch(data: bytes) -> None:
            output.extend(data)
            if output.endswith(b"start\n"):
                at_start()
                windows.append(self._open_window())
            elif output.endswith(b"stop\n"):
                costs.append(windows[0](requests))
            else:
                return
            command.signal(signal.SIGUSR1)

        try:
            status = command.wait(watch, output.extend, 1200)
        finally:
            command.close()
        if status:
            raise GuestError(f"status {status} from {' '.join(argv)}\n"
                             + output.decode(errors="replace"))
        return costs[0]
