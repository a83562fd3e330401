# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Removes and moves whole trees. A link counts as itself, so nothing is reached through one."""
import errno
import shutil

from .attributes import Stat
from .reader import DEFAULT_BLOCK_SIZE
from .session import Session


def _entries(session: Session, top: str, maxdepth: int | None = None) -> list[tuple[str, Stat]]:
    """Each directory comes before what is in it. The names are what follows the top's."""
    entries = [("", session.stat(top, follow_links=False))]
    for name, stat in entries:
        if stat.kind == "directory" and (maxdepth is None or name.count("/") < maxdepth):
            entries += [(f"{name}/{inner}", one) for inner, one in session.listdir(top + name).items()]
    return entries


def _remove_entries(session: Session, top: str, entries: list[tuple[str, Stat]]) -> None:
    for name, stat in reversed(entries):
        (session.rmdir if stat.kind == "directory" else session.unlink)(top + name)


def remove(session: Session, top: str, maxdepth: int | None) -> None:
    _remove_entries(session, top, _entries(session, top, maxdepth))


def _copy_entry(source: Session, old: str, stat: Stat, target: Session, new: str) -> None:
    if stat.kind == "directory":
        target.makedirs(new, stat.mode | 0o700, exist_ok=True)
    elif stat.kind == "link":
        target.symlink(source.readlink(old), new)
    else:
        with source.open(old) as reader, target.open(new, "wb") as writer:
            shutil.copyfileobj(reader, writer, DEFAULT_BLOCK_SIZE)


def move(source: Session, old: str, target: Session, new: str) -> None:
    """Makes the new name's directories. Out of an export, all is copied before any is removed."""
    stat = source.stat(old, follow_links=False)
    target.makedirs(new.rpartition("/")[0] or new, exist_ok=True)
    if source is target and old.partition("/")[0] == new.partition("/")[0]:
        source.rename(old, new)
        return
    try:
        # A node can have several names, and exports can overlap.
        if target.stat(new).identity == stat.identity:
            raise source.node.error(errno.EINVAL, old, "it would be moved onto itself")
    except FileNotFoundError:
        pass
    entries = _entries(source, old)
    for name, stat in entries:
        _copy_entry(source, old + name, stat, target, new + name)
    _remove_entries(source, old, entries)
