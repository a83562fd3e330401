# SPDX-License-Identifier: GPL-2.0-only
"""A relay on loopback in front of the node, which can fall silent or cut its connections.

It runs in threads of the process under test, so nothing passes unless calls release the GIL.
"""
import socket
import threading
from contextlib import suppress

from common import DIRECTORY, NODE

from flashnet._native import PORT


class Relay:
    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.remote = f"127.0.0.1:{self._listener.getsockname()[1]}/{DIRECTORY}"
        self.flowing = threading.Event()
        self.flowing.set()
        self.bulk_flowing = threading.Event()   # without it, connections that carry data stall
        self.bulk_flowing.set()
        self.cut_after = 0      # bytes of each connection, in either direction; 0 for never
        self.connections = 0
        self.exchanges = 0      # pieces that clients have sent
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            client = self._listener.accept()[0]
            node = socket.create_connection((NODE, PORT))
            self.connections += 1
            for ends in ((client, node, True), (node, client, False)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket, from_client: bool) -> None:
        passed = 0
        with suppress(OSError):
            while piece := source.recv(1 << 16):
                self.flowing.wait()
                if len(piece) > 4096:
                    self.bulk_flowing.wait()
                self.exchanges += from_client
                passed += len(piece)
                if 0 < self.cut_after < passed:
                    break
                sink.sendall(piece)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
