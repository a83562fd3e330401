# SPDX-License-Identifier: GPL-2.0-only
"""Runs one command in a guest. Tests start this file for every command, so it imports little.

Usage: channel.py GUEST_DIR SECONDS [--input] COMMAND...

A frame is a header (command number, type, value, length) and that many bytes. To the guest:

    RUN      `value` bytes of NUL-terminated arguments, then the standard input
    SIGNAL   signal number `value`, for the command's process group

From it: STDOUT and STDERR with output, and last EXIT with the status in `value`.
"""
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable, Sequence

HEADER = struct.Struct("<IIII")
RUN, SIGNAL, STDOUT, STDERR, EXIT = range(5)
STATUS_HUNG = 124
STATUS_GONE = 125

Sink = Callable[[bytes], object]


class Command:
    """A running command. Closing it, or the death of this process, kills it."""

    def __init__(self, guest_dir: str, argv: Sequence[str], stdin: bytes = b"") -> None:
        arguments = b"".join(os.fsencode(word) + b"\0" for word in argv)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(f"{guest_dir}/commands")
        self._send(RUN, len(arguments), arguments + stdin)

    def _send(self, kind: int, value: int, payload: bytes = b"") -> None:
        self._socket.sendall(HEADER.pack(0, kind, value, len(payload)) + payload)

    def signal(self, number: int) -> None:
        self._send(SIGNAL, number)

    def wait(self, stdout: Sink, stderr: Sink, seconds: float) -> int:
        """Returns the exit status. Raises TimeoutError, or ConnectionError if the guest dies."""
        deadline = time.monotonic() + seconds
        with self._socket.makefile("rb") as reader:
            while True:
                self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
                header = reader.read(HEADER.size)
                if len(header) < HEADER.size:
                    raise ConnectionError("the guest is not running")
                _, kind, value, length = HEADER.unpack(header)
                if kind == EXIT:
                    return int(value)
                (stdout if kind == STDOUT else stderr)(reader.read(length))

    def close(self) -> None:
        self._socket.close()


def main(guest_dir: str, seconds: str, *argv: str) -> int:
    stdin = b""
    if argv[0] == "--input":
        argv, stdin = argv[1:], sys.stdin.buffer.read()
    stdout, stderr = (open(fd, "wb", buffering=0, closefd=False) for fd in (1, 2))
    try:
        command = Command(guest_dir, argv, stdin)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
            signal.signal(number, lambda received, _: command.signal(received))
        return command.wait(stdout.write, stderr.write, float(seconds))
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except TimeoutError:
        complaint = f"guest: no end after {seconds} s: {' '.join(argv)}\n"
        # Dump the stacks before the command is killed, so that they include it.
        os.spawnlp(os.P_WAIT, sys.executable, sys.executable, "-m", "vm", guest_dir, "dump")
        with open(f"{guest_dir}/hung", "a") as record:
            record.write(complaint)
        sys.stderr.write(complaint)
        return STATUS_HUNG
    except (ConnectionError, FileNotFoundError):
        sys.stderr.write(f"guest: not running: {' '.join(argv)}\n")
        return STATUS_GONE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
