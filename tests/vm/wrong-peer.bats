# SPDX-License-Identifier: GPL-2.0-only
# Peers that break iWARP's rules, beside a client that must keep getting the right bytes.

load guest
load rdma

prepare_guest() {
	make_pool
	head -c 300000 /dev/urandom >"$SHARED/good"
	guest_sh "cp $SHARED/good $POOL/good; truncate -s 1M $POOL/prey"
	guest flashnet-ctl listen "$NODE"
	guest flashnet-ctl register "$POOL/good"
	guest flashnet-ctl register "$POOL/prey" --write --public
	peer 20050/prey write 1
}

# In KiB. Pages on the allocator's per-CPU lists are free too.
free_memory() {
	drop_caches
	# shellcheck disable=SC2016 # for awk
	guest busybox awk '/^MemFree:/ { kib += $2 } /^ +count:/ { kib += 4 * $2 } END { print kib }' \
		/proc/meminfo /proc/zoneinfo
}

has_free_memory() {
	(($(free_memory) >= $1))
}

only_the_listener_remains() {
	guest busybox grep -q '^TCP: .* alloc 1 ' /proc/net/sockstat
}

read_until_told() {
	until [[ -e $BATS_TEST_TMPDIR/done ]]; do
		flashnet cat "$NODE/good" | cmp "$SHARED/good" || return
		sleep 0.1
	done
}

# KASAN holds freed memory back, so on the debug kernel it is kmemleak that looks for leaks.
beside_a_good_client() {
	local before client role

	before=$(free_memory)
	rm -f "$BATS_TEST_TMPDIR/done"
	read_until_told 3>&- &
	client=$!
	for role; do
		peer 20050/prey "$role"
	done
	touch "$BATS_TEST_TMPDIR/done"
	wait "$client"
	peer 20050/prey verify 1
	eventually only_the_listener_remains
	on_debug_kernel || eventually has_free_memory $((before - 2048))
}

@test "malformed frames, noise, and connections cut in mid-frame" {
	beside_a_good_client frames noise cuts
}

@test "handshakes that never end, and readers that stop reading" {
	set_parameter handshake_timeout 3
	set_parameter peer_timeout 3
	beside_a_good_client handshakes stalls
	set_parameter handshake_timeout 20
	set_parameter peer_timeout 120
}

@test "a dead peer is found" {
	set_parameter peer_timeout 2
	peer 20050/prey idle 3>&- &
	eventually guest busybox grep -q ' 01 ' /proc/net/tcp
	ip link set tap1 nomaster
	eventually only_the_listener_remains || { ip link set tap1 master bridge0 && false; }
	ip link set tap1 master bridge0
	set_parameter peer_timeout 120
}

@test "connections past a limit are refused at once, with the reason" {
	set_parameter max_connections_per_address 20
	peer 20050/prey crowd 20
	eventually only_the_listener_remains
	set_parameter max_connections 10
	peer 20050/prey crowd 10
	[[ $(kernel_log) == *'max_connections_per_address reached'*'max_connections reached'* ]]
	set_parameter max_connections_per_address 2048
	set_parameter max_connections 8192
}
