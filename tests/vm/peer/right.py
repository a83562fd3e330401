# SPDX-License-Identifier: GPL-2.0-only
"""Peers that keep the rules, and check every byte."""
import collections
import random
import struct
import time

from iwarp import expect

BLOCK = 4096
MIB = 1 << 20


def pattern(seed, offset, length):
    """Every block says where it belongs."""
    blocks = range(offset // BLOCK, (offset + length + BLOCK - 1) // BLOCK)
    data = b"".join(struct.pack("<II", block, int(seed)) * (BLOCK // 8) for block in blocks)
    return data[offset % BLOCK:][:length]


def ranges(peer, count):
    """All of the region in order, or so many pieces at random."""
    if count is None:
        return [(offset, min(MIB, peer.size - offset)) for offset in range(0, peer.size, MIB)]
    chance = random.Random(int(count))
    return [(chance.randrange(peer.size - 5 * BLOCK), chance.randint(1, 5 * BLOCK))
            for _ in range(int(count))]


def write(target, seed, count=None):
    """Returns once the bytes are durable, by a READ under the sync key."""
    with target.connect() as peer:
        for offset, length in ranges(peer, count):
            peer.send(peer.write_message(offset, pattern(seed, offset, length)))
        peer.read(0, 1, peer.key | 1)


def write_durably(target, seed, count=None):
    """The same, by WRITEs under the sync key."""
    with target.connect() as peer:
        for offset, length in ranges(peer, count):
            peer.send(peer.write_message(offset, pattern(seed, offset, length), peer.key | 1, 1400))
        peer.read(0, 0)


def verify(target, seed, count=None):
    asked = collections.deque()

    def check_oldest():
        offset, length = asked.popleft()
        assert peer.response() == pattern(seed, offset, length), f"wrong bytes at {offset}"

    with target.connect() as peer:
        for offset, length in ranges(peer, count):
            asked.append((offset, length))
            peer.send(peer.read_request(offset, length))
            if len(asked) == 8:
                check_oldest()
        while asked:
            check_oldest()


def dawdle(target):
    """
    On loopback, a receiver's queue holds the very pages that the node sent. Leaves some there,
    while other connections, on every worker, go through more pages than a worker keeps.
    """
    size = 8 * BLOCK
    with target.connect() as peer:
        peer.write(0, pattern(1, 0, size))
        peer.send(peer.read_request(0, size))
        time.sleep(0.2)
        for other in [target.connect() for _ in range(2)]:
            for _ in range(20):
                other.read(MIB // 2, MIB // 2)
            other.close()
        expect(peer.response(), pattern(1, 0, size))


def idle(target):
    with target.connect() as peer:
        peer.input.read()


def throng(target, count, length):
    """So many connections write at once, say so, and then wait to read it back."""
    peers = [target.connect() for _ in range(int(count))]
    size = int(length)
    places = [(peer, index * BLOCK % (peer.size - size)) for index, peer in enumerate(peers)]
    for peer, offset in places:
        peer.send(peer.write_message(offset, pattern(2, offset, size)))
    print("sent", flush=True)
    for peer, offset in places:
        expect(peer.read(offset, size), pattern(2, offset, size))
        peer.close()
