# SPDX-License-Identifier: GPL-2.0-only
"""How many requests the node gets."""
import mmap
import os
import time

from common import A, B, CACHE_SECONDS, KIB, MIB, counters, dice, in_child, join, there


def requests():
    now = counters()
    return now["read"]["requests"] + now["write"]["requests"] + now["control_requests"]


def small_files():
    count = 100
    there(f"head -c {count * 4 * KIB} /dev/urandom >all; mkdir d; split -b 4K all d/")
    whole = (B / "all").read_bytes()
    os.chdir(A / "d")
    names = sorted(os.listdir())
    for pause in (0, CACHE_SECONDS + 0.1):
        time.sleep(pause)
        before, start = requests(), time.monotonic()
        assert b"".join(open(name, "rb").read() for name in names) == whole
        # Once in each cache time, a lookup takes the directory's change counter along.
        renewals = 1 + (time.monotonic() - start) // CACHE_SECONDS
        assert requests() - before <= count + 2 * renewals, requests() - before


def scattered_mapping(size_mib):
    """Four readers touch all of a file, in runs of 2 to 6 MiB and in no order."""
    there(f"head -c 1M /dev/urandom >part; for _ in $(seq {size_mib}); do cat part; done >weights")
    part, size = (B / "part").read_bytes(), size_mib * MIB
    edges = [0]
    while edges[-1] < size:
        edges.append(min(edges[-1] + dice.randrange(2 * MIB, 6 * MIB, 4 * KIB), size))
    runs = list(zip(edges, edges[1:]))
    dice.shuffle(runs)

    def touch(mapping, share):
        for start, end in share:
            for at in range(start, end, 4 * KIB):
                assert mapping[at:at + 8] == part[at % MIB:at % MIB + 8]

    before, fetched = requests(), counters()["read"]["bytes"]
    with open(A / "weights", "rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        join(*(in_child(touch, mapping, runs[reader::4]) for reader in range(4)))
    used, fetched = requests() - before, counters()["read"]["bytes"] - fetched
    print(f"{used} requests and {fetched / MIB:.0f} MiB for {size_mib} MiB")
    assert used <= size // (512 * KIB) and fetched < 1.5 * size


def random_reads():
    """Nothing is read ahead of a reader that jumps about."""
    there("truncate -s 1G sparse")
    before = counters()["read"]["bytes"]
    with open(A / "sparse", "rb", 0) as file:
        for _ in range(100):
            os.pread(file.fileno(), 4 * KIB, dice.randrange(MIB, 1024 * MIB, 4 * KIB))
    assert counters()["read"]["bytes"] - before < MIB


def small_writes():
    before = counters()["write"]["requests"]
    with open(A / "file", "wb", 0) as file:
        for _ in range(4096):
            file.write(bytes(1000))
    assert counters()["write"]["requests"] - before < 300
