# SPDX-License-Identifier: GPL-2.0-only
"""
Responders for verbs-dial. The adapters among them do what their Linux drivers do. None of it was
recorded from hardware. They print what they see, and the test judges that.
"""
import contextlib
import socket
import struct
import threading
import time
from collections.abc import Callable

from iwarp import (CRC, ENHANCED, MARKERS, PATIENCE, PEER_TO_PEER, READ_REQUEST, READ_RESPONSE, REJECT,
                   RTR_READ, RTR_SEND, WRITE, Mpa, Stream, Target, Terminated, tagged)

REPLY = b"MPA ID Rep Frame"
WELCOME = b"welcome"
PORT_MAPPER = 3935
MAP_TYPE, MAP_REQUEST, MAP_ACCEPT = 0x30, 0x00, 0x10


def say(*words: object) -> None:
    print(*words, flush=True)


def sinks_asked_meanwhile(peer: Stream, depth: int) -> list[bytes]:
    """Sends so many READs at once. Returns the sinks of the READs that come until all are answered."""
    sinks = []
    peer.send(*(peer.empty_read() for _ in range(depth)))
    while depth:
        segment = peer.take_segment()
        depth -= segment[1] & 15 == READ_RESPONSE
        if segment[1] & 15 == READ_REQUEST:
            sinks.append(segment[18:30])
    return sinks


def answer_read(peer: Stream, sink: bytes) -> None:
    peer.send(tagged(READ_RESPONSE, *struct.unpack(">IQ", sink), b""))


def accept(peer: Stream, reply: Mpa, depth: int) -> None:
    """Sends READs with this depth, and holds the initiator's back until it has stopped sending."""
    peer.send(reply._replace(private=WELCOME).encode(REPLY))
    first = peer.take_segment()
    assert first[1] & 15 == WRITE and len(first) == 14 and any(first[2:6]), first.hex()

    while (segment := peer.take_segment())[1] & 15 != READ_REQUEST:
        pass
    sinks = [segment[18:30]]
    while more := sinks_asked_meanwhile(peer, depth) + sinks_asked_meanwhile(peer, depth):
        sinks += more
    say(len(sinks), "READs at once")
    for sink in sinks:
        answer_read(peer, sink)
    while True:
        if (segment := peer.take_segment())[1] & 15 == READ_REQUEST:
            answer_read(peer, segment[18:30])


def play_irdma(peer: Stream, request: Mpa) -> None:
    """In revision 1 its depths are its adapter's highest, here an E810's."""
    if request.revision == 1:
        accept(peer, Mpa(CRC, 1), 255)
    elif not request.control & PEER_TO_PEER:
        peer.close(reset=True)


def play_cxgb4(peer: Stream, request: Mpa) -> None:
    depth = min(request.ird, 32)
    accept(peer, Mpa(ird=min(request.ord, 32), ord=depth), depth)


def play_qedr(peer: Stream, request: Mpa) -> None:
    """It answers with its program's IRD, even if less was asked for."""
    depth = min(request.ird, 32)
    accept(peer, Mpa(ird=32, ord=depth), depth)


def give_up_late(peer: Stream, _: Mpa) -> None:
    time.sleep(6)
    peer.close(reset=True)


def replying(frame: bytes, reset: bool = False) -> Callable[[Stream, Mpa], None]:
    def play(peer: Stream, _: Mpa) -> None:
        peer.send(frame)
        if reset:
            peer.close(reset=True)
        else:
            peer.take_segment()
    return play


ANSWERS: dict[str, Callable[[Stream, Mpa], None]] = {
    "irdma": play_irdma,
    "cxgb4": play_cxgb4,
    "qedr": play_qedr,
    "plain": lambda peer, _: accept(peer, Mpa(CRC, 1), 1),
    "close": lambda peer, _: peer.close(),
    "reset": lambda peer, _: peer.close(reset=True),
    "late-reset": give_up_late,
    "silence": replying(b""),
    "half-reply": replying(REPLY, reset=True),
    "reject": replying(Mpa(CRC | ENHANCED | REJECT, private=b"no").encode(REPLY), reset=True),
    "bare-reject": replying(Mpa(CRC | ENHANCED | REJECT).encode(REPLY)),
    "reject-1": replying(Mpa(CRC | REJECT, 1, private=b"no").encode(REPLY)),
    "bare-reject-1": replying(Mpa(CRC | REJECT, 1).encode(REPLY)),
    "markers": replying(Mpa(CRC | ENHANCED | MARKERS).encode(REPLY)),
    "huge-ord": replying(Mpa(ird=1, ord=257).encode(REPLY)),
    "send-first": replying(Mpa(control=PEER_TO_PEER | RTR_SEND, ird=1).encode(REPLY)),
    "read-first": replying(Mpa(control=PEER_TO_PEER | RTR_READ).encode(REPLY)),
}


def map_ports(mapper: socket.socket, port: int) -> None:
    """Answers each request of a peer's iwpmd: the adapter listens on this port."""
    while True:
        message, sender = mapper.recvfrom(256)
        if message[0] & MAP_TYPE == MAP_REQUEST:
            mapper.sendto(bytes([message[0] | MAP_ACCEPT]) + message[1:4] +
                          struct.pack(">H", port) + message[6:], sender)


def respond(target: Target, *answers: str) -> None:
    """
    Gives each connection the next of the answers, and resets any further ones, until it is killed.
    With "mapped" before them, it listens on another port, which only its port mapper tells.
    """
    host, port = target.address
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    mapped = answers[0] == "mapped"
    listener = socket.create_server((host, 0 if mapped else port), family=family)
    if mapped:
        mapper = socket.socket(family, socket.SOCK_DGRAM)
        mapper.bind((host, PORT_MAPPER))
        threading.Thread(target=map_ports, args=(mapper, listener.getsockname()[1])).start()
    say("listening")

    remaining = iter(answers[mapped:])
    while True:
        tcp, _ = listener.accept()
        tcp.settimeout(PATIENCE)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with Stream(tcp) as peer, contextlib.suppress(ConnectionError):
            request = peer.take_mpa(b"MPA ID Req Frame")
            depths = f" ird {request.ird} ord {request.ord}" if request.flags & ENHANCED else ""
            say(f"revision {request.revision} flags {request.flags:#x}{depths}",
                request.private.decode())
            try:
                ANSWERS[next(remaining, "reset")](peer, request)
            except Terminated as terminate:
                say(f"Terminate {terminate.code:#06x}")
