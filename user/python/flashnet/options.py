# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How to reach a node. The options have the meanings of the flashnet command's."""
import os
import stat
from dataclasses import dataclass

from . import _native

MAX_MILLISECONDS = 2**32 - 1


@dataclass(frozen=True)
class Options:
    key_file: str | None    # only ever the name: the secret stays in the library
    transport: str | None
    connections: int
    timeout_ms: int
    reconnect_ms: int       # 0 for the default, with which the first attempt is the only one
    detect_changes: bool
    plaintext: bool


def environment() -> tuple[str | None, str | None]:
    """The defaults of key_file and transport."""
    return os.environ.get("FLASHNET_KEY_FILE") or None, os.environ.get("FLASHNET_TRANSPORT") or None


def _milliseconds(name: str, seconds: float) -> int:
    if not isinstance(seconds, (int, float)) or not 1 <= seconds * 1000 <= MAX_MILLISECONDS:
        raise ValueError(f"{name} must be from 0.001 to {MAX_MILLISECONDS // 1000} seconds")
    return round(seconds * 1000)


def _checked_key_file(path: str) -> str:
    """Reading it now keeps a secret that was given in place of its file out of any pickle."""
    try:
        is_stream = stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFIFO, stat.S_IFCHR)
    except OSError:
        is_stream = False   # the library explains this without quoting a secret
    if is_stream:
        raise ValueError(f"the key file {path} must be a regular file: each process reads it anew")
    _native.check_key_file(path)
    return os.path.abspath(path)


def make_options(key_file: str | os.PathLike[str] | None, transport: str | None, connections: int,
                 timeout: float, reconnect: float | None, detect_changes: bool,
                 plaintext: bool) -> Options:
    default_key_file, default_transport = environment()
    path = default_key_file if key_file is None else os.fsdecode(key_file)
    if not isinstance(connections, int) or not 1 <= connections <= _native.MAX_CONNECTIONS:
        raise ValueError(f"connections must be from 1 to {_native.MAX_CONNECTIONS}")
    # The string "false", as from a configuration file, must not turn encryption off.
    if not isinstance(plaintext, bool):
        raise ValueError("plaintext must be True or False")
    return Options(None if path is None else _checked_key_file(path),
                   default_transport if transport is None else transport, connections,
                   _milliseconds("timeout", timeout),
                   0 if reconnect is None else _milliseconds("reconnect", reconnect),
                   detect_changes, plaintext)
