mount.contigfs(8)

# NAME

mount.contigfs - mount a contigfs pool

# SYNOPSIS

*mount -t contigfs* [*-o* _options_] _device_|*UUID=*_uuid_|*LABEL=*_label_ _directory_

*mount.contigfs* _device_|*UUID=*_uuid_|*LABEL=*_label_ _directory_ [*-fnsv*] [*-o* _options_]

# DESCRIPTION

The devices of a pool are its _members_. *mount*(8) runs *mount.contigfs*, which
searches the machine's block devices for the members that were not named, and shows
the kernel's reason if the mount is refused.

A pool with one copy needs all its members. The mount fails, and names the member,
if one is missing, is an old copy, has shrunk, or belongs to another pool. It also
fails if there are two copies of one member: name the right one with *device=*.

A pool with more copies mounts _degraded_, without some members, if the others hold
a copy of everything. Those must also be more than half of the members that were
last in use; a member whose loss they have recorded does not count. Otherwise the
mount needs *degraded*. A member that is behind is brought up to date. Members that
were each written without the other are refused together.

When systemd runs it, as at boot, it first searches for up to 60 seconds while
members are missing whose loss is not on record. It recognizes systemd by
*INVOCATION_ID* in the environment; without that, it does not wait.

Since any member can leave it, a pool that has copies, or has ever changed its
members, shows *contigfs:*_uuid_ as its source. Mounting it again on the same
directory, as *mount -a* then does, succeeds with a message and changes nothing.

*UUID=* and *LABEL=* need the udev rule that runs *contigfs-probe*(8).

# WHAT IS NOT A MEMBER

The devices below can show a member's superblock without being that member. A
search skips them, and naming one is an error, here and in *fsck.contigfs*(8) and
*contigfs-probe*(8):

- A leg of an md array, which is one of its disks, whether the array runs or not.
- A device that another block device is built on, and a path of a multipath device.
- A partition of any of those.
- A disk that has since got a partition table or another format.
- Such a leg or reformatted disk, even after *wipefs*(8) has erased its signature.

The contents of files are never mistaken for the signature of another format.

If a partition starts where its disk does, the partition is the member if it is
large enough, and otherwise the disk is.

A member has two superblocks, and mounts with either. A device is _doubtful_ if
its first superblock has lost its magic number, or if it has shrunk. A search
takes a doubtful device for retired, and skips it, in two cases: an intact device
of another pool has the same label, or an intact copy of the same member is at
least as recent.

*wipefs*(8) does not know contigfs, and leaves a member as it is. To retire one,
run *mkfs.contigfs --erase*.

To use a mirror's leg as a plain member, run *mdadm --zero-superblock* on it,
with *--force* and *--metadata* if it was wiped. If a member was given a
partition table by mistake, zero its first 4 KiB and run *fsck.contigfs*(8).

# OPTIONS

*-f*
	Find the members, and mount nothing.

*-n*
	Accepted, and has no effect: _/etc/mtab_ is never written.

*-s*
	Ignore unknown mount options, with a warning.

*-v*
	Name the members.

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# MOUNT OPTIONS

Beside those that all file systems take:

*device=*_path_
	A further member. Repeat it for each, in any order. The kernel itself does
	not search, so *mount*(2) needs them all. With *UUID=* or *LABEL=*, it must
	be of that pool.

*degraded*
	Go on even if the missing members may hold newer data, which is then given up.
	Give it by hand, and never in *fstab*(5): with it, two halves of a pool can
	each be written alone.

*serial=*_text_
	The serial number of the *device=* before it, or else of the source, for
	messages. *mount.contigfs* gives it by itself.

*commit=*_seconds_
	How long a change to names and attributes may wait before it is made durable,
	up to 3600. The default is 5. File data first waits for the kernel's
	writeback.

*discard*, *nodiscard*
	Whether the drives are told to discard freed space. The default is *discard*.

*acl*, *user_xattr*, *iversion*
	Accepted, and always on.

An unknown option is refused. A remount cannot change *commit=*, *discard*,
*degraded* or *dirsync*, nor add a member with *device=*. A second mount of a mounted pool cannot
change those either, nor *sync* or *lazytime*. A mount that asks for such a change
is refused.

A read-only mount writes nothing, even after a crash. A writable one finishes
interrupted deletions in the background, so free space may go on rising.

# EXAMPLE

In _/etc/fstab_:

```
LABEL=pool  /srv/pool  contigfs  nofail,x-systemd.before=flashnet.service  0  0
```

systemd does not order a *nofail* mount against services. The second option makes
it remove the exports at shutdown before it unmounts their pool. The last field
must stay 0: *fsck.contigfs*(8) does not wait for late members.

# SEE ALSO

*mount*(8), *mkfs.contigfs*(8), *fsck.contigfs*(8), *contigfs-probe*(8)
