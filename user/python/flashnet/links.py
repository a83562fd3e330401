# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Follows symbolic links and "..". A node does neither, so that no path leads out of an export."""
import errno
from collections.abc import Callable, Sequence
from typing import TypeVar

from ._native import Connection, Handle
from .attributes import Stat
from .node import Node

MAX_LINKS = 40      # as in Linux

T = TypeVar("T")


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


def _may_be_link(error: OSError, path: str) -> bool:
    """Whether the node may have refused the path only because it is not resolved."""
    return error.errno == errno.ELOOP or (error.errno == errno.EXDEV and ".." in path.split("/"))


def _kind(node: Node, names: list[str]) -> str:
    return node.connection().stat("/".join(names))[0]


def resolve(node: Node, path: str, follow_last: bool = True) -> str:
    """Returns the path without links and "..". Its last name need not exist."""
    names = _names(path)
    done, left = names[:1], names[:0:-1]
    links = 0
    if follow_last and len(names) > 2 and ".." not in names:
        # Usually only the last name is a link. One request then vouches for all the others.
        try:
            if _kind(node, names[:-1]) == "directory":
                done, left = names[:-1], names[-1:]
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise
    while left:
        name = left.pop()
        if name == "..":
            if len(done) == 1:
                raise node.error(errno.EXDEV, path, "the path leads out of the export")
            done.pop()
            continue
        done.append(name)
        try:
            kind = _kind(node, done) if left or follow_last else None
        except FileNotFoundError:
            if left:
                raise
            break
        if kind == "link":
            links += 1
            if links > MAX_LINKS:
                raise node.error(errno.ELOOP, path)
            target = node.connection().readlink("/".join(done))
            if target.startswith("/"):
                raise node.error(errno.EXDEV, path, "an absolute link leads out of the export")
            done.pop()
            left += reversed(_names(target))
        elif left and kind != "directory":
            raise node.error(errno.ENOTDIR, path)
    return "/".join(done)


def on_name(node: Node, path: str, call: Callable[[Connection, str], T]) -> T:
    """Makes a call on the path's last name itself. Links cost nothing unless there are some."""
    try:
        return call(node.connection(), path)
    except OSError as error:
        if not _may_be_link(error, path):
            raise
    return call(node.connection(), resolve(node, path, follow_last=False))


def find(node: Node, path: str) -> tuple[str, Stat | None]:
    """Returns the path that this one leads to, and what is there."""
    try:
        stat = Stat(*node.connection().stat(path))
        if stat.kind != "link":
            return path, stat
    except FileNotFoundError:
        return path, None
    except OSError as error:
        if not _may_be_link(error, path):
            raise
    path = resolve(node, path)
    try:
        return path, Stat(*node.connection().stat(path))
    except FileNotFoundError:
        return path, None


def open_all(node: Node, connection: Connection, paths: Sequence[str]) -> list[Handle | OSError]:
    """Opens the files that the paths lead to, for reading."""
    files = connection.open_for_reading(tuple(paths))
    resolved = {}
    for index, file in enumerate(files):
        if isinstance(file, OSError) and _may_be_link(file, paths[index]):
            try:
                resolved[index] = resolve(node, paths[index])
            except (TimeoutError, ConnectionError):
                raise   # each further path would wait as long
            except OSError as error:
                files[index] = error.with_traceback(None)
    if resolved:
        for index, file in zip(resolved, connection.open_for_reading(tuple(resolved.values()))):
            files[index] = file
    return files
