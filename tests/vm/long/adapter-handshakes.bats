# SPDX-License-Identifier: GPL-2.0-only
# Every way in which a responder can answer the device's MPA request, and teardown between the
# attempts. tests/vm/peer/responders.py has the answers.

load ../guest
load ../rdma

FIRST='revision 2 flags 0x58 ird 4 ord 16 hello'
SECOND='revision 1 flags 0x40 hello'

prepare_guest() {
	add_device
}

@test "each way of refusing revision 2 leads to revision 1" {
	local refusal

	for refusal in close reset bare-reject-1; do
		dial "$refusal" plain <<-EOF
			$FIRST
			$SECOND
			16 READs at once
			ESTABLISHED port 6950 ird 4 ord 16 welcome
		EOF
	done
}

@test "the longest private data survives the fallback, over IPv6" {
	local longest

	longest=$(seq -s '' 200 | head -c 255)
	TO=$HOST6 PRIVATE=$longest dial irdma irdma <<-EOF
		${FIRST/hello/$longest}
		${SECOND/hello/$longest}
		16 READs at once
		ESTABLISHED port 6950 ird 4 ord 16 welcome
	EOF
}

@test "there is no third attempt" {
	dial reset reset <<<"$FIRST"$'\n'"$SECOND"$'\nREJECTED ECONNRESET'
	dial bare-reject-1 bare-reject-1 <<<"$FIRST"$'\n'"$SECOND"$'\nREJECTED ECONNREFUSED'
}

@test "a request that may have reached a program is not repeated" {
	dial bare-reject <<<"$FIRST"$'\nREJECTED ECONNREFUSED'
	dial reject-1 <<<"$FIRST"$'\nREJECTED ECONNREFUSED no'
	dial half-reply <<<"$FIRST"$'\nREJECTED ECONNRESET'
	dial late-reset <<<"$FIRST"$'\nREJECTED ECONNRESET'
}

@test "cxgb4 and qedr take revision 2, and their depths hold" {
	ORD=128 dial cxgb4 <<-EOF
		${FIRST/16/128}
		32 READs at once
		ESTABLISHED port 6950 ird 4 ord 32 welcome
	EOF
	dial qedr <<-EOF
		$FIRST
		16 READs at once
		ESTABLISHED port 6950 ird 4 ord 32 welcome
	EOF
}

@test "a reply that asks for markers is refused, with the cause" {
	dial markers <<<"$FIRST"$'\nCONNECT_ERROR EPROTONOSUPPORT'
	eventually log_says "leaving $HOST:6950: it asks for MPA markers"
}

@test "a reply with terms that cannot be met gets Terminate" {
	local answer

	for answer in huge-ord:0x2006 send-first:0x2007 read-first:0x2007; do
		start_responder "$HOST" "${answer%:*}"
		run guest verbs-dial "$HOST" 6950 4 16 hello
		((status == 1))
		eventually grep -q "Terminate ${answer#*:}" "$RESPONDER_LOG"
		stop_responder
	done
}

@test "a program that takes no READs still takes the one with which revision 1 begins" {
	guest_start env NO_READS=1 verbs-target "$NODE" 6911
	eventually is_listening near 6911
	peer 6911 unagreed_read
}

@test "the second attempt times out too" {
	set_parameter handshake_timeout 5
	dial reset silence <<<"$FIRST"$'\n'"$SECOND"$'\nUNREACHABLE ETIMEDOUT'
	set_parameter handshake_timeout 20
}

@test "an adapter's listener is found through iwpmd" {
	local mapper

	guest_start iwpmd --systemd
	mapper=$!
	eventually guest busybox grep -q ':0F5F ' /proc/net/udp
	dial mapped cxgb4 <<-EOF
		$FIRST
		16 READs at once
		ESTABLISHED port 6950 ird 4 ord 16 welcome
	EOF
	kill "$mapper"
	wait "$mapper" || :
}

# during_second_attempt COMMAND...: the command must end the connection.
during_second_attempt() {
	start_responder "$HOST" reset silence
	guest_start verbs-dial "$HOST" 6950 4 16 hello
	DIALLER=$!
	eventually grep -q "$SECOND" "$RESPONDER_LOG"
	"$@"
	eventually guest busybox grep -q '^TCP: .* alloc 0 ' /proc/net/sockstat
	stop_responder
}

kill_dialler() {
	kill "$DIALLER"
}

@test "the program, the device and the module can go during the second attempt" {
	during_second_attempt kill_dialler
	during_second_attempt guest rdma link delete fn0
	add_device
	during_second_attempt guest rmmod flashnet
}
