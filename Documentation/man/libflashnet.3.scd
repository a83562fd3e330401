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
pass in. A path is _EXPORT_ or _EXPORT_/_NAME_/...; the empty path is the list of
exports.

A call that fails returns a negative errno, and *flashnet_last_error*() gives one
line on the calling thread's latest failure. *flashnet_version*() gives the
library's release; FLASHNET_VERSION_MAJOR, FLASHNET_VERSION_MINOR and
FLASHNET_VERSION_PATCH give the header's.

Any number of threads may share a session and its files; closing one must be its
last use. A directory stream belongs to one thread at a time. The library starts
no thread, and makes progress only inside its calls. A session does not survive
*fork*(2) in the child.

## Sessions

*flashnet_connect*(_address_, _options_, _session_)
	Connects to _HOST_[:_PORT_] or [_IPV6_][:_PORT_]. The options choose the
	_transport_ (tcp or verbs), a _key_file_, the number of _connections_, the
	_timeout_ms_ of silence (30 s) and the _reconnect_ms_ of attempts (60 s).

*flashnet_disconnect*(_session_)
	Abandons unfinished requests, and frees the session and its files.

## Names

*flashnet_stat*(), *flashnet_mkdir*(), *flashnet_rename*(), *flashnet_unlink*(), *flashnet_rmdir*()
	Like their namesakes. A change is durable when its call returns.

*flashnet_opendir*(), *flashnet_readdir*(), *flashnet_closedir*()
	List a directory with each entry's attributes. *flashnet_readdir*()
	returns 1, or 0 at the end.

## Files

*flashnet_open*(), *flashnet_close*(), *flashnet_fstat*(), *flashnet_truncate*()
	Only regular files open. Closing does not sync.

*flashnet_publish*(_file_, _mtime_, _flags_)
	Syncs a file that was opened with FLASHNET_O_TEMPORARY and gives it its
	path, in one durable step. _mtime_ is a *struct flashnet_time*, or NULL.

*flashnet_extents*(), *flashnet_punch*()
	Find the ranges that hold data, and make a hole.

*flashnet_pread*(), *flashnet_preadv*(), *flashnet_pwrite*(), *flashnet_pwritev*()
	Blocking IO at any offset and length. A read is short only at the end of
	the file, and a write grows the file.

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

A failed request leaves its neighbours alone. Beside those of local files:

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
	a lost connection.

*EIO*
	A block is damaged. From a sync, once: the node rebooted or failed to
	write, and may have lost writes that were not yet synced.

*ECONNRESET*
	The node rebooted during a change to names, which may or may not have
	been made.

*ETIMEDOUT*
	The node stayed away for longer than _reconnect_ms_.

# SEE ALSO

*flashnet*(1), *flashnet-ctl*(8)
