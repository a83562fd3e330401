# SPDX-License-Identifier: GPL-2.0-only
# The RDMA device on its own, with no pool mounted.

load guest
load rdma

prepare_guest() {
	add_device
}

@test "connects, rejects and disconnects over IPv4, IPv6 and loopback" {
	guest verbs-test connections "$NODE"
	guest verbs-test connections "$NODE6"
	guest rdma link add loop type flashnet netdev lo
	guest verbs-test connections 127.0.0.1
	guest rdma link delete loop
}

@test "moves data with every kind of work request" {
	guest verbs-test transfers "$NODE"
}

@test "moves data without CRCs, in small FPDUs, with a polling worker" {
	set_parameter verbs_crc N
	set_parameter large_fpdus N
	set_parameter poll_us 200
	guest verbs-test transfers "$NODE6"
	set_parameter verbs_crc Y
	set_parameter large_fpdus Y
	set_parameter poll_us 0
}

@test "gives each failed work request its status" {
	guest verbs-test errors "$NODE"
}

@test "survives garbage in its rings" {
	guest verbs-test rings "$NODE"
}

@test "refuses a second device on one interface" {
	expect_error 'File exists' guest rdma link add fn1 type flashnet netdev eth0
}

@test "denies access to memory with the Terminate that the RFCs prescribe" {
	start_target 6901
	peer 6901 access
}

@test "a stalled reader on loopback never sees a recycled buffer" {
	start_target 6902
	GUEST_TIMEOUT=180 guest "$PYTHON" -BS tests/vm/peer "$NODE" 6902 dawdle
}

@test "tracepoints follow a READ from the wire and back" {
	local events=/sys/kernel/tracing/events/flashnet

	guest_sh "mount -t tracefs none /sys/kernel/tracing; echo 1 >$events/enable"
	start_target 6903
	peer 6903 cuts
	run guest_sh "echo 0 >$events/enable; cat /sys/kernel/tracing/trace; umount /sys/kernel/tracing"
	[[ $output == *"established: "*"peer=$HOST:"*iwarp_read:*iwarp_fetch:*_fetched:*_transmit:* ]]
}
