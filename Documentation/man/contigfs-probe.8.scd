contigfs-probe(8)

# NAME

contigfs-probe - say which contigfs pool a device belongs to

# SYNOPSIS

*contigfs-probe* [*--json*] _device_

# DESCRIPTION

The devices of a pool are its numbered _members_. This program prints a
member's identity as udev properties, one _NAME_=_value_ a line. It writes nothing
to the device. It fails on a disk of an md array, a reformatted disk, and the
other devices that *mount.contigfs*(8) lists under *WHAT IS NOT A MEMBER*.

*blkid*(8) does not know contigfs. A udev rule runs this program instead, and
makes the links in _/dev/disk/by-uuid_ and _/dev/disk/by-label_ that *fstab*(5)
needs.

*ID_FS_TYPE*, *ID_FS_USAGE*
	Always contigfs and filesystem.

*ID_FS_UUID*, *ID_FS_UUID_ENC*
	The pool's UUID, which all its members share.

*ID_FS_LABEL*, *ID_FS_LABEL_ENC*
	The pool's label, if it has one, with unsafe characters replaced or escaped.

*CONTIGFS_MEMBER*, *CONTIGFS_MEMBERS*
	This member's number, from 1, and how many the pool has.

*CONTIGFS_COPIES*
	How many copies the pool keeps. If several, the udev rule offers the device to
	its mounted pool, with *flashnet-ctl pool rejoin*.

*CONTIGFS_DOUBTFUL*
	1, if the first superblock has lost its magic number or the device has
	shrunk. If another device has the same UUID or label, udev's links then lead
	to that one.

# OPTIONS

*--json*
	Print a JSON object instead, with *uuid*, *label*, *member*, *members*,
	*copies* and *doubtful*. The label is empty if there is none, and bytes that are not UTF-8
	become U+FFFD.

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# EXIT STATUS

0 on success, 1 if the device cannot be read or is no member of a pool, 2 for
wrong usage.

# EXAMPLE

```
contigfs-probe /dev/nvme0n1
```

# SEE ALSO

*mount.contigfs*(8), *mkfs.contigfs*(8), *udev*(7)
