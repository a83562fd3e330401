# SPDX-License-Identifier: GPL-2.0-only
"""Lives as long as one QEMU process, and shares its agent's port among any number of commands.

Usage: relay.py LISTENER_FD OWNER_PID QEMU_ARGUMENT...

The guest is killed on SIGTERM, and when the owner exits.
"""
import asyncio
import itertools
import os
import signal
import socket
import subprocess
import sys

from .channel import EXIT, HEADER, SIGNAL

CLOSED = (asyncio.IncompleteReadError, ConnectionError)


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, int, int, bytes]:
    number, kind, value, length = HEADER.unpack(await reader.readexactly(HEADER.size))
    return number, kind, value, await reader.readexactly(length)


async def relay(listener: socket.socket, port: socket.socket) -> None:
    from_guest, to_guest = await asyncio.open_unix_connection(sock=port)
    clients: dict[int, asyncio.StreamWriter] = {}
    numbers = itertools.count()

    async def serve(requests: asyncio.StreamReader, replies: asyncio.StreamWriter) -> None:
        number = next(numbers)
        clients[number] = replies
        try:
            while True:
                _, kind, value, payload = await read_frame(requests)
                to_guest.write(HEADER.pack(number, kind, value, len(payload)) + payload)
        except CLOSED:
            if clients.pop(number, None):
                to_guest.write(HEADER.pack(number, SIGNAL, signal.SIGKILL, 0))
            replies.close()

    await asyncio.start_unix_server(serve, sock=listener)
    while True:
        number, kind, value, payload = await read_frame(from_guest)
        if number in clients:
            clients[number].write(HEADER.pack(number, kind, value, len(payload)) + payload)
            if kind == EXIT:
                del clients[number]


def main(listener_fd: str, owner: str, *argv: str) -> None:
    port, guest_end = socket.socketpair()
    qemu = subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", *argv,
         "-chardev", f"socket,id=agent,fd={guest_end.fileno()}"],
        pass_fds=[guest_end.fileno()])
    guest_end.close()

    loop = asyncio.new_event_loop()
    loop.add_signal_handler(signal.SIGTERM, qemu.kill)
    loop.add_reader(os.pidfd_open(int(owner)), qemu.kill)
    try:
        loop.run_until_complete(relay(socket.socket(fileno=int(listener_fd)), port))
    except CLOSED:
        qemu.wait()
        os._exit(0)  # the clients' tasks need no winding down


if __name__ == "__main__":
    main(*sys.argv[1:])
