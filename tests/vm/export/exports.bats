# SPDX-License-Identifier: GPL-2.0-only
# What an export serves and changes, and how it follows its path.

load ../client

DISKS="256M 256M"

prepare_guest() {
	make_pool
	guest_sh 'cd $POOL; mkdir open fixed; flashnet-ctl register open --write --public --user root
		flashnet-ctl register fixed; flashnet-ctl listen $NODE'
}

check() {
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -B "$BATS_TEST_DIRNAME/exports.py" "$@"
}

state_is() {
	node_says "any(.name == \"$1\" and .state == \"$2\")" list
}

@test "a refused request changes nothing" {
	check refusals_change_nothing
	eventually node_says '.node.open_files == 0' status
	check truncation_reserves
}

@test "an export that admits everybody serves what every local user may read, and no more" {
	check only_what_everybody_may_read "${SEED-1}"
	check private_directories_tell_nothing
}

@test "a directory's owner has no privilege, even if that is root" {
	guest_sh 'mkdir $POOL/roots; cd $POOL/roots; echo text | tee own >other; chmod 600 own other
		chown 1001 other; flashnet-ctl register $POOL/roots --public'
	[[ $(flashnet cat "$NODE/roots/own") == text ]]
	expect_error 'permission denied' flashnet cat "$NODE/roots/other"
}

@test "a file that replaces another is open to no more readers" {
	check replacing_keeps_what_it_can
	check replacing_never_widens "${SEED-1}"
}

@test "SETATTR sets a mode and a time, or neither" {
	check attributes_are_set
}

@test "paths start at open directories, which do not lead out of the export" {
	check paths_start_at_directories
}

@test "requests wait for leases, and raise inotify events" {
	guest_sh 'cd $POOL/open; for file in opened emptied; do echo old >$file; hold-lease $file; done'
	check leases_are_waited_for
	guest_sh 'cd $POOL/open; test -e opened.asked -a -e emptied.asked'
	check changes_are_announced watch-directory
}

@test "unregister does not wait for a frozen pool" {
	check unregistering_ignores_a_freeze
	eventually node_says '.node.open_files == 0' status
}

@test "unregister can be killed while a disk stands still" {
	map_device stalled '0 524288 linear /dev/nvme1n1 0'
	guest_sh 'mkfs.contigfs -f /dev/mapper/stalled >/dev/null; mkdir -p /mnt/stalled
		busybox mount -t contigfs /dev/mapper/stalled /mnt/stalled
		flashnet-ctl register /mnt/stalled --write --public'
	check unregistering_can_be_killed
	eventually guest busybox umount /mnt/stalled
}

@test "a new key revokes what the old one opened, and the same key nothing" {
	flashnet-ctl genkey "$SHARED/old.key"
	flashnet-ctl genkey "$SHARED/new.key"
	check a_new_key_revokes "$SHARED/old.key" "$SHARED/new.key"
}

@test "an export follows its path, but no link, and keeps its identity" {
	guest_sh 'cd $POOL; mkdir -p now/data next/data; chown 1001 now/data; chown 1002 next/data
		echo old >now/data/model; echo new | tee next/data/model >next/data/private
		chown 1002 next/data/private; chmod 600 next/data/private
		flashnet-ctl register now/data --public; flashnet-ctl register now/data/model
		mv now before; ln -s next now'
	expect_error 'links are not followed' flashnet cat "$NODE/data/model"
	expect_error 'links are not followed' flashnet cat "$NODE/model"
	state_is data missing
	guest_sh 'cd $POOL; rm now; mv next now'
	[[ $(flashnet cat "$NODE/data/model" "$NODE/model" | xargs) == 'new new' ]]
	expect_error 'permission denied' flashnet cat "$NODE/data/private"
}

@test "an export outlasts the mount namespace in which it was registered" {
	guest_sh 'mkdir $POOL/kept; echo text >$POOL/kept/file; unshare -m flashnet-ctl register $POOL/kept'
	[[ $(flashnet cat "$NODE/kept/file") == text ]]
	guest_sh 'mkdir -m 700 /run/hidden; mkdir /run/hidden/shut; unshare -m dash -ec "
		busybox mount --bind $POOL/kept /run/hidden/shut; flashnet-ctl register /run/hidden/shut"'
	expect_error 'permission denied' flashnet cat "$NODE/shut/file"
	state_is shut private
	guest_sh 'flashnet-ctl unregister kept; flashnet-ctl unregister shut'
}

@test "an export lets go of a pool that was unmounted lazily, and serves the next one" {
	guest_sh 'echo old >$POOL/fixed/file; busybox umount -l $POOL'
	expect_error 'no such file' flashnet cat "$NODE/fixed/file"
	node_says 'all(.state == "missing" and (.path | startswith("/mnt/pool/")))' list
	eventually node_says '.pools == []' status
	make_pool
	guest_sh 'mkdir $POOL/fixed; echo new >$POOL/fixed/file'
	[[ $(flashnet cat "$NODE/fixed/file") == new ]]
}
