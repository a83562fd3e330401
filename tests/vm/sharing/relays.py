# SPDX-License-Identifier: GPL-2.0-only
"""A relay on loopback that meddles with the encrypted connections between flashnet and the node."""
import random
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

from common import *
from plain_client import node_status, on_node

PORT = 20050
HANDSHAKE = 22
SEED = int(os.environ.get("SEED") or random.randrange(1 << 30))
MARK = b"confidential"


class Relay:
    """Applies @meddle to one record of the first connection. Later connections pass untouched."""

    def __init__(self, meddle, from_client, number):
        self.meddle, self.target = meddle, (from_client, number)
        self.seen, self.meddled, self.first_bytes = bytearray(), False, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.remote = f"127.0.0.1:{self.listener.getsockname()[1]}/{NAME}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, node = self.listener.accept()[0], socket.create_connection((NODE, PORT))
            for ends in ((client, node, True), (node, client, False)):
                threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink, from_client):
        stream, number = source.makefile("rb"), 0
        with suppress(OSError, EOFError):
            while header := stream.read(5):
                record = header + stream.read(int.from_bytes(header[3:], "big"))
                self.seen += record
                if from_client and not number:
                    self.first_bytes.append(record[0])
                if (from_client, number) == self.target and not self.meddled:
                    self.meddled = True
                    self.meddle(record, sink)
                else:
                    sink.sendall(record)
                number += 1
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def flashnet(*words):
    return subprocess.run(["flashnet", "--key-file", KEY, "--timeout", "1", "--quiet", *words],
                          capture_output=True, timeout=120)


def meddlings(dice):
    def flip(record, sink):
        # Not in the header: a longer record only makes its reader wait.
        at = dice.randrange(5, len(record))
        sink.sendall(record[:at] + bytes([record[at] ^ 1 << dice.randrange(8)]) + record[at + 1:])

    def replay(record, sink):
        sink.sendall(record * 2)

    def truncate(record, sink):
        sink.sendall(record[:dice.randrange(len(record))])
        raise EOFError

    def drop(record, sink):
        pass

    def strip(record, sink):
        sink.sendall(b"MPA ID Rep Frame\x50\x02\x00\x04\x00\x10\x00\x10")

    return flip, replay, truncate, drop, strip


def meddling_is_noticed(rounds):
    print("seed", SEED, flush=True)
    dice = random.Random(SEED)
    data = b"".join(MARK + dice.randbytes(52) for _ in range(1 << 13))
    source, copy = WORK / "source", WORK / "copy"
    source.write_bytes(data)
    assert flashnet("put", source, f"{NODE}/{NAME}/{MARK.decode()}").returncode == 0

    for meddle in meddlings(dice) * int(rounds):
        for from_client in (True, False):
            # Once in the handshake or the greeting, and once among the data.
            for number in (dice.randrange(3), dice.randrange(10, 30)):
                relay = Relay(meddle, from_client, number)
                remote = f"{relay.remote}/{MARK.decode()}"
                copy.unlink(missing_ok=True)
                if from_client:
                    result = flashnet("put", source, remote + "2")
                    flashnet("--timeout", "30", "get", f"{NODE}/{NAME}/{MARK.decode()}2", copy)
                else:
                    result = flashnet("get", remote, copy)
                case = meddle.__name__, from_client, number, result.stderr
                assert relay.meddled and MARK not in relay.seen, case
                assert set(relay.first_bytes) == {HANDSHAKE}, case
                assert not copy.exists() or copy.read_bytes() == data, case
                if number < 3:
                    assert result.returncode == 1 or len(relay.first_bytes) > 1, case
                else:
                    assert not result.returncode and copy.exists() and len(relay.first_bytes) > 1, case


def impostor_hears_nothing():
    """A server with a certificate in place of the key."""
    pem = WORK / "impostor.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=node",
                    "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    listener, heard = socket.create_server(("127.0.0.1", 0)), []

    def serve():
        with suppress(OSError):
            heard.append(context.wrap_socket(listener.accept()[0], server_side=True).recv(99))

    server = threading.Thread(target=serve)
    server.start()
    os.environ["SSL_CERT_FILE"] = str(pem)
    result = flashnet("ls", f"127.0.0.1:{listener.getsockname()[1]}")
    server.join()
    assert result.returncode == 1 and b"TLS handshake has failed" in result.stderr, result
    assert not any(heard)


def first_record():
    relay = Relay(lambda record, sink: sink.sendall(record), True, 0)
    assert flashnet("--timeout", "30", "ls", relay.remote).returncode == 0
    return bytes(relay.seen[:5 + int.from_bytes(relay.seen[3:5], "big")])


def long_hello_is_refused():
    with socket.create_connection((NODE, PORT), 15) as client, suppress(ConnectionResetError):
        client.sendall(bytes([HANDSHAKE, 3, 3, 0, 4, 1, 2, 0, 0]))
        assert client.recv(1) == b""


def stalls_keep_nobody_out():
    """They stall before their hello, in the middle of it, and once it has been answered."""
    hello, failures = first_record(), node_status()["tls_failures"]
    limit = "/sys/module/flashnet/parameters/max_connections"
    old_limit = on_node(f"cat {limit}; echo 90 >{limit}").strip()
    stalled = []
    for number in range(150):
        stalled.append(socket.create_connection((NODE, PORT)))
        with suppress(ConnectionError):
            stalled[-1].sendall((hello[:1], hello[:50], hello)[number % 3])
    result = flashnet("--timeout", "30", "--reconnect", "15", "cat", f"{NODE}/{NAME}/text")
    on_node(f"echo {old_limit} >{limit}")
    assert result.stdout == b"secret\n", result
    assert node_status()["tls_failures"] > failures
