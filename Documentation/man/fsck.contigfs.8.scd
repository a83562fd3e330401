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

No check is needed after a crash or a power cut. Run this when the kernel's log asks
for it, or when a scrub has found damage.

Each device of a pool is a numbered _member_, which starts with two
superblocks. The _map_ is a tree whose _leaves_ say where each block is stored. The
_journal_ holds the latest changes to the map.

Each problem is printed on a line. A repair does the following:

- In a pool with copies, it checks them all, and rewrites each bad one from a good
  one. The rest of this list applies only where no copy is good.
- If one of a member's superblocks is damaged, it uses the other.
- If both are, and the pool has one copy and its original devices, it rebuilds
  them from the other members, provided that only the start of the member is
  destroyed and all the rest is up to date. Name such a member on the command
  line, since a search cannot find it.
- It rebuilds the upper levels of the map from the leaves.
- It skips a damaged block of the journal, and replays the rest.
- It marks a file's blocks as lost if they are damaged, or if the leaf of the map
  that led to them is. They then read as errors (EIO) until each is rewritten
  whole, or is removed by truncating or punching a hole.
- It rebuilds a damaged directory from the entries that can still be read.
- It makes a new inode, which only root can use, for contents whose inode is gone.
  Such a file ends after the last byte of its last block that is not zero.
- If the kernel has replaced a damaged metadata block by an empty one, to keep the
  pool in use, it completes that repair and reports what was lost.
- It links files without a name into _/lost+found_, as _#inode_.
- It corrects link counts, block counts, the inode bitmap and the orphan list.

A repair may need a few new blocks. On a full pool it takes them from the space
that is withheld for garbage collection, up to 1/128 of the capacity. The pool then
takes no new data until as many blocks have been freed. If those blocks are too few
for _/lost+found_, mount the pool, delete some files, and repair it again.

A pool of a later version, or with an unknown incompatible or read-only feature,
is refused and left unchanged.

# LOSSES

Every path that has lost anything is listed at the end, in a line of the form
"Lost: _path_: _what_". A file with several names is listed under each. Where the
names themselves are lost, their directory is listed. Control characters and
backslashes in a path are written as a backslash and three octal digits.

A repair keeps these lines in the pool, in _/lost+found/losses-N.txt_, with the
first number _N_ that is free. It also raises the change counter of each file
whose contents are affected, so that remote caches notice.

If a block of the journal is lost, fsck cannot know which files it concerned. So
every path is then listed as having lost "possibly its latest changes", and may
read as it did earlier. The same happens if the map has lost some leaves together
with the nodes above them, and nothing of those nodes can be read.

With a leaf, the record of where a sparse file had holes is lost too. So some holes
in that part of the file may read as errors along with the data. A line that says
"some of" the bytes means that intact blocks lie among them.

If there are too many such holes to mark each as lost, fsck marks that whole part
of the map instead. FlashNet 1.0.0 can then mount the pool only read-only, and only
after a clean unmount. It may also get errors for other blocks of that file. To make
the pool writable for 1.0.0, rewrite, truncate or delete the listed files, and run
*-y* again.

# INTERRUPTION

A repair can be interrupted at any point, by a signal or a power cut, and run
again. The interruption causes no further loss, and the second run lists the
losses of both. Once a repair has begun to list them, it ignores SIGHUP, SIGINT
and SIGTERM.

A block that cannot be read counts as damaged only while the rest of its device
can be. If a device stops answering, the run ends as if it had been interrupted.

If a repair was interrupted at a point where writing to the pool would do harm, the
pool can only be mounted read-only until the repair has been run again. If it had not
yet marked all lost blocks, the pool cannot be mounted at all until then.

# OPTIONS

*-n*, *--dry-run*
	Change nothing. The repairs are made in memory, so the output says what *-y*
	would do and lose. This is the default.

*-y*, *--repair*
	Repair the pool.

*-p*, *-a*, *--preen*
	Do nothing, and succeed. This is how the system runs it at boot. Without *-f*,
	*-m* and *--accept-stale* are refused.

*-f*, *--force*
	Check even with *-p*, as *-n* does. *-n* and *-y* always check.

*-m*, *--metadata-only*
	Do not read the files' data, except to verify a member that has lost both
	superblocks.

*--accept-stale*
	Accept an old copy of a member, which is otherwise refused. What was written to
	the member since the copy is lost. Use this only if the current member is gone,
	because it cannot rejoin the pool afterwards. Try it with *-n* first.

*--degraded*
	Go on even if the missing members may hold newer data, as the mount option
	*degraded* does.

*--json*
	Print one JSON object at the end, with *device*, *checked*, *clean*, *repaired*,
	*degraded*, *inodes*, *size* and *used* in bytes, *problems* and *losses*. A problem has a
	*text*, and an *inode* if it concerns one. A loss has a *path* and a *text*.
	After a repair with losses, *list* is the path of their list in the pool. If the
	check is not finished, *error* replaces *inodes*, *size* and *used*. If *-p*
	skips the check, there are only *device* and *checked*, which is false. Nothing
	is printed if a device cannot be opened.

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
:  The check could not be finished, or its report could not be written.
|  16
:  Wrong usage.

# SEE ALSO

*fsck*(8), *mkfs.contigfs*(8), *flashnet-ctl*(8)
