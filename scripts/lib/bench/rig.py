# SPDX-License-Identifier: GPL-2.0-only
"""Two guests, and what they spend on a job. Counters are read from outside the guests."""
import os
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vm.guest import Guest, GuestError, Hardware

from .profile import Counts, Owner, Profiler, Rule

NODE = "10.0.0.1"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MTU = 9000
PROFILE_ROWS = 800


@dataclass
class Cost:
    """What a job has cost, per request."""
    instructions: float
    bytes_read: float
    reads: float
    profile: dict[str, float] = field(default_factory=dict)
    by_guest: dict[str, float] = field(default_factory=dict)
    by_owner: dict[Owner, float] = field(default_factory=dict)

    def beyond(self, other: "Cost", requests: int) -> "Cost":
        """Of two totals: what this one has more than @other, spread over @requests."""
        def spread(ours: dict[str, float], theirs: dict[str, float]) -> dict[str, float]:
            shares = {name: (ours[name] - theirs.get(name, 0)) / requests for name in ours}
            return dict(sorted(shares.items(), key=lambda share: -share[1]))

        return Cost((self.instructions - other.instructions) / requests,
                    (self.bytes_read - other.bytes_read) / requests,
                    (self.reads - other.reads) / requests,
                    spread(self.profile, other.profile), spread(self.by_guest, other.by_guest))


class Meter:
    """Counts the instructions of one guest, and with @profile tells them apart by function."""

    def __init__(self, guest: Guest, hardware: Hardware, profile: bool, rule: Rule | None) -> None:
        table = guest.directory.with_suffix(".profile")
        self._guest = guest
        self._profiler = Profiler(table, rule) if profile or rule else None
        self._modules, self._before = -1, 0
        hardware.count_instructions = True
        hardware.plugin = self._profiler.plugin if self._profiler else None

    def _count(self) -> int:
        return int(self._guest.monitor("query-replay")["icount"])

    def start(self) -> None:
        if self._profiler:
            self._profiler.start()
        self._before = self._count()

    def stop(self) -> tuple[int, Counts]:
        """Returns the instructions since start(), and those at each address."""
        return self._count() - self._before, self._profiler.stop() if self._profiler else {}

    def learn_symbols(self) -> None:
        if not self._profiler:
            return
        modules = len(self._guest.run("busybox", "cat", "/proc/modules").splitlines())
        if modules != self._modules:
            self._profiler.learn(self._guest.run("busybox", "cat", "/proc/kallsyms"))
        self._modules = modules

    def name_functions(self, counts: Counts) -> Counter[str]:
        self.learn_symbols()
        return self._profiler.by_function(counts) if self._profiler else Counter()


class Rig:
    """@counted is node, client, both or none. A @rule needs learn_symbols() after new modules."""

    def __init__(self, disks: Sequence[str], profile: bool, counted: str = "node",
                 with_client: bool = True, cpus: int = 1, kernel: str = "stock",
                 rule: Rule | None = None) -> None:
        directory = Path(os.environ["GUESTS"])
        self.node, self.client = Guest(directory / "1"), Guest(directory / "2")
        self._meters: dict[str, Meter] = {}

        for image in self.node.directory.glob("*.img"):
            image.unlink()
        guests = {self.node: Hardware(disks=disks, cpus=cpus, kernel=kernel)}
        if with_client:
            guests[self.client] = Hardware(number=2)
        for guest, hardware in guests.items():
            hardware.mtu = MTU
            name = "node" if guest is self.node else "client"
            if counted in (name, "both"):
                self._meters[name] = Meter(guest, hardware, profile, rule)
            guest.start(hardware, int(os.environ["GUESTS_OWNER"]))
        for guest in guests:
            guest.wait_for_boot()
        self.node.load_module(kernel)

    def close(self) -> None:
        self.node.stop()
        self.client.stop()

    def learn_symbols(self) -> None:
        for meter in self._meters.values():
            meter.learn_symbols()

    def drop_caches(self) -> None:
        self.node.run("busybox", "sh", "-c", "sync; echo 3 >/proc/sys/vm/drop_caches")

    def _disk_counters(self) -> list[int]:
        disks = [disk["stats"] for disk in self.node.monitor("query-blockstats")]
        return [sum(disk[name] for disk in disks) for name in ("rd_bytes", "rd_operations")]

    def open_window(self) -> Callable[[int], Cost]:
        """Starts to count. Returns what ends that, given the number of requests."""
        before = self._disk_counters()
        for meter in self._meters.values():
            meter.start()

        def close(requests: int) -> Cost:
            counts = {name: meter.stop() for name, meter in self._meters.items()}
            bytes_read, reads = (
                (new - old) / requests for new, old in zip(self._disk_counters(), before))
            by_guest = {name: total / requests for name, (total, _) in counts.items()}
            functions: Counter[str] = Counter()
            by_owner = dict.fromkeys(Owner, 0.0)
            for name, (_, addresses) in counts.items():
                for (_, owner), count in addresses.items():
                    by_owner[owner] += count / requests
                prefix = f"{name}: " if len(counts) > 1 else ""
                for function, count in self._meters[name].name_functions(addresses).items():
                    functions[prefix + function] = count
            profile = {name: count / requests for name, count in functions.most_common(PROFILE_ROWS)}
            return Cost(sum(by_guest.values()), bytes_read, reads, profile, by_guest, by_owner)
        return close

    def measure(self, requests: int, *argv: str, local: bool = False) -> Cost:
        """Counts a whole command on the client, or with @local on the node."""
        close = self.open_window()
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
                windows.append(self.open_window())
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

    def measure_from_host(self, requests: int, *argv: str) -> Cost:
        """Like measure_window(), for a program that runs on the host, at native speed."""
        # The bridge is the host's interface, and would otherwise make TCP's segments smaller.
        subprocess.run(["ip", "link", "set", "bridge0", "mtu", str(MTU)], check=True)
        costs: list[Cost] = []
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as program:
            try:
                if program.stdout and program.stdout.readline() == "start\n":
                    close = self.open_window()
                    program.send_signal(signal.SIGUSR1)
                    if program.stdout.readline() == "stop\n":
                        costs.append(close(requests))
                        program.send_signal(signal.SIGUSR1)
                status = program.wait(60)
            finally:
                program.kill()
        if status or not costs:
            raise GuestError(f"status {status} from {' '.join(argv)}")
        return costs[0]
