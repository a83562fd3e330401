# SPDX-License-Identifier: GPL-2.0-only
"""An iWARP peer that sends whatever it is told to. It shares no code with the module."""
import ctypes
import os
import socket
import struct
from typing import NamedTuple

WRITE, READ_REQUEST, READ_RESPONSE, SEND, SEND_INVALIDATE, TERMINATE = 0, 1, 2, 3, 4, 7
MARKERS, CRC, REJECT, ENHANCED = 0x80, 0x40, 0x20, 0x10
PEER_TO_PEER, RTR_SEND, RTR_WRITE, RTR_READ = 0x80000000, 0x40000000, 0x8000, 0x4000
ANY_DEPTH = 0x3FFF
PATIENCE = 60
SINK = 0x51

_crc32c = ctypes.CDLL("libisal.so.2").crc32_iscsi
_crc32c.argtypes = ctypes.c_char_p, ctypes.c_int, ctypes.c_uint
_crc32c.restype = ctypes.c_uint


def checksum(data):
    return struct.pack("<I", _crc32c(data, len(data), 0xFFFFFFFF) ^ 0xFFFFFFFF)


def fpdu(segment):
    framed = struct.pack(">H", len(segment)) + segment
    framed += bytes(-len(framed) % 4)
    return framed + checksum(framed)


def tagged(opcode, stag, offset, payload, last=True, versions=(1, 1)):
    return fpdu(struct.pack(">BBIQ", 0x80 | last << 6 | versions[0], versions[1] << 6 | opcode,
                            stag, offset) + payload)


def untagged(opcode, queue, msn, payload, offset=0):
    return fpdu(struct.pack(">BBIIII", 0x41, 0x40 | opcode, 0, queue, msn, offset) + payload)


class Mpa(NamedTuple):
    """An MPA request or reply. Only an enhanced one has control bits and depths."""
    flags: int = CRC | ENHANCED
    revision: int = 2
    control: int = 0
    ird: int = 0
    ord: int = 0
    private: bytes = b""

    def encode(self, key: bytes) -> bytes:
        private = self.private
        if self.flags & ENHANCED:
            private = struct.pack(">I", self.control | self.ird << 16 | self.ord) + private
        return key + struct.pack(">BBH", self.flags, self.revision, len(private)) + private


def mpa_request(private=b"", flags=CRC | ENHANCED, revision=2, depth=16, control=0, ird=0):
    return Mpa(flags, revision, control, ird, depth, private).encode(b"MPA ID Req Frame")


def expect(found, wanted):
    assert found == wanted, f"expected {wanted!r:.80}, found {found!r:.80}"


class Terminated(Exception):
    def __init__(self, payload):
        super().__init__(payload.hex())
        self.code = int.from_bytes(payload[:2], "big")
        self.quoted = payload[4:]


class Rejected(Exception):
    def __init__(self, reply):
        super().__init__(reply.private)
        self.reply = reply


class Target:
    """Where to connect: to verbs-target, or with a name, to an export."""

    def __init__(self, host, port, export=None):
        self.address = host, port
        self.hello = b""
        if export:
            self.hello = struct.pack(">4sBBH24x", b"FNET", 1, 1, len(export)) + export.encode()

    def dial(self, receive_buffer=None):
        tcp = socket.socket(socket.AF_INET6 if ":" in self.address[0] else socket.AF_INET)
        if receive_buffer:
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tcp.settimeout(PATIENCE)
        if source := os.environ.get("FROM"):
            tcp.bind((source, 0))
        tcp.connect(self.address)
        return tcp

    def connect(self, receive_buffer=None, **terms):
        return Connection(self.dial(receive_buffer), self.hello, terms)


class Stream:
    """Either end of a connection."""

    def __init__(self, tcp):
        self.tcp = tcp
        self.input = tcp.makefile("rb")
        self.read_msn = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self, reset=False):
        if reset:
            self.tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.input.close()
        self.tcp.close()

    def take(self, size):
        data = self.input.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("the node closed the connection")
        return data

    def send(self, *fpdus):
        self.tcp.sendall(b"".join(fpdus))

    def take_mpa(self, wanted_key):
        key, flags, revision, length = struct.unpack(">16sBBH", self.take(20))
        expect(key, wanted_key)
        private = self.take(length)
        if not flags & ENHANCED:
            return Mpa(flags, revision, private=private)
        word = int.from_bytes(private[:4], "big")
        return Mpa(flags, revision, word & 0xC000C000, word >> 16 & ANY_DEPTH, word & ANY_DEPTH,
                   private[4:])

    def take_segment(self):
        """Returns the content of the next FPDU."""
        prefix = self.take(2)
        length = int.from_bytes(prefix, "big")
        segment = self.take(length + -(length + 2) % 4)
        expect(self.take(4), checksum(prefix + segment))
        if segment[1] & 15 == TERMINATE:
            raise Terminated(segment[18:length])
        return segment[:length]

    def empty_read(self, sink=(SINK, 0), source=(SINK, 0)):
        """The sink and the source are each an STag and an offset."""
        self.read_msn += 1
        return untagged(READ_REQUEST, 1, self.read_msn, struct.pack(">IQIIQ", *sink, 0, *source))


class Connection(Stream):
    """The initiator's end."""

    def __init__(self, tcp, hello, terms):
        super().__init__(tcp)
        tcp.sendall(mpa_request(hello.ljust(terms.pop("padded_to", 0), b"\0"), **terms))
        self.reply = self.take_mpa(b"MPA ID Rep Frame")
        if self.reply.flags & REJECT:
            self.close()
            raise Rejected(self.reply)
        if hello:
            self.base = 0
            self.key, self.size = struct.unpack_from(">I8xQ", self.reply.private, 52)
        else:
            (self.base, self.size, self.key, self.read_key, self.write_key, self.foreign_key,
             self.dead_key) = struct.unpack(">7Q", self.reply.private)

    def read_request(self, offset, length, key=None):
        self.read_msn += 1
        source = self.key if key is None else key, (self.base + offset) % 2**64
        return untagged(READ_REQUEST, 1, self.read_msn, struct.pack(">IQIIQ", SINK, 0, length, *source))

    def write_message(self, offset, data, key=None, piece=32768):
        return b"".join(tagged(WRITE, self.key if key is None else key,
                               (self.base + offset + at) % 2**64, data[at:at + piece],
                               last=at + piece >= len(data))
                        for at in range(0, len(data), piece))

    def response(self):
        """Returns the payload of the next Read Response."""
        data = bytearray()
        while True:
            segment = self.take_segment()
            expect(struct.unpack_from(">BIQ", segment, 1), (0x40 | READ_RESPONSE, SINK, len(data)))
            data += segment[14:]
            if segment[0] & 0x40:
                return bytes(data)

    def read(self, offset, length, key=None):
        self.send(self.read_request(offset, length, key))
        return self.response()

    def write(self, offset, data, key=None):
        self.send(self.write_message(offset, data, key))
        self.read(0, 0)

    def expect_terminate(self, code, answers=0):
        """At most so many answers may come first, and only a FIN after."""
        try:
            for _ in range(answers + 1):
                self.response()
        except Terminated as terminate:
            expect(hex(terminate.code), hex(code))
            expect(self.input.read(1), b"")
            return terminate.quoted
        raise AssertionError(f"answered instead of Terminate {code:#06x}")
