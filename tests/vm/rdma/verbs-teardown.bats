# SPDX-License-Identifier: GPL-2.0-only
# Pulls things away from under running traffic. A kernel warning or a hang fails a test.

load ../guest
load ../rdma

prepare_guest() {
	make_pool
	guest truncate -s 4M "$POOL/file"
}

carried() {
	guest busybox cat /sys/class/net/near/statistics/rx_bytes
}

has_carried() {
	(($(carried) > $1))
}

# start_pair SERVER_COMMAND CLIENT_COMMAND: returns once data flows. Both get -p PORT.
start_pair() {
	local port

	port=$(fresh_port)
	# shellcheck disable=SC2046,SC2086 # commands come as words
	guest_start $(on far) $1 -p "$port" >/dev/null 2>&1
	SERVERS+=("$!")
	eventually is_listening far "$port"
	# shellcheck disable=SC2086
	guest_start $2 -p "$port" >/dev/null 2>&1
	CLIENTS+=("$!")
}

# start_traffic [FILE]: READs and WRITEs in both directions, of the file or else of memory.
start_traffic() {
	local perftest="nice -n 19 ib_${PERFTEST:-read}_bw -R -F -b -s 65536 -t 8 -n 100000000"

	SERVERS=() CLIENTS=()
	start_pair "$perftest -d far ${1:+--mmap=$1}" "$perftest -d near $FAR"
	eventually has_carried $(($(carried) + 500000))
}

# A process that ignores the signal, or cannot leave the kernel, runs into the guest's timeout.
end_processes() {
	kill "$@" 2>/dev/null || :
	wait "$@" || :
}

no_sockets_remain() {
	guest busybox grep -q '^TCP: .* alloc 0 ' /proc/net/sockstat
}

stop_traffic() {
	end_processes "${SERVERS[@]}" "${CLIENTS[@]}"
	eventually no_sockets_remain
}

@test "killing the client, and killing the server" {
	make_link flashnet
	start_traffic "$POOL/file"
	end_processes "${CLIENTS[@]}"
	stop_traffic
	PERFTEST='write' start_traffic "$POOL/file"
	end_processes "${SERVERS[@]}"
	stop_traffic
	remove_link
}

@test "deleting the RDMA links" {
	make_link flashnet
	PERFTEST='write' start_traffic "$POOL/file"
	guest rdma link delete far
	guest rdma link delete near
	eventually no_sockets_remain
	stop_traffic
	remove_link
}

@test "taking the interface down, and deleting it" {
	make_link flashnet
	start_traffic "$POOL/file"
	guest /usr/bin/ip link set near down
	[[ $(guest rdma link show near/1) == *'state DOWN'* ]]
	guest /usr/bin/ip link delete near
	eventually guest busybox test ! -e /sys/class/infiniband/near -a ! -e /sys/class/infiniband/far
	stop_traffic
	remove_link
}

@test "loading and removing siw, which takes our devices along" {
	make_link flashnet
	start_traffic "$POOL/file"
	guest modprobe siw
	expect_error 'File exists' guest rdma link add second type flashnet netdev near
	eventually has_carried $(($(carried) + 200000))
	guest rmmod siw
	eventually no_sockets_remain
	stop_traffic
	remove_link
}

@test "removing the module" {
	unmount_pool
	make_link flashnet
	start_traffic
	guest rmmod flashnet
	no_sockets_remain
	stop_traffic
	remove_link
}
