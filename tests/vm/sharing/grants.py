# SPDX-License-Identifier: GPL-2.0-only
"""A client that makes its own grants, as Documentation/protocol.md says, and tries to pass them."""
import hmac
import os
import struct
import time

from common import *
from plain_client import *

MKNODE, LINK, READLINK, GETXATTR, SETXATTR, _, STATFS, LOCK, ALLOCATE, APPEND, COMMIT, CHECKSUM, \
    COPY = range(19, 32)
UNLIMITED = 2**63 - 1
WRITE, DIRECTORY, FETCH, TEMPORARY, MOVE = 1, 2, 8, 4, 8


def step(path=b"", flags=0, expires=UNLIMITED, start=0, end=UNLIMITED, reserved=0):
    return os.urandom(16) + struct.pack(">QQQHHI", expires, start, end, flags, len(path),
                                        reserved) + path


def key_after(steps):
    key = secret_of()
    for one in steps:
        key = hmac.digest(key, hmac.digest(one[:16], one, "sha256"), "sha256")
    return key


def present(client, steps, key):
    name = hmac.digest(secret_of(), b"flashnet1 name", "sha256")[:16]
    return long_call(client, AUTH, data=name + b"".join(steps), body=client.auth_body(key),
                     flags=1)[0]


def holder(*steps, features=GRANTS, **options):
    client = Client(features=features, **options)
    assert present(client, steps, key_after(steps)) == OK
    return client


def at(path):
    return EXPORT + b"/" + path


def id_of(path):
    status, attr = admitted().call(STAT, at(path))
    assert status == OK
    return attr[36:56]


def rename(client, old, new):
    return client.call(RENAME, old + new, struct.pack(">II", len(old), 0))[0]


def changes(client, directory):
    """The statuses of all requests that change something by name."""
    old, new = directory + b"/file", directory + b"/new"
    return {
        client.call(OPEN, old, flags=WRITE)[0],
        client.call(REOPEN, old, bytes(20), flags=WRITE)[0],
        client.call(CREATE, new, bytes(16))[0],
        client.call(CREATE, old, bytes(16), flags=TEMPORARY)[0],
        client.call(MKDIR, new, bytes(8))[0],
        client.call(REMOVE, old)[0],
        client.call(SETATTR, old, bytes(16), flags=1)[0],
        rename(client, old, new),
        long_call(client, MKNODE, new, b"target", body=struct.pack(">I4x", 0o120777))[0],
        long_call(client, LINK, new, old)[0],
        long_call(client, SETXATTR, old, b"user.a", b"b")[0],
    }


def only_narrower():
    wide, narrow = step(at(b"in")), step(at(b"in/deep"), flags=1)
    key = key_after([wide, narrow])
    edited = narrow[:40] + bytes(2) + narrow[42:]
    for steps in ([wide], [narrow], [wide, edited], [wide, narrow, step()]):
        assert present(Client(features=GRANTS), steps, key) == BAD_SECRET
    client = Client(features=GRANTS)
    assert client.call(AUTH, body=client.auth_body(key))[0] == BAD_SECRET

    # Anybody can add a step, so whatever that says must not widen the grant.
    client = holder(wide, narrow, step())
    assert changes(client, at(b"in/deep")) == {NOT_GRANTED}
    assert client.call(STAT, at(b"in/file"))[0] == NOT_GRANTED
    for last, status in ((step(at(b"out")), MALFORMED), (step(at(b"in/deep/../..")), MALFORMED),
                         (step(flags=2), UNSUPPORTED), (step(reserved=1), UNSUPPORTED)):
        steps = [wide, narrow, last]
        assert present(Client(features=GRANTS), steps, key_after(steps)) == status
    assert present(client, [wide], key_after([wide])) == NOT_PERMITTED
    assert present(Client(features=GRANTS), [wide] * 9, key_after([wide] * 9)) == MALFORMED


def stays_in_subtree():
    client = holder(step(at(b"in")))
    assert client.read(client.open(at(b"in/file")).rkey, 0, 2) == b"in"
    for outside in (b"out", b"input"):
        assert changes(client, at(outside)) == {NOT_GRANTED}
        for op in (OPEN, STAT):
            assert client.call(op, at(outside + b"/file"))[0] == NOT_GRANTED
    assert client.call(STAT, at(b"absent"))[0] == NOT_GRANTED
    assert client.call(LIST, EXPORT, bytes(8))[0] == NOT_GRANTED
    assert client.call(OPEN, EXPORT, flags=DIRECTORY)[0] == NOT_GRANTED
    assert client.call(OPEN, at(b"in/../out/file"))[0] == OUTSIDE
    assert client.call(OPEN, at(b"in/link/file"))[0] == SYMLINK
    assert client.call(STAT, b"sibling/file")[0] == NO_EXPORT

    assert rename(client, at(b"in/file"), at(b"out/new")) == NOT_GRANTED
    assert rename(client, at(b"out/file"), at(b"in/new")) == NOT_GRANTED
    assert rename(client, at(b"in"), at(b"in/new")) == NOT_PERMITTED
    assert client.call(REMOVE, at(b"in"), flags=1)[0] == NOT_PERMITTED
    assert long_call(client, LINK, at(b"in/new"), at(b"out/file"))[0] == NOT_GRANTED
    assert long_call(client, LINK, at(b"out/new"), at(b"in/file"))[0] == NOT_GRANTED
    file = client.open(at(b"in/file"), WRITE)
    publish = struct.pack(">Q16x", file.verifier)
    assert long_call(client, PUBLISH, at(b"out/new"), body=publish, flags=MOVE,
                     handle=file.handle)[0] == NOT_GRANTED

    # Neither a directory's id nor its handle is a way round.
    assert long_call(client, OPEN, at(b"file"), start=id_of(b"in/deep"))[0] == OK
    for start in (b"out", b""):
        assert long_call(client, OPEN, at(b"text"), start=id_of(start))[0] == OUTSIDE
    deep = client.open(at(b"in/deep"), DIRECTORY)
    on_node(f"mv {THERE}/in/deep {THERE}/out")
    assert client.call(OPEN, b"file", handle=deep.handle)[0] == OUTSIDE
    on_node(f"mv {THERE}/out/deep {THERE}/in")

    # Nor is the session of a client that has more rights.
    session = os.urandom(16)
    owner = admitted(session=session, serial=1)
    owner.open(at(b"out/file"))
    client = holder(step(at(b"in")), session=session, serial=2)
    for path in (at(b"in/file"), EXPORT):
        assert client.call(REOPEN, path, id_of(b"out/file"))[0] == STALE
    assert client.call(RECOVER, body=struct.pack(">I4x", 1))[0] == BAD_SECRET
    assert not has_ended(owner)

    # That client keeps its rights even while an update makes it reconnect.
    owner.open(at(b"out/file"), WRITE)
    on_node(f"flashnet-ctl update {NAME} --read-only; flashnet-ctl update {NAME} --write")
    assert client.call(RECOVER, body=struct.pack(">I4x", 1))[0] == BAD_SECRET


def stays_at_file():
    client = holder(step(at(b"in/file")))
    client.open(at(b"in/file"), WRITE)
    assert client.call(OPEN, at(b"in/deep/file"))[0] == NOT_GRANTED
    assert client.call(LIST, at(b"in"), bytes(8))[0] == NOT_GRANTED
    assert rename(client, at(b"in/file"), at(b"in/new")) == NOT_GRANTED
    assert rename(client, at(b"in/deep/file"), at(b"in/file")) == NOT_GRANTED
    assert long_call(client, LINK, at(b"in/new"), at(b"in/file"))[0] == NOT_GRANTED
    assert long_call(client, OPEN, at(b"deep/file"), start=id_of(b"in"))[0] == NOT_DIRECTORY

    session = os.urandom(16)
    owner = admitted(session=session, serial=1)
    beside = owner.call(CREATE, at(b"in/other"), bytes(16), flags=TEMPORARY)[1]
    identity = owner.call(STAT, handle=parse_file(beside).handle)[1][36:56]
    client = holder(step(at(b"in/file")), session=session, serial=2)
    assert client.call(REOPEN, at(b"in/file"), identity)[0] == STALE


def only_reads():
    client = holder(step(flags=1))
    assert changes(client, at(b"in")) == {NOT_GRANTED}
    file = client.open(at(b"in/file"))
    assert long_call(client, SETATTR, body=bytes(40), flags=1, handle=file.handle)[0] == NOT_GRANTED
    assert long_call(client, LOCK, body=struct.pack(">QQI4x", 0, 9, 2),
                     handle=file.handle)[0] == BAD_HANDLE
    assert has_ended(client, lambda: client.write(file.rkey, 0, b"no"))


def stays_in_range():
    on_node(f"printf 0123456789 >{THERE}/digits")

    def opened():
        client = holder(step(start=2, end=9), step(start=0, end=6))
        return client, client.open(at(b"digits"), WRITE)

    client, file = opened()
    client.write(file.rkey, 2, b"ab")
    assert client.read(file.rkey | 1, 2, 4) == b"ab45"
    assert changes(client, at(b"in")) - {OK, STALE} == {NOT_GRANTED}
    status, reply = long_call(client, OPEN, at(b"digits"), flags=FETCH)
    assert status == OK and b"789" not in reply and parse_file(reply).handle
    assert client.call(EXTENTS, body=bytes(8), handle=file.handle)[1][16:] == struct.pack(">QQ", 2, 4)
    assert long_call(client, CHECKSUM, body=struct.pack(">QQ8x", 2, 4), handle=file.handle)[0] == OK
    for offset, length in ((1, 2), (5, 2), (6, 1), (3, 2**63 - 4)):
        span = struct.pack(">QQ", offset, length)
        for op, body in ((CHECKSUM, span + bytes(8)), (PUNCH, span), (ALLOCATE, span),
                         (COPY, span + struct.pack(">QI4x", 2, file.handle)),
                         (COPY, struct.pack(">QQQI4x", 4, length, offset, file.handle)),
                         (LOCK, struct.pack(">QQI4x", offset, offset + length - 1, 1))):
            assert long_call(client, op, body=body, handle=file.handle)[0] == NOT_GRANTED, op
    assert client.call(RESIZE, body=bytes(8), handle=file.handle)[0] == NOT_GRANTED
    assert long_call(client, APPEND, data=b"x", handle=file.handle)[0] == NOT_GRANTED

    for offset in (1, 5, 2**64 - 1):
        for sync in (0, 1):
            client, file = opened()
            assert has_ended(client, lambda: client.read(file.rkey | sync, offset, 2))
            client, file = opened()
            assert has_ended(client, lambda: client.write(file.rkey | sync, offset, b"xx"))
    assert on_node(f"cat {THERE}/digits") == "01ab456789"

    # The range reaches past the end of this file.
    client = holder(step(start=2, end=99), features=GRANTS | GROW)
    file, span = client.open(at(b"digits"), WRITE), struct.pack(">QQ", 20, 4)
    for op, body in ((ALLOCATE, span), (COPY, span + struct.pack(">QI4x", 2, file.handle))):
        assert long_call(client, op, body=body, handle=file.handle)[0] == NOT_GRANTED, op
    assert has_ended(client, lambda: client.write(file.rkey, 20, b"xx"))
    assert on_node(f"cat {THERE}/digits") == "01ab456789"


def ends_in_time():
    expires = int(on_node("date +%s")) + 5
    steps = [step(expires=expires), step(expires=expires + 3600)]
    client = holder(*steps)
    file = client.open(at(b"text"))
    try:
        for _ in range(1200):
            assert client.read(file.rkey, 0, 6) == b"secret"
            time.sleep(0.05)
        raise AssertionError("the open file outlived its grant")
    except Ended:
        assert int(on_node("date +%s")) >= expires
    assert present(Client(features=GRANTS), steps, key_after(steps)) == EXPIRED


def stranger_floods():
    client = Client()
    for _ in range(500):
        assert client.call(STAT, EXPORT + b"/name" * 800)[0] == NO_EXPORT
