# SPDX-License-Identifier: GPL-2.0-only
"""What the checks of the Python package share."""
import os
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fsspec

NODE, REMOTE = os.environ["NODE"], os.environ["REMOTE"]
DIRECTORY = REMOTE.partition("/")[2]
URL = f"flashnet://{REMOTE}"
MIB = 1 << 20


def filesystem(**options: Any) -> Any:
    return fsspec.filesystem("flashnet", skip_instance_cache=True, **options)


def data(length: int, seed: int = 1) -> bytes:
    return random.Random(seed).randbytes(length)


def command(*arguments: str | bytes, stdin: bytes = b"") -> bytes:
    """The flashnet command is the witness of what is on the node."""
    return subprocess.run(["flashnet", *arguments], input=stdin, stdout=subprocess.PIPE,
                          check=True).stdout


def on_node(name: str) -> bytes:
    return command("cat", os.fsencode(f"{REMOTE}/{name}"))


def names() -> list[str]:
    return sorted(name.rstrip("/") for name in command("ls", REMOTE).decode().splitlines())


@contextmanager
def raises(kind: type[BaseException], number: int | None = None, text: str = "") -> Iterator[None]:
    """Expects exactly that class."""
    try:
        yield
    except BaseException as error:
        if (type(error) is not kind or text not in str(error)
                or (number is not None and getattr(error, "errno") != number)):
            raise AssertionError(f"expected {kind.__name__} {number} {text!r}") from error
    else:
        raise AssertionError(f"{kind.__name__} was not raised")
