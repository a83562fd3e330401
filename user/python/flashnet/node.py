# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A process's connections to one node."""
import os
import weakref
from typing import Any

from ._native import Connection
from .leaving import disconnect_at_exit
from .options import Options

# A node lets a connection hold 4,096. The rest is for threads that pick a connection at once.
FILES_PER_CONNECTION = 3072


def address_of(host: str, port: int) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{port}" if port else host


class Node:
    """Connects when first used, again in a forked child, and once more when files crowd.

    It has no lock, which a fork or a signal handler could find taken.
    """

    def __init__(self, address: str, options: Options) -> None:
        self.address = address
        self.options = options
        self._connections: list[Connection] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.address, self.options)

    def connection(self, room: int = 0) -> Connection:
        """Returns a connection on which so many more files can be opened."""
        found = self._find(room)
        if found:
            return found
        options = self.options
        fresh = Connection(self.address, options.transport,
                           None if options.key_file is None else os.fsencode(options.key_file),
                           options.connections, options.timeout_ms, options.reconnect_ms,
                           options.reconnect_ms > 0, options.plaintext)
        # Another thread may have been faster.
        found = self._find(room)
        if not found:
            disconnect_at_exit(self)
            self._connections[:] = [*(old for old in self._connections if not old.inherited), fresh]
        return found or fresh

    def _find(self, room: int) -> Connection | None:
        for connection in self._connections:
            if not connection.inherited and (
                    not room or connection.open_files + room <= FILES_PER_CONNECTION):
                return connection
        return None

    def disconnect(self) -> None:
        """Each connection ends once its files are closed."""
        self._connections.clear()

    def error(self, number: int, path: str, why: str | None = None) -> OSError:
        return OSError(number, why or os.strerror(number), f"{self.address}/{path}")


_unpickled: weakref.WeakValueDictionary[tuple[str, Options], Node] = weakref.WeakValueDictionary()


def _unpickle(address: str, options: Options) -> Node:
    """Files that reach a worker one by one share its connections."""
    return _unpickled.setdefault((address, options), Node(address, options))
