mount.flashnet(8)

# NAME

mount.flashnet - mount a directory of a FlashNet storage node

# SYNOPSIS

*mount -t flashnet* [*-o* _options_] _remote_ _directory_

*flashnet mount* [*-o* _options_] [*--foreground*] [*--json*] _remote_ _directory_

*mount.flashnet* _remote_ _directory_ [*-fnsv*] [*-o* _options_] [*--foreground*] [*--json*]

# DESCRIPTION

*mount.flashnet* makes the files of a node appear under _directory_, through FUSE.
*mount*(8) and *flashnet*(1) run it. It needs no FlashNet module on the client, and
no root: an ordinary user mounts by way of *fusermount3*(1). The node must be of
release 1.1 or later.

_remote_ names an export that is a directory, or a directory inside one:

	_HOST_[:_PORT_]/_EXPORT_[/_PATH_]++
_HOST_:/_EXPORT_[/_PATH_]++
*flashnet://*_HOST_[:_PORT_]/_EXPORT_[/_PATH_]

with an IPv6 address in brackets. The port is 20050 by default, or 20051 for *rdma*.

The command returns once the mount is ready. It leaves a process, the _daemon_,
which serves the mount over one connection. The mount's type is shown as
*fuse.flashnet*.

The node carries out every request as one account, the _export's user_, which
*flashnet-ctl*(8) sets.

For consistency, errors, locks, limits and containers, see _mount.md_ in FlashNet's
documentation.

# OPTIONS

*-o* _options_
	Mount options, separated by commas. It may be repeated. A value that has a
	comma stands in double quotes.

*--foreground*
	Be the daemon: stay until the mount ends, and log to standard error.
	Otherwise the daemon logs to *syslog*(3), as *mount.flashnet* in the facility
	*daemon*.

*--json*
	Once the mount is ready, print an object with the strings *remote* (as given)
	and *directory* (an absolute path), and the daemon's *pid*.

*-f*
	Check the command line and _directory_, and neither connect nor mount.

*-n*, *-s*, *-v*, *-t* _type_
	Accepted, and have no effect. An unknown mount option is refused even with
	*-s*.

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# MOUNT OPTIONS

_seconds_ may have a fraction, down to a millisecond.

## The connection

*key_file=*_file_
	Read the secret of a protected export, or a grant, from _file_, and encrypt with
	it. A regular file is read again for each reconnection. The default is
	$FLASHNET_KEY_FILE.

*plaintext*
	Do not encrypt, although there is a key. The export must allow that.

*transport=tcp*|*rdma*|*verbs*
	*rdma* uses any RDMA adapter, to a node that has run *flashnet-ctl listen --rdma*.
	*verbs* uses an iWARP device, to a TCP listener. Neither encrypts. The default is $FLASHNET_TRANSPORT, or *tcp*.

*timeout=*_seconds_
	How long the node may be silent before the connection counts as lost. The
	default is 30.

*reconnect=*_seconds_
	How long to try to get a lost connection back, before the calls that wait
	for it fail with EIO. The default is the most that it takes, 49 days. If this
	option is given, the first connection is tried for as long; otherwise the
	mount fails if its first attempt does. Neither this nor *timeout=* can be 0.

## Who may do what

*ro*, *rw*
	Whether the mount is read-only. The default is *rw*, but a read-only export
	refuses changes in any case.

*allow_other*
	Let other users in, as far as modes and ACLs allow. Without it, only the user
	who mounted has access, and even root has none. What it hands out are the
	rights of the export's user: whoever is let in acts as that user on the
	node, needs no key, and makes files that belong to that user. Users other
	than root need *user_allow_other* in _/etc/fuse.conf_ for this option.

*default_permissions*
	The client's kernel checks modes and ACLs against the caller, before the node
	checks them against the export's user. *allow_other* implies it.

*noperm*
	Leave that check out, so that every user has all the rights of the export's
	user. It needs *allow_other*, and excludes *default_permissions*.

*uid=*_number_, *gid=*_number_
	The owner and the group that are shown in place of the export's user and its
	main group. The defaults are those of the user who mounts. Other owners and
	groups keep their numbers from the node, except that one which equals
	_number_ is shown as 65534.

*exec*, *noexec*
	Whether programs may be run from the mount. The default is *exec*.

## Caching and unmounting

*cache=*_seconds_
	How long attributes and names are trusted without asking the node, from 0 to
	86400. The default is 1.

*sync*, *async*
	With *sync*, each write is durable when it returns. The default is *async*.

*auto_unmount*
	Unmount if the daemon is killed. It needs *fusermount3*(1), even for root.

## Accepted and refused

*nosuid*, *nodev*
	Accepted, and always on.

*dirsync*
	A new file's name is durable when *open*(2) returns, not only with its data.

*noatime*, *nodiratime*, *relatime*
	Accepted, and change nothing on the node.

*defaults*, *auto*, *noauto*, *nofail*, *\_netdev*, *user*, *users*, *nouser*, *owner*, *group*, *comment=*, *x-*...
	Accepted, and left to *mount*(8) and systemd.

*suid*, *dev*, *remount*
	Refused. To change a mount's options, unmount it and mount it again.

Any other option is refused too.

# UNMOUNTING

Run *umount* _directory_ as root, or *fusermount3 -u* _directory_ as the user who
mounted. The daemon then makes the remaining writes durable, and exits. If the
node is silent for 30 seconds, it gives up, and logs that writes may be lost.
Neither command waits for the daemon, so a program that must know the outcome
calls *fsync*(2) first.

On SIGHUP, SIGINT or SIGTERM the daemon takes no more calls, finishes the writes
in the same way, and unmounts, even if files are open.

If the daemon is killed, and the mount lacks *auto_unmount*, calls fail with
ENOTCONN, and a new mount there is refused, until _directory_ is unmounted.

# EXIT STATUS

*0*
	The mount is ready. With *--foreground*, it has ended cleanly.

*1*
	The daemon could not be started.

*2*
	A mistake in the command line or in the mount options.

*32*
	The mount failed. With *--foreground*, also: the writes that remained at its
	end could not be made durable.

# FILES

_/dev/fuse_
	The kernel's FUSE device, from the module *fuse*.

_/etc/fuse.conf_
	Says whether ordinary users may give *allow_other*.

_/etc/fstab_
	Takes entries of the type *flashnet*.

# EXAMPLES

As an ordinary user:

```
flashnet mount -o ro,cache=60 10.0.0.1/datasets ~/data
fusermount3 -u ~/data
```

As root, for user 1000 to own the files:

```
mount -t flashnet -o allow_other,uid=1000,gid=1000,key_file=/etc/flashnet/ckpt.key \\
      10.0.0.1:/ckpt /mnt/ckpt
```

In _/etc/fstab_:

```
10.0.0.1:/datasets  /mnt/data  flashnet  ro,allow_other,_netdev,nofail  0  0
```

systemd does not know that this type needs the network, and *\_netdev* tells it.

# SEE ALSO

*flashnet*(1), *flashnet-ctl*(8), *libflashnet*(3), *mount*(8), *fusermount3*(1), *fstab*(5)
