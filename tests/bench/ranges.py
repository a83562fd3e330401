# SPDX-License-Identifier: GPL-2.0-only
"""Usage: ranges.py CALL HOST PATH SIZE BATCH BATCHES

Does what ranges.c does, with the CALL read_into or cat_ranges. Building each call's arguments and
checking its results are counted too.
"""
import os
import random
import signal
import sys

import fsspec

import flashnet

BLOCK = 4096


def window_edge(word: str) -> None:
    os.write(1, f"{word}\n".encode())
    signal.sigwait([signal.SIGUSR1])


def main(call: str, host: str, path: str, size: int, batch: int, batches: int) -> None:
    session, fs = flashnet.Session(host), fsspec.filesystem("flashnet")
    file, memory = session.open(path), memoryview(bytearray(batch * BLOCK))

    def read_into(offsets: list[int]) -> list[int]:
        return session.read_into([(file, offset, memory[at:at + BLOCK])
                                  for offset, at in zip(offsets, range(0, len(memory), BLOCK))])

    def cat_ranges(offsets: list[int]) -> list[int]:
        return list(map(len, fs.cat_ranges([f"flashnet://{host}/{path}"] * batch, offsets,
                                           [offset + BLOCK for offset in offsets])))

    read = {"read_into": read_into, "cat_ranges": cat_ranges}[call]
    offsets = random.Random(1).sample(range(0, size, BLOCK), batch * (batches + 1))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    for first in range(0, len(offsets), batch):
        if first == batch:
            window_edge("start")
        if read(offsets[first:first + batch]) != [BLOCK] * batch:
            sys.exit("a read was short")
    window_edge("stop")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], *map(int, sys.argv[4:]))
