# SPDX-License-Identifier: GPL-2.0-only
"""Usage: access.py CHECK [ARGUMENT...]. What access.bats cannot ask for through the library."""
import hmac
import random
import socket
import struct
import sys
import time

from plain_client import *


def short_way_in():
    client = Client(b"open/text", flags=1)
    assert (client.status, client.file.size, client.file.rkey & 1) == (OK, 7, 0)
    client.write(client.file.rkey, 0, b"S")
    assert client.read(client.file.rkey | 1, 0, 9) == b"Secret\n\0\0"
    client.write(client.file.rkey | 1, 0, b"s")
    assert client.read(client.file.rkey, 0, 1) == b"s"
    assert has_ended(client, lambda: client.write(client.file.rkey, 7, b"past the end"))
    assert Client(b"fixed/text", flags=1).status == READ_ONLY
    assert Client(b"locked/text").status == NO_EXPORT
    assert Client(version=0).status == VERSION
    assert Client(version=9).status == OK
    assert Client(magic=b"NOPE").status == MALFORMED


def keys_stay_put():
    owner = Client(b"open/text", flags=1)
    for steal in (lambda thief: thief.read(owner.file.rkey, 0, 7),
                  lambda thief: thief.write(owner.file.rkey, 0, b"stolen")):
        thief = Client(b"open/text", flags=1)
        assert thief.file.rkey != owner.file.rkey
        assert has_ended(thief, lambda: steal(thief))
    reader = Client(b"open/text")
    assert reader.call(RESIZE, body=bytes(8), handle=reader.file.handle)[0] == BAD_HANDLE
    assert has_ended(reader, lambda: reader.write(reader.file.rkey, 0, b"sneaky"))
    assert owner.read(owner.file.rkey, 0, 7) == b"secret\n"
    assert owner.call(CLOSE, handle=owner.file.handle)[0] == OK
    assert has_ended(owner, lambda: owner.read(owner.file.rkey, 0, 7))


def proofs_stay_put(key_file):
    secret = open(key_file, "rb").read().strip()
    honest, eavesdropper = Client(), Client()
    body = honest.auth_body(secret)
    assert honest.call(AUTH, body=body) == (
        OK, hmac.digest(secret, b"flashnet1 server" + honest.nonce + body[:32], "sha256"))
    honest.open(b"locked/text")
    for _ in range(8):
        assert eavesdropper.call(AUTH, body=body)[0] == BAD_SECRET
    assert eavesdropper.call(AUTH, body=eavesdropper.auth_body(secret))[0] == BAD_SECRET
    assert eavesdropper.call(OPEN, b"locked/text")[0] == NO_EXPORT


def revocation(command):
    reader, writer = Client(b"brief/text"), Client(b"brief/text", flags=1)
    assert reader.read(reader.file.rkey, 0, 7) == writer.read(writer.file.rkey, 0, 7) == b"secret\n"
    on_node(command)
    assert has_ended(reader, lambda: reader.read(reader.file.rkey, 0, 7))
    assert has_ended(writer, lambda: writer.write(writer.file.rkey, 0, b"late"))


def no_special_modes():
    client = Client()
    for op, body in ((CREATE, struct.pack(">QI4x", 0, 0o27777)), (MKDIR, struct.pack(">I4x", 0o7777))):
        assert client.call(op, b"open/made%d" % op, body)[0] == OK
    client = Client(b"open/setuid", flags=1)
    client.write(client.file.rkey, 0, b"x")
    client.read(client.file.rkey | 1, 0, 1)


def racing_renames():
    client = Client()
    for _ in range(600):
        status, body = client.call(OPEN, b"open/racing/below/text")
        if status == OK:
            file = parse_file(body)
            assert client.read(file.rkey, 0, 7) == b"inside\n"
            client.call(CLOSE, handle=file.handle)


def limits():
    client = Client()
    files = [client.open(b"open/text") for _ in range(client.max_handles)]
    assert client.call(OPEN, b"open/text")[0] == HANDLES
    client.call(CLOSE, handle=files[0].handle)
    client.open(b"open/text")

    # Requests that change a frozen pool stay unanswered, and hold up no thread of the node.
    closing, leaving = Client(), Client()
    leaving.call(CREATE, b"open/unnamed", bytes(16), flags=4)
    unnamed = parse_file(closing.call(CREATE, b"open/unnamed", bytes(16), flags=4)[1])
    on_node("fsfreeze -f $POOL")
    try:
        closing.request(CLOSE, handle=unnamed.handle)
        leaving.socket.shutdown(socket.SHUT_RDWR)
        assert has_ended(client, lambda: [client.request(MKDIR, b"open/late", bytes(8))
                                          for _ in range(client.credits)])
        assert Client().open(b"open/text").size == 7
        on_node("test -z \"$(grep -s evict /proc/[0-9]*/stack)\"")
    finally:
        on_node("fsfreeze -u $POOL")
    assert closing.reply()[0] == OK

    status, _ = closing.call(CREATE, b"open/greedy", struct.pack(">QI4x", 1 << 30, 0o644), flags=8)
    assert status == NO_SPACE
    on_node("test ! -e $POOL/open/greedy")


def frozen_sessions_count():
    limit = "/sys/module/flashnet/parameters/max_connections_per_address"
    holder = Client(session=b"one client")
    file_id = holder.call(CREATE, b"open/unnamed", bytes(16), flags=4)[1][52:72]
    on_node(f"echo 8 >{limit}; fsfreeze -f $POOL")
    try:
        for kept in range(8):
            client = Client(session=b"one client")
            if client.status == CONNECTIONS and kept:
                return
            assert client.call(REOPEN, b"open/unnamed", file_id)[0] == OK
            client.socket.shutdown(socket.SHUT_WR)
            assert has_ended(client, lambda: client.receive(1))
            time.sleep(0.3)
        sys.exit("the node kept more sessions than the address may have connections")
    finally:
        on_node(f"fsfreeze -u $POOL; echo 2048 >{limit}")


def stranger_is_dropped():
    client = Client()
    assert client.status == OK
    assert has_ended(client, lambda: client.receive(1))


def random_requests(seed, count):
    print("seed", seed)
    chance, client, statuses = random.Random(seed), Client(), set()
    body_sizes = [0, 64, 8, 0, 0, 16, 20, 8, 8, 8, 0, 0, 0, 8, 24, 8, 16, 16, 0]
    numbers = [0, 0, 0, 1, 4096, 70000, 0o755 << 32, 1 << 40, (1 << 63) - 1, (1 << 64) - 1]
    handles = [0]

    def path():
        parts = chance.choices([b"a", b"b", b"..", b".", b"", b"x" * 256, b"\0"],
                               [20, 20, 1, 1, 1, 1, 1], k=chance.randrange(3))
        return b"/".join([chance.choice([b"brief"] * 9 + [b"fixed", b"locked", b""]), *parts])

    for _ in range(int(count) // 16):
        batch = chance.choices(range(len(body_sizes)), k=16)
        for op in batch:
            body = struct.pack(">8Q", *chance.choices(numbers, k=8))[:body_sizes[op]]
            has_path = op in (LIST, STAT, OPEN, CREATE, REOPEN, MKDIR, REMOVE, PUBLISH, SETATTR)
            tail = path() if has_path else b""
            if op == RENAME:
                tail = path()
                body, tail = struct.pack(">I4x", len(tail)), tail + path()
            if chance.random() < 0.05:
                body = chance.randbytes(chance.randrange(80))
            client.request(op, tail, body, chance.choice([0, 0, 0, 0, 1, 1, 2, 4, 8, 0x8000]),
                           chance.choice(handles[-4:]) if chance.random() < (0.3 if has_path else 0.8) else 0)
        for op in batch:
            status, body = client.reply()
            statuses.add(status)
            if status == OK and op in (OPEN, CREATE):
                handles.append(parse_file(body).handle)
    assert len(statuses) > 10 and len(handles) > 1, statuses


globals()[sys.argv[1]](*sys.argv[2:])
