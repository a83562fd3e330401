# SPDX-License-Identifier: GPL-2.0-only
"""Usage: sessions.py CHECK [ARGUMENT...]. The checks of sessions.bats, by protocol.md alone."""
import os
import resource
import socket
import struct
import sys
import time

from plain_client import *

STRANGER = os.environ["STRANGER"]
TEMPORARY, FEATURE_LINGER = 4, 1 << 5


def connect(token, serial, secret=None, **options):
    client = Client(session=token, serial=serial, **options)
    assert client.status == OK, client.status
    if secret:
        assert client.call(AUTH, body=client.auth_body(secret))[0] == OK
    return client


def linger(client, milliseconds):
    status, body = client.call(LINGER, body=struct.pack(">I4x", milliseconds))
    assert status == OK, status
    return int.from_bytes(body[:4], "big")


def recover(client, serial):
    """Returns the status, and how many requests that connection had carried out."""
    status, body = client.call(RECOVER, body=struct.pack(">I4x", serial))
    return status, int.from_bytes(body[20:24], "big")


def id_in(reply):
    assert reply[0] == OK, reply[0]
    return reply[1][52:72]


def make_temporary(client, path=b"open/unnamed"):
    reply = client.call(CREATE, path, struct.pack(">QI4x", 4, 0o644), flags=TEMPORARY)
    file = parse_file(reply[1])
    client.write(file.rkey, 0, b"kept")
    assert client.read(file.rkey, 0, 4) == b"kept"
    return id_in(reply)


def is_kept(client, file_id, path=b"open/unnamed"):
    status, body = client.call(REOPEN, path, file_id)
    if status == STALE:
        return False
    file = parse_file(body)
    assert client.read(file.rkey, 0, 4) == b"kept"
    assert client.call(CLOSE, handle=file.handle)[0] == OK
    return True


def eventually(test):
    deadline = time.monotonic() + 60
    while not test():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def leave_temporary(token, milliseconds=None, **options):
    client = connect(token, 1, **options)
    if milliseconds is not None:
        assert linger(client, milliseconds) == milliseconds
    file_id = make_temporary(client)
    client.reset()
    return file_id


def files_last():
    on_node("cd $POOL/open; printf kept >replaced; printf kept >removed")
    old = connect(b"patient", 1)
    assert old.features & FEATURE_LINGER
    assert linger(old, 0xFFFFFFFF) == 86400 * 1000
    assert linger(Client(), 5000) == 0
    files = {path: id_in(old.call(OPEN, path)) for path in (b"open/replaced", b"open/removed")}
    files[b"open/unnamed"] = make_temporary(old)
    old.reset()
    on_node("cd $POOL/open; echo new >new; mv new replaced; rm removed")

    for token, milliseconds in (b"done", 0), (b"silent", None):
        file_id, client = leave_temporary(token, milliseconds), connect(token, 2)
        assert milliseconds == 0 or is_kept(client, file_id)
        eventually(lambda: not is_kept(client, file_id))
        eventually(lambda: recover(client, 1)[0] == NO_CONNECTION)

    # That took the 10 seconds that a connection gets without asking.
    new = connect(b"patient", 2)
    assert all(is_kept(new, file_id, path) for path, file_id in files.items())
    assert not is_kept(connect(b"other", 2), files[b"open/unnamed"])
    assert recover(new, 1) == (OK, 4)
    eventually(lambda: not any(is_kept(new, file_id, path) for path, file_id in files.items()))
    assert recover(new, 1) == (OK, 4)


def hoarder_loses_its_own():
    file_id = leave_temporary(b"modest", 60000)
    memory = int(on_node("sed -n 's/^MemTotal: *//p' /proc/meminfo").split()[0])
    share = memory // 32 // 2
    rounds = share // 512 + 1
    all_but_one_round = node_status()["open_files"] + (rounds - 1) * 512
    for serial in range(1, rounds + 1):
        client = connect(b"hoarder", serial, source=STRANGER)
        linger(client, 60000)
        for _ in range(512 // 16):
            for _ in range(16):
                client.request(OPEN, b"open/text")
            assert all(client.reply()[0] == OK for _ in range(16))
        client.reset()
    client = connect(b"hoarder", 0, source=STRANGER)
    # A connection can be recovered until the last of its files is closed.
    eventually(lambda: node_status()["open_files"] <= min(share, all_but_one_round))
    assert recover(client, 1)[0] == NO_CONNECTION
    assert all(recover(client, serial)[0] == OK for serial in range(3, rounds + 1))
    assert is_kept(connect(b"modest", 2), file_id)


def recover_needs_secret(key_file):
    with open(key_file, "rb") as file:
        secret = file.read().strip()
    stand_in = connect(b"watched", 1)
    owner = connect(b"watched", 1, secret)
    file_id = make_temporary(owner, b"locked/unnamed")
    assert recover(stand_in, 1)[0] == BAD_SECRET
    assert owner.call(STAT)[0] == OK
    owner.reset()
    assert recover(stand_in, 1)[0] == BAD_SECRET

    heir = connect(b"watched", 2, secret)
    assert is_kept(heir, file_id, b"locked/unnamed")
    assert recover(heir, 1) == (OK, 3)


def recover_needs_address():
    owner = connect(b"moving", 1)
    make_temporary(owner, b"near/unnamed")
    assert recover(connect(b"moving", 2, source=STRANGER), 1)[0] == ACCESS
    assert owner.call(STAT)[0] == OK
    assert recover(connect(b"moving", 3, node=os.environ["NODE6"]), 1) == (OK, 2)


def hello_waits_for_lease():
    on_node("cd $POOL/open; echo text >leased; hold-lease leased")
    assert Client(b"open/leased", flags=1).status == OK


def leave_files():
    leave_temporary(b"left", 3600000)


def stranger_gets_no_longer():
    assert linger(connect(b"stranger", 1), 60000) == 10000


def is_alive(client):
    try:
        return client.call(STAT)[0] == OK
    except Ended:
        return False


def idle_give_way():
    """Wants a max_connections of 8."""
    writer = connect(b"writer", 1)
    make_temporary(writer)
    busy = Client(source=STRANGER)
    holders = [Client(b"open/text", source=STRANGER) for _ in range(4)]
    empty = Client(source=STRANGER)
    silent = socket.create_connection((os.environ["NODE"], 20050), 60, (STRANGER, 0))
    newcomers = []

    def admitted():
        assert is_alive(busy) and all(map(is_alive, newcomers))
        client = Client(b"open/text")
        if client.status == OK:
            newcomers.append(client)
        return client.status == OK

    # The node waits a second for a client's first message, and only then is that client idle.
    time.sleep(2.5)
    eventually(admitted)
    eventually(admitted)
    assert not is_alive(empty)
    silent.settimeout(5)
    try:
        assert not silent.recv(1)
    except ConnectionResetError:
        pass

    eventually(admitted)
    assert sorted(map(is_alive, holders)) == [False, True, True, True]
    assert is_alive(writer)


def own_idle_give_way():
    """Wants a max_connections_per_address of 3."""
    writer = connect(b"writer", 1)
    linger(writer, 60000)
    file_id = make_temporary(writer)
    others = [Client(b"open/text") for _ in range(2)]
    heirs = []

    def admitted():
        assert all(map(is_alive, others))
        heirs.append(Client(session=b"writer", serial=2))
        return heirs[-1].status == OK

    eventually(admitted)
    assert len(heirs) > 1 and not is_alive(writer)
    assert is_kept(heirs[-1], file_id)


def burst(port, count, with_hello=""):
    """All connect and ask before any hears its answer."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    hello = struct.pack(">4sB27x", b"FNET", 1) if with_hello else b""
    request = b"MPA ID Req Frame\x50\x02" + struct.pack(">HHH", 4 + len(hello), 0, 1) + hello
    sockets = [socket.socket() for _ in range(int(count))]
    for tcp in sockets:
        tcp.setblocking(False)
        tcp.connect_ex((os.environ["NODE"], int(port)))
    for tcp in sockets:
        tcp.settimeout(60)
        tcp.sendall(request)
    with_reject_flag = [tcp.makefile("rb").read(20)[16] & 0x20 for tcp in sockets]
    assert not any(with_reject_flag), f"{sum(map(bool, with_reject_flag))} were refused"


def hold_on_frozen_pool(command):
    """The command must return while requests and WRITEs wait for the thaw."""
    client = connect(b"frozen", 1)
    linger(client, 60000)
    file = parse_file(client.call(CREATE, b"open/unnamed", struct.pack(">QI4x", 4, 0o644),
                                  flags=TEMPORARY)[1])
    on_node("fsfreeze -f $POOL")
    try:
        client.request(MKDIR, b"open/late", bytes(8))
        client.write(file.rkey, 0, b"late")
        on_node(command)
    finally:
        on_node("fsfreeze -u $POOL")
    assert not is_alive(client)
    on_node("test ! -e $POOL/open/late")
    # Otherwise its connection would count against the limits of later tests for ten seconds.
    recover(connect(b"frozen", 2), 1)


globals()[sys.argv[1]](*sys.argv[2:])
