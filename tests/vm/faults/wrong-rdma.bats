# SPDX-License-Identifier: GPL-2.0-only
# Peers that break the rules on an RDMA adapter, beside a client that must keep getting its bytes.
# All of them run on the node, over rxe; or with --long over siw too.
# shellcheck disable=SC2016 # for the guest's shell

load ../loads
load ../memory
load ../rdma

DISKS=256M
# An address of the node's for wrong clients, so that the good one has another.
ROGUE=10.0.0.252

prepare_guest() {
	fresh_node
	guest_sh 'head -c 2M /dev/zero | tr "\0" x >$POOL/open/prey; sync
		/usr/bin/ip address replace $1/24 dev eth0' "$ROGUE"
	flashnet-ctl genkey "$WORK/key"
	guest_sh 'mkdir $POOL/team; cp $POOL/open/prey $POOL/team/digits
		flashnet-ctl register $POOL/team --write --key-file $1 --plaintext' "$WORK/key"
	(umask 077; flashnet --key-file "$WORK/key" grant --offset 4000 --length 26000 \
		"$NODE/team" >"$WORK/grant")
	use_driver rxe
}

use_driver() {
	if [[ $1 == rxe ]]; then load_rxe; else guest modprobe siw; fi
	guest_sh '[ ! -e /sys/class/infiniband/soft ] || rdma link delete soft
		rdma link add soft type $1 netdev eth0' "$1"
	eventually guest flashnet-ctl listen "$NODE" --rdma
	eventually guest flashnet --transport rdma ls "$NODE/open"
}

rogue() {
	guest busybox env "SEED=${SEED-1}" wrong-client "$ROGUE" "$NODE" open/prey "$@"
}

connection_of_client() {
	guest flashnet-ctl connections --json |
		jq -en "input[] | select(.client | startswith(\"$NODE:\")).id"
}

holds_no_queues() {
	guest rdma -j resource show cq | json_says 'map(select(.comm == "flashnet")) == []' &&
		node_says '.node.connections == 0' status
}

# beside_a_good_client ROLE...: the client is never dropped, the wrong one's file stays as it was,
# and the node's memory comes back. On the debug kernel it is kmemleak that looks for leaks.
beside_a_good_client() {
	local before connection

	before=$(free_memory)
	TRANSPORT=rdma start_guest_load open/good -r "$NODE/open/good" -s 1024
	await_lines 1 synced
	connection=$(connection_of_client)
	rogue "$@" verify
	await_lines 1 synced
	[[ $(connection_of_client) == "$connection" ]]
	stop_guest_loads
	eventually holds_no_queues
	on_debug_kernel || eventually has_free_memory $((before - 4096))
}

stop_guest_loads() {
	guest busybox killall checked-load
	end_loads 0 0
}

@test "wrong keys, lengths and hellos, and too many items" {
	beside_a_good_client keys lengths handshakes floods grabs
}

@test "buffers that are wrong or revoked, and clients that leave at any moment" {
	beside_a_good_client buffers revoked noise
}

@test "clients that post no receives, or take no answers, are dropped" {
	set_parameter peer_timeout 10
	beside_a_good_client deaf mute
	set_parameter peer_timeout 120
	log_says 'it takes no data'
}

@test "a node reaches a client's buffer only within a transfer, its bytes and its direction" {
	guest wrong-node "$NODE"
}

@test "device memory is used in place, also after a reconnection, or else refused" {
	local check

	guest rdma-check "$NODE" "$WORK" refusals
	guest_start rdma-check "$NODE" "$WORK" device
	check=$!
	eventually test -e "$WORK/paused"
	guest flashnet-ctl disconnect --all
	rm "$WORK/paused"
	wait "$check"
}

@test "registered memory works through windows, and in a forked child" {
	guest rdma-check "$NODE" "$WORK" windows
	guest rdma-check "$NODE" "$WORK" forks
}

pass_range() {
	local before

	before=$(free_memory)
	guest rdma-check "$NODE" "$WORK" ranges
	[[ $(guest_sh 'tr -cd x <$POOL/team/digits | wc -c') == $((2097152 - 26000)) ]]
	eventually holds_no_queues
	on_debug_kernel || GUEST_TIMEOUT=30 eventually has_free_memory $((before - 4096))
}

@test "a grant's range holds, and the reconnections cost neither side memory" {
	pass_range
}

@test "all of that over siw" {
	only_when_long
	use_driver siw
	set_parameter peer_timeout 20
	beside_a_good_client keys lengths handshakes floods grabs buffers revoked noise deaf mute
	guest rdma-check "$NODE" "$WORK" forks
	guest wrong-node "$NODE"
	pass_range
}
