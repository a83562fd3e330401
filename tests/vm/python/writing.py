# SPDX-License-Identifier: GPL-2.0-only
"""Checks of writing."""
import errno
import gc
import gzip
import io
import os
import random
import warnings
import zipfile
from collections.abc import Callable
from typing import Any

import fsspec
from common import MIB, REMOTE, URL, data, filesystem, names, on_node, raises

import flashnet


def modes() -> None:
    fs, contents = filesystem(), data(5 * MIB + 3)
    os.umask(0o027)
    with fs.open(f"{URL}/file", "wb") as file:
        file.write(contents[:5])
        file.write(contents[5:])
        file.flush()
        assert names() == []
    assert on_node("file") == contents and fs.info(f"{URL}/file")["mode"] == 0o640

    with raises(FileExistsError):
        fs.open(f"{URL}/file", "xb")
    with raises(FileExistsError), fs.open(f"{URL}/raced", "xb") as file:
        fs.pipe(f"{URL}/raced", b"first")
    assert on_node("raced") == b"first"

    with fs.open(f"{URL}/log", "ab") as one, fs.open(f"{URL}/log", "a", encoding="utf-8") as other:
        one.write(b"one\n")
        other.write("é\n")
    with fs.open(f"{URL}/log", "ab", block_size=100000) as file:
        assert file.tell() == 7
        file.write(contents[:300001])
    assert on_node("log") == "é\none\n".encode() + contents[:300001]

    with fs.open(f"{URL}/text.gz", "wt", compression="infer") as file:
        file.write("packed")
    assert gzip.decompress(on_node("text.gz")) == b"packed"
    with fs.open(f"{URL}/zip", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("member", "zipped")
    assert zipfile.ZipFile(fs.open(f"{URL}/zip")).read("member") == b"zipped"


def seeking() -> None:
    choose, model = random.Random(1), io.BytesIO()
    with flashnet.Session(REMOTE, connections=2).open("file", "wb", block_size=20000) as file:
        for step in range(150):
            if choose.randrange(3):
                piece = data(choose.choice((0, 1, 3000, 19000, 19000, 300000)), step)
                assert file.write(piece) == model.write(piece)
            else:
                place = choose.choice(((choose.randrange(MIB), 0), (0, 2), (5, 2), (0, 1)))
                assert file.seek(*place) == model.seek(*place)
        file.truncate(MIB // 2)
    assert on_node("file") == model.getvalue()[:MIB // 2]


def nothing_partial() -> None:
    fs, url = filesystem(), f"{URL}/file"
    fs.pipe(url, b"old")
    openers: list[tuple[Callable[[], Any], str | bytes]] = [
        (lambda: fs.open(url, "wb", block_size=0), data(9000)),
        (lambda: fs.open(url, "ab"), b"new"),
        (lambda: fs.open(url, "w"), "new"),
        (lambda: fs.open(url, "wb", compression="gzip"), b"new"),
        (lambda: fs.open(url, "w", compression="gzip"), "new"),
        (lambda: io.BufferedWriter(fs.open(url, "wb")), b"new"),
        (lambda: fsspec.open(url, "wb"), b"new"),
        (lambda: fsspec.open(url, "w"), "new"),
        (lambda: fsspec.open(url, "w", compression="gzip"), "new")]
    for number, (opener, piece) in enumerate(openers):
        with raises(KeyError), opener() as file:
            file.write(piece)
            raise KeyError
        assert fs.cat(url) == b"old", number

        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            file = opener().__enter__()
            file.write(piece)
            del file
            gc.collect()
        assert fs.cat(url) == b"old" and "never closed" in str(warned[0].message), number
    assert names() == ["file"]

    # An exception does not count if it is being handled, or came before the file was opened.
    class Reporter:
        def __enter__(self) -> None:
            pass

        def __exit__(self, *details: object) -> None:
            with fsspec.open(f"{URL}/report", "w") as report:
                report.write("failed")

    file = fs.open(url, "wb")
    try:
        with Reporter():
            raise KeyError
    except KeyError:
        file.write(b"rescued")
        file.close()
    assert on_node("file") == b"rescued" and on_node("report") == b"failed"


def transactions() -> None:
    fs = filesystem()

    def write_some() -> None:
        fs.pipe(f"{URL}/a", b"a")
        fs.pipe_file(f"{URL}/b", b"b", mode="create")
        with fs.open(f"{URL}/c", "a", compression="gzip") as file:
            file.write("c")

    with raises(KeyError), fs.transaction:
        write_some()
        raise KeyError
    with raises(ValueError, text="still open"), fs.transaction:
        write_some()
        unclosed = fs.open(f"{URL}/d", "wb")
    assert unclosed.closed and names() == []
    with raises(FileExistsError), fs.transaction:
        write_some()
        fs.pipe_file(f"{URL}/b", b"twice", mode="create")
    with raises(IsADirectoryError), fs.transaction:
        write_some()
        fs.pipe(f"{URL}/d", b"d")
        fs.mkdir(f"{URL}/d")
    assert names() == ["d"]

    with fs.transaction:
        write_some()
        assert names() == ["d"]
    assert [on_node("a"), on_node("b"), gzip.decompress(on_node("c"))] == [b"a", b"b", b"c"]
    with fs.open(f"{URL}/later", "wb", autocommit=False) as file:
        file.write(b"later")
    assert not fs.exists(f"{URL}/later")
    file.commit()
    assert on_node("later") == b"later"


def full_pool() -> None:
    file = flashnet.Session(REMOTE).open("file", "wb")
    with raises(OSError, errno.ENOSPC):
        file.write(bytes(16 * MIB))
    with raises(OSError, errno.ENOSPC):
        file.close()
    assert file.closed and names() == []
