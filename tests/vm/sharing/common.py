# SPDX-License-Identifier: GPL-2.0-only
"""What the checks share. tests/vm/sharing.bash sets up the environment."""
import os
import struct
from pathlib import Path

from plain_client import AUTH, OK, Client

NAME, THERE, NODE = (os.environ[name] for name in ("NAME", "THERE", "NODE"))
KEY, WORK = Path(os.environ["KEY"]), Path(os.environ["WORK"])
EXPORT = NAME.encode()
LONG, GROW, GRANTS = 1 << 15, 1 << 6, 1 << 9
NEEDS_TLS, EXPIRED, NOT_GRANTED = 34, 35, 36


def secret_of(path=KEY):
    return Path(path).read_bytes().strip()


def admitted(key_file=KEY, **options):
    client = Client(features=GRANTS, **options)
    assert client.call(AUTH, body=client.auth_body(secret_of(key_file)))[0] == OK
    return client


def long_call(client, op, path=b"", second=b"", data=b"", body=b"", flags=0, handle=0, start=b""):
    scope = struct.pack(">20s40xHH8x", start, len(path), len(second))
    return client.call(op, path + second + data, scope + body, flags | LONG, handle)
