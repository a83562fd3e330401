# SPDX-License-Identifier: GPL-2.0-only
"""Usage: guards.py CHECK [PATH]. What the node refuses to a client without the library's checks."""
import os
import stat
import struct
import sys

from plain_client import (ACCESS, BAD_HANDLE, CREATE, INVALID, IS_DIRECTORY, MKDIR, NOT_PERMITTED, OK,
                          OPEN, OUTSIDE, PUBLISH, READ_ONLY, REMOVE, REOPEN, SETATTR, STALE, STAT,
                          SYMLINK, Client, node_status, on_node, parse_file)

MKNODE, LINK, READLINK, GETXATTR, SETXATTR, STAGE, STATFS, LOCK, ALLOCATE, APPEND = range(19, 29)
COMMIT, CHECKSUM, COPY = range(29, 32)
NO_XATTR, LOCKED, NO_LOCKS = 31, 32, 33
LONG, WRITE, WHOLE_MODE = 1 << 15, 1, 1 << 5
DIRECTORY, MOVE = 1 << 1, 1 << 3
NO_ID = bytes(20)
NONE, SHARED, EXCLUSIVE = range(3)


class LongClient(Client):
    def ask(self, op, path=b"", second=b"", data=b"", body=b"", flags=0, handle=0, start=NO_ID,
            new_start=NO_ID, target=NO_ID, staged=0):
        scope = start + new_start + target + struct.pack(">HH4xI", len(path), len(second), staged)
        return self.call(op, path + second + data, scope + body, LONG | flags, handle)

    def status_of(self, *arguments, **options):
        return self.ask(*arguments, **options)[0]

    def id_of(self, path):
        status, attr = self.ask(STAT, path)
        assert status == OK, status
        return attr[36:56]

    def mknode(self, path, mode, text=b""):
        return self.status_of(MKNODE, path, text, body=struct.pack(">I4x", mode))

    def chmod(self, path, mode):
        return self.status_of(SETATTR, path, body=struct.pack(">12xI24x", mode), flags=WHOLE_MODE)

    def lock(self, handle, kind, first, last):
        return self.status_of(LOCK, body=struct.pack(">QQI4x", first, last, kind), handle=handle)


def there(script):
    return on_node(f"cd {os.environ['POOL']}; {script}").strip()


def start_ids():
    there("""mkdir -p open/in/gone fixed/private/below; touch open/in/file fixed/text
        touch fixed/private/below/file""")
    client = LongClient()
    inner, gone, other = map(client.id_of, (b"open/in", b"open/in/gone", b"fixed"))
    below = client.id_of(b"fixed/private/below")
    assert client.status_of(STAT, b"open/file", start=inner) == OK
    assert client.status_of(STAT, b"open/..", start=inner) != OK
    assert client.status_of(STAT, b"open/file", start=inner, target=gone) == STALE

    # An id is no right: the export that takes writes does not hold this directory.
    assert client.status_of(REMOVE, b"open/text", start=other) == OUTSIDE
    assert client.status_of(LINK, b"open/stolen", b"open/text", new_start=other) == OUTSIDE
    assert client.status_of(LINK, b"open/stolen", b"fixed/text") != OK

    there("rmdir open/in/gone; mkdir open/in/gone; chmod 700 fixed/private")
    assert client.status_of(STAT, b"open", start=gone) == STALE
    assert client.status_of(STAT, b"fixed/file", start=below) == ACCESS
    there("mv open/in moved-out")
    assert client.status_of(STAT, b"open/file", start=inner) == OUTSIDE
    assert there("ls fixed/text; ls open/stolen 2>/dev/null || :") == "fixed/text"


def links_stay_text():
    there("mkdir outside; echo secret >outside/text")
    client = LongClient()
    assert client.mknode(b"open/up", stat.S_IFLNK, b"../outside") == OK
    assert client.mknode(b"open/text", stat.S_IFLNK, b"../outside/text") == OK
    before = there("stat -c '%a %h %s' outside/text")
    assert client.status_of(OPEN, b"open/text") == SYMLINK
    assert client.status_of(OPEN, b"open/up/text") == SYMLINK
    assert client.status_of(LINK, b"open/copy", b"open/up/text") == SYMLINK
    assert client.chmod(b"open/text", 0o777) == SYMLINK
    assert client.status_of(SETXATTR, b"open/text", b"user.a", b"b") == NOT_PERMITTED
    assert client.status_of(LINK, b"open/twin", b"open/text") == OK
    assert there("stat -c '%a %h %s' outside/text; readlink open/twin") == f"{before}\n../outside/text"


def no_privileges():
    """The export's user is root."""
    there("""cd open; touch plain program; chmod 4750 program; mknod -m 600 device c 1 3
        setfattr -n trusted.note -v hidden plain""")
    client = LongClient()
    for kind in stat.S_IFCHR, stat.S_IFBLK, stat.S_IFREG | stat.S_ISUID:
        assert client.mknode(b"open/new", kind | 0o755) == NOT_PERMITTED
    for bit in stat.S_ISUID, stat.S_ISGID:
        assert client.chmod(b"open/plain", bit | 0o755) == NOT_PERMITTED
    assert client.mknode(b"open/fifo", stat.S_IFIFO | 0o6666) == OK
    assert client.status_of(CREATE, b"open/made", body=struct.pack(">8xI4x", 0o6755)) == OK
    assert there("find open/fifo open/made open/plain -perm /6000") == ""

    for name in b"trusted.note", b"security.capability", b"security.selinux", b"system.other":
        assert client.status_of(SETXATTR, b"open/plain", name, bytes(20)) == NOT_PERMITTED
    assert client.status_of(GETXATTR, b"open/plain", b"trusted.note", body=bytes(8)) == NO_XATTR
    assert b"trusted" not in client.ask(GETXATTR, b"open/plain", body=bytes(8))[1]

    open_to_all = struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 7, -1, 32, 7, -1)
    for name in b"open/program", b"open/device":
        assert client.status_of(LINK, b"open/kept", name) == NOT_PERMITTED
        assert client.status_of(SETXATTR, name, b"system.posix_acl_access", open_to_all) != OK
    assert client.chmod(b"open/device", 0o666) != OK
    assert there("stat -c '%a %h' open/program open/device") == "4750 1\n600 1"


def read_only():
    there("echo text >fixed/file")
    client = LongClient()
    file = client.open(b"fixed/file")
    assert client.mknode(b"fixed/new", stat.S_IFIFO) == READ_ONLY
    assert client.status_of(LINK, b"fixed/new", b"fixed/file") == READ_ONLY
    assert client.status_of(MKDIR, b"fixed/new", body=bytes(8)) == READ_ONLY
    assert client.status_of(SETXATTR, b"fixed/file", b"user.a", b"b") == READ_ONLY
    assert client.chmod(b"fixed/file", 0o777) == READ_ONLY
    assert client.status_of(APPEND, data=b"more", handle=file.handle) != OK
    assert client.status_of(ALLOCATE, body=struct.pack(">QQ", 0, 4096), handle=file.handle) != OK
    assert client.lock(file.handle, EXCLUSIVE, 0, 0) != OK
    assert client.lock(file.handle, SHARED, 0, 0) == OK
    assert there("cat fixed/file") == "text"


def staging():
    there("touch open/log")
    client = LongClient()
    file = client.open(b"open/log", WRITE)
    assert client.status_of(APPEND, data=b"x", handle=file.handle, staged=100) == INVALID
    for staged in range(0, 65536, 8192):
        assert client.status_of(STAGE, data=bytes(8192), staged=staged) == OK
    assert client.status_of(STAGE, data=b"x", staged=65536) != OK
    assert client.status_of(APPEND, data=b"x", handle=file.handle, staged=8192) == INVALID
    assert client.status_of(STAGE, data=b"first ") == OK
    assert client.status_of(APPEND, data=b"last", handle=file.handle, staged=6) == OK
    assert client.status_of(APPEND, data=b"again", handle=file.handle, staged=6) == INVALID
    assert there("cat open/log") == "first last"


def lock_limit():
    """The test has set max_open_files to 8."""
    there("touch open/ranges")
    client = LongClient()
    handle = client.open(b"open/ranges", WRITE).handle
    for first in range(0, 80, 10):
        assert client.lock(handle, EXCLUSIVE, first, first + 4) == OK
    assert client.lock(handle, EXCLUSIVE, 100, 100) == NO_LOCKS
    assert client.lock(handle, NONE, 2, 2) == NO_LOCKS
    assert client.lock(handle, EXCLUSIVE, 5, 4) == INVALID
    assert node_status()["locks"] == 8
    assert client.lock(handle, NONE, 0, 4) == OK
    assert client.lock(handle, EXCLUSIVE, 100, 100) == OK


def lock_takeover():
    there("touch open/held")
    session = os.urandom(16)
    holder = LongClient(session=session, serial=1)
    handle = holder.open(b"open/held", WRITE).handle
    body = holder.id_of(b"open/held") + struct.pack(">II", 1, handle)
    assert holder.lock(handle, EXCLUSIVE, 0, 9) == OK

    def reopen(client):
        status, reply = client.ask(REOPEN, b"open/held", body=body, flags=WRITE)
        assert status == OK, status
        return client.lock(parse_file(reply).handle, EXCLUSIVE, 0, 9)

    assert reopen(LongClient(session=os.urandom(16), serial=2)) == LOCKED
    assert reopen(LongClient(session=session, serial=2)) == OK


def copying():
    there("""echo text >fixed/original; echo text >open/target; mkdir open/room
        touch open/room/leaver""")
    client = LongClient()
    original, directory = client.open(b"fixed/original"), client.open(b"open", DIRECTORY)
    target, reader = client.open(b"open/target", WRITE), client.open(b"open/target")

    def copy(source, handle, offset=0, length=2):
        return client.status_of(COPY, body=struct.pack(">QQQI4x", offset, length, 0, source),
                                handle=handle)

    def move(file, path):
        return client.status_of(PUBLISH, path, body=struct.pack(">Q16x", file.verifier), flags=MOVE,
                                handle=file.handle)

    assert copy(target.handle, original.handle) == READ_ONLY
    assert copy(original.handle, reader.handle) == BAD_HANDLE
    assert copy(directory.handle, target.handle) == IS_DIRECTORY
    assert copy(original.handle, target.handle, 2**63 - 2, 2**64 - 1) != OK
    assert LongClient().status_of(COPY, body=struct.pack(">24xI4x", original.handle),
                                  handle=target.handle) == BAD_HANDLE
    assert copy(0, target.handle) == copy(2**32 - 1, target.handle) == BAD_HANDLE
    assert client.status_of(CHECKSUM, body=bytes(24), handle=directory.handle) == IS_DIRECTORY
    assert client.status_of(COMMIT, b"fixed") == READ_ONLY
    assert move(reader, b"open/moved") == BAD_HANDLE

    there("chattr +a open/target")
    assert copy(original.handle, target.handle) == NOT_PERMITTED
    there("chattr -a open/target; touch open/program; setcap cap_net_raw=ep open/program")
    assert move(client.open(b"open/program", WRITE), b"open/target") == NOT_PERMITTED

    there("echo old >single; flashnet-ctl register single --write --public")
    single = client.open(b"single", WRITE)
    there("mv single kept; echo new >single")
    assert move(single, b"single") == OUTSIDE
    assert there("cat single kept; flashnet-ctl unregister single >/dev/null") == "new\nold"

    leaver = client.open(b"open/room/leaver", WRITE)
    there("mv open/room room")
    assert move(leaver, b"open/back") == STALE
    assert there("cat fixed/original open/target; ls room") == "text\ntext\nleaver"


def print_id(path):
    print(LongClient().id_of(path.encode()).hex())


globals()[sys.argv[1]](*sys.argv[2:])
