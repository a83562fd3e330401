# SPDX-License-Identifier: GPL-2.0-only
# A mount whose node fills up, drops it, stands still or reboots, and a daemon that is killed.

load ../mount

DISKS=256M

# The node listens before its export is back, as it may at boot.
reboot_and_lose_writes() {
	power_cut
	mount_pool
	[[ $(guest stat -c %s "$THERE"/dir/{resent,log}) == $'0\n0' ]]
	guest flashnet-ctl listen "$NODE"
	kill -CONT "$(<"$A.pid")"
	guest_sh 'sleep 1; flashnet-ctl register $POOL/open --write --public'
}

cut_link() {
	tc qdisc replace dev tap1 root tbf rate 8bit burst 1 limit 1
}

mend_link() {
	tc qdisc del dev tap1 root
}

# As run_python, and runs the functions that the check asks for.
run_with_actions() {
	local job

	run_python "$@" 3>&- &
	job=$!
	while eventually paused_or_ended "$job" && [[ -e $WORK/paused ]]; do
		"$(<"$WORK/paused")"
		rm "$WORK/paused"
	done
	wait "$job"
}

@test "a full pool fails write, fsync or close" {
	mount_both
	run_with_actions failures.full_pool
	grep -q "writes to 'closed' .* have failed: No space left" "$A.log"
	unmount_both
}

@test "resets fail no call, repeat none, and keep locks and removed files" {
	check failures.resets "$(scaled 25 8)"
}

@test "after a reboot, writes are sent again or fail their fsync, and locks are kept or fence" {
	mount_both
	pause_writeback
	run_with_actions failures.reboot
	unmount_both
}

@test "calls that wait for a silent node can be interrupted, and the others go on later" {
	mount_both
	run_with_actions failures.interruptions
	unmount_both
}

@test "with reconnect=, calls fail once the node has been away for that long" {
	mount_both -o timeout=2,reconnect=1
	cut_link
	expect_error 'Input/output error' cat "$A/file"
	mend_link
	echo back >"$A/file"
	unmount_both
}

@test "a killed daemon leaves no process waiting, and its locks go" {
	mount_both
	run_python failures.killed_daemon
	expect_error "lost its daemon; run 'fusermount3 -u'" flashnet mount "$REMOTE" "$A"
	umount "$A"
	unmount "$B"
}

@test "an export that is gone does not pass for an empty one" {
	check failures.unregistered
}

@test "SIGTERM syncs what was written, and unmounts" {
	local file

	mount_both
	exec {file}>"$A/file"
	echo unsynced >&"$file"
	kill "$(<"$A.pid")"
	wait "$(<"$A.pid")"
	run is_mounted "$A"
	[[ $status != 0 && $(<"$B/file") == unsynced ]]
	unmount "$B"
}

@test "with dirsync, a new file's name is committed before the file is closed" {
	mount_both -o dirsync
	pause_writeback
	run_python failures.directory_sync
	unmount_both
}
