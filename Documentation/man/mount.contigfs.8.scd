mount.contigfs(8)

# NAME

mount.contigfs - mount a contigfs pool

# SYNOPSIS

*mount -t contigfs* [*-o* _options_] _device_|*UUID=*_uuid_|*LABEL=*_label_ _directory_

*mount.contigfs* _device_|*UUID=*_uuid_|*LABEL=*_label_ _directory_ [*-fnsv*] [*-o* _options_]

# DESCRIPTION

*mount*(8) runs *mount.contigfs*, which finds the members that were not named
among the machine's block devices, and shows the kernel's reason if the mount is
refused. A member that is missing, stale, shrunken or from another pool is refused
by name. So are two copies of one member: name the right one with *device=*.

When systemd runs it, as at boot, it searches for up to 60 seconds while members
are missing. It tells that by *INVOCATION_ID* in the environment; without that,
a missing member fails the mount at once.

*UUID=* and *LABEL=* need the udev rule that runs *contigfs-probe*(8).

# WHAT IS NOT A MEMBER

These devices can show a member's superblock. A search passes over them, and
naming one is an error, here and in *fsck.contigfs*(8) and *contigfs-probe*(8):

- A leg of an md array, which is one of its disks, whether the array runs or not.
- A device that another one lies on, and a path of a multipath device.
- A partition of any of those.
- A disk that has since got a partition table or another format.
- A leg or such a disk after *wipefs*(8).

What files hold never counts, even where it looks like another format.

If a partition starts where its disk does, the partition is the member if it is
large enough, and otherwise the disk is.

A member has two superblocks, and mounts with either. A device is _doubtful_ if
its first superblock has lost its magic number, or if it has shrunk. A search
passes over a doubtful device when a sound one has its label and is in another
pool, or is a copy of it that is no older.

*wipefs*(8) does not know contigfs, and leaves a member as it is. To retire one,
zero its first 64 KiB, as with *blkdiscard -z -l 64K*.

To use a mirror's leg as a plain member, run *mdadm --zero-superblock* on it,
with *--force* and *--metadata* if it was wiped. If a member was given a
partition table by mistake, zero its first 4 KiB and run *fsck.contigfs*(8).

# OPTIONS

*-f*
	Find the members, and mount nothing.

*-n*
	Do not write _/etc/mtab_, as is always the case.

*-s*
	Pass over unknown mount options, with a warning.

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

*commit=*_seconds_
	How long a change to names and attributes may wait before it is made durable,
	up to 3600. The default is 5. File data first waits for the kernel's
	writeback.

*discard*, *nodiscard*
	Whether freed segments are discarded. The default is *discard*.

*acl*, *user_xattr*, *iversion*
	Accepted, and always on.

An unknown option is refused. A remount cannot change *commit=*, *discard* or
*dirsync*, nor add a member with *device=*. A second mount of a mounted pool cannot
change those, *sync* or *lazytime*. Both are refused if they ask to.

A read-only mount writes nothing, even after a crash. A writable one finishes
interrupted deletions in the background, so free space may go on rising.

# EXAMPLE

In _/etc/fstab_:

```
LABEL=pool  /srv/pool  contigfs  nofail,x-systemd.before=flashnet.service  0  0
```

systemd does not order a *nofail* mount against services. The second option has
it remove the exports at shutdown before it unmounts their pool. The last field
must stay 0: *fsck.contigfs*(8) does not wait for late members.

# SEE ALSO

*mount*(8), *mkfs.contigfs*(8), *fsck.contigfs*(8), *contigfs-probe*(8)
