# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The file system's paths, which are remotes in one spelling: NODE/EXPORT/PATH.

fsspec takes "::" for a chain of file systems and brackets for a pattern. So in that spelling an
IPv6 address has all its eight groups and no brackets, and a ninth group is the port.
"""
import ipaddress
import re
from functools import lru_cache

from ._native import parse_remote
from .node import address_of

# The second slash is only there to tell another scheme from HOST:/.
_NODE = re.compile(r"(?:flashnet://)?[^/]*/{0,2}", re.IGNORECASE)
_NINE_GROUPS = re.compile(r"^((?:flashnet://)?)((?:[0-9a-f]+:){7}[0-9a-f]+(?:%[^:/]+)?)(:\d+/*)$")


@lru_cache(maxsize=256)
def _spell_node(text: str) -> tuple[str, str]:
    if "[" in text and "]" not in text:
        raise ValueError("fsspec splits a URL at '::': write all eight groups of an IPv6 address, "
                         "as in flashnet://[fd00:0:0:0:0:0:0:1]/EXPORT/PATH")
    host, port, _ = parse_remote(_NINE_GROUPS.sub(r"\1[\2]\3", text))
    remote = address_of(host, port)
    if ":" in host:
        numbers, percent, zone = host.partition("%")
        packed = ipaddress.IPv6Address(numbers).packed
        host = ":".join(group.lstrip("0") or "0" for group in packed.hex(":", 2).split(":"))
        host += percent + zone
    return f"{host}:{port}" if port else host, remote


def split(text: str) -> tuple[str, str, str]:
    """Returns the node in that spelling, the node as a remote, and the path on it."""
    match = _NODE.match(text)
    assert match    # the pattern can match nothing
    return *_spell_node(match[0]), text[match.end():].strip("/")


def normalize(text: str) -> str:
    if text in ("", "flashnet://"):
        return ""
    node, _, path = split(text)
    return f"{node}/{path}" if path else node
