flashnet-ctl(8)

# NAME

flashnet-ctl - administer a FlashNet storage node

# SYNOPSIS

*flashnet-ctl* [*--json*] _COMMAND_ [_OPTION_...] [_OPERAND_...]

# DESCRIPTION

A _listener_ is an address at which clients connect. An _export_ is a file or a
directory that they may reach. Both live in the kernel, until they are removed or
the machine stops. A _pool_ is a contigfs file system with its drives.

Most commands need CAP_SYS_ADMIN. Those that print take *--json*. A command
refuses an option that does not apply to it, and a second value for any option
but *--allow* and *--key-file*. An error message does not quote a bad argument that
could be a secret. *--help* shows a summary, and *--version* the version.

# SERVING

*listen* _ADDRESS_[:_PORT_]... [*--rdma*], *unlisten* _ADDRESS_[:_PORT_]... [*--rdma*]
	Start or stop accepting clients, on port 20050 by default. An address is
	numeric; *0.0.0.0* is every IPv4 one and *[::]* every IPv6 one. Clients
	that are connected stay.

	*--rdma*
		On RDMA adapters (RoCE, InfiniBand or iWARP) instead of TCP, and on port
		20051 by default. A TCP and an RDMA listener are separate, even with the
		same address and port; messages mark the second with (rdma).

		*listen* needs an adapter that has the address, and the first network
		namespace. If the adapter goes away later, the listener waits, and starts
		again when it is back.

*register* _PATH_
	Export a file or a directory tree on contigfs, read-only unless told
	otherwise. The mount stays busy while it has exports.

	Symbolic links in _PATH_ are resolved once. From then on the export serves
	whatever is at the resulting path, so *mv*(1) publishes a new version of a
	file or of a directory. While nothing is there, or a symbolic link is in the
	way, its state is missing.

	A directory with none of *--allow*, *--key-file*, *--public* and *--user*
	serves only what every local user may read. While some user may not enter it,
	or a directory above it, it serves nothing, and its state is private.

	*--name* _NAME_
		What clients call it; by default, the last component of _PATH_.

	*--write*
		Accept writes. Needs *--allow*, *--key-file* or *--public*.

	*--allow* _NETWORK_
		Admit only these addresses, such as 10.0.0.0/24. May be given up to
		128 times.

	*--key-file* _FILE_
		Admit only clients that have this secret, or a grant made from it, and
		that use TLS. May be given up to 8 times. With *--allow*, a client must
		pass both.

	*--plaintext*
		With a key, take plain connections too. Clients of release 1.0.0, and
		those of the verbs transport, cannot make others.

	*--limit-bytes* _SIZE_, *--limit-requests* _N_
		Slow the export's clients to so many bytes, from 64K up, or requests a
		second, all together. *none* is no limit.

	*--weight* _N_
		The export's part of its pool while other exports want that too, from 1
		to 10000. Weights take effect once any export of the pool has one. The
		others then count as 100. *none* takes it away.

	*--audit*
		Keep the records that *audit* prints.

	*--public*
		Admit anyone who can reach a listener. They can read all that the
		export's user may, and with *--write* they can write too.

	*--user* _USER_[:_GROUP_]
		Whom clients act as. *--user root* passes every permission check.

		By default, a file's clients act as the caller. A directory's clients
		act as its owner, with the groups of that account, and with no
		privilege even if the owner is root. If the owner has no account, they
		get the directory's group, or group 65534 if that would be root's. A
		later *chown*(1) does not change whom they act as.

*update* _NAME_
	Change the settings that are given, all or none. It takes the options of
	*register* but *--name*. *--allow* and *--key-file* replace the export's lists,
	and undo *--public*. Key files are read only if they are given.

	Clients that are still admitted notice nothing. When this returns, the others
	have lost their connections: those without the right key, address or TLS, and
	those with a file open that they could not open now.

	*--read-only*, *--no-allow*, *--no-key*, *--no-public*, *--no-plaintext*, *--no-user*, *--no-audit*
		Undo *--write*, *--allow*, *--key-file*, and so on.

*unregister* _NAME_...
	Revoke exports. Once this returns, nothing more is read or written through
	them, even in files that clients have open. The mount of a frozen pool may
	stay busy until the thaw.

*disconnect* _ID_|_NETWORK_|*--all*
	End connections. Once this returns, nothing more is read or written through
	them. A client may connect again.

*genkey* [_FILE_]
	Print a new secret, or write it to a new file that only its owner can read.

# WATCHING

*list*
	The exports, by mount, with whom their clients act as and what they serve.
	For one with a key, TLS is required, or or-plaintext if it takes plain
	connections too.

*status*
	The listeners and which of them wait, the exports that are not active, and whether TLS works. For each pool:
	whether it takes writes or is degraded, its copies, the work on its drives,
	its space, garbage collection, write amplification and errors, and each
	drive's number, serial number and state.

*connections*
	The clients, with the ids that *disconnect* takes. TRANSPORT is tcp, or rdma
	for one that came through an RDMA listener. CPU is that of the
	connection's worker, the thread *flashnet/*_CPU_. KEY is the name of the
	client's secret, which is a hash of it.

*stats* [_NAME_] [*--prometheus*]
	Each export's traffic, and for one export its latency histograms. P50 and
	P99 are the upper bounds of buckets that double in width. *--prometheus*
	prints these and the figures of *status* as metrics. If two series would have
	the same labels, as for a pool and its clone, the later one also gets the
	label *copy*. The gauge *flashnet_locks* counts the file locks that clients
	hold.

	*flashnet_listeners*, *flashnet_waiting_listeners* and *flashnet_connections*
	count both transports. *flashnet_rdma_listeners*,
	*flashnet_waiting_rdma_listeners* and *flashnet_rdma_connections* are RDMA's
	part of them. *flashnet_listener_waiting* has a series for each TCP listener,
	and *flashnet_rdma_listener_waiting* for each RDMA listener.

*top* [*--interval* _SECONDS_] [*--count* _N_]
	Rates, updated every second.

*audit* [_NAME_] [*--follow*]
	For the exports with *--audit*: who opened, changed and was refused what, oldest
	first. Without a _NAME_, also the keys that were refused. *--follow* goes on
	printing new records, and flashnet-audit.service does that for the journal.
	The module keeps only the newest records. Standard error says how many are
	lost.

*scrub* _MOUNT_|*--all* [*--limit* _BYTES_]
	Verify every copy of every block of a pool while it is in use, rewrite the
	bad copies from good ones, and list the files that have none. Fails if there
	are any, or if a bad copy could not be rewritten. *--limit* checks at most so
	much of the files a second. flashnet-scrub.timer runs this monthly.

# CHANGING DRIVES

These work while the pool is in use. _MOUNT_ is a directory of the pool, or
*UUID=*_uuid_. A _DRIVE_ is a number that *status* shows, or a device. A request is
refused before it starts if the data would not fit, or would have no good copy left.
Otherwise it is durable at once, and the pool works toward it in the background,
also after a reboot. Requests add up.

The command waits for that work, and shows its progress, unless *--background* is
given. Interrupting it stops nothing. A new _DEVICE_ is refused as by
*mkfs.contigfs*(8); *--force* overwrites what it holds.

*pool* *add* _MOUNT_ _DEVICE_...
	Add drives, and their space. If the one _DEVICE_ is a drive of the pool that has
	dropped out, bring it up to date. If it is leaving, keep it.

*pool* *remove* _MOUNT_ _DRIVE_
	Move everything off a drive, or restore a dead drive's copies on the others.
	Then erase its superblocks, and close it.

*pool* *replace* _MOUNT_ _DRIVE_ _DEVICE_
	The same, with a new drive that gets the old one's number. It may be larger, or
	smaller if the data fits.

*pool* *copies* _MOUNT_ _N_ [_DEVICE_...]
	Keep 1, 2 or 3 copies from now on, and add these drives for them.

*pool* *grow* _MOUNT_
	Use the space that the devices have gained.

*pool* *pause*|*resume*|*wait* _MOUNT_
	Hold the work back, also across reboots; let it go on; or wait for it.

*pool* *upgrade* _MOUNT_
	Give the pool the format that the commands above need, which moves no data.
	They do so themselves. FlashNet 1.0.0 cannot open the pool afterwards.

*pool* *rejoin* _MOUNT_ _DEVICE_
	As *add*, but take only a drive of the pool that had dropped out. It is for
	udev, so it does not wait, and succeeds if the pool has the drive already, or
	is named by its UUID and is not mounted.

# SAVING

The default _FILE_ is /etc/flashnet/config.json, and *-* is standard input or
output. flashnet.service runs *restore* at boot, *restore --prune* on a reload, and
*clear* at shutdown.

*save* [_FILE_]
	Write the listeners and exports, with those that still wait. The file
	names key files, and holds no secret. Fails if an export has settings that
	only a newer *flashnet-ctl* knows, or if _FILE_ is on a frozen pool. A file
	that is replaced keeps its owner and permissions.

	Each listener or export that the old file has and the new one lacks, such
	as one that *restore* skipped, is named on standard error. The old file is
	then kept as _FILE_.bak, in place of any earlier one. An old file that is
	not a valid configuration is kept in the same way.

*restore* [_FILE_]
	Add the listeners and exports that the file lists and the node lacks. If an
	entry's mount or address does not exist yet, *restore* waits for it, and the
	entry is shown as waiting; *unregister* or *unlisten* cancels that entry. On
	any other failure, *restore* changes nothing. The exception is an entry that
	fails after it was waited for, which is reported and skipped.

	An RDMA listener whose address or adapter is missing waits in the node
	instead. *restore* says so, and counts it as added.

	An export that the node has already gets the file's settings, as by *update*,
	and its key files are read again. That comes last, and a message names each
	export that has changed. If its path differs, its open files are revoked.

	A path with a symbolic link in it is refused, since *save* writes none. As
	an exception, an entry without *mount* may have links in the part of its
	path that leads to the mount point.

	*--check*
		Only check the file, its users, groups and key files, and that the
		paths on mounted pools exist. Name the mounts that would be waited
		for, and print the file as it was understood. Needs no module.

	*--keep-going*
		Report and skip the entries that cannot be added.

	*--prune*
		Also remove the listeners and exports that the file does not list.

	*--timeout* _SECONDS_
		Stop waiting after this long.

*clear*
	Remove all listeners, connections and exports.

The file is JSON. Only *version*, a listener's *address* and an export's *name*
and *path* are required. *mount* is the mount point to wait for. For a directory
without a *user*, *owner* holds the user and group numbers that its clients act
as. With neither field, they act as whoever owns the directory when it is
restored. Several keys go in the list *key_files*, in place of *key_file*. A
listener's *transport* is tcp, the default, or rdma. An *address* without a port
takes that transport's default.

*save* writes version 3. In a file of version 1 or 2, an export with a key is
*plaintext* unless it says otherwise, since those releases could not encrypt.

```
{
  "version": 3,
  "listeners": [
    { "address": "10.0.0.1:20050" },
    { "address": "10.0.0.1:20051", "transport": "rdma" }
  ],
  "exports": [
    { "name": "ckpt", "path": "/srv/pool/ckpt", "mount": "/srv/pool",
      "write": true, "public": false, "allow": [ "10.0.0.0/24" ],
      "key_file": "/etc/flashnet/ckpt.key", "plaintext": false, "user": "trainer",
      "limit_bytes": 1073741824, "limit_requests": 50000, "weight": 200, "audit": true },
    { "name": "data", "path": "/srv/pool/data", "owner": "1000:1000" }
  ]
}
```

# JSON OUTPUT

Later versions only add fields, so ignore those that you do not know, and expect
new values of *state*, *type* and *part*. A field in brackets may be absent.
Values are whole numbers unless said otherwise. Sizes are in bytes, and a name
that ends in \_ns or \_ms is a time. Strings are made valid UTF-8.

*list*
	An array of exports. Strings: *name*, *state* (active, waiting, missing or
	private), *type* (file or directory), *path*, [*key_file*], [*user*],
	*mount*, [*owner*]. Booleans: *writable*, *public*, [*unknown_settings*] (see
	*save*), *world_readable_only*, [*plaintext*], *audit*. Also *allow* (an array of
	networks; empty admits all), the arrays [*key_files*] and [*keys*] (the
	secrets' names), [*limit_bytes*], [*limit_requests*], [*weight*], *uid*, *gid*,
	*open_files*. *key_file* is the first of *key_files*. An export that is waiting has only
	*state*, *writable* and the fields of its entry in the saved file.

*status*
	An object with these:

	*node*
		*ioctl_version* and *wire_version* of the module; *exports*,
		*connections*, the *rdma_connections* among them, *open_files*,
		*max_open_files*; the *locks* that
		clients hold, counting each byte range and each *flock*(2) lock;
		*buffer_bytes* and *max_buffer_bytes* for control messages; and since the
		module was loaded, the connections *accepted*, *refused* and
		*terminated*, *auth_failures*, *tls_handshakes*, *tls_failures* and
		*audit_records*. The boolean *tlsd_failed* and the string [*tlsd_error*] say
		whether the last attempt to start *flashnet-tlsd*(8) failed, and why.

	*listeners*
		An array. Strings: *address*, *transport* (tcp or rdma), *state* (active,
		waiting or other-namespace). The boolean *waiting* is true in that state.

	*waiting_exports*, *missing_exports*, *private_exports*
		Arrays of the exports in those states, as in *list*.

	*pools*
		An array. Strings: *uuid*, *label*, [*mount*], [*error*]. Booleans:
		*read_only* (it takes no writes, for whatever reason), *frozen*,
		*failed*. Sizes: *raw_size*, *size*, *used*,
		*available*, *segment_size*, *pinned_memory*. Counts: *inodes*,
		*segments*, *free_segments*. Since the mount: the bytes
		*user_written*, *gc_written* and *metadata_written*; the
		real number [*write_amplification*]; *collected_segments*,
		*commits*, *checkpoints*, *checksum_errors*, *io_errors*, *mended*.

		Of copies: *copies*, *fewest_copies* (of any data, on drives that work),
		and the booleans *degraded* and *upgraded*. *task* is the work on the
		drives: the strings *name* (none, planning, copying or emptying)
		and [*obstacle*], the booleans *active*, *paused* and *blocked*, and the sizes
		*done* and *size*.

		*devices* is an array. Strings: *device*, *serial*, *state* (ok, slow,
		failed, missing, catching-up or leaving). Booleans: *gone*, *out*,
		*catching_up*, *leaving*, *slow*. Also *number*, *size*, *written*,
		*segments*, *free_segments*, *checksum_errors*, *io_errors*, *mended*,
		*read_latency_ns*.

*pool*
	The pool afterwards, as in *status*.

*connections*
	An array. Strings: *client*, *listener*, *transport* (tcp or rdma), *export* (of the
	newest open file), [*key*]. Booleans: *authenticated*, *grant*, *encrypted*, *crc*. Also *id*, *open_files*, *cpu*,
	*read_depth*, *age_ms*, *reads*, *read_bytes*, *writes*, *write_bytes*,
	*control_requests*.

*stats*
	An array of exports, even with a _NAME_: *name*, *open_files*, *syncs*,
	*control_requests*, *control_errors*, *delays*, and the objects *read* and *write*.
	These have *requests*, *bytes*, *errors*, *latency_ns* (the sum), the
	times [*mean_ns*], [*p50_ns*] and [*p99_ns*], and *histogram*. A request
	counts in the first element _n_, from 0, for which it took less than
	1024 << _n_ ns, or else in the last element.

*top*
	An array of exports for each interval: *name*, *open_files*, *errors*, and
	the objects *read* and *write*. These have *requests_per_second*,
	*bytes_per_second*, and the interval's times and *histogram* as in *stats*.

*audit*
	One object a line. Strings: *time*, *client*, [*key*], [*grant*],
	*operation*, [*export*], [*path*], [*other_path*], [*reason*]. Booleans: *encrypted*, *writes*,
	*refused*. Also *id*, and the id of the *connection*, or 0. *other_path* is the new
	name of a rename, and the source of a link, a publish or a copy. A path that
	begins with a slash could not be placed within the export.

*scrub*
	An object, or with *--all* an array of them: *mount* (a string), *clean* (a
	boolean), *checked_bytes*, the copies *mended* and *unmended*, *pool_problems*,
	*first_pool_problem* (a string), and *damage*. That is an array of *path*
	(a string, or null if none was found), *inode*, *part* (data, directory,
	symlink, xattrs, inode or metadata), and for data [*offset*] and [*length*].

*genkey*
	Without a _FILE_, an object with the string *secret*.

# EXIT STATUS

0 on success, 1 on failure, 2 for a mistake in the command line, and 3 if
*restore* added only part of its file.

# SEE ALSO

*flashnet*(1), *flashnet-tlsd*(8), *mkfs.contigfs*(8)
