# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reads ranges of any number of files, in as few batches as the connections allow."""
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any, TypeVar

from . import links
from ._native import Connection, Handle
from .node import Node
from .reader import Reader

PATHS_AT_ONCE = 256

T = TypeVar("T")
Files = dict[Any, Handle | OSError]
Method = Callable[[Connection, list[Any], Files, bool], tuple[list[T | OSError], bool]]
# A connection, whether to detect changes, and files that are open on it.
Batch = tuple[Connection, bool, Files]


def _reader_batches(readers: list[Reader], failed: dict[Any, OSError]) -> list[Batch]:
    batches: dict[Connection, Batch] = {}
    for reader in readers:
        try:
            handle = reader.handle()
        except (TimeoutError, ConnectionError):
            raise   # each further file would wait as long
        except OSError as error:
            failed[reader] = error.with_traceback(None)
            continue
        connection = handle.connection
        if connection not in batches:
            batches[connection] = connection, reader.node.options.detect_changes, {}
        batches[connection][2][reader] = handle
    return list(batches.values())


def _path_batches(node: Node, locate: Callable[[Any], str], paths: list[Any]) -> Iterator[Batch]:
    """Each batch's files are closed before those of the next are opened."""
    for first in range(0, len(paths), PATHS_AT_ONCE):
        some = paths[first:first + PATHS_AT_ONCE]
        connection = node.connection(room=len(some))
        files = dict(zip(some, links.open_all(node, connection, list(map(locate, some)))))
        try:
            yield connection, node.options.detect_changes, files
        finally:
            files.clear()


def read_ranges(node: Node, locate: Callable[[Any], str], ranges: list[Any],
                method: Method[T]) -> tuple[list[T | OSError], bool]:
    """A range starts with a Reader, or with what locate() turns into a path on the node.

    Returns a result for each range, and whether any is an error.
    """
    sources = dict.fromkeys(map(itemgetter(0), ranges))
    paths = [source for source in sources if type(source) is str or not isinstance(source, Reader)]
    readers = [] if len(paths) == len(sources) else [
        source for source in sources if isinstance(source, Reader)]
    failed: dict[Any, OSError] = {}
    results: list[Any] = [None] * len(ranges)
    indexes: dict[Any, list[int]] = {}
    any_failed = False

    def indexes_of(files: dict[Any, Any]) -> list[int]:
        if not indexes:
            for index, one in enumerate(ranges):
                indexes.setdefault(one[0], []).append(index)
        return [index for source in files for index in indexes[source]]

    for batches in (_reader_batches(readers, failed), _path_batches(node, locate, paths)):
        for connection, detect_changes, files in batches:
            if len(files) == len(sources):
                return method(connection, ranges, files, detect_changes)
            chosen = indexes_of(files)
            some, some_failed = method(connection, [ranges[index] for index in chosen], files,
                                       detect_changes)
            any_failed |= some_failed
            for index, result in zip(chosen, some):
                results[index] = result
    for index in indexes_of(failed):
        results[index] = failed[ranges[index][0]]
    return results, any_failed or bool(failed)
