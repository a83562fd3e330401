flashnet(1)

# NAME

flashnet - read and write the files that a FlashNet storage node exports

# SYNOPSIS

*flashnet* [_OPTION_...] _COMMAND_ _OPERAND_...

# DESCRIPTION

*flashnet* needs no root, no module and no RDMA hardware. Traffic is not
encrypted. A _LOCAL_ of *-* is standard input or output. A _REMOTE_ is one of

	_HOST_[:_PORT_][/_EXPORT_[/_PATH_]]++
_HOST_:/_EXPORT_[/_PATH_]++
*flashnet://*_HOST_[:_PORT_][/_EXPORT_[/_PATH_]]

with an IPv6 address in brackets. The port is 20050 by default. _PATH_ is never
percent-encoded. Local and remote paths may have any length.

What *put*, *mkdir*, *mv* and *rm* have done is durable when they succeed.

# COMMANDS

*ls* [*-l*] [*-r*] _REMOTE_
	List a directory, or the exports that this client may use, in the order of
	the names' bytes. A tree is printed as it is read, and only the directories
	above the current entry are kept in memory.

*stat* _REMOTE_
	Describe a file.

*get* [*-r*] _REMOTE_... [_LOCAL_]
	Copy from the node, keeping holes, modification times, and the permissions
	that the umask allows. _LOCAL_ is the working directory by default.

*put* [*-r*] _LOCAL_... _REMOTE_
	Copy to the node, keeping holes, modification times and permissions.

*cat* _REMOTE_...
	Write files to standard output. Fails if one changes while it is read.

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

	It takes *--key-file*, *--transport*, *--timeout*, *--reconnect* and *--json*. If *-o*
	sets the same thing, *-o* wins. *--quiet* has no effect. A mount has one
	connection, so *--connections* above 1 is refused.

# DIFFERENCES FROM CP, MV AND RM

*get*, *put*, *mv* and *rm* do what *cp*(1), *mv*(1) and *rm -d* do with the same
operands. The failure of one entry does not stop the others. These differences
are on purpose:

Atomic replacement
	A copy is a new file that gets its name only once it is whole, so an
	interrupted one leaves no partial file. Other hard links keep the old
	contents. *put* replaces a write-protected file without asking for *-f*.

Writing in place
	A destination that a rename cannot replace is written in place, and so not
	atomically. That applies to a file whose directory does not allow the
	rename, and for *get* also to a device, a pipe, a bind mount, and an open
	descriptor such as /dev/stdout. Such a file keeps its permissions, and a
	failed copy leaves it empty. *put* refuses a device or a pipe on the node.

Files that change
	If a file changes while it is copied, the copy starts over, and fails after
	four attempts. A copy into a pipe cannot start over, so it fails at once.

Times and modes
	Files, and the directories that a copy makes, get those of their sources,
	without the setuid, setgid and sticky bits. A directory that was there keeps
	its mode. See also *PERMISSIONS OF A REPLACED FILE*.

Links and special files
	Inside a tree, symbolic links, devices and the like are reported and not
	copied. If one is named as an operand, *put* reads from it. The node follows no
	symbolic link and no "..", so *put* and *mv* replace a link there. *mv* does
	not let a link replace a file, since it cannot tell where the link leads.

Exit status
	*-n* fails if the name exists. *rm -r* does not fail if another client
	removes a part of the tree first.

# PERMISSIONS OF A REPLACED FILE

Nobody can read a copy who could not read the file that it replaces, neither
afterwards nor while it is written. Of owner, group and others, those who could
read the old file get the source's bits, and the rest gain none. So a file of
mode 755 keeps it when it replaces one of mode 644, but gets 700 when it replaces
one of mode 600. Data from a pipe or a device takes
the old file's mode.

The copy takes over the old file's group and ACL where these decide who may
read it. If the user may not set them, the mode is narrowed instead.

Only with *--keep-mode* can a copy have more readers. *mv* changes no file's
permissions.

# LOST CONNECTIONS

For *mount*, see *mount.flashnet*(8) instead.

A lost connection is made again, even if the node reboots, and what was under
way is repeated. Files that are being written, or that were removed or replaced
while being read, survive a lost connection, even if the command is blocked on a
pipe for a long time.

On SIGHUP, SIGINT, SIGPIPE or SIGTERM, a command takes up to two seconds to close
its files on the node, which frees the space of an unfinished *put*. If it dies
without that, the node cannot tell it from one that will come back, and keeps
the files for the sum of *--timeout* and *--reconnect*.

A reboot of the node loses files that have no name, such as an unfinished *put*.
*put* then sends the file again, unless more than 8 MiB of it came from a pipe.
If *mkdir* has to repeat its request and finds that the directory exists, it
cannot tell whether its first attempt made it. Without *-p*, it then fails.

# OLDER NODES

A node of release 1.0 takes no path over 4,095 bytes, and cannot set a
directory's mode or time. *put -r* warns of that once, and leaves new
directories writable by their owner. Such a node keeps no group or ACL of a
replaced file, and *--keep-mode* fails there if it would add readers. It cannot
be mounted.

# OPTIONS

A command refuses an option that does not apply to it.

*-l*, *--long*
	Show mode, size and time too.

*-r*, *--recursive*
	Work on whole trees.

*-j*, *--jobs* _N_
	Work on _N_ files at a time; 4 by default, at most 64. Fewer are used if the
	hard limit on descriptors leaves no room for them.

*-n*, *--no-clobber*
	Fail if the new name exists.

*-f*, *--force*
	*get* replaces a write-protected file. If the destination is a symbolic link
	to such a file, it replaces the link. *rm* ignores missing files, and with
	*-r* makes directories writable so that it can empty them.

*--keep-mode*
	A copy gets the permissions that it would as a new file, even if more users
	can then read it than could read the file that it replaces.

*-p*, *--parents*
	Make parent directories too, and accept those that exist.

*--offset* _SIZE_, *--length* _SIZE_
	The range for *cat*. A size is a decimal or 0x number, with a unit in either
	case: K, M, G, T, P and E, alone or with i or iB, are powers of 1024, and
	with B powers of 1000. So 4k is 4096 bytes, 4kB is 4000, and 1.5KiB is 1536.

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
	Read the secret of a protected export from _FILE_, which may be a pipe. The
	default is $FLASHNET_KEY_FILE.

*--transport* *tcp*|*verbs*
	*verbs* uses an iWARP device. The default is $FLASHNET_TRANSPORT, or *tcp*.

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

*get*, *put*, *mkdir*, *mv*, *rm*
	One object for the whole command: the *files* and *directories* that it has
	dealt with, the *bytes* of those files, and *milliseconds*.

*mount*
	One object, once the mount is ready: the strings *remote* (as given) and
	*directory* (an absolute path), and the daemon's *pid*.

# EXIT STATUS

0 on success, 1 if anything failed, 2 for a mistake in the command line. *mount*
has the statuses of *mount.flashnet*(8), so a mount that fails gives 32.

# EXAMPLES

```
flashnet get -r 10.0.0.1/datasets/imagenet .
flashnet --reconnect 300 put -r run7 flashnet://10.0.0.1/ckpt/
flashnet cat 10.0.0.1/model.bin --offset 1G --length 4k
flashnet mount -o ro 10.0.0.1/datasets /mnt/data
tar -c logs | flashnet put - '[fd00::1]/ckpt/logs.tar'
```

# SEE ALSO

*mount.flashnet*(8), *flashnet-ctl*(8), *libflashnet*(3)
