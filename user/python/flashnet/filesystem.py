# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The fsspec file system for flashnet:// URLs."""
import errno
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from glob import has_magic
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.core import get_compression
from fsspec.utils import stringify_path

from . import trees, urls
from ._native import PORT, RDMA_PORT
from .attributes import Stat
from .options import environment, make_options
from .reader import DEFAULT_BLOCK_SIZE
from .session import Session
from .transaction import Transaction
from .wrappers import CachingReader, CompressingWriter

Info = dict[str, Any]

# A path that fails with one of these leads to nothing. Other failures do not say whether it does.
ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EXDEV)
# Where the flashnet command keeps unfinished copies, whose files may have their final names.
PARTIAL_DIRECTORY = ".flashnet-partial"
# Any file system may be given these. They are about features that this one lacks.
GENERIC_OPTIONS = {"use_listings_cache", "listings_expiry_time", "max_paths", "asynchronous"}


def _info(name: str, stat: Stat, is_link: bool) -> Info:
    return {"name": name, "type": stat.kind, "size": stat.size, "mode": stat.mode,
            "mtime": stat.mtime, "islink": is_link, "identity": stat.identity,
            "change": stat.change}


def _for_each(bounds: Any, count: int) -> Sequence[int | None]:
    if not hasattr(bounds, "__len__"):
        return [bounds] * count
    if len(bounds) != count:
        raise ValueError(f"there are {count} paths, but {len(bounds)} starts or ends")
    return list(bounds)


class FlashNetFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A path is a remote, so one file system reaches any number of nodes. It caches nothing.

    The options are those of flashnet.Session. With auto_mkdir, writing a file makes its directories.
    """

    protocol = "flashnet"
    root_marker = ""

    def __init__(self, *, key_file: str | os.PathLike[str] | None = None,
                 transport: str | None = None, connections: int = 1, timeout: float = 30,
                 reconnect: float | None = None, detect_changes: bool = True,
                 plaintext: bool = False, auto_mkdir: bool = True, **generic: Any) -> None:
        for name in generic.keys() - GENERIC_OPTIONS:
            hint = ": name the node in each path" if name in ("host", "port") else ""
            raise TypeError(f"the flashnet file system has no option {name!r}{hint}")
        super().__init__(**generic)
        checked = make_options(key_file, transport, connections, timeout, reconnect, detect_changes,
                               plaintext)
        self._options: dict[str, Any] = {
            "key_file": key_file and checked.key_file, "transport": transport,
            "connections": connections, "timeout": timeout, "reconnect": reconnect,
            "detect_changes": detect_changes, "plaintext": plaintext}
        self.auto_mkdir = auto_mkdir
        self._sessions: dict[tuple[Any, ...], Session] = {}
        self._transaction: Transaction | None = None

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(one) for one in path]
        return urls.normalize(os.fsdecode(stringify_path(path)))

    def session(self, path: Any) -> tuple[Session, str]:
        """Returns the session with the path's node, and the path on that node."""
        _, remote, name = urls.split(os.fsdecode(stringify_path(path)))
        # fsspec hands out the same file system again, also after the environment has changed.
        key_file, transport = environment()
        # With or without its default port, it is one node, within which a move is a rename.
        default_port = RDMA_PORT if (self._options["transport"] or transport) == "rdma" else PORT
        key = remote.removesuffix(f":{default_port}"), key_file, transport
        session = self._sessions.get(key)
        return session or self._sessions.setdefault(key, Session(remote, **self._options)), name

    # Looking

    def info(self, path: Any, **kwargs: Any) -> Info:
        session, name = self.session(path)
        stat = session.stat(name, follow_links=False)
        is_link = stat.kind == "link"
        return _info(self._strip_protocol(path), session.stat(name) if is_link else stat, is_link)

    def _kind(self, path: Any, follow_links: bool = True) -> str | None:
        """fsspec's own tests of a path take any exception for a "no", even Ctrl-C."""
        if not self._strip_protocol(path):
            return None
        session, name = self.session(path)
        try:
            return session.stat(name, follow_links=follow_links).kind
        except OSError as error:
            if error.errno not in ABSENT:
                raise
        return None

    def exists(self, path: Any, **kwargs: Any) -> bool:
        return self._kind(path) is not None

    def lexists(self, path: Any, **kwargs: Any) -> bool:
        return self._kind(path, follow_links=False) is not None

    def isdir(self, path: Any) -> bool:
        return self._kind(path) == "directory"

    def isfile(self, path: Any) -> bool:
        return self._kind(path) == "file"

    def islink(self, path: Any) -> bool:
        return self._kind(path, follow_links=False) == "link"

    def modified(self, path: Any) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], timezone.utc)

    def _entry(self, path: str, stat: Stat) -> Info:
        """Only a link to a file passes for its target. A walk would follow one to a directory."""
        if stat.kind == "link":
            try:
                target = self.info(path)
                if target["type"] == "file":
                    return target
            except OSError as error:
                if error.errno not in (*ABSENT, errno.EACCES):
                    raise
        return _info(path, stat, stat.kind == "link")

    def ls(self, path: Any, detail: bool = True, **kwargs: Any) -> list[Any]:
        path = self._strip_protocol(path)
        session, name = self.session(path)
        try:
            entries = sorted(session.listdir(name).items())
        except NotADirectoryError:
            info = self.info(path)
            return [info if detail else path]
        if not detail:
            return [f"{path}/{entry}" for entry, _ in entries]
        return [self._entry(f"{path}/{entry}", stat) for entry, stat in entries]

    def walk(self, path: Any, maxdepth: int | None = None, topdown: bool = True,
             on_error: str | Callable[[OSError], object] = "omit", detail: bool = False,
             **kwargs: Any) -> Iterator[tuple[str, Any, Any]]:
        """Omits only what is absent or forbidden. fsspec's would take a dead node for empty."""
        if maxdepth is not None and maxdepth < 1:
            raise ValueError("maxdepth must be at least 1")
        path = self._strip_protocol(path)
        try:
            listing = self.ls(path)
        except OSError as error:
            if callable(on_error):
                on_error(error)
            elif on_error == "raise" or error.errno not in (*ABSENT, errno.EACCES):
                raise
            return
        infos = {info["name"][len(path) + 1:]: info for info in listing}
        infos.pop(PARTIAL_DIRECTORY, None)
        directories: Any = {name: infos.pop(name) for name in list(infos)
                            if infos[name]["type"] == "directory"}
        files: Any = infos
        if not detail:
            directories, files = list(directories), list(files)
        if topdown:
            yield path, directories, files
        for name in directories if maxdepth != 1 else ():
            yield from self.walk(f"{path}/{name}", maxdepth and maxdepth - 1, topdown, on_error,
                                 detail)
        if not topdown:
            yield path, directories, files

    def _is_literal(self, path: str) -> bool:
        """A name with ? or [ is a pattern only if no file has that very name."""
        return not has_magic(path) or ("*" not in path and self.lexists(path))

    def glob(self, path: Any, maxdepth: int | None = None, **kwargs: Any) -> Any:
        name = self._strip_protocol(path)
        if has_magic(name) and self._is_literal(name):
            return {name: self.info(name)} if kwargs.get("detail") else [name]
        if maxdepth is not None:
            kwargs["maxdepth"] = maxdepth
        return super().glob(self._respell(path), **kwargs)

    def expand_path(self, path: Any, recursive: bool = False, maxdepth: int | None = None,
                    **kwargs: Any) -> list[str]:
        paths = self._strip_protocol(list(path) if isinstance(path, (list, tuple, set)) else [path])
        literal = {one for one in paths if has_magic(one) and self._is_literal(one)}
        others = [one for one in paths if one not in literal]
        found = set(literal)
        for one in literal if recursive else ():
            found.update(self.find(one, maxdepth=maxdepth, withdirs=True))
        if others or not found:
            found.update(super().expand_path(others, recursive, maxdepth, **kwargs))
        return sorted(found)

    def _respell(self, path: Any) -> Any:
        """For fsspec's methods that look at a path before they normalize it."""
        if isinstance(path, (list, tuple)):
            return [self._respell(one) for one in path]
        text = os.fsdecode(stringify_path(path))
        return self._strip_protocol(text) + ("/" if text.endswith("/") else "")

    # Reading

    def cat_file(self, path: Any, start: int | None = None, end: int | None = None,
                 **kwargs: Any) -> bytes:
        session, name = self.session(path)
        return session.read([(name, start, end)])[0]

    def cat_ranges(self, paths: list[Any], starts: Any, ends: Any, max_gap: int | None = None,
                   on_error: str = "return", **kwargs: Any) -> list[Any]:
        """Reads the ranges of each node in one batch."""
        if max_gap is not None:
            raise NotImplementedError("max_gap is not supported: all ranges travel together anyway")
        if not isinstance(paths, (list, tuple)):
            raise TypeError("paths must be a list")
        if on_error not in ("raise", "return"):
            raise ValueError(f"on_error must be 'raise' or 'return', not {on_error!r}")
        starts, ends = _for_each(starts, len(paths)), _for_each(ends, len(paths))
        sessions, names = {}, {}
        for path in dict.fromkeys(paths):
            sessions[path], names[path] = self.session(path)
        ranges = list(zip(map(names.__getitem__, paths), starts, ends))

        def read(session: Session, some: list[Any]) -> list[Any]:
            if on_error == "raise":
                return session.read(some)
            try:
                return session.read(some, "return")
            except OSError as error:
                if error.errno is None:     # from a signal handler
                    raise
                return [error] * len(some)

        distinct = set(sessions.values())
        if len(distinct) == 1:
            return read(distinct.pop(), ranges)
        results: list[Any] = [None] * len(paths)
        for session in distinct:
            chosen = [index for index, path in enumerate(paths) if sessions[path] is session]
            for index, result in zip(chosen, read(session, [ranges[index] for index in chosen])):
                results[index] = result
        return results

    def cat(self, path: Any, recursive: bool = False, on_error: str = "raise",
            start: int | None = None, end: int | None = None, **kwargs: Any) -> Any:
        paths = self.expand_path(path, recursive=recursive)
        if not isinstance(path, (list, tuple, set)) and paths == [self._strip_protocol(path)]:
            return self.cat_file(paths[0], start, end)
        results = self.cat_ranges(paths, start, end,
                                  on_error="return" if on_error == "omit" else on_error)
        return {name: result for name, result in zip(paths, results)
                if not (on_error == "omit" and isinstance(result, OSError))}

    def get(self, rpath: Any, lpath: Any, *args: Any, **kwargs: Any) -> None:
        super().get(self._respell(rpath), lpath, *args, **kwargs)

    # Opening

    def open(self, path: Any, mode: str = "rb", block_size: int | None = None,
             cache_options: dict[str, Any] | None = None, compression: str | None = None,
             **kwargs: Any) -> Any:
        if "b" not in mode or "r" in mode:
            return super().open(path, mode, block_size=block_size, cache_options=cache_options,
                                compression=compression, **kwargs)
        path = self._strip_protocol(path)
        compression = get_compression(path, compression)
        transaction = self.transaction
        autocommit = kwargs.pop("autocommit", not self._intrans)
        writer = self._open(path, mode, block_size, autocommit, cache_options, **kwargs)
        if self._intrans and not autocommit:
            transaction.files.append(writer)
        if compression is None:
            return writer
        return CompressingWriter(compr[compression](writer, mode="w"), writer)

    def _open(self, path: str, mode: Any = "rb", block_size: Any = None, autocommit: bool = True,
              cache_options: dict[str, Any] | None = None, cache_type: str | None = None,
              size: int | None = None) -> Any:
        """A size is only a hint that saves other file systems a request."""
        session, name = self.session(path)
        block_size = None if block_size == "default" else block_size
        file: Any
        try:
            file = session.open(name, mode, block_size=block_size, autocommit=autocommit)
        except FileNotFoundError:
            if mode == "rb" or not self.auto_mkdir:
                raise
            self._make_parent(path)
            file = session.open(name, mode, block_size=block_size, autocommit=autocommit)
        if mode == "rb" and (cache_type or cache_options):
            return CachingReader(self, path, file, block_size, cache_type or "readahead",
                                 cache_options)
        # What users of fsspec expect of its files.
        file.fs, file.path, file.blocksize = self, path, file.block_size
        if mode == "rb":
            file.details = _info(path, file.stat, False)
        return file

    @property
    def transaction(self) -> Transaction:
        """A forked child is not part of its parent's."""
        if self._transaction is None or self._transaction.process != os.getpid():
            self._transaction, self._intrans = Transaction(self), False
        return self._transaction

    def start_transaction(self) -> Transaction:
        self.transaction.start()
        return self.transaction

    # Changing

    def _make_parent(self, path: Any) -> None:
        self.makedirs(self._parent(path) or path, exist_ok=True)

    def _create(self, path: Any, mode: str, **kwargs: Any) -> Any:
        if mode not in ("overwrite", "create"):
            raise ValueError(f"mode must be 'overwrite' or 'create', not {mode!r}")
        return self.open(path, "xb" if mode == "create" else "wb", **kwargs)

    def pipe_file(self, path: Any, value: Any, mode: str = "overwrite", **kwargs: Any) -> None:
        with self._create(path, mode, **kwargs) as file:
            file.write(value)

    def put_file(self, lpath: Any, rpath: Any, callback: Any = None, mode: str = "overwrite",
                 **kwargs: Any) -> None:
        if os.path.isdir(lpath):
            return self.makedirs(rpath, exist_ok=True)
        with open(lpath, "rb") as source:
            self._make_parent(rpath)
            if callback:
                callback.set_size(os.fstat(source.fileno()).st_size)
            with self._create(rpath, mode, **kwargs) as target:
                while data := source.read(DEFAULT_BLOCK_SIZE):
                    target.write(data)
                    if callback:
                        callback.relative_update(len(data))

    def cp_file(self, path1: Any, path2: Any, **kwargs: Any) -> None:
        """The bytes pass through this client."""
        if self.isdir(path1):
            return self.makedirs(path2, exist_ok=True)
        with self.open(path1, "rb") as source:
            self._make_parent(path2)
            with self.open(path2, "wb") as target:
                while data := source.read(DEFAULT_BLOCK_SIZE):
                    target.write(data)

    def copy(self, path1: Any, path2: Any, *args: Any, **kwargs: Any) -> None:
        super().copy(self._respell(path1), self._respell(path2), *args, **kwargs)

    def mv(self, path1: Any, path2: Any, recursive: bool = False, maxdepth: int | None = None,
           **kwargs: Any) -> None:
        """As mv(1): a directory moves whole, and within an export in one step."""
        if maxdepth is not None:
            raise ValueError("mv moves whole directories, so it takes no maxdepth")
        if isinstance(path2, (list, tuple)):
            pairs = list(zip(self._strip_protocol(list(path1)), path2, strict=True))
        elif self._strip_protocol(path1) == self._strip_protocol(path2):
            return
        else:
            sources, target = self.expand_path(path1), self._respell(path2)
            into = sources != [self._strip_protocol(path1)] or target.endswith("/")
            into = into or self.isdir(target)
            pairs = [(source, f"{target}/{source.rpartition('/')[2]}" if into else target)
                     for source in sources]
        for source, target in reversed(pairs):
            trees.move(*self.session(source), *self.session(target))

    def mkdir(self, path: Any, create_parents: bool = True, mode: int = 0o777) -> None:
        session, name = self.session(path)
        if create_parents:
            session.makedirs(name, mode)
        else:
            session.mkdir(name, mode)

    def makedirs(self, path: Any, exist_ok: bool = False) -> None:
        session, name = self.session(path)
        session.makedirs(name, exist_ok=exist_ok)

    def symlink(self, target: Any, path: Any) -> None:
        session, name = self.session(path)
        session.symlink(target, name)

    def rmdir(self, path: Any) -> None:
        session, name = self.session(path)
        session.rmdir(name)

    def rm_file(self, path: Any) -> None:
        session, name = self.session(path)
        session.unlink(name)

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        """Removes a link, and never what it leads to."""
        for one in reversed(self.expand_path(path)):
            session, name = self.session(one)
            if not name:
                raise PermissionError(errno.EPERM, "a whole node cannot be removed", one)
            if recursive:
                trees.remove(session, name, maxdepth)
            else:
                session.unlink(name)
