flashnet(1)

# NAME

flashnet - read and write the files that a FlashNet storage node exports

# SYNOPSIS

*flashnet* [_OPTION_...] _COMMAND_ _OPERAND_...

# DESCRIPTION

*flashnet* needs no root, no module and no RDMA hardware. Traffic is encrypted
if there is a *--key-file*. A _LOCAL_ of *-* is standard input or output. A _REMOTE_ is one of

	_HOST_[:_PORT_][/_EXPORT_[/_PATH_]]++
_HOST_:/_EXPORT_[/_PATH_]++
*flashnet://*_HOST_[:_PORT_][/_EXPORT_[/_PATH_]]

with an IPv6 address in brackets. The port is 20050 by default, or 20051 for *rdma*. _PATH_ is never
percent-encoded. Local and remote paths may have any length.

A _copy_ is *get*, *put* or *cp*. What *put*, *cp*, *sync*, *mkdir*, *mv* and *rm* have done
on a node is durable when they succeed.

Two remotes are on the _same node_ if they have the same port, and their hosts are
spelt alike but for case. A name and its address count as two nodes.

## Local or remote

An operand of *sync* or *sum* may be either. The first rule that fits decides:

. It is local if it has no slash, or starts with a slash or a dot.
. It is remote if the part before the first slash has a colon, or is an IPv4
  address.
. It is local if that part is a local directory, or only slashes follow it.
. Otherwise it is remote.

So *./*_PATH_ is always local, and *flashnet://*... is always remote.

## Patterns

The path of a remote source may have the wildcards \*, ? and [...], quoted to keep
them from the shell. That applies to *ls*, *get*, *cp*, *cat*, *sum*, *du*, *mv* and *rm*,
and *put* expands local patterns. As in a shell, a wildcard matches neither a slash
nor a leading dot. If a file has the pattern itself as its name, only that file
is meant. A pattern without a match is a missing file. Several matches need a
directory as their destination.

# COMMANDS

*ls* [*-l*] [*-r*] _REMOTE_
	List a directory, or the exports that this client may use, in the order of
	the names' bytes. A tree is printed as it is read, and only the directories
	above the current entry are kept in memory. The matches of a pattern are
	listed themselves, by their whole paths.

*stat* _REMOTE_
	Describe a file.

*get* [*-r*] _REMOTE_... [_LOCAL_]
	Copy from the node, keeping holes, modification times, and the permissions
	that the umask allows. _LOCAL_ is the working directory by default.

*put* [*-r*] _LOCAL_... _REMOTE_
	Copy to the node, keeping holes, modification times and permissions.

*cp* [*-r*] _REMOTE_... _REMOTE_
	Copy between remotes, keeping what *put* keeps. On the same node, even between
	exports, the data does not cross the network. Between two nodes it passes
	through this client.

*sync* _SOURCE_ _DESTINATION_
	Make _DESTINATION_ a copy of _SOURCE_, and send only the files that differ. At
	least one of them is remote. See *SYNC*.

*cat* _REMOTE_...
	Write files to standard output. Fails if one changes while it is read.

*sum* _REMOTE_|_LOCAL_...
	Print each file's CRC32C, as eight hexadecimal digits, and its name. A local
	file is read. For a remote one the node combines the checksums that it stores,
	so damage on its drives goes unseen: *flashnet-ctl scrub* reads the data. A
	CRC32C detects accidents, not forgery.

*df* _REMOTE_...
	Show the size, the used space and the free space of the pool that holds each
	path, in bytes. A node without a path stands for all the exports that this
	client may use.

*du* _REMOTE_...
	Show the space that each tree takes, in bytes. Holes take none, and a file
	with several hard links counts once.

*mkdir* [*-p*] _REMOTE_...
	Make directories.

*mv* _REMOTE_... _REMOTE_
	Rename, or move into a directory, within one export.

*rm* [*-r*] _REMOTE_...
	Remove files or empty directories.

*mount* [*-o* _OPTIONS_] [*--foreground*] _REMOTE_ _DIRECTORY_
	Mount a directory of the node on _DIRECTORY_, so that any program can use its
	files. This runs *mount.flashnet*(8), which leaves a daemon to serve the mount.
	Unmount with *fusermount3 -u* _DIRECTORY_.

	It takes *--key-file*, *--plaintext*, *--transport*, *--timeout*, *--reconnect* and *--json*. If *-o*
	sets the same thing, *-o* wins. *--quiet* has no effect. A mount has one
	connection, so *--connections* above 1 is refused.

*grant* [_REMOTE_]
	Print a _grant_: a key file that allows less than the one in *--key-file*, which
	may be a grant itself. This connects to no node. The limits are the path of the
	_REMOTE_, *--read-only*, *--expires*, and the bytes of *--offset* and *--length*. At
	least one must be given, and one that is wider than the key file's is refused.
	If the output is a new file, only its owner gets to read it.

# DIFFERENCES FROM CP, MV AND RM

A copy, *mv* and *rm* do what *cp*(1), *mv*(1) and *rm -d* do with the same
operands. The failure of one entry does not stop the others. These differences
are on purpose:

Atomic replacement
	A copy writes a new file, which gets its name only once it is whole. So the
	name never leads to a part of a file; see also *RESUMING*. Other hard links
	keep the old contents. *put* and *cp* replace a write-protected file without
	asking for *-f*.

Writing in place
	A destination that a rename cannot replace is written in place, and so not
	atomically. That applies to a file whose directory does not allow the
	rename, and for *get* also to a device, a pipe, a bind mount, and an open
	descriptor such as /dev/stdout. Such a file keeps its permissions, and a
	failed copy leaves it empty. *put* and *cp* refuse a device or a pipe on the
	node.

Files that change
	If a file changes while it is copied, the copy starts over, and fails after
	four attempts. A copy into a pipe cannot start over, so it fails at once.

Times and modes
	Files, and the directories that a copy makes, get those of their sources,
	without the setuid, setgid and sticky bits. A directory that was there keeps
	its mode. See also *PERMISSIONS OF A REPLACED FILE*.

Links in a tree
	A symbolic link is copied as a link, with the same target, unless *-L* is
	given. Names that are hard links to one file stay so. A name gets a file of
	its own instead if the destination refuses the link, or if the link could
	give a replaced file more readers.

Links as sources
	*put* follows a symbolic link that is named as an operand. A remote one needs
	*-L*, except that *cp -r* copies the link itself, and so does *get -r* into a
	directory that exists.

Links as destinations
	The node follows no symbolic link and no "..", so *put*, *cp* and *mv* replace a
	link there. *mv* does not let a link replace a file, since the link may lead to
	that very file. *get -r* follows no link below its destination: a file
	replaces the link, and a directory fails. Without *-r*, *get* into a directory
	refuses a link there that leads out of it.

Special files
	Inside a tree, devices, FIFOs and sockets are reported and not copied. If one
	is named as an operand, *put* reads from it.

Exit status
	*-n* fails if the name exists. *rm -r* does not fail if another client
	removes a part of the tree first.

# SYNC

If _SOURCE_ is a directory, _DESTINATION_ becomes the copy of it, with or without a
slash at the end of either. It is made if it is missing, but its parent is not.
If _SOURCE_ is a file and _DESTINATION_ a directory, the copy goes into that.

A file is sent if its size or its modification time differs, or with *--checksum*
if its size or its CRC32C does. It is sent whole, and replaces the old one
atomically: *sync* never writes in place. A file that is not sent still gets its
source's mode and time. What is in the way and of another type is replaced, but a
directory that is not empty only with *--delete*.

*sync* keeps modification times, holes, symbolic links, hard links, FIFOs and
sockets. It keeps modes too, whatever the umask and the replaced file's mode are.
It does not keep owners, groups, ACLs, extended attributes, or the setuid, setgid
and sticky bits of anything but a directory. A device is reported and not copied.
A hard link that the destination refuses becomes a copy, with a warning.

*--delete* removes files last, so the destination needs room for the old and the
new together. It removes nothing if a part of the source could not be listed.

Memory grows with the largest directory, and with the numbers of directories, of
files with several hard links, and of names to delete. A copy, unless it has
*--atomic*, keeps all the names of its tree in memory.

## Filters

For each name, the first *--include* or *--exclude* whose pattern matches decides. A
name that none matches is included. An excluded name is neither copied nor
deleted, and an excluded directory is not entered. As with *rsync*(1):

- A pattern that starts with a slash is matched from the top of the tree. Any
  other may start at any name of the path.
- A pattern that ends in a slash matches only directories.
- \*, ? and [...] match within a name, and \*\* matches slashes too.
- _DIRECTORY_/\*\*\* matches the directory and all that is in it.

# ATOMIC TREES

With *--atomic*, a copy builds each directory operand under a private name, and
gives it its own with one rename. Readers find all of the tree or none of it. If
any entry fails, the tree is not published. The option implies *-r* and
*--keep-mode*, and refuses an operand that is not a directory.

The new name must not exist, unless *-f* is given. The two trees then change places
in one step, and the old one is removed with all that it holds. The destination
needs room for both. To replace a directory, and not copy into it, name its parent
as the destination or use *-T*.

# RESUMING

If a copy or *sync* is interrupted, or loses its node for good, run it again. *sync*
skips the files that are done. A copy sends them again, unless it has *--atomic*.

A file of 32 MiB or more is written as a _partial_: under another name, in the
directory *.flashnet-partial* beside its destination. The next command that copies
the same version of the source to the same name compares the two by CRC32C, in
pieces of 2 MiB, and sends only what is missing or differs. If the source has
changed, the partial is removed and the file starts over. A partial on a node is
synced once a second, so a power cut there takes little of it. A file has no
partial, and so always starts over, if:

- the copy is on the same node, or from or into a pipe;
- the file is written in place;
- *.flashnet-partial* cannot be made, is another user's, or gives group or others
  any rights.

The unpublished tree of *--atomic* is a partial too, of any size and on the same
node as well. It is kept after a failure, and the next command keeps those of its
files that have their source's CRC32C, time and mode. If two commands build the
same tree on a node at once, the later takes it over, and the earlier fails. A tree
is not published if its source's directory has been replaced meanwhile.

A partial that has not changed for 7 days is removed by the next copy or *sync* into
its directory. A *sync --delete* that succeeds removes all those in its
destination, and *rm -r* removes them like any other file.

The name *.flashnet-partial* is reserved: no copy or *sync* takes it from a tree.

# SMALL FILES

Files of up to 1 MiB travel in _bundles_ of at most 256 files or 8 MiB. A bundle's
files share their round trips and one commit on the node. Each still gets its name
atomically. A bundle fills holes, so a file of over 64 KiB that has any is copied
by itself. So is one that fails in its bundle.

# PERMISSIONS OF A REPLACED FILE

Nobody can read a copy who could not read the file that it replaces, neither
afterwards nor while it is written. Of owner, group and others, those who could
read the old file get the source's bits, and the rest gain none. So a file of
mode 755 keeps it when it replaces one of mode 644, but gets 700 when it replaces
one of mode 600. Data from a pipe or a device takes
the old file's mode.

The copy takes over the old file's group and ACL where these decide who may
read it. If the user may not set them, the mode is narrowed instead.

Only with *--keep-mode*, *--atomic* or *sync* can a copy have more readers. *mv*
changes no file's permissions.

# LOST CONNECTIONS

For *mount*, see *mount.flashnet*(8) instead.

A lost connection is made again, even if the node reboots, and what was under
way is repeated. Files that are being written, or that were removed or replaced
while being read, survive a lost connection, even if the command is blocked on a
pipe for a long time.

On SIGHUP, SIGINT, SIGPIPE or SIGTERM, a command takes up to two seconds to close
its files on the node, which frees the space of an unfinished file that is not a
partial. If it dies without that, the node cannot tell it from one that will come
back, and keeps the files for the sum of *--timeout* and *--reconnect*.

A reboot of the node loses such an unfinished file, since it has no name. *put*
then sends the file again, unless more than 8 MiB of it came from a pipe. Of a
partial, only what the node has lost is sent again.

If *mkdir* has to repeat its request and finds that the directory exists, it
cannot tell whether its first attempt made it. Without *-p*, it then fails.

# OLDER NODES

A node of release 1.0 takes no path over 4,095 bytes, and cannot set a
directory's mode or time. *put -r* warns of that once, and leaves new
directories writable by their owner. Such a node keeps no group or ACL of a
replaced file, and *--keep-mode* fails there if it would add readers. It cannot
be mounted. It takes no grant, and a secret only with *--plaintext*.

It cannot be the destination of *sync* or *--atomic*, copy a file within itself, or
answer *sum*, *df* and *sync --checksum*. Symbolic links are not copied to or from
it, hard links become separate files, and no file resumes.

# OPTIONS

A command refuses an option that does not apply to it.

*-l*, *--long*
	Show mode, size and time too.

*--human-readable*
	*ls -l*, *df* and *du* show sizes with units. Not with *--json*.

*--depth* _N_
	*du* also shows the directories down to _N_ levels below each operand.

*-r*, *--recursive*
	Work on whole trees.

*-L*, *--dereference*
	A copy, *sync*, *cat* and *sum* follow the symbolic links in their sources. On a
	node, a link fails if its target is absolute or leads out of the export.

*--no-glob*
	Take \*, ? and [ in a path as they are.

*-T*, *--no-target-directory*
	The last operand of a copy or *mv* is the new name itself, even if it is a
	directory. There must be one source.

*--atomic*
	A copy publishes a whole tree in one step, or nothing. See *ATOMIC TREES*.

*--bwlimit* _RATE_
	A copy or *sync* moves at most _RATE_ bytes a second, in all its jobs together.
	_RATE_ is a size as for *--offset*, but a bare number counts KiB. 0 is no limit.

*-j*, *--jobs* _N_
	Work on _N_ files or bundles at a time; 4 by default, at most 64. Fewer are used
	if the hard limit on descriptors leaves no room for them.

*-n*, *--no-clobber*
	Fail if the new name exists.

*-f*, *--force*
	*get* replaces a write-protected file. If the destination is a symbolic link
	to such a file, it replaces the link. *rm* ignores missing files, and with
	*-r* makes directories writable so that it can empty them. With *--atomic*, a
	copy replaces the tree that is there; *put* and *cp* take *-f* only for that.

*--keep-mode*
	A copy gets the permissions that it would as a new file, even if more users
	can then read it than could read the file that it replaces.

*-p*, *--parents*
	*mkdir* makes parent directories too, and accepts those that exist. *put* and *cp*
	make the directories above their destination. They make the destination too
	if it ends in a slash, or there are several source operands.

*-c*, *--checksum*
	*sync* compares files of equal size by their CRC32C, as *sum* finds it, and not
	by their times.

*--delete*
	*sync* removes what the source lacks.

*--exclude* _PATTERN_, *--include* _PATTERN_
	*sync* leaves out what matches, or keeps it whatever a later *--exclude* says.
	Both may be repeated. See *Filters*.

*-v*, *--verbose*
	*sync* prints a line for each change: *copy*, *link*, *mkdir*, *delete*, or *update* for
	a mode or time, and then the path within the tree. Not with *--json*.

*--dry-run*
	*sync* prints those lines, or with *--json* the summary, and changes nothing.

*--offset* _SIZE_, *--length* _SIZE_
	The range for *cat* or *grant*. A size is a decimal or 0x number, with a unit in either
	case: K, M, G, T, P and E, alone or with i or iB, are powers of 1024, and
	with B powers of 1000. So 4k is 4096 bytes, 4kB is 4000, and 1.5KiB is 1536.

*--read-only*
	The *grant* allows no change.

*--expires* _WHEN_
	The *grant* ends after a number of s, m, h, d or w, such as 90m, or at a time with
	its zone, such as 2030-01-31T12:00:00Z. The node's clock decides.

*-o*, *--options* _LIST_
	The options for *mount*, separated by commas, such as *ro*, *allow_other* and
	*cache=*_SECONDS_. It may be repeated. *mount.flashnet*(8) has them all.

*--foreground*
	*mount* stays until the directory is unmounted, and logs to standard error.

*--progress*, *-q*, *--quiet*
	Show progress even without a terminal, or never.

*--json*
	Print listings, and a summary of what was changed, as JSON. Not for *cat*.

*--key-file* _FILE_
	Read the secret of a protected export, or a grant, from _FILE_, and encrypt with
	it. A regular file is read again for each reconnection, and a pipe only once.
	The default is $FLASHNET_KEY_FILE.

*--plaintext*
	Do not encrypt, although there is a key. The export must allow that.

*--source-key-file* _FILE_
	The secret for the source of *cp*, or of a *sync* between remotes. Without it,
	*--key-file* serves both sides. With it, even the same node counts as two, so
	the data passes through this client. An empty _FILE_ means that the source has
	no secret.

*--transport* *tcp*|*rdma*|*verbs*
	*rdma* uses any RDMA adapter, to a node that has run *flashnet-ctl listen --rdma*.
	*verbs* uses an iWARP device, to a TCP listener. Neither encrypts. The default is $FLASHNET_TRANSPORT, or *tcp*.

*--connections* _N_
	Spread each file over _N_ connections, at most 64.

*--timeout* _SECONDS_
	How long the node may be silent before a connection counts as lost; 30 by
	default.

*--reconnect* _SECONDS_
	How long to try to reconnect; 60 by default, but 49 days for *mount*. If this
	option is given, the first connection is tried for as long.

*-h*, *--help*, *-V*, *--version*
	Show a summary, or the version.

# JSON OUTPUT

Later versions only add fields, so ignore those that you do not know. Values are
whole numbers of up to 64 bits unless said otherwise.

*stat*
	An object: *name* (a string, made valid UTF-8), *type* (file, directory,
	symlink or special), *size* and *allocated* in bytes, *mode* (an octal
	string), *writable* (a boolean: the export takes writes), *mtime* (seconds
	since 1970) and *mtime_nsec*. *change* differs once the contents may have
	changed. *volume* (a hexadecimal string), *inode* and *generation* together
	identify the file permanently.

*ls*
	An array of such objects. In a directory, *name* is relative to it.

*get*, *put*, *cp*, *mkdir*, *mv*, *rm*
	One object for the whole command: the *files* and *directories* that it has
	dealt with, the *bytes* of those files, and *milliseconds*. Links count as files.

*sync*
	The same, for the files that it has copied and the directories that it has
	made. It adds the number of names *deleted*, and of files *unchanged*.

*sum*
	An array of objects: *name*, *crc32c* (a hexadecimal string) and *size*.

*df*
	An array of objects: *name*, the pool's *bytes*, *used_bytes* and *free_bytes*, and
	its inodes in *files* and *free_files*.

*du*
	An array of objects: *name*, the bytes *allocated*, the *size* of the files in
	all, and the numbers of *files* and *directories*.

*mount*
	One object, once the mount is ready: the strings *remote* (as given) and
	*directory* (an absolute path), and the daemon's *pid*.

*grant*
	One object: the strings *grant* (the line for a key file), *id* and *key* (its name
	and its secret's, as in the node's audit log), and the boolean *read_only*. If it
	has such limits, also the strings *path* and *expires*, and *offset* and *length*.

# EXIT STATUS

0 on success, 1 if anything failed, 2 for a mistake in the command line. *mount*
has the statuses of *mount.flashnet*(8), so a mount that fails gives 32.

# EXAMPLES

```
flashnet get -r 10.0.0.1/datasets/imagenet .
flashnet --reconnect 300 put -r run7 flashnet://10.0.0.1/ckpt/
flashnet get '10.0.0.1/datasets/train-*.tar' shards/
flashnet put --atomic step-900 10.0.0.1/ckpt/
flashnet cp -r 10.0.0.1/ckpt/step-900 10.0.0.2/archive/
flashnet sync --delete --exclude '*.tmp' ./cache 10.0.0.1/datasets/hf
flashnet sum model.bin 10.0.0.1/model.bin
flashnet cat 10.0.0.1/model.bin --offset 1G --length 4k
flashnet mount -o ro 10.0.0.1/datasets /mnt/data
flashnet grant --key-file a.key --read-only --expires 1h 10.0.0.1/ckpt/run7 >job.key
tar -c logs | flashnet put - '[fd00::1]/ckpt/logs.tar'
```

# SEE ALSO

*mount.flashnet*(8), *flashnet-ctl*(8), *libflashnet*(3)
