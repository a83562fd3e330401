flashnet(1)

# NAME

flashnet - read and write the files that a FlashNet storage node exports

# SYNOPSIS

*flashnet* [_OPTION_...] _COMMAND_ _OPERAND_...

# DESCRIPTION

*flashnet* needs no root, no module and no RDMA hardware. A _REMOTE_ is
_HOST_[:_PORT_][/_EXPORT_[/_PATH_]], with an IPv6 address in brackets. The port
is 20050 by default. A _LOCAL_ of *-* is standard input or output.

What *put*, *mkdir*, *mv* and *rm* have done is durable when they succeed. A lost
connection is made again, even if the node reboots. Traffic is not encrypted.

# COMMANDS

*ls* [*-l*] [*-r*] _REMOTE_
	List a directory, or the exports that this client may use.

*stat* _REMOTE_
	Describe a file.

*get* [*-r*] _REMOTE_... [_LOCAL_]
	Copy from the node, keeping holes, a file's modification time, and the
	permissions that the umask allows. A file gets its name only once it is
	whole. If it changes on the way, the copy starts over, and fails after
	four attempts. _LOCAL_ is the working directory by default.

*put* [*-r*] _LOCAL_... _REMOTE_
	Copy to the node, keeping holes, permissions and a file's modification
	time. Each file replaces the old one atomically. An interrupted copy leaves
	no partial file behind.

*cat* _REMOTE_...
	Write files to standard output. Fails if one changes on the way.

*mkdir* [*-p*] _REMOTE_...
	Make directories.

*mv* _REMOTE_ _REMOTE_
	Rename within one export.

*rm* [*-r*] _REMOTE_...
	Remove files or empty directories.

As with *cp*(1), a copy goes into its destination if that is a directory.
Symbolic links, devices and the like inside a tree are reported and not copied.

# OPTIONS

*-l*, *--long*
	Show mode, size and time too.

*-r*, *--recursive*
	Work on whole trees.

*-j*, *--jobs* _N_
	Work on _N_ files at a time; 4 by default.

*-n*, *--no-clobber*
	Fail if the new name exists.

*-p*, *--parents*
	Make parent directories too, and accept those that exist.

*--offset* _SIZE_, *--length* _SIZE_
	The range for *cat*. 4k and 4KiB are 4096 bytes, and 4kB is 4000.

*--progress*, *-q*, *--quiet*
	Show progress even without a terminal, or never.

*--json*
	Print listings, and a summary of each copy, as JSON.

*--key-file* _FILE_
	The secret of a protected export. The default is $FLASHNET_KEY_FILE.

*--transport* *tcp*|*verbs*
	*verbs* uses an iWARP device. The default is $FLASHNET_TRANSPORT, or *tcp*.

*--connections* _N_
	Spread each file over _N_ connections, at most 64.

*--timeout* _SECONDS_
	Of silence before a connection counts as lost; 30 by default.

*--reconnect* _SECONDS_
	Of trying to get a lost connection back; 60 by default.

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
	name the file for good.

*ls*
	An array of such objects. In a directory, *name* is relative to it.

*get*, *put*
	One object for the whole command: *files*, *bytes*, *milliseconds*.

# EXIT STATUS

0 on success, 1 if anything failed, 2 for a mistake in the command line.

# EXAMPLES

```
flashnet get -r 10.0.0.1/datasets/imagenet .
flashnet cat 10.0.0.1/model.bin --offset 1G --length 4k
tar -c logs | flashnet put - '[fd00::1]/ckpt/logs.tar'
```

# SEE ALSO

*flashnet-ctl*(8), *libflashnet*(3)
