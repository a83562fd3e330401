# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# A node with 256 MiB of memory, short of it for local reasons or for a peer's.

load ../loads
load ../memory
load ../rdma

DISKS=256M
# The debug kernel's checkers take the difference.
MEMORY=$(scaled 256M 400M)

# counter NAME: from /proc/vmstat.
counter() {
	guest busybox awk "\$1 == \"$1\" { print \$2 }" /proc/vmstat
}

@test "an address that hoards buffers gets its share, and delays no other" {
	only_over_tcp "its crowd is a raw iWARP peer"
	local before buffers tcp count hoarder

	count=$(scaled 1024 400)
	# So few connections would not run short at the default.
	! on_debug_kernel || set_parameter buffer_mib 10
	add_stranger
	guest truncate -s 1M "$POOL/open/prey"
	start_load open/good
	await_lines 3 synced
	stop_loads
	before=$(free_memory)

	FROM=$STRANGER start_peer 20050/open/prey hoard "$count" >"$WORK/hoard"
	hoarder=$!
	start_load open/good
	eventually grep -q dropped "$WORK/hoard"
	await_lines 10 synced
	stop_loads
	kernel_log | grep "slowing $STRANGER:.*buffer_mib reached"
	[[ $(kernel_log) != *"slowing $HOST"* ]]

	# The bound that Documentation/iwarp.md gives.
	buffers=$(guest busybox cat /sys/module/flashnet/parameters/buffer_mib)
	tcp=$(guest busybox awk '/^TCP:/ { print $NF }' /proc/net/sockstat)
	on_debug_kernel || has_free_memory $((before - 1024 * buffers - 64 * count - 4 * tcp))
	kill "$hoarder"
	eventually has_sockets 0
	on_debug_kernel || eventually has_free_memory $((before - 2048))
	(($(counter oom_kill) == 0))
}

@test "more writers and readers than there are buffers all get their turn" {
	only_over_tcp "its crowd is a raw iWARP peer"
	guest truncate -s 32M "$POOL/open/crowded"
	set_parameter buffer_mib 1
	peer 20050/open/crowded throng "$(scaled 40 20)" 300000
	kernel_log | grep 'buffer_mib reached'
	set_parameter buffer_mib 26
}

@test "remote and local IO go on with little memory left" {
	local stolen

	guest_sh 'mkdir /mnt/ballast; mount -t tmpfs -o size=1G none /mnt/ballast
		echo 3 >/proc/sys/vm/drop_caches
		fallocate -l $(awk "/^MemAvailable/ { print \$2 - 12288 }" /proc/meminfo)K /mnt/ballast/file'
	stolen=$(counter pgsteal_file)
	start_load open/whole -s 32768
	start_load open/parts -s 16384 -c 1024
	start_guest_load open/local -s 16384 -l "$POOL/open/local" -m
	await_lines "$(scaled 40 20)" synced
	(($(counter pgsteal_file) > stolen + 1000 && $(counter oom_kill) == 0))
	shut_down
	recover /dev/nvme0n1
}
