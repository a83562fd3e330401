# SPDX-License-Identifier: GPL-2.0-only
"""Checks of remotes, names, links, errors and options."""
import errno
import os
import pickle
import subprocess
import sys
from pathlib import Path

import fsspec
from common import DIRECTORY, NODE, REMOTE, URL, command, filesystem, names, on_node, raises

import flashnet
from flashnet._native import PORT


def run(program: str, **environment: str) -> str:
    return subprocess.run([sys.executable, "-c", program], env=os.environ | environment, check=True,
                          stdout=subprocess.PIPE, text=True).stdout.strip()


def remotes() -> None:
    command("put", "-", f"{REMOTE}/file", stdin=b"hello")
    assert run(f"import fsspec; print(fsspec.open('{URL}/file').open().read())") == "b'hello'"
    assert run("import sys; sys.modules['fsspec'] = None; import flashnet\n"
               f"print(flashnet.Session('{REMOTE}').stat('file').size)") == "5"
    fs = filesystem()
    for node in (NODE, f"{NODE}:", f"{NODE}:{PORT}", f"FlashNet://{NODE}:{PORT}", "fd00::1",
                 "[fd00::1]:", f"flashnet://[fd00::1]:{PORT}"):
        assert flashnet.Session(f"{node}/{DIRECTORY}").open("file").read() == b"hello"
        assert list(fs.cat(f"{node}/{DIRECTORY}/f*").values()) == [b"hello"]
    with fsspec.open(f"flashnet://[fd00:0:0:0:0:0:0:1]:{PORT}/{DIRECTORY}/file") as file:
        assert file.read() == b"hello"
    with raises(ConnectionRefusedError):
        fs.ls(fs._strip_protocol("[::1]:1/open"))
    with raises(ValueError, text="eight groups"):
        fsspec.open(f"flashnet://[fd00::1]/{DIRECTORY}/file")
    for remote, why in (("http://a/b", "unknown scheme"), ("a:0/b", "bad port"),
                        ("/b", "no node"), ("me@a/b", "no user name")):
        with raises(ValueError, text=why):
            fs.ls(remote)
    assert fs.ls(NODE, detail=False) == [f"{NODE}/fixed", f"{NODE}/open"]


def odd_names() -> None:
    fs = filesystem()
    odd = ["a?b", "a-b", "a#b", "a%20b", "a b", "x[1]", "x1", "é", os.fsdecode(b"\xff\xfe"), "a\nb"]
    for name in odd:
        with fsspec.open(f"{URL}/{name}", "wb") as file:
            file.write(os.fsencode(name))
    assert fs.ls(URL, detail=False) == sorted(f"{REMOTE}/{name}" for name in odd)
    for name in odd:
        with fsspec.open(f"{URL}/{name}") as file:
            assert file.read() == fs.cat(f"{URL}/{name}") == os.fsencode(name)
    assert on_node(odd[-2]) == b"\xff\xfe"
    fs.rm([f"{URL}/a?b", f"{URL}/x[1]"])
    assert len(fs.ls(URL)) == len(odd) - 2 and fs.exists(f"{URL}/a-b") and fs.exists(f"{URL}/x1")
    with raises(ValueError):
        fs.cat_file(f"{URL}/a\0b")


def links() -> None:
    fs = filesystem()
    fs.pipe(f"{URL}/blobs/1f", b"weights")
    fs.makedirs(f"{URL}/snapshots/main")
    for name, target in {"snapshots/main/model": "../../blobs/1f", "latest": "snapshots/main",
                         "snapshots/blobs": "../blobs", "loop": "loop", "dangling": "nothing",
                         "up": "../../fixed", "absolute": "/etc/passwd"}.items():
        fs.symlink(target, f"{URL}/{name}")
    for path in ("snapshots/main/model", "latest/model", "latest/../../blobs/1f"):
        assert fs.open(f"{URL}/{path}").read() == fs.cat(f"{URL}/{path}") == b"weights"
        assert fs.size(f"{URL}/{path}") == 7
    [entry] = fs.ls(f"{URL}/latest")
    assert (entry["type"], entry["size"], entry["islink"]) == ("file", 7, True)
    for name, number in (("loop", errno.ELOOP), ("up", errno.EXDEV), ("absolute", errno.EXDEV),
                         ("../../fixed", errno.EXDEV)):
        for call in (fs.open, fs.info, fs.ls, fs.touch):
            with raises(OSError, number):
                call(f"{URL}/{name}")
    assert fs.lexists(f"{URL}/dangling") and not fs.exists(f"{URL}/dangling")

    fs.pipe({f"{URL}/latest/model": b"new", f"{URL}/latest/deep/file": b"deep"})
    assert on_node("blobs/1f") == b"new" and on_node("snapshots/main/deep/file") == b"deep"
    fs.rm(f"{URL}/snapshots", recursive=True)
    assert on_node("blobs/1f") == b"new" and "snapshots" not in names()


def trees() -> None:
    fs, local = filesystem(), Path(os.environ["BATS_TEST_TMPDIR"])
    (local / "tree/inner").mkdir(parents=True)
    (local / "tree/inner/file").write_bytes(b"contents")
    fs.put(str(local / "tree"), f"{URL}/tree", recursive=True)
    identity = fs.info(f"{URL}/tree/inner/file")["identity"]
    fs.mv(f"{URL}/tree", f"{URL}/moved")
    assert fs.info(f"{URL}/moved/inner/file")["identity"] == identity
    fs.symlink("inner", f"{URL}/moved/link")
    with raises(OSError, errno.EINVAL, "onto itself"):
        fs.mv(f"{URL}/moved/inner/file", f"[fd00::1]/{DIRECTORY}/moved/inner/file")
    fs.mv(f"{URL}/moved", f"[fd00::1]/{DIRECTORY}/far")
    assert names() == ["far"] and fs.cat(f"{URL}/far/link/file") == b"contents"
    fs.cp(f"{URL}/far/inner/file", f"{URL}/copy")
    fs.get(f"[fd00::1]/{DIRECTORY}/copy", str(local / "back"))
    assert (local / "back").read_bytes() == b"contents"
    fs.pipe(f"{URL}/.flashnet-partial/tree/file", b"unfinished")
    assert fs.find(URL) == [f"{REMOTE}/{name}" for name in ("copy", "far/inner/file", "far/link")]


def errors() -> None:
    fs = filesystem()
    fs.touch(f"{URL}/file")
    fs.makedirs(f"{URL}/full/inner")
    for kind, number, call, path in (
            (FileNotFoundError, errno.ENOENT, fs.open, f"{URL}/gone"),
            (FileNotFoundError, errno.ENOENT, fs.ls, f"{NODE}/no-export"),
            (FileNotFoundError, errno.ENOENT, filesystem(auto_mkdir=False).touch, f"{URL}/no/file"),
            (FileNotFoundError, errno.ENOENT, fs.touch, f"{NODE}/no-export/file"),
            (FileNotFoundError, errno.ENOENT, fs.rm, f"{URL}/gone"),
            (FileExistsError, errno.EEXIST, fs.mkdir, f"{URL}/full"),
            (IsADirectoryError, errno.EISDIR, fs.open, f"{URL}/full"),
            (IsADirectoryError, errno.EISDIR, fs.touch, f"{URL}/full"),
            (IsADirectoryError, errno.EISDIR, fs.rm, f"{URL}/full"),
            (NotADirectoryError, errno.ENOTDIR, fs.info, f"{URL}/file/inner"),
            (NotADirectoryError, errno.ENOTDIR, fs.makedirs, f"{URL}/file/inner"),
            (OSError, errno.ENOTEMPTY, fs.rmdir, f"{URL}/full"),
            (OSError, errno.EROFS, fs.touch, f"{NODE}/fixed/file"),
            (PermissionError, errno.EPERM, fs.rm, NODE),
            (ConnectionRefusedError, errno.ECONNREFUSED, fs.exists, "127.0.0.1:1/open"),
            (ConnectionRefusedError, errno.ECONNREFUSED, fs.find, "127.0.0.1:1/open")):
        with raises(kind, number):
            call(path)
    [error] = fs.cat_ranges([f"{URL}/gone"], 0, 1)
    assert (error.filename, error.strerror) == (f"{REMOTE}/gone", "no such file or directory")

    with raises(TypeError, text="name the node in each path"):
        filesystem(host=NODE)
    for option in ({"timeout": 0}, {"reconnect": float("nan")}, {"connections": 65}):
        with raises(ValueError, text=next(iter(option))):
            filesystem(**option)
    with raises(ValueError, text="mode"):
        fs.open(f"{URL}/file", "r+b")
    with raises(OSError, errno.EINVAL, "unknown transport"):
        filesystem(transport="pigeon").ls(URL)
    # The tests' network has no RDMA device.
    with raises(OSError, errno.ENODEV, "no iWARP device"):
        filesystem(transport="verbs").ls(URL)


def keys() -> None:
    key_file, url = os.environ["KEY_FILE"], f"flashnet://{NODE}/locked/file"
    secret = Path(key_file).read_text().split()[-1]
    fs = filesystem(key_file=key_file)
    fs.pipe(url, b"private")
    with raises(FileNotFoundError, text="no such export"):
        fsspec.open(url).open()
    os.environ["FLASHNET_KEY_FILE"] = key_file
    file = fsspec.open(url).open()
    del os.environ["FLASHNET_KEY_FILE"]
    assert pickle.loads(pickle.dumps(file)).read() == b"private"
    for thing in (fs, file, fs.session(url)[0]):
        assert secret not in f"{thing!r} {vars(thing)} {pickle.dumps(thing)!r}"

    try:
        filesystem(key_file=secret)
        raise AssertionError("a secret was taken for a file's name")
    except FileNotFoundError as error:
        assert secret not in repr(error)
    wrong = Path(os.environ["BATS_TEST_TMPDIR"], "wrong.key")
    wrong.write_text(secret[::-1])
    with raises(PermissionError, errno.EKEYREJECTED):
        filesystem(key_file=wrong).cat(url)
    with raises(PermissionError, text="only encrypted connections"):
        filesystem(key_file=key_file, plaintext=True).cat(url)

    grant = Path(os.environ["BATS_TEST_TMPDIR"], "grant")
    grant.write_bytes(subprocess.check_output(["flashnet", "grant", "--key-file", key_file,
                                               "--read-only", "--length", "4", f"{NODE}/locked/file"]))
    assert filesystem(key_file=grant).cat_file(url, 1, 4) == b"riv"
    with filesystem(key_file=grant).open(url) as part:
        assert part.read(2) + part.readline(2) == b"priv"
    with raises(PermissionError, text="the grant does not allow"):
        filesystem(key_file=grant).cat(url)
