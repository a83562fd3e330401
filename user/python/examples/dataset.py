# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: dataset.py REMOTE

A map-style dataset of fixed-size records, which are spread over shard files in the directory REMOTE.
This writes some shards there, and reads them back in random order with four worker processes.

The class suits PyTorch as it is:

    DataLoader(Records(remote), batch_size=64, shuffle=True, num_workers=4)
"""
import bisect
import itertools
import multiprocessing
import random
import sys
from collections.abc import Sequence

import flashnet

RECORD_SIZE = 4096
SHARDS, RECORDS_PER_SHARD = 4, 256
WORKERS, BATCH_SIZE = 4, 64


class Records:
    """Worker processes may inherit it or unpickle it. Each then connects by itself."""

    def __init__(self, remote: str) -> None:
        self.session = flashnet.Session(remote)
        names = sorted(name for name in self.session.listdir() if name.endswith(".shard"))
        self.shards = [self.session.open(name) for name in names]
        self.firsts = [0, *itertools.accumulate(shard.size // RECORD_SIZE for shard in self.shards)]

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, index: int) -> bytes:
        return self.__getitems__([index])[0]

    def __getitems__(self, indexes: Sequence[int]) -> list[bytes]:
        """A DataLoader calls this for a whole batch, whose reads then travel together.

        To fill the rows of an array instead, pass (shard, start, row) to read_into().
        """
        return self.session.read(map(self._range, indexes))

    def _range(self, index: int) -> tuple[flashnet.Reader, int, int]:
        if not 0 <= index < len(self):
            raise IndexError(index)
        shard = bisect.bisect(self.firsts, index) - 1
        start = (index - self.firsts[shard]) * RECORD_SIZE
        return self.shards[shard], start, start + RECORD_SIZE


def make_record(index: int) -> bytes:
    return random.Random(index).randbytes(RECORD_SIZE)


def write_shards(remote: str) -> None:
    with flashnet.Session(remote) as session:
        session.makedirs("", exist_ok=True)
        for shard in range(SHARDS):
            with session.open(f"{shard:04}.shard", "wb") as file:
                for index in range(RECORDS_PER_SHARD):
                    file.write(make_record(shard * RECORDS_PER_SHARD + index))


def main(remote: str) -> None:
    write_shards(remote)
    records = Records(remote)
    order = random.sample(range(len(records)), len(records))
    batches = [order[first:first + BATCH_SIZE] for first in range(0, len(order), BATCH_SIZE)]
    with multiprocessing.Pool(WORKERS) as workers:
        for indexes, batch in zip(batches, workers.map(records.__getitems__, batches)):
            if batch != [make_record(index) for index in indexes]:
                sys.exit("a record is wrong")
    print(f"read {len(records)} records in {len(batches)} batches")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
