# SPDX-License-Identifier: GPL-2.0-only
"""Usage: exports.py CHECK [ARGUMENT...]. The requests of exports.bats, one by one."""
import itertools
import os
import random
import struct
import subprocess
import sys

from plain_client import *

WRITE, DIRECTORY = 1, 2
EXCLUSIVE, TRUNCATE, TEMPORARY, RESERVE = 1, 2, 4, 8
NOREPLACE, MTIME, KEEP_MODE = 1, 2, 4
SET_MODE, SET_MTIME = 1, 2

USERS, GROUPS = (1001, 1002, 1003), (2001, 2002, 2003)
READERS = [(user, groups) for user in (*USERS, 1004)
           for groups in ("2004", "2001", "2002", "2003", "2003,2001")]


def attr_of(body):
    """Returns the mode and the modification time."""
    return struct.unpack_from(">24xq24xH", body)[::-1]


def create(client, path, size=0, mode=0o644, flags=0, handle=0):
    status, body = client.call(CREATE, path, struct.pack(">QI4x", size, mode), flags, handle)
    return status, None if status else parse_file(body)


def publish(client, file, path, flags=0, mtime=0, directory=0):
    body = struct.pack(">QqII", file.verifier, mtime, 0, directory)
    return client.call(PUBLISH, path, body, flags, file.handle)


def put(client, path, mode, flags=0):
    file = create(client, path, mode=mode, flags=TEMPORARY)[1]
    status, body = publish(client, file, path, flags)
    assert (status, client.call(CLOSE, handle=file.handle)[0]) == (OK, OK), path
    return attr_of(body)[0]


def set_attributes(client, path, flags, mode=0, mtime=0, nanoseconds=0, handle=0):
    return client.call(SETATTR, path, struct.pack(">qII", mtime, nanoseconds, mode), flags, handle)


def rename(client, old, new, handle=0, directory=0):
    return client.call(RENAME, old + new, struct.pack(">II", len(old), directory), 0, handle)[0]


def scatter_permissions(directory, paths, seed, rights):
    """Gives each path an owner, a group, a mode and perhaps an ACL for another user and group."""
    print("seed", seed)
    chance, text = random.Random(seed), ""
    for path in paths:
        entries = ["user:", "group:", "other:"]
        (owner, user), (group, named_group) = chance.sample(USERS, 2), chance.sample(GROUPS, 2)
        if chance.random() < 0.5:
            entries += [f"user:{user}", f"group:{named_group}", "mask:"]
        text += f"# file: {path}\n# owner: {owner}\n# group: {group}\n"
        text += "".join(f"{entry}:{chance.choice(rights)}\n" for entry in entries) + "\n"
    with open(os.environ["SHARED"] + "/permissions", "w") as listing:
        listing.write(text)
    on_node(f"cd {directory}; setfacl --restore={listing.name}")


def ask_readers(directory, paths):
    """Returns each (user, groups, path) for which the node's kernel allows reading."""
    loop = f'for p in {" ".join(paths)}; do test ! -r $p || echo $0 $p; done'
    script = "".join(f"setpriv --reuid {user} --regid 2004 --groups {groups} "
                     f"dash -c '{loop}' '{user} {groups}'\n" for user, groups in READERS)
    return {tuple(line.split()) for line in on_node(f"cd {directory}\n{script}").splitlines()}


def only_what_everybody_may_read(seed):
    directories = [f"d{number}" for number in range(12)]
    files = [f"{directory}/{name}" for directory in directories for name in "abcd"]
    on_node(f"""mkdir $POOL/world; cd $POOL/world; mkdir {" ".join(directories)}
        touch {" ".join(files)}; flashnet-ctl register $POOL/world""")
    scatter_permissions("$POOL/world", directories + files, seed, ["r-x"] * 12 + ["--x", "r--", "---"])
    allowed, client, served = ask_readers("$POOL/world", files), Client(), 0
    for path in files:
        public = all((str(user), groups, path) in allowed for user, groups in READERS)
        wanted = OK if public else ACCESS
        assert client.call(OPEN, b"world/" + path.encode())[0] == wanted, path
        assert Client(b"world/" + path.encode()).status == wanted, path
        served += public
    assert 0 < served < len(files)


def private_directories_tell_nothing():
    on_node("""mkdir -p $POOL/above/world/d/e; cd $POOL/above/world; echo text >d/e/f
        flashnet-ctl register $POOL/above/world --name below""")
    client, again = Client(session=b"reader"), Client(session=b"reader")
    inner = client.open(b"below/d/e", DIRECTORY).handle
    file_id = client.call(OPEN, b"f", handle=inner)[1][52:72]
    for change, undo in (("700 d", "755 d"), ("705 d", "755 d"), ("750 ..", "755 ..")):
        on_node(f"cd $POOL/above/world; chmod {change}")
        for op, path in ((STAT, b"e"), (STAT, b"absent"), (OPEN, b"e/f"), (LIST, b""), (LIST, b"e")):
            assert client.call(op, b"below/d/" + path, bytes(8))[0] == ACCESS, (change, op, path)
        assert client.call(OPEN, b"f", handle=inner)[0] == ACCESS
        for path in (b"below/d/e/f", b"below/absent"):
            assert again.call(REOPEN, path, file_id)[0] == ACCESS, (change, path)
        on_node(f"cd $POOL/above/world; chmod {undo}")
    on_node("cd $POOL/above/world; chmod 711 d")
    assert client.call(LIST, b"below/d", bytes(8))[0] == ACCESS
    assert again.call(REOPEN, b"below/d/e/f", file_id)[0] == OK
    on_node("cd $POOL/above; mv world moved")
    assert again.call(REOPEN, b"below/d/e/f", file_id)[0] == OK
    on_node("cd $POOL/above; mv moved world; chmod 600 world/d/e/f")
    for path in (b"below/d/e/f", b"below"):
        assert again.call(REOPEN, path, file_id)[0] != OK


def replacing_never_widens(seed):
    files = [f"{export}/{number}" for export in ("root", "user") for number in range(40)]
    on_node(f"""mkdir -p $POOL/mixed/root $POOL/mixed/user; cd $POOL/mixed; touch {" ".join(files)}
        chown 1005 user; setfacl -d -m u:1004:r,g:2002:r root user
        flashnet-ctl register root --write --public --user root
        flashnet-ctl register user --write --public --user 1005:2001""")
    scatter_permissions("$POOL/mixed", files, seed, ["rw-", "r--", "r--", "--x", "---"])
    before, chance, client = ask_readers("$POOL/mixed", files), random.Random(seed), Client()
    for path in files:
        put(client, path.encode(), chance.choice([0o644, 0o666, 0o755, 0o640, 0o604]))
    after = ask_readers("$POOL/mixed", files)
    assert after and after <= before, sorted(after - before)


def replacing_keeps_what_it_can():
    on_node("""cd $POOL/open; touch public private asked shared; chmod 600 private asked
        chown 1001:2001 shared; chmod 640 shared; setfacl -m u:1002:r shared""")
    client = Client()
    assert put(client, b"open/public", 0o755) == 0o755
    assert put(client, b"open/public", 0o600) == 0o600
    assert put(client, b"open/private", 0o755) == 0o700
    assert put(client, b"open/asked", 0o644, KEEP_MODE) == 0o644
    before = on_node("cd $POOL; getfacl -n open/shared")
    put(client, b"open/shared", 0o644)
    assert on_node("cd $POOL; getfacl -n open/shared") == before


def attributes_are_set():
    on_node("""cd $POOL/open; mkdir -m 3777 team; touch plain program ../fixed/plain
        chmod 4700 program; ln -s plain link; mkfifo fifo""")
    client = Client()
    assert client.features & 0x18 == 0x18
    status, body = set_attributes(client, b"open/plain", SET_MODE | SET_MTIME, 0o7640, -5)
    assert (status, attr_of(body)) == (OK, (0o640, -5))
    file = client.open(b"open/plain", WRITE)
    assert attr_of(set_attributes(client, b"", SET_MTIME, 0, 9, handle=file.handle)[1]) == (0o640, 9)
    assert set_attributes(client, b"open/plain", SET_MODE | SET_MTIME, 0, 0, 10**9)[0] == INVALID
    assert attr_of(client.call(STAT, b"open/plain")[1]) == (0o640, 9)
    assert attr_of(set_attributes(client, b"open/team", SET_MODE, 0o750)[1])[0] == 0o3750
    assert attr_of(set_attributes(client, b"open/program", SET_MODE, 0o755)[1])[0] == 0o755
    for path, refusal in (b"open/link", SYMLINK), (b"open/fifo", NOT_REGULAR), (b"fixed/plain", READ_ONLY):
        assert set_attributes(client, path, SET_MODE, 0o777)[0] == refusal
    on_node("chattr +a $POOL/open/plain")
    for flags in SET_MODE, SET_MTIME:
        assert set_attributes(client, b"open/plain", flags)[0] == NOT_PERMITTED
    on_node("chattr -a $POOL/open/plain")
    reading = client.open(b"open/plain").handle
    assert set_attributes(client, b"", SET_MODE, 0o777, handle=reading)[0] == BAD_HANDLE


def paths_start_at_directories():
    client = Client()
    at = top = client.open(b"open", DIRECTORY).handle
    for _ in range(20):
        assert client.call(MKDIR, b"n" * 255, struct.pack(">I4x", 0o755), handle=at)[0] == OK
        status, body = client.call(OPEN, b"n" * 255, flags=DIRECTORY, handle=at)
        assert (status, parse_file(body).rkey) == (OK, 0)
        at = parse_file(body).handle
    file = create(client, b"deep", 5, flags=TEMPORARY, handle=at)[1]
    assert publish(client, file, b"deep", directory=at)[0] == OK
    assert client.call(LIST, b"", bytes(8), handle=at)[1].endswith(b"\0\4deep")
    assert rename(client, b"deep", b"open/shallow", handle=at) == OK
    assert rename(client, b"open/shallow", b"./back", directory=at) == OK
    assert client.call(REMOVE, b"back", handle=at)[0] == OK
    assert attr_of(set_attributes(client, b"", SET_MODE, 0o700, handle=at)[1])[0] == 0o700

    fixed = client.open(b"fixed", DIRECTORY).handle
    assert client.call(STAT, b"..", handle=top)[0] == OUTSIDE
    assert client.call(STAT, b"x", handle=file.handle)[0] == NOT_DIRECTORY
    assert client.call(REMOVE, b"", flags=1, handle=at)[0] == NOT_PERMITTED
    assert client.call(EXTENTS, body=bytes(8), handle=at)[0] == IS_DIRECTORY
    assert client.call(OPEN, b"open", flags=DIRECTORY | WRITE)[0] == IS_DIRECTORY
    assert client.call(MKDIR, b"x", bytes(8), handle=fixed)[0] == READ_ONLY
    assert rename(client, b"n" * 255, b"x", handle=top, directory=fixed) == OUTSIDE

    on_node(f"mv $POOL/open/{'n' * 255} $POOL/gone")
    for op, path in (STAT, b""), (LIST, b""), (STAT, b"absent"), (MKDIR, b"x"), (CREATE, b"x"):
        assert client.call(op, path, bytes(16), handle=at)[0] == OUTSIDE, op
    assert client.call(CLOSE, handle=at)[0] == OK


def refusals_change_nothing():
    survey = "cd $POOL/open; stat -c '%n %s %b %a %y %z' . *; cat old"
    on_node("cd $POOL/open; echo precious >old; touch locked; chmod 600 locked; chattr +i locked")
    client, before = Client(), on_node(survey)
    for size, refusal in (1 << 30, NO_SPACE), (1 << 63, TOO_BIG):
        for path in b"open/new", b"open/old":
            for flags in RESERVE, RESERVE | TRUNCATE, RESERVE | TEMPORARY:
                assert create(client, path, size, flags=flags)[0] == refusal
    old = client.open(b"open/old", WRITE)
    assert client.call(RESIZE, body=struct.pack(">Q", 1 << 30), flags=2, handle=old.handle)[0] == NO_SPACE
    assert publish(client, old, b"open/new", MTIME, 1)[0] == INVALID

    file = create(client, b"open/new", flags=TEMPORARY)[1]
    attributes = attr_of(client.call(STAT, handle=file.handle)[1])
    assert publish(client, file, b"open/old", NOREPLACE | MTIME, 1)[0] == EXISTS
    assert publish(client, file, b"open/locked", MTIME, 1)[0] == NOT_PERMITTED
    assert attr_of(client.call(STAT, handle=file.handle)[1]) == attributes
    assert on_node(survey) == before

    # Less than is free, but perhaps not with the map that it needs.
    free = int(on_node("chattr -i $POOL/open/locked; stat -f -c %a $POOL")) * 4096
    if create(client, b"open/new", free, flags=RESERVE)[0] == OK:
        client.call(REMOVE, b"open/new")
    assert client.call(STAT, b"open/new")[0] == NOT_FOUND


def truncation_reserves():
    on_node("yes | head -c 100000 >$POOL/open/used")
    client = Client()
    for size in 5000, 300000:
        file = create(client, b"open/used", size, flags=RESERVE | TRUNCATE)[1]
        assert file.size == size and client.read(file.rkey, 0, 5000) == bytes(5000)
        assert struct.unpack_from(">8xQ", client.call(STAT, handle=file.handle)[1])[0] == -size % 4096 + size
        client.write(file.rkey | 1, 0, b"used")


def leases_are_waited_for():
    client = Client()
    client.open(b"open/opened", WRITE)
    assert create(client, b"open/emptied", flags=TRUNCATE)[1].size == 0


def changes_are_announced(program):
    on_node("mkdir $POOL/open/watched")
    with subprocess.Popen(node_command(f"{program} $POOL/open/watched"), text=True,
                          stdout=subprocess.PIPE) as watcher:
        assert watcher.stdout and watcher.stdout.readline() == "watching\n"
        client = Client()
        at = client.open(b"open/watched", DIRECTORY).handle
        for name in b"resized", b"punched", b"emptied":
            file = create(client, name, 8192 * (name == b"punched"), 0o600, handle=at)[1]
            if name == b"resized":
                client.call(RESIZE, body=struct.pack(">Q", 9), handle=file.handle)
            if name == b"punched":
                client.call(PUNCH, body=struct.pack(">QQ", 0, 4096), handle=file.handle)
            client.call(CLOSE, handle=file.handle)
        create(client, b"emptied", flags=TRUNCATE, handle=at)
        set_attributes(client, b"resized", SET_MODE, 0o644, handle=at)
        rename(client, b"resized", b"moved", at, at)
        client.call(REMOVE, b"moved", handle=at)
        put(client, b"open/watched/published", 0o600)
        for name in b"directory", b"end":
            client.call(MKDIR, name, struct.pack(">I4x", 0o700), handle=at)
        events = [event for event in watcher.stdout.read().split() if "#" not in event]
    # inotify merges an event with an equal one just before it, if that is still unread.
    assert [event for event, _ in itertools.groupby(events)] == """
        create:resized modify:resized close:resized create:punched modify:punched close:punched
        create:emptied close:emptied modify:emptied attrib:resized from:resized to:moved delete:moved
        to:published close:published create:directory""".split(), events


def unregistering_ignores_a_freeze():
    on_node("mkdir $POOL/brief; flashnet-ctl register $POOL/brief --write --public")
    client = Client()
    file = create(client, b"brief/file", 4096, flags=TEMPORARY)[1]
    on_node("fsfreeze -f $POOL")
    try:
        on_node('flashnet-ctl unregister brief; test -z "$(grep -s evict /proc/[0-9]*/stack)"')
        assert client.call(STAT, handle=file.handle)[0] == STALE
    finally:
        on_node("fsfreeze -u $POOL")


def unregistering_can_be_killed():
    client = Client()
    file = create(client, b"stalled/file", 4096)[1]
    client.write(file.rkey, 0, b"text")
    client.read(file.rkey, 0, 1)
    on_node("dmsetup --noudevsync suspend --nolockfs stalled")
    try:
        client.request(SYNC, handle=file.handle)
        on_node("""until grep -qs export_op_sync /proc/[0-9]*/stack; do sleep 0.1; done
            flashnet-ctl unregister stalled &
            until grep -qs export_revoke /proc/$!/stack; do sleep 0.1; done
            kill -KILL $!; ! wait $!""")
        assert Client(b"stalled/file").status == NO_EXPORT
    finally:
        on_node("dmsetup --noudevsync resume stalled")
    assert client.reply()[0] == OK


def a_new_key_revokes(old, new):
    def authenticated(key_file):
        client = Client()
        with open(key_file, "rb") as key:
            return client.call(AUTH, body=client.auth_body(key.read().strip()))[0], client

    on_node(f"""mkdir $POOL/locked; echo text >$POOL/locked/file; cp {old} /run/key
        flashnet-ctl register $POOL/locked --plaintext --key-file /run/key
        flashnet-ctl save /run/saved""")
    client = authenticated(old)[1]
    file = client.open(b"locked/file")
    on_node("flashnet-ctl restore /run/saved")
    assert client.call(STAT, handle=file.handle)[0] == OK
    on_node(f"cp {new} /run/key; flashnet-ctl restore /run/saved")
    assert has_ended(client, lambda: client.read(file.rkey, 0, 1))
    assert authenticated(old)[0] == BAD_SECRET
    assert authenticated(new)[1].open(b"locked/file").size == 5


globals()[sys.argv[1]](*sys.argv[2:])
