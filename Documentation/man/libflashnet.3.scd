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
its own, but only on tcp if the parent has used verbs.

## Sessions

*flashnet_connect*(_address_, _options_, _session_)
	Connects to _HOST_[:_PORT_] or [_IPV6_][:_PORT_]. The options choose the
	_transport_ (tcp or verbs), a _key_file_, the number of _connections_, the
	_timeout_ms_ of silence (30 s) and the _reconnect_ms_ of attempts (60 s).
	If the host has several addresses, each is tried 0.2 s after the last,
	and the first to answer is used. With FLASHNET_RETRY_CONNECT in _flags_,
	failed attempts are repeated for _reconnect_ms_, and the error is that of
	the last. A refused key or protocol version fails at once.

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

*flashnet_setattr*(_session_, _path_, _attributes_), *flashnet_fsetattr*(_file_, _attributes_)
	Set the permission bits (FLASHNET_SET_MODE, at most 0777), the time of
	modification (FLASHNET_SET_MTIME) or both, durably. The path names a file
	or a directory; the _file_ must be open for writing.

*flashnet_opendir*(), *flashnet_readdir*(), *flashnet_closedir*()
	List a directory with each entry's attributes. *flashnet_readdir*()
	returns 1, or 0 at the end.

## Files

*flashnet_open*(), *flashnet_close*(), *flashnet_fstat*(), *flashnet_truncate*()
	Only regular files open. Closing does not sync.

*flashnet_reserve*(_file_, _size_)
	Sets aside space for the first _size_ bytes, and grows a shorter file to
	that size. Fails with ENOSPC if the pool lacks the space.

*flashnet_publish*(_file_, _mtime_, _flags_)
	Syncs a file that was opened with FLASHNET_O_TEMPORARY and gives it its
	path, in one durable step. _mtime_ is a *struct flashnet_time*, or NULL.
	With FLASHNET_NO_REPLACE it fails if the path is taken. If it replaces a
	file, its mode is narrowed so that only those who could read the old file
	can read the new one. FLASHNET_KEEP_MODE keeps the mode that it was opened
	with instead.

*flashnet_extents*(), *flashnet_punch*()
	The first finds the ranges that hold data. The second makes a range a hole.

*flashnet_pread*(), *flashnet_preadv*(), *flashnet_pwrite*(), *flashnet_pwritev*()
	Blocking IO at any offset and length. A read is short only at the end of
	the file, also if another client has shrunk it; the rest of the buffer is
	then undefined. A write grows the file, and readers see the size and the
	bytes together. If such a write fails, the file ends with the part that
	was written, and writes already submitted that would leave a gap after it
	fail too. If the node reboots and loses the end of the file, the first
	write that would leave a gap fails with *-EIO*.

*flashnet_sync*(_file_)
	Makes every earlier write durable.

## The queue

*flashnet_submit*(_session_, _requests_, _count_)
	Sends a batch without blocking, and returns how many it took. Buffers
	belong to the library until their completions are reaped.

*flashnet_reap*(_session_, _completions_, _least_, _most_, _timeout_ms_)
	Collects completions, each with its own result.

*flashnet_poll_fd*(_session_)
	A descriptor that is readable whenever *flashnet_reap*() has work to do.

*flashnet_register_buffer*(), *flashnet_unregister_buffer*()
	Let the verbs transport use memory without a copy.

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
	a lost connection, or the export did not come back after a reboot.

*EIO*
	A block is damaged. A sync also fails with it, once, if the node rebooted
	or failed to write, and so may have lost writes that were not yet synced.

*ECONNRESET*
	The node rebooted during a change to names, which may or may not have
	been made.

*ETIMEDOUT*
	The node stayed away for longer than _reconnect_ms_.

*EOPNOTSUPP*
	The node or the library is too old for what was asked; see below.

# VERSIONS

The symbol version FLASHNET_1.1 adds *flashnet_setattr*(), *flashnet_fsetattr*() and
*flashnet_reserve*(). FLASHNET_RETRY_CONNECT and FLASHNET_KEEP_MODE came with it,
and an older library refuses them.

A node of release 1.0 lacks some things, and the message then says so:

- Setting modes and times fails with EOPNOTSUPP.
- A path of more than 4,095 bytes fails with ENAMETOOLONG.
- A lost connection's files are kept for 10 s. After that, one without a name
  fails with ESTALE.
- A temporary file gets no more permission bits than the file that is at its path
  when it is opened. If that took read permission away, FLASHNET_KEEP_MODE fails
  with EOPNOTSUPP.

# SEE ALSO

*flashnet*(1), *flashnet-ctl*(8)
