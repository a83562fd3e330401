# SPDX-License-Identifier: GPL-2.0-only
"""Peers that break the rules. Each must be told so, or dropped, having changed nothing."""
import contextlib
import random
import select
import signal
import socket
import struct
import time

from iwarp import (ANY_DEPTH, CRC, ENHANCED, MARKERS, PATIENCE, READ_REQUEST, READ_RESPONSE, REJECT,
                   SEND, SEND_INVALIDATE, TERMINATE, WRITE, Rejected, expect, fpdu, mpa_request,
                   tagged, untagged)

WATCHED = 8192
JUNK = b"\xbd" * 100
TCP_CLOSE = 7


def watched(target):
    with target.connect() as peer:
        return peer.read(0, WATCHED) + peer.read(peer.size - WATCHED, WATCHED)


def offend(target, offences):
    """Each offence is followed by a WRITE and a READ that would otherwise work."""
    before = watched(target)
    for name, (code, make) in offences.items():
        print(name)
        with target.connect() as peer:
            offence = make(peer)
            peer.send(offence, peer.write_message(0, JUNK), peer.read_request(0, 1))
            quoted = peer.expect_terminate(code)
            assert offence.startswith(quoted) and bool(quoted) == (code < 0x2000), quoted.hex()
    expect(watched(target), before)


def access(target):
    """The codes are those of RFC 5040 section 4.8 and RFC 5041 section 7.2."""
    def cases(name, read_code, write_code, where):
        return {f"READ {name}": (read_code, lambda p: p.read_request(where(p)[0], 100, where(p)[1])),
                f"WRITE {name}": (write_code, lambda p: p.write_message(where(p)[0], JUNK, where(p)[1]))}

    offend(target, {
        **cases("with a wrong key", 0x0100, 0x1100, lambda p: (0, p.key ^ 0x100)),
        **cases("with key 0", 0x0100, 0x1100, lambda p: (0, 0)),
        **cases("with a deregistered key", 0x0100, 0x1100, lambda p: (0, p.dead_key)),
        **cases("with another domain's key", 0x0103, 0x1102, lambda p: (0, p.foreign_key)),
        **cases("before the start", 0x0101, 0x1101, lambda p: (-1, p.key)),
        **cases("across the end", 0x0101, 0x1101, lambda p: (p.size - 99, p.key)),
        **cases("that wraps around", 0x0104, 0x1103, lambda p: (-p.base - 50, p.key)),
        "READ without the right": (0x0102, lambda p: p.read_request(0, 1, p.write_key)),
        "WRITE without the right": (0x0102, lambda p: p.write_message(0, JUNK, p.read_key)),
        "sync WRITE without it": (0x0102, lambda p: p.write_message(0, JUNK, p.read_key | 1)),
    })


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def frames(target):
    request = struct.pack(">IQIIQ", 1, 0, 0, 1, 0)
    offend(target, {
        "bad CRC": (0x2002, lambda p: flip(p.write_message(0, JUNK * 80), -1)),
        "damaged payload": (0x2002, lambda p: flip(p.write_message(0, JUNK * 80), 5000)),
        "damaged key": (0x2002, lambda p: flip(p.write_message(0, JUNK), 5)),
        "too short for a header": (0x2003, lambda p: fpdu(b"\xc1\x40\0\0")),
        "DDP version": (0x1104, lambda p: tagged(WRITE, p.key, p.base, JUNK, versions=(2, 1))),
        "RDMAP version": (0x0205, lambda p: tagged(WRITE, p.key, p.base, JUNK, versions=(1, 2))),
        "unknown opcode": (0x0206, lambda p: untagged(12, 0, 1, JUNK)),
        "tagged SEND": (0x0206, lambda p: tagged(SEND, p.key, p.base, JUNK)),
        "unknown queue": (0x1201, lambda p: untagged(SEND, 3, 1, JUNK)),
        "unsolicited response": (0x0206, lambda p: tagged(READ_RESPONSE, p.key, p.base, JUNK)),
        "READ out of sequence": (0x1203, lambda p: untagged(READ_REQUEST, 1, 2, request)),
        "READ with a payload": (0x1205, lambda p: untagged(READ_REQUEST, 1, 1, request + JUNK)),
        "truncated READ": (0x02FF, lambda p: untagged(READ_REQUEST, 1, 1, request[:20])),
        "SEND out of sequence": (0x1203, lambda p: untagged(SEND, 0, 7, JUNK)),
        "SEND with a gap": (0x1204, lambda p: untagged(SEND, 0, 1, JUNK, offset=4)),
        "SEND that invalidates": (0x0109, lambda p: untagged(SEND_INVALIDATE, 0, 1, JUNK)),
        "oversized SEND": (0x1205 if target.hello else 0x1202,
                           lambda p: untagged(SEND, 0, 1, bytes(65517))),
    })
    print("more READs than agreed")
    with target.connect(depth=4) as peer:
        peer.send(*(peer.read_request(0, 4096) for _ in range(20)))
        peer.expect_terminate(0x1202, answers=4)


def await_reset(tcp):
    """Waits, without reading, until the node has dropped the connection."""
    # TCP gives up on a peer in silence, and only answers its next packet with a reset.
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    deadline = time.monotonic() + PATIENCE
    while tcp.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] != TCP_CLOSE:
        assert time.monotonic() < deadline, "the node keeps the connection"
        time.sleep(0.05)


def handshakes(target):
    """Wants a short handshake_timeout."""
    request = mpa_request(target.hello)
    sockets = []
    for opening in (b"", request[:10], request[:-1], b"GET / HTTP/1.0\r\n\r\n",
                    mpa_request(revision=3), mpa_request(bytes(600))):
        sockets.append(target.dial())
        sockets[-1].sendall(opening)
    for tcp in sockets:
        await_reset(tcp)
        tcp.close()

    with contextlib.suppress(Rejected), target.connect(flags=MARKERS | CRC | ENHANCED):
        raise AssertionError("markers were accepted")
    print("a rejection leaves unnegotiated depths so")
    with target.dial() as tcp, tcp.makefile("rb") as answer:
        tcp.sendall(mpa_request(target.hello, MARKERS | CRC | ENHANCED, depth=ANY_DEPTH))
        expect(struct.unpack(">16xB3xHH", answer.read(24)), (CRC | REJECT | ENHANCED, ANY_DEPTH, 0))
    with target.connect(flags=CRC, revision=1) as peer:
        expect(len(peer.read(0, 5)), 5)


def cuts(target):
    before = watched(target)
    for length in (1, 15, 16, 17, 4096, 6019):
        for reset in (False, True):
            peer = target.connect()
            peer.send(peer.read_request(0, peer.size), peer.write_message(0, JUNK * 60)[:length])
            peer.close(reset)
    with target.connect() as peer:
        peer.tcp.send(b"!", socket.MSG_OOB)
        await_reset(peer.tcp)
    with target.connect() as peer:
        peer.send(untagged(TERMINATE, 2, 1, b"\0"), peer.write_message(0, JUNK))
        await_reset(peer.tcp)
    expect(watched(target), before)


def noise(target, seed="1"):
    print("seed", seed)
    chance = random.Random(int(seed))
    for _ in range(40):
        with target.connect() as peer, contextlib.suppress(ConnectionError):
            # A good CRC gets the damage past MPA, and these keys open nothing for writing.
            segment = bytearray(chance.choice((peer.read_request(0, 5000),
                                               tagged(WRITE, 2, 0, JUNK),
                                               untagged(SEND, 0, 1, JUNK)))[2:-4])
            for _ in range(chance.randint(1, 3)):
                segment[chance.randrange(len(segment))] = chance.randrange(256)
            # The tail is longer than any FPDU, so it is fatal even if the damage is not.
            peer.send(fpdu(bytes(segment)), chance.randbytes(70000))
            try:
                peer.input.read()
            except TimeoutError:
                raise AssertionError(f"the node keeps the connection: {segment.hex()}") from None


def stalls(target):
    """Readers that stop reading. Wants a short peer_timeout."""
    peers = [target.connect(receive_buffer=4096, depth=64) for _ in range(3)]
    for peer in peers:
        peer.send(*(peer.read_request(0, peer.size) for _ in range(64)))
    for peer in peers:
        await_reset(peer.tcp)
        peer.close()


def hoard(target, count):
    """
    Half of so many connections stop within a WRITE, and half never read what they ask for. Says so
    once the node has dropped one of the writers, and then stays.
    """
    peers = [target.connect(receive_buffer=4096) for _ in range(int(count))]
    writers = select.poll()
    for writer, reader in zip(peers[::2], peers[1::2]):
        reader.send(*(reader.read_request(0, reader.size) for _ in range(4)))
        writer.tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        # Or the end of this process would reach the node only after TCP's back-off, in minutes.
        writer.tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.tcp.setblocking(False)
        writer.tcp.send(writer.write_message(0, bytes(5 * 61440), piece=61440)[:-100])
        writers.register(writer.tcp, select.POLLHUP)
    assert writers.poll(1000 * PATIENCE), "the node lets them keep its buffers"
    print("dropped", flush=True)
    signal.pause()


def crowd(target, limit, refusals="1"):
    """An export admits so many, and tells the next ones why not."""
    peers = [target.connect() for _ in range(int(limit))]
    for _ in range(int(refusals)):
        try:
            peers.append(target.connect())
        except Rejected as rejection:
            expect(struct.unpack_from(">H", rejection.args[0], 6), (4,))
    expect(len(peers), int(limit))
    for peer in peers:
        expect(len(peer.read(0, 5)), 5)
        peer.close()
