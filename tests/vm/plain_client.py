# SPDX-License-Identifier: GPL-2.0-only
"""A client that follows Documentation/protocol.md, and shares no code with the library."""
import hmac
import json
import os
import socket
import struct
import subprocess
import sys
from collections import namedtuple

(AUTH, LIST, STAT, OPEN, CREATE, REOPEN, MKDIR, RESIZE, RENAME, REMOVE, SYNC, CLOSE, EXTENTS,
 PUBLISH, RECOVER, PUNCH, SETATTR, LINGER) = range(1, 19)
(OK, MALFORMED, VERSION, UNSUPPORTED, CONNECTIONS, HANDLES, BAD_SECRET, NO_EXPORT, READ_ONLY,
 BAD_HANDLE, STALE, NOT_FOUND, EXISTS, ACCESS, NOT_PERMITTED, NOT_DIRECTORY, IS_DIRECTORY, NOT_EMPTY,
 NOT_REGULAR, SYMLINK, OUTSIDE, NAME_TOO_LONG, INVALID, NO_SPACE, TOO_BIG) = range(25)
NO_CONNECTION = 30
RDMA_WRITE, READ_REQUEST, READ_RESPONSE, SEND, TERMINATE = 0, 1, 2, 3, 7

File = namedtuple("File", "handle rkey verifier size")


class Ended(Exception):
    """The node has ended the connection."""


def node_command(script):
    return [sys.executable, os.environ["ROOT"] + "/scripts/lib/vm/channel.py",
            os.environ["GUESTS"] + "/1", "60", "dash", "-ec", script]


def on_node(script):
    """Runs a shell script on the node, and returns its output."""
    return subprocess.run(node_command(script), check=True, stdout=subprocess.PIPE, text=True).stdout


def node_status():
    return json.loads(on_node("flashnet-ctl --json status"))["node"]


def crc_of_byte(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [crc_of_byte(value) for value in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF


def parse_file(data):
    return File(*struct.unpack_from(">IIQQ", data))


class Client:
    def __init__(self, path=b"", flags=0, version=1, magic=b"FNET", session=b"", serial=0,
                 node=os.environ["NODE"], source=None, features=0):
        self.socket = socket.create_connection((node, 20050), 60, source and (source, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")
        self.numbers = [0, 0]
        private = struct.pack(">HH4sBBHII16s", 0, 16, magic, version, flags, len(path), features,
                              serial, session) + path
        self.socket.sendall(b"MPA ID Req Frame\x50\x02" + struct.pack(">H", len(private)) + private)
        welcome = self.receive(int.from_bytes(self.receive(20)[18:], "big"))[4:]
        self.credits, self.status, self.features, self.max_handles = struct.unpack_from(
            ">5xBHII", welcome)
        self.nonce, self.file = welcome[16:48], parse_file(welcome[48:])

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.stream.close()
        self.socket.close()

    def receive(self, length):
        try:
            data = self.stream.read(length)
        except ConnectionError as error:
            raise Ended from error
        if len(data) < length:
            raise Ended
        return data

    def send_fpdu(self, segment):
        fpdu = struct.pack(">H", len(segment)) + segment + bytes(-(2 + len(segment)) % 4)
        try:
            self.socket.sendall(fpdu + struct.pack("<I", crc32c(fpdu)))
        except ConnectionError as error:
            raise Ended from error

    def send_untagged(self, opcode, queue, payload):
        self.numbers[queue] += 1
        self.send_fpdu(struct.pack(">BB4xII4x", 0x41, 0x40 | opcode, queue, self.numbers[queue])
                       + payload)

    def receive_message(self, opcode):
        message = b""
        while True:
            length = int.from_bytes(self.receive(2), "big")
            segment = self.receive(length + -(2 + length) % 4 + 4)[:length]
            if segment[1] & 15 == TERMINATE:
                raise Ended
            assert segment[1] & 15 == opcode
            message += segment[14 if segment[0] & 0x80 else 18:]
            if segment[0] & 0x40:
                return message

    def ask_to_read(self, rkey, offset, length):
        self.send_untagged(READ_REQUEST, 1, struct.pack(">IQIIQ", 2, 0, length, rkey, offset))

    def read(self, rkey, offset, length):
        self.ask_to_read(rkey, offset, length)
        return self.receive_message(READ_RESPONSE)

    def write(self, rkey, offset, data):
        self.send_fpdu(struct.pack(">BBIQ", 0xC1, 0x40 | RDMA_WRITE, rkey, offset) + data)

    def request(self, op, tail=b"", body=b"", flags=0, handle=0):
        self.send_untagged(SEND, 0, struct.pack(">HHII2xH", op, flags, 7, handle, len(body))
                           + body + tail)

    def reply(self):
        """Returns the status, and all that follows the header."""
        message = self.receive_message(SEND)
        return int.from_bytes(message[12:14], "big"), message[16:]

    def call(self, *arguments, **options):
        self.request(*arguments, **options)
        return self.reply()

    def open(self, path, flags=0):
        status, body = self.call(OPEN, path, flags=flags)
        assert status == OK, status
        return parse_file(body)

    def auth_body(self, secret):
        nonce = os.urandom(32)
        return nonce + hmac.digest(secret, b"flashnet1 client" + self.nonce + nonce, "sha256")


def has_ended(client, action=lambda: None):
    try:
        action()
        client.call(STAT)
    except Ended:
        return True
    return False
