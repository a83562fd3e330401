# SPDX-License-Identifier: GPL-2.0-only
# The RDMA device on its own, with no pool mounted.

load ../guest
load ../rdma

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

@test "a burst past a program's backlog is accepted, on one device and on two" {
	guest rdma link add loop type flashnet netdev lo
	guest verbs-burst "$NODE" "$NODE"
	guest verbs-burst 0.0.0.0 "$NODE" 127.0.0.1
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

@test "an initiator that asks for peer-to-peer mode gets it" {
	start_target 6905
	PYTHONPATH=tests/vm/peer "$PYTHON" -B - "$NODE" <<-'EOF'
		import socket, struct, sys
		from iwarp import PATIENCE, expect
		PEER_TO_PEER, SEND, WRITE, READ = 0x80000000, 0x40000000, 0x8000, 0x4000
		for offered, chosen in (WRITE | READ, WRITE), (READ, READ), (SEND, WRITE):
		    with socket.create_connection((sys.argv[1], 6905), PATIENCE) as tcp:
		        tcp.sendall(b"MPA ID Req Frame\x50\x02" + struct.pack(">HI", 4, PEER_TO_PEER | offered))
		        reply = tcp.recv(24, socket.MSG_WAITALL)
		        expect(int.from_bytes(reply[20:], "big") & 0xC000C000, PEER_TO_PEER | chosen)
	EOF
}

@test "a responder that stays silent is told again that we are ready" {
	local responder

	PYTHONPATH=tests/vm/peer "$PYTHON" -B - "$HOST" >"$BATS_TEST_TMPDIR/ready" 3>&- <<-'EOF' &
		import socket, struct, sys
		from iwarp import PATIENCE, WRITE, expect, tagged
		socket.setdefaulttimeout(PATIENCE)
		listener = socket.create_server((sys.argv[1], 6904))
		print("ready", flush=True)
		tcp = listener.accept()[0].makefile("rwb")
		private = tcp.read(int.from_bytes(tcp.read(20)[18:], "big"))
		assert not private[0] & 0x80, "peer-to-peer mode"
		tcp.write(b"MPA ID Rep Frame\x50\x02" + struct.pack(">HHH", 4, 1, 1))
		tcp.flush()
		empty_write = tagged(WRITE, 1, 0, b"")
		expect(tcp.read(len(empty_write)), empty_write)
		first = int.from_bytes(tcp.read(2), "big")
		expect(tcp.read(first + 4 + len(empty_write))[first + 4:], empty_write)
	EOF
	responder=$!
	eventually test -s "$BATS_TEST_TMPDIR/ready"
	guest_start eager-reads "$HOST" 6904
	wait "$responder"
}

@test "tracepoints follow a READ from the wire and back" {
	local events=/sys/kernel/tracing/events/flashnet

	guest_sh "mount -t tracefs none /sys/kernel/tracing; echo 1 >$events/enable"
	start_target 6903
	peer 6903 cuts
	run guest_sh "echo 0 >$events/enable; cat /sys/kernel/tracing/trace; umount /sys/kernel/tracing"
	[[ $output == *"established: "*"peer=$HOST:"*iwarp_read:*iwarp_fetch:*_fetched:*_transmit:* ]]
}
