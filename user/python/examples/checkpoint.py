# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: checkpoint.py REMOTE

Four processes, the ranks, each save their part of two checkpoints in the directory REMOTE, and load
their part of the latest one. A checkpoint gets its name only when all parts are durable, so after any
crash it is whole or absent.

With PyTorch, pass torch.save, torch.load and torch.distributed.barrier.
"""
import multiprocessing
import pickle
import random
import re
import sys
from collections.abc import Callable
from multiprocessing.synchronize import Barrier
from typing import Any

import flashnet

RANKS = 4
STEPS = (100, 200)


def save(session: flashnet.Session, step: int, rank: int, state: Any, barrier: Callable[[], object],
         dump: Callable[[Any, Any], object] = pickle.dump) -> None:
    """Every rank calls this. The step must not have a checkpoint yet."""
    unfinished = f"step-{step}.unfinished"
    session.makedirs(unfinished, exist_ok=True)
    with session.open(f"{unfinished}/rank-{rank}", "wb") as file:
        dump(state, file)
    barrier()
    if rank == 0:
        session.rename(unfinished, f"step-{step}")
    barrier()


def load_latest(session: flashnet.Session, rank: int,
                load: Callable[[Any], Any] = pickle.load) -> tuple[int, Any]:
    """Returns the step and this rank's state. pickle runs code: load only what you trust."""
    step = max(int(name[5:]) for name in session.listdir() if re.fullmatch(r"step-\d+", name))
    with session.open(f"step-{step}/rank-{rank}") as file:
        return step, load(file)


def make_state(step: int, rank: int) -> dict[str, Any]:
    return {"step": step, "weights": random.Random(step * RANKS + rank).randbytes(1 << 20)}


def run_rank(remote: str, rank: int, barrier: Barrier) -> None:
    try:
        with flashnet.Session(remote) as session:
            for step in STEPS:
                save(session, step, rank, make_state(step, rank), barrier.wait)
            step, state = load_latest(session, rank)
    except BaseException:
        barrier.abort()
        raise
    if state != make_state(STEPS[-1], rank):
        sys.exit(f"rank {rank} has loaded the wrong state")
    print(f"rank {rank} has loaded step {step}\n", end="")


def main(remote: str) -> None:
    barrier = multiprocessing.Barrier(RANKS)
    ranks = [multiprocessing.Process(target=run_rank, args=(remote, rank, barrier))
             for rank in range(RANKS)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    sys.exit(any(process.exitcode for process in ranks))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
