# SPDX-License-Identifier: GPL-2.0-only
"""Who notices an update. This client never reconnects, so it shows every cut."""
from common import *
from plain_client import *

WRITE = 1


def update(options):
    on_node(f"flashnet-ctl update {NAME} {options}")


def holding(name, flags=0, **options):
    client = admitted(**options)
    client.file = client.open(EXPORT + b"/" + name, flags)
    return client


def still_reads(client):
    return not has_ended(client, lambda: client.read(client.file.rkey, 0, 1))


def cuts_only_the_excluded(other_key):
    update(f"--key-file {KEY} --key-file {other_key}")
    stays, old_key = holding(b"text"), holding(b"text", key_file=other_key)
    idle = admitted(other_key)
    update(f"--key-file {KEY}")
    assert not still_reads(old_key) and has_ended(idle)

    far = holding(b"text", node="fd00::1")
    update("--allow 10.0.0.0/24 --limit-requests 100000 --weight 7 --audit")
    assert not still_reads(far)

    writer = holding(b"text", WRITE)
    update("--read-only")
    assert has_ended(writer, lambda: writer.write(writer.file.rkey, 0, b"S"))
    assert stays.call(OPEN, EXPORT + b"/text", flags=WRITE)[0] == READ_ONLY
    assert on_node(f"cat {THERE}/text") == "secret\n"

    on_node(f"cd {THERE}; mkdir -m 700 closed; echo a >closed/file; echo a >private; chmod 600 private")
    session = os.urandom(16)
    private, below = holding(b"private", session=session), holding(b"closed/file")
    identity = private.call(STAT, handle=private.file.handle)[1][36:56]
    update("--user nobody")
    assert not still_reads(private) and not still_reads(below)
    assert admitted(session=session, serial=1).call(REOPEN, EXPORT + b"/private", identity)[0] == ACCESS

    assert still_reads(stays)
    update("--no-plaintext")
    assert not still_reads(stays)
    client = Client(features=GRANTS)
    assert client.call(AUTH, body=client.auth_body(secret_of()))[0] == NEEDS_TLS


def first_key_cuts_off():
    update("--no-key --public")
    client = Client(EXPORT + b"/text")
    assert still_reads(client)
    update(f"--key-file {KEY}")
    assert not still_reads(client)


def waiters_leave_no_debt():
    """Together they ask for longer than the last client waits for a reply."""
    clients = [holding(b"large") for _ in range(100)]
    for client in clients:
        client.ask_to_read(client.file.rkey, 0, 1 << 20)
    on_node(f"until flashnet-ctl stats --json {NAME} | grep -q 'delays.: [1-9]'; do :; done; sleep 1")
    for client in clients:
        client.reset()
    assert still_reads(holding(b"text"))
