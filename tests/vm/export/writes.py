# SPDX-License-Identifier: GPL-2.0-only
"""WRITEs that go straight to flash, many at a time. Usage: writes.py CHECK"""
import json
import os
import random
import struct
import sys
import threading
import time

from plain_client import READ_REQUEST, READ_RESPONSE, Client, Ended, on_node

BLOCK, MIB = 4096, 1 << 20
FPDU = 15 * BLOCK


class Burst(Client):
    """Frames its messages ahead of time, so that the node gets them all at once."""

    def __init__(self, name, size):
        on_node(f"truncate -s {size} $POOL/open/{name}")
        super().__init__(f"open/{name}".encode(), flags=1)
        self.name, self.contents = name, bytearray(size)
        self.real_socket, self.socket, self.queued = self.socket, self, []

    def sendall(self, data):
        self.queued.append(data)

    def fill(self, offset, length, byte):
        for start in range(offset, offset + length, FPDU):
            size = min(FPDU, offset + length - start)
            control = 0xC1 if start + size == offset + length else 0x81
            self.send_fpdu(struct.pack(">BBIQ", control, 0x40, self.file.rkey, start)
                           + bytes([byte]) * size)
        if offset + length <= len(self.contents):
            self.contents[offset:offset + length] = bytes([byte]) * length

    def ask(self, offset=0, length=0, sync=False):
        self.send_untagged(READ_REQUEST, 1,
                           struct.pack(">IQIIQ", 2, 0, length, self.file.rkey | sync, offset))

    def release(self):
        def send(data):
            try:
                self.real_socket.sendall(data)
            except ConnectionError:
                pass

        threading.Thread(target=send, args=(b"".join(self.queued),), daemon=True).start()
        self.queued = []

    def answer(self):
        return self.receive_message(READ_RESPONSE)

    def verify(self):
        """Both remotely and on the node, and from flash."""
        self.ask(0, len(self.contents), sync=True)
        self.release()
        assert self.answer() == self.contents
        for command in (":", "echo 3 >/proc/sys/vm/drop_caches"):
            on_node(f"{command}; cat $POOL/open/{self.name} >$SHARED/work/contents")
            with open(os.environ["SHARED"] + "/work/contents", "rb") as contents:
                assert contents.read() == self.contents


def cached_pages(name):
    return int(on_node(f"fincore -no PAGES $POOL/open/{name}"))


def drive_bytes():
    return json.loads(on_node("flashnet-ctl --json status"))["pools"][0]["devices"][0]["written"]


def overlapping():
    """Long, short and partial WRITEs take different ways, and must still land in order."""
    seed = int(os.environ.get("SEED", time.time()))
    print(f"SEED={seed}")
    chance = random.Random(seed)
    client = Burst("overlap", MIB)
    on_node("dd if=$POOL/open/overlap of=/dev/null bs=4k skip=100 count=1 status=none")
    for byte in range(1, 41):
        kind = chance.choice(["long", "long", "scattered", "partial"])
        if kind == "long":
            client.fill(chance.randrange(200) * BLOCK, chance.randrange(12, 56) * BLOCK, byte)
        elif kind == "partial":
            client.fill(chance.randrange(MIB - 9000), chance.randrange(1, 9000), byte)
        else:
            for step in range(20):
                client.fill(chance.randrange(32) * 8 * BLOCK, BLOCK, byte + 10 * step)
        # Only 16 READs may be outstanding.
        if byte % 3 == 0:
            client.ask()
    client.release()
    for _ in range(40 // 3):
        client.answer()
    client.verify()


def scattered():
    client = Burst("scattered", MIB)
    for block in range(0, 256, 2):
        client.fill(block * BLOCK, BLOCK, block + 1)
    client.ask()
    client.release()
    client.answer()
    assert cached_pages("scattered") < 64
    client.verify()


def durable():
    client = Burst("durable", MIB)
    for block in range(8):
        client.fill(block * 2 * BLOCK, BLOCK, ord("D"))
        client.ask(block * 2 * BLOCK, 1, sync=True)
        client.release()
        client.answer()
    assert (cached := cached_pages("durable")) == 0, cached


def failing():
    """The file does not grow, so the second WRITE fails. The third must then change nothing."""
    client = Burst("failing", MIB)
    client.fill(0, 32 * BLOCK, 1)
    client.ask()
    expected = bytes(client.contents)
    client.fill(2 * MIB, 32 * BLOCK, 2)
    client.ask()
    client.fill(64 * BLOCK, 32 * BLOCK, 3)
    client.ask()
    client.release()
    client.answer()
    try:
        client.answer()
    except Ended:
        reader = Client(b"open/failing")
        assert reader.read(reader.file.rkey, 0, MIB) == expected
    else:
        raise AssertionError("a READ after a failed WRITE was answered")


def stalled(device):
    """The drive gets 4 MiB before it has finished any. A truncation then overtakes them."""
    client = Burst("stalled", 6 * MIB)
    for mib in range(6):
        client.fill(mib * MIB, MIB, mib + 1)
        client.ask()
    on_node("sync")
    before = drive_bytes()
    on_node(f"dmsetup --noudevsync suspend --nolockfs {device}")
    try:
        client.release()
        deadline = time.monotonic() + 60
        while drive_bytes() - before < 4 * MIB:
            assert time.monotonic() < deadline, drive_bytes() - before
        on_node(f"truncate -s {2 * MIB} $POOL/open/stalled")
    finally:
        on_node(f"dmsetup --noudevsync resume {device}")
    client.answer()
    client.answer()
    try:
        client.answer()
    except Ended:
        on_node(f"truncate -s {6 * MIB} $POOL/open/stalled")
        reader = Client(b"open/stalled")
        expected = client.contents[:2 * MIB] + bytes(4 * MIB)
        assert reader.read(reader.file.rkey, 0, 6 * MIB) == expected
    else:
        raise AssertionError("a WRITE past the new end was placed")


globals()[sys.argv[1]](*sys.argv[2:])
