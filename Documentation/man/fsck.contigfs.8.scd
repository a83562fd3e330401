fsck.contigfs(8)

# NAME

fsck.contigfs - check and repair a contigfs pool

# SYNOPSIS

*fsck.contigfs* [*-n*|*-y*|*-p*] [_option_]... _device_...

*fsck.contigfs* [*-n*|*-y*|*-p*] [_option_]... *UUID=*_uuid_|*LABEL=*_label_

# DESCRIPTION

Checks every structure and every checksum of a pool that is not mounted. Members
that are not named are searched for among the machine's block devices. For a
mounted pool there is *flashnet-ctl scrub*.

A crash or a power cut calls for no check. Run this when the kernel's log asks
for it, or when a scrub has found damage.

Each problem gets a line. Whatever cannot be saved is listed at the end, by path,
in lines that start with "Lost:". A repair does the following:

- It falls back to the other superblock, and gives up a damaged part of the
  journal or of the map.
- It drops damaged blocks. In a file, they become holes, which read as zeros.
- It rebuilds a damaged directory from the entries that can still be read.
- It makes a new inode, which only root can use, for contents whose inode is gone.
- It links files without a name into _/lost+found_, as _#inode_.
- It corrects link counts, block counts, the inode bitmap and the orphan list.

A repair may need a few new blocks. On a full pool it takes them from the spare,
up to 1/128 of the capacity. The pool then takes no new data until as many have
been freed.

A pool of a later version, or with an unknown incompatible or read-only feature,
is refused and left unchanged. If the file system's header is damaged, its
features cannot be known, and a repair makes a new header without any.

# OPTIONS

*-n*, *--dry-run*
	Change nothing. The repairs are made in memory, so the output says what *-y*
	would do and lose. This is the default.

*-y*, *--repair*
	Repair the pool.

*-p*, *-a*, *--preen*
	Do nothing, and succeed. This is how the system runs it at boot.

*-f*, *--force*
	With *-p*, check as with *-n*.

*-m*, *--metadata-only*
	Do not read the files' data.

*--json*
	Print one JSON object at the end, with *device*, *clean*, *repaired*, *inodes*,
	*size* and *used* in bytes, *problems* and *losses*. A problem has a *text*, and
	an *inode* if it concerns one. A loss has a *path* and a *text*; the path starts
	with "inode _number_" if it cannot be traced to the root. If the check is not
	finished, *error* takes the place of the three numbers. Nothing is printed if a
	device cannot be opened, or if *-p* skips the check.

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# EXIT STATUS

The sum of:

[- 0
:[ The pool is clean.
|  1
:  Problems were repaired.
|  4
:  Problems are left.
|  8
:  The check could not be finished.
|  16
:  Wrong usage.

# SEE ALSO

*fsck*(8), *mkfs.contigfs*(8), *flashnet-ctl*(8)
