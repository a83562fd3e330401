flashnet-ctl(8)

# NAME

flashnet-ctl - administer a FlashNet storage node

# SYNOPSIS

*flashnet-ctl* [*--json*] _COMMAND_ [_OPTION_...] [_OPERAND_...]

# DESCRIPTION

Listeners and exports live in the kernel, until they are removed or the machine
stops. Most commands need CAP_SYS_ADMIN. Those that print take *--json*.
*--help* shows a summary, and *--version* the version.

# SERVING

*listen* _ADDRESS_[:_PORT_]..., *unlisten* _ADDRESS_[:_PORT_]...
	Start or stop accepting clients, on port 20050 by default. An address is
	numeric; *0.0.0.0* is every IPv4 one and *[::]* every IPv6 one. Clients
	that are connected stay.

*register* _PATH_
	Export a file or a directory tree on contigfs, read-only unless told
	otherwise. A file export follows its path, so *mv*(1) publishes a new
	version. The mount stays busy while it has exports.

	*--name* _NAME_
		What clients call it; by default, the last component of _PATH_.

	*--write*
		Take writes. Needs one of the next three.

	*--allow* _NETWORK_
		Admit only these addresses, such as 10.0.0.0/24. Up to 128 times.

	*--key-file* _FILE_
		Admit only clients that prove this secret. With *--allow*, a client
		must pass both.

	*--public*
		Take writes from anyone who can reach a listener.

	*--user* _USER_[:_GROUP_]
		Whom clients act as; by default, the caller.

*unregister* _NAME_...
	Revoke exports. Once this returns, nothing more is read or written under
	their keys.

*disconnect* _ID_|_NETWORK_|*--all*
	End connections, with the same promise. A client may connect again.

*genkey* [_FILE_]
	Print a new secret, or write it to a new file that only its owner can read.

# WATCHING

*list*
	The exports, by mount.

*status*
	The listeners, and for each pool its space, devices, garbage collection,
	write amplification and errors.

*connections*
	The clients, with the ids that *disconnect* takes.

*stats* [_NAME_] [*--prometheus*]
	Each export's traffic, and for one export its latency histograms. P50 and
	P99 are the upper bounds of buckets that double in width. *--prometheus*
	prints these and the figures of *status* as metrics.

*top* [*--interval* _SECONDS_] [*--count* _N_]
	Rates, updated every second.

*scrub* _MOUNT_
	Verify every block of a pool while it is in use, and list the files that
	are damaged. Fails if there are any.

# SAVING

The default _FILE_ is /etc/flashnet/config.json, and *-* is standard input or
output. flashnet.service runs *restore* at boot and *clear* at shutdown.

*save* [_FILE_]
	Write the listeners and exports, with those that still wait. The file
	names key files, and holds no secret. Fails if an export has settings that
	only a newer *flashnet-ctl* knows.

	Each listener or export that the old file has and the new one lacks, such
	as one that *restore* skipped, is named on standard error. The old file is
	then kept as _FILE_.bak, in place of any earlier one. So is a file that is
	not a valid configuration.

*restore* [_FILE_]
	Add what the file lists and the node lacks. A mount or an address that is
	not there yet is waited for, and shown as waiting; *unregister* and
	*unlisten* end that. Any other failure changes nothing, unless it comes
	after such a wait: then that entry is reported and skipped.

	*--check*
		Only check the file, and print it as it was understood.

	*--keep-going*
		Report and skip the entries that cannot be added.

	*--timeout* _SECONDS_
		Stop waiting after this long.

*clear*
	Remove all listeners, connections and exports.

The file is JSON. Only *version*, a listener's *address* and an export's *name*
and *path* are required. *mount* is the mount point to wait for.

```
{
  "version": 1,
  "listeners": [ { "address": "10.0.0.1:20050" } ],
  "exports": [
    { "name": "ckpt", "path": "/srv/pool/ckpt", "mount": "/srv/pool",
      "write": true, "public": false, "allow": [ "10.0.0.0/24" ],
      "key_file": "/etc/flashnet/ckpt.key", "user": "trainer" }
  ]
}
```

# JSON OUTPUT

Later versions only add fields, so ignore those that you do not know, and expect
new values of *state*, *type* and *part*. A field in brackets may be absent.
Values are whole numbers unless said otherwise. Sizes are in bytes, and a name
that ends in \_ns or \_ms is a time. Strings are made valid UTF-8.

*list*
	An array of exports. Strings: *name*, *state* (active or waiting), *type*
	(file or directory), *path*, *mount*, [*key_file*], [*user*]. Booleans:
	*writable*, *public*, [*unknown_settings*] (see *save*). Also *allow* (an
	array of networks; empty admits all), *uid*, *gid*, *open_files*. One that
	waits has only *state*, *writable* and its other keys from the file.

*status*
	An object with these four:

	*node*
		*ioctl_version* and *wire_version* of the module; *exports*,
		*connections*, *open_files*, *max_open_files*; *buffer_bytes* and
		*max_buffer_bytes* for control messages; and since the module was
		loaded, the connections *accepted*, *refused* and *terminated*, and
		*auth_failures*.

	*listeners*
		An array. Strings: *address*, *state* (active, waiting or
		other-namespace).

	*waiting_exports*
		An array, as in *list* but without *state*.

	*pools*
		An array. Strings: *uuid*, *label*, [*mount*], [*error*]. Booleans:
		*read_only*, *failed*. Sizes: *raw_size*, *size*, *used*,
		*available*, *segment_size*, *pinned_memory*. Counts: *inodes*,
		*segments*, *free_segments*. Since the mount: the bytes
		*user_written*, *gc_written* and *metadata_written*; the
		real number [*write_amplification*]; *collected_segments*,
		*commits*, *checkpoints*, *checksum_errors*, *io_errors*. *devices*
		is an array of *device* (a string), *size*, *written*, *segments*,
		*free_segments*, *checksum_errors*, *io_errors*.

*connections*
	An array. Strings: *client*, *listener*, *export* (of the newest open
	file). Booleans: *authenticated*, *crc*. Also *id*, *open_files*, *cpu*,
	*read_depth*, *age_ms*, *reads*, *read_bytes*, *writes*, *write_bytes*,
	*control_requests*.

*stats*
	An array of exports, even with a _NAME_: *name*, *open_files*, *syncs*,
	*control_requests*, *control_errors*, and the objects *read* and *write*.
	These have *requests*, *bytes*, *errors*, *latency_ns* (the sum), the
	times [*mean_ns*], [*p50_ns*] and [*p99_ns*], and *histogram*. Its
	element _n_, from 0, counts the times below 1024 << _n_ ns that fit no
	earlier one; the last counts the rest.

*top*
	An array of exports for each interval: *name*, *open_files*, *errors*, and
	the objects *read* and *write*. These have *requests_per_second*,
	*bytes_per_second*, and the interval's times and *histogram* as in *stats*.

*scrub*
	An object: *clean* (a boolean), *checked_bytes*, *pool_problems*,
	*first_pool_problem* (a string), and *damage*. That is an array of *path*
	(a string, or null if none was found), *inode*, *part* (data, directory,
	symlink, xattrs, inode or metadata), and for data [*offset*] and [*length*].

*genkey*
	Without a _FILE_, an object with the string *secret*.

# EXIT STATUS

0 on success, 1 on failure, 2 for a mistake in the command line, and 3 if
*restore* added only part of its file.

# SEE ALSO

*flashnet*(1), *mkfs.contigfs*(8)
