mount.contigfs(8)

# NAME

mount.contigfs - mount a contigfs pool

# SYNOPSIS

*mount -t contigfs* [*-o* _options_] _device_|*UUID=*_uuid_|*LABEL=*_label_ _directory_

# DESCRIPTION

*mount*(8) runs *mount.contigfs*, which finds the members that were not named
among the machine's block devices, and shows the kernel's reason if the mount is
refused. A member that is missing, stale, shrunken or from another pool is refused
by name. So are two copies of one member: name the right one with *device=*.

When systemd runs it, as at boot, it searches for up to 60 seconds while members
are missing. It tells that by *INVOCATION_ID* in the environment; without that,
a missing member fails the mount at once.

*UUID=* and *LABEL=* need the udev rule that runs *contigfs-probe*(8).

# OPTIONS

Beside those that all file systems take:

*device=*_path_
	A further member. Repeat it for each, in any order. The kernel itself does
	not search, so *mount*(2) needs them all.

*commit=*_seconds_
	How long a change to names and attributes may wait before it is made durable,
	up to 3600. The default is 5. File data first waits for the kernel's
	writeback.

*discard*, *nodiscard*
	Whether freed segments are discarded. The default is *discard*.

*acl*, *user_xattr*
	Accepted, and always on.

An unknown option is refused. A remount changes only *ro* and *rw*. A read-only
mount writes nothing, even after a crash.

# EXAMPLE

In _/etc/fstab_:

```
LABEL=pool  /srv/pool  contigfs  nofail,x-systemd.before=flashnet.service  0  0
```

systemd does not order a *nofail* mount against services. The second option has
it remove the exports at shutdown before it unmounts their pool. The last field
must stay 0: *fsck.contigfs*(8) does not wait for late members.

# SEE ALSO

*mount*(8), *mkfs.contigfs*(8), *fsck.contigfs*(8), *contigfs-probe*(8)
