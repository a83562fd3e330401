# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What a guest test can use, beyond scripts/lib/guest.sh. Documentation/testing.md explains it.

# shellcheck source=scripts/lib/guest.sh
. "${BASH_SOURCE[0]%/*}/../../scripts/lib/guest.sh"

# make_pool [DEVICE...]: formats the devices, by default the first disk, and mounts them on $POOL.
# $COPIES replaces the number of copies that mkfs would choose.
make_pool() {
	guest mkfs.contigfs -f ${COPIES:+--copies "$COPIES"} "${@:-/dev/nvme0n1}" >/dev/null &&
		mount_pool "$@"
}

mount_pool() {
	local device options=rw

	for device in "${@:2}"; do
		options+=,device=$device
	done
	guest busybox mount -t contigfs -o "$options" "${1:-/dev/nvme0n1}" "$POOL"
}

unmount_pool() {
	guest busybox umount "$POOL"
}

# map_device NAME TABLE: makes /dev/mapper/NAME, or gives it a new table under its users.
map_device() {
	guest_sh 'if dmsetup info "$1" >/dev/null 2>&1; then
			dmsetup load "$1" --table "$2"
			dmsetup --noudevsync resume --nolockfs "$1"
		else
			dmsetup --noudevsync create "$1" --table "$2"
			dmsetup mknodes
		fi' "$@"
}

# Keeps the kernel from writing back what a test needs to stay dirty, which it may otherwise do
# after 5 seconds. Call it before mounting. It lasts until the guest is reset.
pause_writeback() {
	guest busybox sysctl -qw vm.dirty_writeback_centisecs=360000
}

# Kills the guest, boots it again with the same disks, and loads the module.
power_cut() {
	power_on && load_module
}

on_debug_kernel() {
	[[ $KERNEL == debug ]]
}

only_when_long() {
	[[ ${LONG-} ]] || skip "only under --long"
}

# expect_error REGEX COMMAND...: the command must fail, and print one line, which matches.
expect_error() {
	local pattern=$1 message status=0

	message=$("${@:2}" 2>&1) || status=$?
	((status > 0 && status < 124)) && [[ $message != *$'\n'* && $message =~ $pattern ]] && return
	echo "expected a failure with one line like '$pattern'; got status $status and: $message"
	return 1
}

# json_says JQ_TEST: of standard input. Plain "jq -e" passes if there is none, as after a failure.
json_says() {
	jq -en "input | ($1)" >/dev/null
}

# Repeats the command until it succeeds.
eventually() {
	local deadline=$((SECONDS + ${GUEST_TIMEOUT:-180}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never succeeded: $*"; return 1; }
		sleep 0.2
	done
}

# start_capture FILE: records the storage node's TCP traffic with the host and with other guests.
start_capture() {
	CAPTURE=$1
	dumpcap -q -i tap1 -B 64 -f 'tcp or udp port 9' -w - >"$CAPTURE" 2>/dev/null 3>&- &
	CAPTURE_PID=$!
	eventually mark_capture start-of-capture
}

stop_capture() {
	eventually mark_capture end-of-capture
	kill "$CAPTURE_PID"
	wait "$CAPTURE_PID"
}

# Packets reach the file late. Once a marker is there, so is all that came before it.
mark_capture() {
	echo "$1" >"/dev/udp/$NODE/9"
	grep -qa "$1" "$CAPTURE"
}

# Fails if kmemleak finds lost memory. An object must be 5 s old, and unchanged between two scans.
check_for_leaks() {
	local report

	report=$(GUEST_TIMEOUT=180 guest busybox sh -ec 'cd /sys/kernel/debug
		echo scan >kmemleak; sleep 5; echo scan >kmemleak; cat kmemleak') || return
	[[ $report ]] || return 0
	head -n 100 <<<"$report" | guest_control symbolize "$KERNEL"
	return 1
}

# Takes the guest back to how it booted: nothing exported or mounted, no module, blank disks.
reset_guest() {
	local image

	guest "$ROOT/tests/vm/harness/reset" || return
	for image in "$GUESTS"/1/*.img; do
		[[ ! -e $image ]] ||
			on_host fallocate --punch-hole --length "$(stat -c %s "$image")" "$image"
	done
}

# The kernel keeps an unloaded module's counters. What ran before a power cut is not counted.
collect_coverage() {
	local counters

	[[ ${COVERAGE-} ]] && on_debug_kernel || return 0
	counters=$(mktemp -d "$COVERAGE/counters.XXXXXX")
	# The files claim to be empty, so tar needs copies.
	GUEST_TIMEOUT=300 guest busybox sh -ec 'cd /sys/kernel/debug/gcov
		mkdir /run/counters; cp -R ./*/ /run/counters; echo >reset
		tar -c -C /run/counters .; rm -r /run/counters' >"$counters.tar" &&
		tar -xmf "$counters.tar" -C "$counters" && rm "$counters.tar"
}

# discard_guests [PATTERN]
discard_guests() {
	local directory

	for directory in "$GUESTS"/${1:-?}; do
		[[ -d $directory ]] || continue
		GUEST=${directory##*/} power_off
		rm -r "$directory"
	done
}

# The rest is for bats. One guest serves file after file, for as long as they ask for the same
# hardware and it stays sound.

setup() {
	local hardware="$KERNEL/${DISKS-$DEFAULT_DISKS}/${MEMORY-}/${CPUS-}/${KERNEL_OPTIONS-}"

	forget_kernel_log
	[[ ! -e $GUESTS/1/in-use ]] || return 0
	if [[ -e $BATS_FILE_TMPDIR/preparing ]]; then
		echo "The guest could not be prepared for an earlier test."
		return 1
	fi
	touch "$BATS_FILE_TMPDIR/preparing"
	if [[ ! -e $GUESTS/1/hardware || $(<"$GUESTS/1/hardware") != "$hardware" ]]; then
		discard_guests
		power_on
		echo "$hardware" >"$GUESTS/1/hardware"
		forget_kernel_log
	fi
	touch "$GUESTS/1/in-use"
	load_module
	if declare -F prepare_guest >/dev/null; then
		prepare_guest
	fi
	rm "$BATS_FILE_TMPDIR/preparing"
}

release_guest() {
	local status=0

	[[ -e $GUESTS/1/in-use ]] || return 0
	rm "$GUESTS/1/in-use"
	guests_are_sound && reset_guest && collect_coverage && guests_are_sound || status=1
	if ((status)); then
		show_kernel_log
		discard_guests
	fi
	discard_guests '[2-4]'
	return "$status"
}

teardown() {
	# shellcheck disable=SC2046 # one word for each job
	kill -KILL $(jobs -p) 2>/dev/null
	if ! guests_are_sound; then
		echo "The kernel warned, or a command hung:"
		show_kernel_log
		discard_guests
		return 1
	fi
	[[ ${BATS_TEST_COMPLETED-} || ${BATS_TEST_SKIPPED-} ]] && return
	show_kernel_log
	GUEST_TIMEOUT=20 release_guest
}

teardown_file() {
	forget_kernel_log
	release_guest
}
