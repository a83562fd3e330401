# SPDX-License-Identifier: GPL-2.0-only
"""
Adapters as initiators. What each sends, and demands of the reply, is what its Linux driver does.
None of it was recorded from hardware.
"""
import socket
import struct

from iwarp import (ANY_DEPTH, CRC, ENHANCED, MARKERS, PEER_TO_PEER, READ_RESPONSE, REJECT, RTR_READ,
                   RTR_SEND, RTR_WRITE, WRITE, Connection, Mpa, Rejected, Target, expect, tagged)

Place = tuple[int, int]  # an STag and an offset

CXGB4_READ = (1, 1), (1, 1)
IRDMA_READ = (0xABCD, 0), (0x1234, 0)
EVERY_RTR = RTR_SEND | RTR_WRITE | RTR_READ
DATA = bytes(range(256)) * 64


def read_nothing(peer: Connection, sink: Place, source: Place) -> None:
    peer.send(peer.empty_read(sink, source))
    expect(peer.take_segment(), struct.pack(">BBIQ", 0xC1, 0x40 | READ_RESPONSE, *sink))


def work(peer: Connection, depth: int) -> None:
    """Keeps so many READs outstanding. No adapter has offered to take FPDUs beyond the MSS."""
    peer.write(0, DATA)
    peer.send(*(peer.read_request(at, 8) for at in range(depth)))
    for at in range(depth):
        expect(peer.response(), DATA[at:at + 8])

    peer.send(peer.read_request(0, len(DATA)))
    data = b""
    while len(data) < len(DATA):
        segment = peer.take_segment()
        assert len(segment) + 6 <= peer.tcp.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG)
        data += segment[14:]
    expect(data, DATA)


def rejection(target: Target, control: int) -> Mpa:
    """Asks for markers, which are never granted."""
    try:
        target.connect(flags=MARKERS | CRC | ENHANCED, control=control).close()
    except Rejected as rejected:
        return rejected.reply
    raise AssertionError("markers were accepted")


def cxgb4(target: Target) -> None:
    """Its module parameters choose one ready-to-receive message, and the reply must name that."""
    for rtr in RTR_READ, RTR_WRITE, 0:
        control = rtr and PEER_TO_PEER | rtr
        with target.connect(control=control, ird=32, depth=32) as peer:
            expect(peer.reply[:4], (CRC | ENHANCED, 2, control, 32))
            assert peer.reply.ord <= 32
            assert 4 + len(peer.reply.private) < 256, "the driver keeps the length in a byte"
            if rtr == RTR_READ:
                read_nothing(peer, *CXGB4_READ)
            elif rtr == RTR_WRITE:
                peer.send(tagged(WRITE, 1, 1, b""))
            work(peer, 32)
            # It replaces the STags of a program's empty READ.
            read_nothing(peer, (2, 0), (2, 0))

    print("crc_enabled=0")
    with target.connect(flags=ENHANCED, control=PEER_TO_PEER | RTR_READ) as peer:
        expect(peer.reply.flags, CRC | ENHANCED)
    print("mpa_rev=1")
    with target.connect(flags=CRC, revision=1) as peer:
        expect(peer.reply[:2], (CRC, 1))
        read_nothing(peer, *CXGB4_READ)
        work(peer, 32)
    print("markers_enabled=1")
    expect(rejection(target, PEER_TO_PEER | RTR_READ).flags, CRC | ENHANCED | REJECT)


def irdma(target: Target) -> None:
    """It wants peer-to-peer mode even in a rejection. The depths are an X722's and an E810's."""
    control = PEER_TO_PEER | RTR_WRITE | RTR_READ
    for ird, depth in (63, 127), (127, 255), (0, 1):
        with target.connect(control=control, ird=ird, depth=depth) as peer:
            expect(peer.reply.control, PEER_TO_PEER | RTR_WRITE)
            assert peer.reply.ord <= ird and min(depth, 128) <= peer.reply.ird <= depth
            peer.send(tagged(WRITE, 0, 0, b""))
            work(peer, peer.reply.ird)
    expect(rejection(target, control).control, PEER_TO_PEER | RTR_WRITE)

    print("after a reset it tries revision 1, where nothing lowers its ORD")
    with target.connect(flags=CRC, revision=1) as peer:
        read_nothing(peer, *IRDMA_READ)
        work(peer, 255)


def qedr(target: Target) -> None:
    """It takes the reply's IRD for its ORD unchecked, and four bytes off any private data."""
    control = PEER_TO_PEER | EVERY_RTR
    for depth in 1, 32:
        with target.connect(control=control, ird=32, depth=depth) as peer:
            expect(peer.reply[:4], (CRC | ENHANCED, 2, PEER_TO_PEER | RTR_WRITE, depth))
            # The firmware chooses the STag, so it could be any.
            peer.send(tagged(WRITE, 0xFFFFFFFF, 2**64 - 1, b""))
            work(peer, depth)
    assert rejection(target, control).flags & ENHANCED


def extremes(target: Target) -> None:
    """What RFC 6581 allows, although none of these drivers sends it."""
    with target.connect(control=PEER_TO_PEER | RTR_SEND) as peer:
        expect(peer.reply.control, PEER_TO_PEER | RTR_WRITE)
    with target.connect(control=PEER_TO_PEER | RTR_READ, depth=0) as peer:
        expect(peer.reply[2:5], (PEER_TO_PEER | RTR_READ, 1, 0))
        read_nothing(peer, (0, 0), (0, 0))
    with target.connect(control=EVERY_RTR, depth=0) as peer:
        expect(peer.reply[2:5], (0, 0, 0))
    with target.connect(ird=ANY_DEPTH, depth=ANY_DEPTH) as peer:
        expect(peer.reply[3:5], (ANY_DEPTH, ANY_DEPTH))
        work(peer, 128)
    with target.connect(ird=ANY_DEPTH - 1, depth=ANY_DEPTH - 1, padded_to=508) as peer:
        expect(peer.reply[3:5], (256 if target.hello else 128, 0))
        work(peer, peer.reply.ird)


def unagreed_read(target: Target) -> None:
    """In revision 1, irdma and cxgb4 begin with an empty READ even if their program sends none."""
    for places in IRDMA_READ, CXGB4_READ:
        with target.connect(flags=CRC, revision=1) as peer:
            read_nothing(peer, *places)
