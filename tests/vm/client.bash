# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of clients. A client runs on the host with the tcp transport, or, after use_verbs, in a
# second guest on its RDMA device. Either way it finds its files in $WORK.

# shellcheck source=tests/vm/guest.bash
. "${BASH_SOURCE[0]%/*}/guest.bash"

WORK=$SHARED/work
ENGINE=external:$ROOT/build/lib/fio-flashnet.so
TRANSPORT=tcp

# Exports $POOL/open for writing and $POOL/fixed for reading.
serve() {
	guest_sh 'mkdir -p $POOL/open $POOL/fixed
		flashnet-ctl register $POOL/open --write --public
		flashnet-ctl register $POOL/fixed
		flashnet-ctl listen $NODE "[fd00::1]"'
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

use_verbs() {
	TRANSPORT=verbs
	[[ ! -d $GUESTS/2 ]] || return 0
	# Programs are very slow on the debug kernel, and the node is what it has to watch.
	GUEST=2 KERNEL=${KERNEL/debug/stock} DISKS='' CPUS=1 power_on
	GUEST=2 KERNEL=${KERNEL/debug/stock} load_module
	GUEST=2 guest_sh 'modprobe rdma_ucm; rdma link add fn0 type flashnet netdev eth0'
}

# client COMMAND...
client() {
	if [[ $TRANSPORT == verbs ]]; then
		GUEST=2 GUEST_TIMEOUT=300 guest env FLASHNET_TRANSPORT=verbs "$@"
	else
		timeout 300 "$@"
	fi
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
