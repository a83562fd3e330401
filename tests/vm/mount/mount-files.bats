# SPDX-License-Identifier: GPL-2.0-only
# A mount is a whole file system, and clients share it.

load ../mount

DISKS=256M

@test "names are made, moved, listed and removed" {
	check files.names
}

@test "a listing has each entry once, while entries are removed" {
	check files.listing
}

@test "hard and symbolic links work, and the node follows none" {
	check files.links
}

@test "an open file outlives its name" {
	check files.open_files
}

@test "modes and times are kept, and privileges are refused" {
	check files.attributes
}

@test "xattrs and ACLs work, up to 64 KiB" {
	check files.xattrs
}

@test "holes are found, and space is set aside" {
	check files.holes
}

@test "programs run, also after another client has replaced them" {
	check files.programs_run
}

@test "random reads, writes, mappings and truncations agree with a model" {
	check files.random_operations "$(scaled 800 200)"
}

@test "an open sees what another client has closed, whatever the cache time" {
	mount_both -o cache=3600
	run_python sharing.close_to_open
	unmount_both
}

@test "after the cache time, an open file and a name show another client's change" {
	check sharing.cache_time
}

@test "a file that another client keeps replacing always opens" {
	check sharing.replacing "$(scaled 60 15)"
}

@test "two clients append whole records, and lose none" {
	check sharing.appending
}

@test "flock holds between clients and against the node's programs" {
	check sharing.flocks
}

@test "locks on ranges belong to a process, and are limited" {
	check sharing.range_locks
}

@test "a lock shows the last holder's writes" {
	check sharing.locked_counter "$(scaled 25 8)"
}

@test "two clients share an SQLite database" {
	check sharing.database "$(scaled 12 4)"
}

@test "clients share a cache of models, with blobs, linked snapshots and lock files" {
	check sharing.model_cache
}
