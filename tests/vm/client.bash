# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of clients. A client runs on the host with the tcp transport, or, after use_verbs, in a
# second guest on its RDMA device. Either way it finds its files in $WORK.
#
# Under "scripts/test --adapter", $ADAPTER is set, and the whole test runs in a guest that takes the
# host's place. Its clients then use the rdma transport. adapter.bash has the rest of that.

# shellcheck source=tests/vm/guest.bash
. "${BASH_SOURCE[0]%/*}/guest.bash"

WORK=$SHARED/work
ENGINE=external:$ROOT/build/lib/fio-flashnet.so
TRANSPORT=tcp PORT=20050
# For an export with a key, if the test is not about encryption.
PLAINTEXT=

if [[ ${ADAPTER-} ]]; then
	TRANSPORT=rdma PORT=20051 PLAINTEXT=--plaintext

	load_module() {
		on_host bash -ec '. tests/vm/adapter.bash; load_module; add_adapter "$0"' "$ADAPTER"
	}
fi

# only_over_tcp REASON
only_over_tcp() {
	[[ ! ${ADAPTER-} ]] || skip "$1"
}

# For flashnet-ctl listen and unlisten. With rdma nothing listens on TCP, so no client can stray.
listener_option() {
	[[ $TRANSPORT != rdma ]] || echo --rdma
}

listen() {
	guest_sh 'flashnet-ctl listen "$1" $2' "$1" "$(listener_option)"
}

# with_tcp COMMAND...: for a part of a test that needs a TCP listener, whatever the transport.
with_tcp() {
	[[ $TRANSPORT != rdma ]] || guest flashnet-ctl listen "$NODE"
	"$@"
	[[ $TRANSPORT != rdma ]] || guest flashnet-ctl unlisten "$NODE"
}

# Exports $POOL/open for writing and $POOL/fixed for reading.
serve() {
	guest_sh 'mkdir -p $POOL/open $POOL/fixed
		flashnet-ctl register $POOL/open --write --public
		flashnet-ctl register $POOL/fixed
		flashnet-ctl listen $NODE "[fd00::1]" $1' "$(listener_option)"
}

fresh_node() {
	rm -rf "$WORK"
	mkdir "$WORK"
	make_pool
	serve
}

prepare_guest() {
	fresh_node
}

reboot_node() {
	power_cut
	mount_pool
	serve
}

# on_client FUNCTION...: has it act on the second guest. Programs are very slow on the debug kernel,
# and the node is what that has to watch.
on_client() {
	GUEST=2 KERNEL=${KERNEL/debug/stock} DISKS='' CPUS=${CLIENT_CPUS:-1} "$@"
}

use_verbs() {
	only_over_tcp "it is for the verbs transport"
	TRANSPORT=verbs
	[[ ! -d $GUESTS/2 ]] || return 0
	on_client power_on
	on_client load_module
	on_client guest_sh 'modprobe rdma_ucm; rdma link add fn0 type flashnet netdev eth0'
}

# client COMMAND...
client() {
	if [[ $TRANSPORT == tcp || ${ADAPTER-} ]]; then
		timeout 300 "$@"
	else
		GUEST=2 GUEST_TIMEOUT=300 guest env FLASHNET_TRANSPORT="$TRANSPORT" "$@"
	fi
}

# shape guest|client [OPTION...]: gives that side's link these options of netem, and no others.
# Packets are refused while one queueing discipline takes another's place, and rxe then gives up
# the queue pair, even the one that makes connections. So netem stays, and only changes.
shape() {
	"$1" tc qdisc replace dev eth0 root netem limit 10000 rate 0 "${@:2}"
}

# count_drops guest|client
count_drops() {
	"$1" tc -j -s qdisc show dev eth0 | jq -e '.[0].drops'
}

# run_check PROGRAM ADDRESS NAME [COMMAND...]: runs a check of the library, and the command where
# it pauses.
run_check() {
	local job

	client "$1" "$2" "$WORK" "$3" 3>&- &
	job=$!
	if (($# > 3)); then
		eventually paused_or_ended "$job"
		"${@:4}"
		rm -f "$WORK/paused"
	fi
	wait "$job"
}

paused_or_ended() {
	[[ -e $WORK/paused ]] || ! kill -0 "$1" 2>/dev/null
}

fill_pool() {
	guest_sh 'for size in 16777216 1048576 65536 4096; do
		while fallocate -o $(stat -c %s $POOL/filler || echo 0) -l $size $POOL/filler; do :; done
	done 2>/dev/null'
}

client_fio() {
	client fio --ioengine="$ENGINE" --host="$NODE" --transport="$TRANSPORT" \
		--verify_state_save=0 "$@"
}

# scaled FULL REDUCED: the debug kernel is several times slower, and looks for other faults.
scaled() {
	if on_debug_kernel; then echo "$2"; else echo "$1"; fi
}

# takes_at_least MILLISECONDS COMMAND...
takes_at_least() {
	local start=${EPOCHREALTIME/./}

	"${@:2}" >/dev/null
	(((${EPOCHREALTIME/./} - start) / 1000 >= $1))
}

# make_data FILE SIZE [SEED]
make_data() {
	"$PYTHON" -c 'import random, sys
sys.stdout.buffer.write(random.Random(sys.argv[2]).randbytes(int(sys.argv[1])))' \
		"$(numfmt --from=iec "$2")" "${3-1}" >"$1"
}

# node_says JQ_TEST COMMAND...: whether the JSON of a flashnet-ctl command passes the test.
node_says() {
	guest flashnet-ctl --json "${@:2}" | json_says "$1"
}
