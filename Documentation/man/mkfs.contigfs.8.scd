mkfs.contigfs(8)

# NAME

mkfs.contigfs - make a contigfs pool

# SYNOPSIS

*mkfs.contigfs* [_option_]... _device_...

*mkfs.contigfs --erase* [*-f*] _device_...

# DESCRIPTION

Makes a pool of 1 to 32 block devices or image files, with an empty file system
on it. The devices may differ in size, and have sectors of 512 or 4096 bytes.

With several devices, the pool keeps two copies of everything, on different
devices, and outlives the loss of any one. With one copy, *losing any device loses
the pool*. *flashnet-ctl*(8) changes the devices and the number of copies later.

These are always refused: a device that is mounted or otherwise in use, also
through a loop device; one that is zoned, takes no writes or has sectors of more
than 4096 bytes; a path of a multipath device; a partition on a disk of an md
array; and two devices that overlap, through partitions, loop devices, linear
device-mapper tables or two paths to one drive. One that holds a pool,
a partition table or any signature that *blkid*(8) knows is refused unless *-f*
is given. Nothing is changed until all devices have been accepted. Then the old
signatures and partitions are erased.

A _size_ is spelled as in *flashnet*(1): 4k and 4KiB are 4096 bytes, 4kB is 4000,
and 1.5G works.

# OPTIONS

*-c*, *--copies* _n_
	Keep 1, 2 or 3 copies, and at most one on each device. FlashNet 1.0.0 can
	open only a pool with one.

*-L*, *--label* _label_
	Name the pool, in up to 63 bytes.

*-f*, *--force*
	Overwrite what the devices hold.

*-s*, *--spare* _percent_
	Withhold this share of the raw space, 1 to 90, for garbage collection. With
	more, random writes to a full pool are faster and wear the devices less.

*-S*, *--segment-size* _size_
	The unit of garbage collection: a power of two from 32k to 32M. A number
	without a unit counts KiB. The default grows with the pool.

*-z*, *--size* _size_
	Use only the first _size_ bytes of each device.

*-o*, *--owner* _uid_:_gid_
	The owner of the root directory, by default 0:0.

*-K*, *--no-discard*
	Do not discard the devices first.

*--erase*
	Make no pool, but retire the devices: erase their superblocks, so that no
	mount finds them. They are discarded too, unless *-K* is given, but that is no
	secure erase. A device that holds anything but a pool needs *-f*.

*-q*, *--quiet*
	Print errors only.

*--json*
	Print the summary as a JSON object, with *uuid*, *label*, *size* (the capacity),
	*raw_size*, *copies*, *segments*, *segment_size* and *devices*, each with its *device* and
	*size*. Sizes are in bytes. With *--erase*, there is only the array *erased*.
	*-q* suppresses this too.

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage.

# EXAMPLE

```
mkfs.contigfs -L pool /dev/nvme0n1 /dev/nvme1n1
mount -t contigfs /dev/nvme0n1 /srv/pool
```

# SEE ALSO

*mount.contigfs*(8), *fsck.contigfs*(8), *flashnet-ctl*(8)
