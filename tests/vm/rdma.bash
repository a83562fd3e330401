# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of the RDMA device. In one guest, a veth pair joins two sides: "near" in the first
# network namespace, and "far" in one of its own. Only the near side can be siw.

NEAR=10.1.0.1 FAR=10.1.0.2 NEAR6=fd01::1 FAR6=fd01::2
export NEAR FAR NEAR6 FAR6

# make_link DRIVER: makes both sides, with flashnet on the far one and DRIVER on the near one.
make_link() {
	guest_input dash -e <<-EOF
		[ $1 = flashnet ] || modprobe $1
		/usr/bin/ip -batch - <<END
		netns add far
		link add near type veth peer name far netns far
		address add $NEAR/24 dev near
		address add $NEAR6/64 dev near nodad
		link set near up
		END
		/usr/bin/ip -netns far -batch - <<END
		address add $FAR/24 dev far
		address add $FAR6/64 dev far nodad
		link set far up
		link set lo up
		END
		rdma link add near type $1 netdev near
		nsenter --net=/run/netns/far rdma link add far type flashnet netdev far
	EOF
}

remove_link() {
	# shellcheck disable=SC2016 # for the guest's shell
	guest_sh 'for side in near far; do
			[ ! -e /sys/class/infiniband/$side ] || rdma link delete $side
		done
		[ ! -e /sys/class/net/near ] || /usr/bin/ip link delete near
		[ ! -e /run/netns/far ] || /usr/bin/ip netns delete far'
}

set_parameter() {
	guest busybox sh -c "echo $2 >/sys/module/flashnet/parameters/$1"
}

# on SIDE: the words that run a command there.
on() {
	[[ $1 == near ]] || echo nsenter --net=/run/netns/far
}

address_of() {
	[[ $1 == near ]] && echo "$NEAR" || echo "$FAR"
}

other_side() {
	[[ $1 == near ]] && echo far || echo near
}

# is_listening SIDE PORT
is_listening() {
	# shellcheck disable=SC2046 # several words, or none
	guest $(on "$1") busybox grep -q ":$(printf %04X "$2") [0:]* 0A " /proc/net/tcp /proc/net/tcp6
}

# run_pair SERVER_SIDE PORT SERVER_COMMAND CLIENT_COMMAND: both must succeed. Prints the client's
# output, and on failure the server's too.
run_pair() {
	local server log=$BATS_TEST_TMPDIR/server

	# shellcheck disable=SC2046,SC2086 # commands come as words
	guest_start $(on "$1") $3 >"$log" 2>&1
	server=$!
	# shellcheck disable=SC2046,SC2086
	eventually is_listening "$1" "$2" && guest $(on "$(other_side "$1")") $4 && wait "$server" &&
		return
	cat "$log"
	return 1
}

# A port that no earlier pair has left in TIME_WAIT.
fresh_port() {
	echo >>"$BATS_FILE_TMPDIR/ports"
	echo $((7000 + $(wc -l <"$BATS_FILE_TMPDIR/ports")))
}

# run_cm_programs SERVER_SIDE: the programs that come with librdmacm.
run_cm_programs() {
	local address port

	address=$(address_of "$1")
	port=$(fresh_port)
	run_pair "$1" "$port" "rping -s -p $port -a $address -C 20 -S 9001 -V" \
		"rping -c -p $port -a $address -C 20 -S 9001 -V" || return
	port=$(fresh_port)
	run_pair "$1" "$port" "ucmatose -p $port -b $address -c 4 -C 10" \
		"ucmatose -p $port -s $address -c 4 -C 10" || return
	port=$(fresh_port)
	run_pair "$1" "$port" "rdma_server -p $port -s $address" "rdma_client -p $port -s $address"
}

# run_perftest SERVER_SIDE PROGRAM OPTIONS [SERVER_OPTIONS]: prints one line for
# each size that was measured.
run_perftest() {
	local command port report patience=$SHARED/patient-connect.so

	[[ -e $patience ]] ||
		cc -D_GNU_SOURCE -shared -fPIC -o "$patience" "$ROOT/tests/vm/patient-connect.c"
	# Both programs spin, on the CPU that has to move their data.
	port=$(fresh_port)
	command="nice -n 19 $2 -R -F -p $port $3"
	report=$(run_pair "$1" "$port" "$command -d $1 ${4-}" \
		"env LD_PRELOAD=$patience $command -d $(other_side "$1") $(address_of "$1")") &&
		grep -E '^ *[0-9]+ +[0-9]+ +[0-9]' <<<"$report" && return
	echo "$2 $3: $report" >&2
	return 1
}

add_device() {
	guest rdma link add fn0 type flashnet netdev eth0
}

# start_target PORT [FILE]: starts verbs-target on the node's address.
start_target() {
	guest_start verbs-target "$NODE" "$@"
	TARGET=$!
	eventually is_listening near "$1"
}

stop_target() {
	kill "$TARGET"
	wait "$TARGET" || :
}

# peer PORT[/EXPORT] ROLE [ARGUMENT...]: plays a peer of the node, from the host.
peer() {
	"$PYTHON" -BS "$ROOT/tests/vm/peer" "$NODE" "$@"
}

# The same in the background. Wait for $!, or kill it.
start_peer() {
	"${ON_HOST[@]}" "$PYTHON" -BS "$ROOT/tests/vm/peer" "$NODE" "$@" 3>&- &
}

# start_responder ADDRESS ANSWER...: plays a responder on the host, at port 6950.
start_responder() {
	RESPONDER_LOG=$BATS_TEST_TMPDIR/responder
	: >"$RESPONDER_LOG"
	"$PYTHON" -BS "$ROOT/tests/vm/peer" "$1" 6950 respond "${@:2}" >>"$RESPONDER_LOG" 2>&1 3>&- &
	RESPONDER=$!
	eventually test -s "$RESPONDER_LOG"
}

stop_responder() {
	kill "$RESPONDER"
	wait "$RESPONDER" || :
}

# dial ANSWER...: connects the device to such a responder, at $TO or else $HOST. Standard input is
# all that the responder must see, followed by what the program must be told.
dial() {
	local told

	start_responder "${TO:-$HOST}" "$@"
	told=$(guest verbs-dial "${TO:-$HOST}" 6950 4 "${ORD:-16}" "${PRIVATE-hello}" </dev/null) ||
		told+=', and then a failure'
	stop_responder
	diff - <(tail -n +2 "$RESPONDER_LOG"; echo "$told")
}

# log_says PATTERN: the kernel has logged it during this test.
log_says() {
	# shellcheck disable=SC2053 # a pattern
	[[ $(kernel_log) == *$1* ]]
}

# takes_connections ADDRESS [COMMAND_PREFIX...]: the node's export "text" can be read at that address
# over verbs, so an iWARP device serves it.
takes_connections() {
	[[ $(guest "${@:2}" flashnet --transport verbs cat "$1/text") == hello ]]
}

export_text() {
	make_pool
	# shellcheck disable=SC2016 # for the guest's shell
	guest_sh 'echo hello >$POOL/text; flashnet-ctl register $POOL/text; flashnet-ctl listen $NODE'
}

# load_debian_modules NAME...: for modules that guests lack, from their kernel's package.
load_debian_modules() {
	local system=$CACHE/$KERNEL/system file name

	[[ $KERNEL != stock ]] || system=/
	[[ $KERNEL != newest ]] || system=$CACHE/trixie
	for file in $(modprobe -d "$system" -S "$(guest uname -r)" -aiD "$@" |
		      awk '$1 == "insmod" { print $2 }'); do
		name=$(basename "$file" .ko.xz)
		xz -dc "$file" >"$SHARED/$name.ko"
		# shellcheck disable=SC2016 # for the guest's shell
		guest_sh '[ -d /sys/module/$1 ] || insmod $2/$1.ko' "$name" "$SHARED"
	done
}

# On Linux 6.12, rxe needs a checksum that it does not name as a dependency.
load_rxe() {
	[[ ! $KERNEL =~ ^(stock|rt)$ ]] || load_debian_modules crc32_generic
	guest modprobe rdma_rxe
}
