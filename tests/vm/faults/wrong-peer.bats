# SPDX-License-Identifier: GPL-2.0-only
# Peers that break iWARP's rules, beside a client that must keep getting the right bytes.

load ../loads
load ../memory
load ../rdma

DISKS=256M

prepare_guest() {
	fresh_node
	add_stranger
	guest truncate -s 1M "$POOL/open/prey"
	stranger write 1
	start_load open/good -s 1024
	await_lines 3 synced
	stop_loads
}

stranger() {
	FROM=$STRANGER peer 20050/open/prey "$@"
}

connection_of_client() {
	guest flashnet-ctl connections --json |
		jq -en "input[] | select(.client | startswith(\"$HOST\")).id"
}

# beside_a_good_client COMMAND...: the client is never dropped, and the node's memory comes back.
# KASAN holds freed memory back, so on the debug kernel it is kmemleak that looks for leaks.
beside_a_good_client() {
	local before connection

	before=$(free_memory)
	start_load open/good
	await_lines 1 synced
	connection=$(connection_of_client)
	"$@"
	await_lines 1 synced
	[[ $(connection_of_client) == "$connection" ]]
	stop_loads
	stranger verify 1
	eventually has_sockets 0
	on_debug_kernel || eventually has_free_memory $((before - 2048))
}

play() {
	local role

	for role; do
		stranger "$role"
		await_lines 1 synced
	done
}

@test "malformed frames, noise, and connections cut in mid-frame" {
	beside_a_good_client play frames noise cuts
}

stall() {
	set_parameter handshake_timeout 3
	set_parameter peer_timeout 3
	play handshakes stalls
	set_parameter handshake_timeout 20
	set_parameter peer_timeout 120
}

@test "handshakes that never end, and readers that stop reading" {
	beside_a_good_client stall
}

vanish() {
	set_parameter peer_timeout 2
	FROM=$STRANGER start_peer 20050/open/prey idle
	eventually node_says 'map(.open_files) == [1, 1]' connections
	ip address delete "$STRANGER/24" dev bridge0
	eventually has_sockets 1
	add_stranger
	set_parameter peer_timeout 120
}

@test "a dead peer is found" {
	beside_a_good_client vanish
}

crowd() {
	set_parameter max_connections_per_address 20
	stranger crowd 20
	eventually node_says '.node.connections == 1' status
	set_parameter max_connections 10
	stranger crowd 9 100
	set_parameter max_connections_per_address 2048
	set_parameter max_connections 8192
}

@test "connections past a limit are refused at once, with the reason, and flood no log" {
	(($(guest busybox cat /sys/module/flashnet/parameters/max_connections) >= 4096))
	beside_a_good_client crowd
	[[ $(kernel_log) == *'max_connections_per_address reached'*'max_connections reached'* ]]
	(($(kernel_log | grep -c refusing) < 50))
}
