# SPDX-License-Identifier: GPL-2.0-only
# Other RDMA adapters: iWARP ones as peers, played by tests/vm/peer, and a RoCE one on the same
# interface, played by rxe. long/adapter-handshakes.bats and long/rival-devices.bats have more.

load ../guest
load ../rdma

DISKS=256M

prepare_guest() {
	export_text
	# shellcheck disable=SC2016 # for the guest's shell
	guest_sh 'truncate -s 1M $POOL/blank; flashnet-ctl register $POOL/blank --write --public'
	add_device
}

@test "cxgb4, irdma and qedr can connect to a program and to an export" {
	local place role

	start_target 6910
	for place in 6910 20050/blank; do
		for role in cxgb4 irdma qedr extremes; do
			peer "$place" "$role"
		done
	done
}

@test "connecting to irdma falls back to MPA revision 1" {
	ORD=128 dial irdma irdma <<-EOF
		revision 2 flags 0x58 ird 4 ord 128 hello
		revision 1 flags 0x40 hello
		32 READs at once
		ESTABLISHED port 6950 ird 4 ord 32 welcome
	EOF
	eventually log_says "$HOST:6950 refused MPA revision 2"
}

@test "a program's rejection is delivered once, in either revision" {
	dial reject <<-EOF
		revision 2 flags 0x58 ird 4 ord 16 hello
		REJECTED ECONNREFUSED no
	EOF
	dial irdma reject-1 <<-EOF
		revision 2 flags 0x58 ird 4 ord 16 hello
		revision 1 flags 0x40 hello
		REJECTED ECONNREFUSED no
	EOF
}

@test "a RoCE device is never a silent rival, and exports work beside it" {
	load_rxe
	guest rdma link add roce0 type rxe netdev eth0
	eventually log_says 'eth0: fn0 keeps * from the newer RoCE device roce0'
	takes_connections "$NODE"

	guest rdma link delete fn0
	expect_error 'Address already in use' add_device
	eventually log_says 'eth0: the RoCE device roce0 takes *enable_roce'
	expect_error 'RoCE device roce0 .*use transport tcp' \
		guest flashnet --transport verbs cat "$NODE/text"
	guest flashnet-ctl listen "$NODE:20051"
	[[ $(flashnet cat "$NODE:20051/text") == hello ]]

	guest rdma link delete roce0
	add_device
	takes_connections "$NODE"
}
