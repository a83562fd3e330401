# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of the mount. Each test gets a new directory of the node, which is $THERE on the node. The
# host mounts it as two clients, on $A and $B.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

export A=$GUESTS/a B=$GUESTS/b WORK

# mount_on DIRECTORY [OPTION...]: DIRECTORY.pid gets the daemon's process id, and .log its messages.
mount_on() {
	mkdir -p "$1"
	rm -f "$1.pid"
	flashnet mount --foreground "${@:2}" "$REMOTE" "$1" 2>"$1.log" 3>&- &
	echo $! >"$1.pid"
	eventually mounted_or_ended "$1"
	is_mounted "$1" || { cat "$1.log" && return 1; }
}

is_mounted() {
	grep -q " $1 fuse.flashnet " /proc/self/mounts
}

mounted_or_ended() {
	is_mounted "$1" || ! kill -0 "$(<"$1.pid")" 2>/dev/null
}

# Fails unless the daemon ends without an error.
unmount() {
	umount "$1"
	wait "$(<"$1.pid")" || { cat "$1.log" && return 1; }
}

# mount_both [OPTION...]
mount_both() {
	export THERE=$POOL/open/$BATS_TEST_NUMBER REMOTE=$NODE/open/$BATS_TEST_NUMBER
	flashnet mkdir "$REMOTE"
	mount_on "$A" "$@"
	mount_on "$B" "$@"
}

unmount_both() {
	unmount "$A"
	unmount "$B"
}

# check FUNCTION [ARGUMENT...]: runs one of tests/vm/mount/checks.py, on two new mounts. They
# must then leave nothing open on the node.
check() {
	mount_both
	run_python "$@"
	GUEST_TIMEOUT=20 eventually node_says '.node | .open_files == 0 and .locks == 0' status
	unmount_both
}

run_python() {
	PYTHONPATH=$ROOT/tests/vm timeout "${CHECK_TIMEOUT:-300}" "$PYTHON" -B \
		"$ROOT/tests/vm/mount/checks.py" "$@"
}

# Prints the most memory that a mount's daemon has had, in MiB.
peak_memory() {
	awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$(<"$1.pid")/status"
}

eval "guest_$(declare -f teardown)"

teardown() {
	local directory

	for directory in "$A" "$B"; do
		! is_mounted "$directory" || umount --lazy "$directory"
		[[ ${BATS_TEST_COMPLETED-} ]] || cat "$directory.log" 2>/dev/null || :
	done
	guest_teardown
}
