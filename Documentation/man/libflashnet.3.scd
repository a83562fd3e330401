libflashnet(3)

# NAME

libflashnet - read and write the files that a FlashNet storage node exports

# SYNOPSIS

```
#include <flashnet.h>

cc program.c $(pkg-config --cflags --libs flashnet)
```

# DESCRIPTION

The header has the prototypes and the structures. Zero every structure that you
pass in.

A path is _EXPORT_ or _EXPORT_/_NAME_/...; the empty path is the list of exports. It
may have any length and depth, with at most 255 bytes in a name. A path of more
than 16 KiB may, for up to a second, still lead through a directory that another
session has renamed or removed.

The node carries out every call as one account, the _export's user_. It follows no
symbolic link.

A call that fails returns a negative errno, and *flashnet_last_error*() gives one
line on the calling thread's latest failure. *flashnet_version*() gives the
library's release; FLASHNET_VERSION_MAJOR, FLASHNET_VERSION_MINOR and
FLASHNET_VERSION_PATCH give the header's.

Any number of threads may share a session and its files; closing one must be its
last use. A listing from *flashnet_opendir*() belongs to one thread at a time. The
library makes progress only inside its calls. The only thread that it starts
looks up a host name when it reconnects, and has all signals blocked.

After *fork*(2), the child may pass what it inherited to *flashnet_close*(),
*flashnet_closedir*() and *flashnet_disconnect*(), which leave the parent's session
alone. Its other calls on that session fail with EBADF. It can make sessions of
its own.

## Sessions

*flashnet_connect*(_address_, _options_, _session_)
	Connects to _HOST_[:_PORT_] or [_IPV6_][:_PORT_]. The options choose the
	_transport_ (tcp, rdma or verbs), a _key_file_, the number of _connections_, the
	_timeout_ms_ of silence (30 s) and the _reconnect_ms_ of attempts (60 s).
	If the host has several addresses, each is tried 0.2 s after the last,
	and the first to answer is used. With FLASHNET_RETRY_CONNECT in _flags_,
	failed attempts are repeated for _reconnect_ms_, and the error is that of
	the last. A refused key or protocol version fails at once.

	The _key_file_ holds a secret or a grant. With one, tcp encrypts, unless _flags_
	has FLASHNET_PLAINTEXT. A regular file is read again for each reconnection, so
	its directory stays open. Calls fail with EKEYREJECTED once the node has
	withdrawn the key, and with EKEYEXPIRED at the end of a grant.

*flashnet_disconnect*(_session_)
	Abandons unfinished requests, and frees the session and its files. It
	waits at most a second for the node to let go of them.

A session outlives its connections. When one is reset, silent for _timeout_ms_, or
closed by the node as idle, the next call looks up the host again, reconnects and
goes on. The node keeps the session's open files for _timeout_ms_ plus
_reconnect_ms_ after a connection ends, or for its *max_linger* if that is less. So
an open file that has no name, because it is temporary, replaced or removed,
survives that long without any call. It also takes up space for that long after a
program ends without *flashnet_disconnect*().

## Names

*flashnet_stat*(), *flashnet_mkdir*(), *flashnet_rename*(), *flashnet_unlink*(), *flashnet_rmdir*()
	Like *stat*(2), *mkdir*(2) and so on. A change is durable when its call returns.
	*flashnet_rename*() takes one flag at most: FLASHNET_NO_REPLACE fails if the
	new name is taken, and FLASHNET_EXCHANGE swaps two names that both exist.

*flashnet_symlink*(_session_, _target_, _path_)
	Makes a symbolic link, durably. _target_ is any text of 1 to 4,095 bytes.

*flashnet_readlink*(_session_, _path_, _target_, _size_)
	Stores a link's target with a NUL, and returns its length without the NUL.
	Fails with ERANGE if they do not fit.

*flashnet_link*(_session_, _existing_, _path_)
	Gives a file another name in the same export, durably. The export's user
	must own the file, or it must be a regular file that this user may read and
	write. A _privileged_ file is refused: a device, or a regular file that is
	setuid, is setgid or has capabilities. Both refusals are EPERM.

*flashnet_mknod*(_session_, _path_, _mode_)
	Makes a FIFO or a socket, durably. _mode_ is S_IFIFO or S_IFSOCK with
	permission bits, to which no umask applies. A device or a regular file is
	refused with EPERM.

*flashnet_opendir*(), *flashnet_readdir*(), *flashnet_closedir*()
	List a directory with each entry's attributes. *flashnet_readdir*()
	returns 1, or 0 at the end.

*flashnet_statfs*(_session_, _path_, _statfs_)
	Describes the pool that holds _path_: its size in _bytes_, the _free_bytes_ that
	can be written, and its inodes in _files_ and _free_files_.

## Attributes

*flashnet_stat*(), *flashnet_fstat*() and *flashnet_readdir*() give a *struct
flashnet_stat*. If its _flags_ have FLASHNET_STAT_DETAILS, these fields are filled
in; otherwise they are 0:

- _uid_ and _gid_, as they are numbered on the node.
- _links_, the number of hard links.
- _format_, the bits S_IFMT of _st_mode_, which tell special files apart.
- _atime_ and _ctime_, the times of the last access and change of status.
- FLASHNET_STAT_OWN in _flags_, if the file belongs to the export's user.

*flashnet_setattr*(_session_, _path_, _attributes_), *flashnet_fsetattr*(_file_, _attributes_)
	Change what the flags in _set_ select, durably. The _file_ must be open for
	writing. There is no way to change the owner.

	FLASHNET_SET_MODE
		The permission bits, from _mode_: at most 0777.

	FLASHNET_SET_WHOLE_MODE
		In place of that, all of _mode_: at most 07777. Setuid and setgid
		are only for a directory, and otherwise fail with EPERM.

	FLASHNET_SET_MTIME, FLASHNET_SET_ATIME
		The times of modification and access, from _mtime_ and _atime_.

	FLASHNET_SET_GROUP
		The group, from _gid_: one that the export's user is in. As with
		*chown*(2), a program loses its privileges. With FLASHNET_SET_MODE it
		fails with EINVAL, so use FLASHNET_SET_WHOLE_MODE.

	_path_ names a regular file, a directory, a FIFO, a socket or a symbolic link.
	A link's mode cannot be set.

*flashnet_getxattr*(), *flashnet_listxattr*(), *flashnet_setxattr*(), *flashnet_removexattr*()
	Like *lgetxattr*(2) and its kin, for the extended attributes *user.*\* and the
	ACLs *system.posix_acl_access* and *system.posix_acl_default*. Others are not
	listed, read as ENODATA, and fail with EPERM if changed. So does a change to
	the ACL of a privileged file.

	The first two return a length. With a _size_ of 0 they store nothing, and with
	one that is too small they fail with ERANGE. *flashnet_setxattr*() fails with
	EEXIST under FLASHNET_XATTR_CREATE if the attribute exists, and with ENODATA
	under FLASHNET_XATTR_REPLACE if it does not. A change is durable when its
	call returns.

	A name has at most 255 bytes, a value 64 KiB, and all of one file's
	attributes 79 KiB.

## Files

*flashnet_open*(), *flashnet_close*(), *flashnet_fstat*(), *flashnet_truncate*()
	Only regular files open. Closing does not sync.

*flashnet_reserve*(_file_, _size_)
	Sets aside space for the first _size_ bytes, and grows a shorter file to
	that size. Fails with ENOSPC if the pool lacks the space.

*flashnet_allocate*(_file_, _offset_, _length_, _flags_)
	Sets aside space for a range, as *fallocate*(2) does. A shorter file grows to
	the range's end, unless _flags_ has FLASHNET_KEEP_SIZE. With
	FLASHNET_ZERO_RANGE the range reads as zeros afterwards. The file must be
	open for writing, and the change is durable after a sync.

*flashnet_publish*(_file_, _mtime_, _flags_)
	Syncs a file that was opened with FLASHNET_O_TEMPORARY and gives it its
	path, in one durable step. _mtime_ is a *struct flashnet_time*, or NULL.
	With FLASHNET_NO_REPLACE it fails if the path is taken. If it replaces a
	file, its mode is narrowed so that only those who could read the old file
	can read the new one. FLASHNET_KEEP_MODE keeps the mode that it was opened
	with instead.

*flashnet_publish_as*(_file_, _path_, _mtime_, _flags_)
	The same for a file that has a name, and is open for writing. It gives that
	name up for _path_, in the same export. Fails with ESTALE if the file has been
	removed, with EINVAL if it has another hard link, with EPERM if it is
	privileged, and with EIO if the node may have lost writes since the file was
	opened.

*flashnet_checksum*(_file_, _offset_, _length_, _crc_)
	Continues the CRC32C at _crc_, which starts as 0, over a range. Returns the
	length that it has summed, which is short only at the end of the file. The
	node goes by the checksums that it stores, and reads only a block that the
	range divides. So this does not find a block that a drive has damaged.

*flashnet_copy_range*(_from_, _from_offset_, _to_, _offset_, _length_)
	Copies a range within the node, and writes its holes as zeros. Returns the
	length, which is short only at the end of _from_. The files may be in
	different exports, but must be of one session, or it fails with EXDEV. _to_
	must be open for writing, and the data is durable after its sync. After a
	failure, a first part may have been copied.

	This call and *flashnet_checksum*() work on a long range in parts. To know that
	they have seen one version of a file, compare its _change_ before and after.

*flashnet_extents*(), *flashnet_punch*()
	The first finds the ranges that hold data. The second makes a range a hole.

*flashnet_pread*(), *flashnet_preadv*(), *flashnet_pwrite*(), *flashnet_pwritev*()
	Blocking IO at any offset and length. A read is short only at the end of
	the file, also if another client has shrunk it; the rest of the buffer is
	then undefined, as all of it is after a read that fails.
	A write grows the file, and readers see the size and the
	bytes together. If such a write fails, the file ends with the part that
	was written, and writes already submitted that would leave a gap after it
	fail too. If the node reboots and loses the end of the file, the first
	write that would leave a gap fails with *-EIO*.

*flashnet_append*(_file_, _buffer_, _length_)
	Adds up to 64 KiB at the end of the file, in one piece, whoever else
	appends. Returns 0, and does not tell the offset. If it fails with ENOSPC, a
	first part may have been added. The file must be open for writing, and the
	data is durable after a sync.

*flashnet_sync*(_file_)
	Makes every earlier write durable.

## Batches

A _task_ is a small piece of work on one path. The tasks of a _batch_ share their
round trips, and their changes share a commit to flash.

*flashnet_batch*(_session_, _tasks_, _count_)
	Carries out an array of *struct flashnet_task*, whether or not some of them
	fail. Returns 0, or the error of the first that has failed, which
	*flashnet_last_error*() then describes.

Each task has a _type_ and a _path_. Its _result_ is a negative errno, or else 0 unless
said otherwise. The _buffer_ has _length_ bytes. Only STORE, COPY and RENAME take
_flags_. The types are named FLASHNET_TASK\_ and one of these:

STAT
	Fills in _stat_.

READLINK
	Stores a link's target in _buffer_. The result is as for
	*flashnet_readlink*().

LOAD
	Reads a whole file into _buffer_, and gives its size as the result. Fails
	with ERANGE if the file does not fit, and _stat_ then tells its size.

CHECKSUM
	Gives the CRC32C of a whole file as the result.

STORE
	Publishes _buffer_ as a file, with the _flags_ of *flashnet_publish*(). The file
	gets the _mode_ in _attributes_, at most 0777, and the _mtime_ there if _set_ has
	FLASHNET_SET_MTIME. Besides that, _set_ may have only FLASHNET_SET_MODE.

COPY
	Publishes a copy of the file at _other_, with its permission bits and its
	time, and with the _flags_ of *flashnet_publish*(). The data stays in the node.

MKDIR, MKNOD
	As *flashnet_mkdir*() and *flashnet_mknod*(), with the _mode_ in _attributes_.

SYMLINK
	Makes a symbolic link whose target is _other_.

LINK
	Makes a hard link to the file at _other_.

SETATTR
	As *flashnet_setattr*(), with _attributes_.

RENAME
	Renames _other_ to _path_, with the _flags_ of *flashnet_rename*().

UNLINK, RMDIR
	As *flashnet_unlink*() and *flashnet_rmdir*().

COMMIT
	Makes durable what other clients' batches have so far changed in the pool that
	holds _path_, even if those were killed. A batch needs none for its own changes.

LOAD, CHECKSUM and COPY read one version of a file, and fail with ESTALE if it
changes meanwhile. After LOAD and CHECKSUM, _stat_ describes that version. After a
STORE or COPY that has succeeded, it describes the new file, unless its _kind_ is 0:
the reply was then lost with a connection.

Tasks take effect in the order of the array, except that the first six types may
take effect later. So a STORE can use the directory of an earlier MKDIR, but a
RENAME cannot count on the file of an earlier STORE.

A change whose result is 0 is durable when the call returns. One with ECONNRESET
or ETIMEDOUT may or may not have been made. If the node reboots or fails to write
before the commit, all the changes that were to share it get ECONNRESET. There is
one commit for each run of changes in the same export.

A batch may have any length. It works on 256 tasks at a time, and so holds up to
512 of the open files that the node allows a connection.

## Locks

Locks are advisory, and hold against other clients and against programs on the
node. A lock belongs to the open file, as with *F_OFD_SETLK* of *fcntl*(2): two open
files of one session conflict, and closing a file releases its locks.

*flashnet_lock*(_file_, _lock_)
	Takes or releases a lock. Its _type_ is FLASHNET_SHARED, FLASHNET_EXCLUSIVE or
	FLASHNET_UNLOCK. It covers _length_ bytes from _offset_, or all from there on if
	_length_ is 0. Ranges are split and merged as by *fcntl*(2). An exclusive lock
	on a range fails with EBADF unless the export takes writes, and its user
	owns the file or may write it. The session must have one connection. The
	_flags_ are:

	FLASHNET_LOCK_FLOCK
		Lock the whole file, as *flock*(2) does; _offset_ and _length_ must be 0.
		Such locks and those on ranges do not conflict. If a change of type
		fails with EAGAIN, the old lock is gone too.

	FLASHNET_LOCK_WAIT
		Do not fail with EAGAIN, but ask again, at intervals that grow from
		1 to 64 ms. Waiters are served in no order. There is no timeout, a
		signal does not end the wait, and deadlocks are not detected.

*flashnet_test_lock*(_file_, _lock_)
	Replaces the type and range in _lock_ with those of a lock that is in its way,
	or else sets its type to FLASHNET_UNLOCK. It takes only a shared or an
	exclusive lock on a range, and fails with EINVAL for anything else.

A connection may hold as many locks as open files, and they are counted apart:
the node's *max_open_files*, 4,096 by default. The node holds one for each 32 KiB of
its RAM, but allows every connection 4.

The node keeps the locks of a lost connection for at most 10 s. A session that
reconnects in that time still has them. It reconnects only inside a call, so a
program that holds locks should call often, or watch *flashnet_poll_fd*() and call
*flashnet_reap*().

After those 10 s, or after a reboot of the node, the library takes the locks anew.
That counts only if nobody holds a lock in their way, and the file's _change_ is
what it was at the open file's last successful lock call. The program's own writes
alter _change_ too.

Otherwise the locks are lost, and every open file that the session has of that
file is _fenced_: calls on it fail with ENOLCK, except for unlocking,
*flashnet_fstat*() and *flashnet_close*(). To go on, close the file, open it again and
lock it.

## The queue

*flashnet_submit*(_session_, _requests_, _count_)
	Sends a batch without blocking, and returns how many it took. Buffers
	belong to the library until their completions are reaped. After a read
	that fails, the buffer's contents are undefined.

*flashnet_reap*(_session_, _completions_, _least_, _most_, _timeout_ms_)
	Collects completions, each with its own result.

*flashnet_poll_fd*(_session_)
	A descriptor that is readable whenever *flashnet_reap*() has work to do.

*flashnet_register_buffer*(), *flashnet_unregister_buffer*()
	Let an RDMA adapter use memory without a copy. On the rdma transport, the
	node can reach only the bytes of a request, while that is under way.

*flashnet_register_dmabuf*(_session_, _buffer_, _length_, _fd_, _offset_)
	The same for device memory: _length_ bytes at _offset_ of the dma-buf _fd_.
	Reads and writes name it by addresses from _buffer_ on, which the library
	never follows. Vectors, appends and tasks cannot use it (*EINVAL*). It fails
	with *EOPNOTSUPP* unless the transport is rdma and the adapter takes
	dma-bufs. A request whose bytes the adapter cannot register fails with
	*EFAULT*. *flashnet_unregister_buffer*() takes it back.

# ERRORS

One request's failure does not affect the others. Besides the errors of local
files, there are these:

*ENOENT*
	Also: there is no such export for this address and key.

*EKEYREJECTED*
	The key fits no export, or the node did not prove that it has it.

*EROFS*
	The export is read-only.

*EXDEV*, *ELOOP*
	The path leads out of the export, or through a symbolic link.

*ESTALE*
	The export was unregistered, or the file could not be found again after
	a lost connection, or the export did not come back after a reboot. In a
	batch, also: the file changed while it was read.

*EIO*
	A block is damaged. A sync also fails with it, once, if the node rebooted
	or failed to write, and so may have lost writes that were not yet synced.

*ECONNRESET*
	The node rebooted, or forgot the lost connection, during a change that
	cannot be repeated, which may or may not have been made. Those are changes
	to names, appends, *flashnet_removexattr*(), and *flashnet_setxattr*() with
	FLASHNET_XATTR_CREATE. A node that remembers the connection tells the
	library the outcome, so such a change is made once. Every other call is
	sent again.

*EAGAIN*
	Another owner holds a lock that is in the way.

*ENOLCK*
	The file is fenced, or the connection or the node has too many locks.
	Unlocking the middle of a range makes one lock more.

*E2BIG*
	An append, or the value of an extended attribute, has more than 64 KiB.

*EBUSY*
	Also: a long value or list of extended attributes, which is read in pieces,
	changed during each of 8 attempts.

*ETIMEDOUT*
	The node stayed away for longer than _reconnect_ms_.

*EOPNOTSUPP*
	The node or the library is too old for what was asked; see below. Also:
	*flashnet_lock*() on a session of several connections.

# VERSIONS

The symbol version FLASHNET_1.1 adds:

- *flashnet_setattr*(), *flashnet_fsetattr*() and *flashnet_reserve*().
- The _POSIX calls_: *flashnet_symlink*(), *flashnet_readlink*(), *flashnet_link*(),
  *flashnet_mknod*(), *flashnet_statfs*(), *flashnet_allocate*(), *flashnet_append*(),
  *flashnet_lock*(), *flashnet_test_lock*(), and the four for extended attributes.
- *flashnet_batch*(), *flashnet_checksum*(), *flashnet_copy_range*() and
  *flashnet_publish_as*().

FLASHNET_RETRY_CONNECT, FLASHNET_KEEP_MODE and FLASHNET_EXCHANGE came with it, and
an older library refuses them. *struct flashnet_stat* has the same size in both
versions, and FLASHNET_STAT_DETAILS is set only if library and node are both of
release 1.1 or later.

A node of release 1.0 lacks some things, and the message then says so:

- Setting modes, times and groups fails with EOPNOTSUPP. So do the POSIX calls and
  FLASHNET_EXCHANGE, and *flashnet_checksum*(), *flashnet_copy_range*() and
  *flashnet_publish_as*().
- In a batch, so do READLINK, CHECKSUM, COPY, MKNOD, SYMLINK, LINK and SETATTR. The
  other tasks work, and each change is made durable by itself.
- A path of more than 4,095 bytes fails with ENAMETOOLONG.
- A lost connection's files are kept for 10 s. After that, one without a name
  fails with ESTALE.
- A temporary file gets no more permission bits than the file that is at its path
  when it is opened. If that took read permission away, FLASHNET_KEEP_MODE fails
  with EOPNOTSUPP.

# SEE ALSO

*flashnet*(1), *mount.flashnet*(8), *flashnet-ctl*(8)
