# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Lets go of connections and files when the process ends.

A node cannot tell a process that has just ended from one that has lost its connection, and would
keep its files open for 90 s. Python does not promise to free all objects when it exits, and a worker
of multiprocessing frees none.
"""
import atexit
import os
import sys
import weakref
from typing import Protocol


class Holder(Protocol):
    def disconnect(self) -> None:
        """Lets go of all that it holds on the node, and fetches it anew if it is used again."""


_holders: weakref.WeakValueDictionary[int, Holder] = weakref.WeakValueDictionary()
_watched_process = 0


def _disconnect_all() -> None:
    for reference in _holders.valuerefs():
        if (holder := reference()) is not None:
            holder.disconnect()


def disconnect_at_exit(holder: Holder) -> None:
    global _watched_process

    _holders[id(holder)] = holder
    # A forked worker skips atexit, and runs only the finalizers that it has made itself.
    workers = sys.modules.get("multiprocessing.util")
    if workers and _watched_process != os.getpid():
        _watched_process = os.getpid()
        workers.Finalize(None, _disconnect_all, exitpriority=-100)


atexit.register(_disconnect_all)
