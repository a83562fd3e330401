# SPDX-License-Identifier: GPL-2.0-only
"""Checks of reading."""
import array
import errno
import io
import os
import random
import subprocess
from typing import Any

from common import MIB, NODE, REMOTE, URL, command, data, filesystem, raises
from relay import Relay

import flashnet


def file_objects() -> None:
    contents = data(MIB + 777)
    command("put", "-", f"{REMOTE}/file", stdin=contents)
    choose = random.Random(1)
    for options in ({}, {"block_size": 0}, {"block_size": 5000}, {"cache_type": "bytes"}):
        with filesystem().open(f"{URL}/file", **options) as file:
            model = io.BytesIO(contents)
            assert file.size == len(contents)
            for _ in range(120):
                length = choose.choice((0, 1, 100, 4096, 70000, 300000))
                buffers = bytearray(length), bytearray(length)
                match choose.randrange(4):
                    case 0:
                        offset = choose.choice((choose.randrange(MIB), MIB + 700, len(contents)))
                        assert file.seek(offset) == model.seek(offset)
                    case 1:
                        assert file.read(length) == model.read(length)
                    case 2:
                        assert file.readinto(buffers[0]) == model.readinto(buffers[1])
                        assert buffers[0] == buffers[1]
                    case 3:
                        assert file.readline() == model.readline()
                assert file.tell() == model.tell()
        with raises(ValueError):
            file.read(1)
    assert list(filesystem().open(f"{URL}/file")) == list(io.BytesIO(contents))


def ranges() -> None:
    first, second = data(100000, 1), data(5000, 2)
    relay, fs = Relay(), filesystem()
    fs.pipe({f"{URL}/a": first, f"{URL}/b": second})
    session = flashnet.Session(relay.remote)

    numbers, tail, beyond = array.array("I", [0] * 100), bytearray(b"x" * 20), bytearray(5)
    with session.open("a") as file:
        assert session.read_into([(file, 8, numbers), ("b", 4990, tail), (b"a", MIB, beyond)]) == [
            400, 10, 0]
        assert numbers.tobytes() == first[8:408] and tail == second[4990:] + b"x" * 10
        with raises(BufferError):
            session.read_into([(file, 0, b"constant")])
        with raises(ValueError, text="negative"):
            session.read_into([(file, -1, tail)])

    bounds = [None, 0, 7, 4999, 5000, 10**30, -1, -100, -10**30]
    starts, ends = zip(*((start, end) for start in bounds for end in bounds))
    before = relay.exchanges
    assert fs.cat_ranges([f"{relay.remote}/b"] * len(starts), starts, ends) == [
        second[start:end] for start, end in zip(starts, ends)]
    assert relay.exchanges - before < 12, "the ranges did not travel together"

    paths = [f"{URL}/a", f"{URL}/gone", f"{relay.remote}/b", URL, "127.0.0.1:1/open/a"]
    results = fs.cat_ranges(paths, 1, 3)
    assert [results[0], results[2]] == [first[1:3], second[1:3]]
    assert [type(results[index]) for index in (1, 3, 4)] == [
        FileNotFoundError, IsADirectoryError, ConnectionRefusedError]
    with raises(FileNotFoundError):
        fs.cat_ranges(paths[:2], 0, 1, on_error="raise")
    assert fs.cat(f"{URL}/[ab]") == {f"{REMOTE}/a": first, f"{REMOTE}/b": second}
    assert fs.cat(paths[:2], on_error="omit") == {f"{REMOTE}/a": first}


def more_files_than_handles() -> None:
    """Each spelling of the path is opened by itself, so one file serves for all."""
    contents = data(5000)
    session = flashnet.Session(REMOTE)
    with session.open("file", "wb") as writer:
        writer.write(contents)
    paths = ["".join("./" if number >> bit & 1 else ".//" for bit in range(13)) + "file"
             for number in range(4200)]
    expected = [contents[number:number + 9] for number in range(len(paths))]
    for sources in (paths, [session.open("file") for _ in paths]):
        some: Any = [(source, at, at + 9) for at, source in enumerate(sources)]
        assert session.read(some) == expected


def one_version() -> None:
    session, old = flashnet.Session(REMOTE), data(MIB)
    command("put", "-", f"{REMOTE}/file", stdin=old)
    with session.open("file") as file:
        start = file.read(10)
        command("put", "-", f"{REMOTE}/file", stdin=data(MIB, 2))
        assert start + file.read() == old

    unchecked = flashnet.Session(REMOTE, detect_changes=False).open("file")
    with session.open("file") as file:
        file.read(10)
        subprocess.run(["fio", "--name=overwrite", f"--ioengine={os.environ['ENGINE']}",
                        f"--host={NODE}", f"--filename={file.name.partition('/')[2]}",
                        "--rw=write", "--size=8k", "--output=/dev/null"], check=True)
        with raises(OSError, errno.ESTALE, "has changed"):
            file.read()
        with raises(OSError, errno.ESTALE):
            session.read_into([(file, 0, bytearray(10))])
    assert unchecked.read()[8192:] == data(MIB, 2)[8192:]
