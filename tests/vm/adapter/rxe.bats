# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guests' shells
# The main paths of the rdma transport, over rxe. "scripts/test --adapter" runs many more tests.

load ../library-failures
load ../loads
load ../adapter

DISKS=256M

prepare_guest() {
	prepare_adapters rxe
	guest_sh 'echo hello >$POOL/fixed/text'
}

reads_at() {
	[[ $(client flashnet cat "$1/fixed/text") == hello ]]
}

# as_nobody KIB SCRIPT: on the client, with that limit on locked memory.
as_nobody() {
	client dash -ec 'mkdir -pm 777 /run/nobody; cd /run/nobody
		[ -e flashnet ] || cp $2/bin/flashnet $2/lib/libflashnet.so.1 .
		ulimit -l $0
		export PATH=$PWD:$PATH LD_LIBRARY_PATH=$PWD
		exec setpriv --reuid=nobody --regid=nogroup --clear-groups dash -ec "$1"
		' "$@" "$ROOT/build"
}

# hold_file: mounts "open" on the client, with a file open, until release_file.
hold_file() {
	GUEST=2 guest_start dash -ec 'modprobe fuse; mkdir -p /mnt/node; touch $0/holding
		flashnet mount -o transport=rdma $NODE/open /mnt/node
		exec 5>/mnt/node/held; echo held
		while [ -e $0/holding ]; do sleep 0.2; done
		echo written >&5; sync /mnt/node/held; exec 5>&-; umount /mnt/node
		' "$WORK" >"$BATS_TEST_TMPDIR/holder"
	HOLDER=$!
	eventually grep -q held "$BATS_TEST_TMPDIR/holder"
}

release_file() {
	rm "$WORK/holding"
	wait "$HOLDER"
	[[ $(guest busybox cat "$POOL/open/held") == written ]]
}

@test "an ordinary user copies with default options, under the default limit on locked memory" {
	make_data "$WORK/large" "$(scaled 9000123 5000123)"
	client dash -ec 'mkdir -pm 777 /run/nobody /run/nobody/tree; cd /run/nobody/tree
		for number in $(seq 20); do echo $number >$number; done; cp $0 large' "$WORK/large"
	as_nobody 8192 'flashnet put -r tree $NODE/open/; flashnet sync tree $NODE/open/synced
		flashnet cp -r $NODE/open/synced "[fd00::1]/open/copied"'
	drop_caches
	as_nobody 8192 'flashnet get $NODE/open/tree/large large; cmp tree/large large
		flashnet get -r $NODE/open/copied back; diff -r tree back'
	guest busybox cmp "$WORK/large" "$POOL/open/tree/large"
	guest_sh 'cd $POOL/open; busybox rm -r tree synced copied'
}

@test "the library reads and writes, from threads and across a lost connection" {
	library_works
}

@test "a damaged block, a full pool and a revoked export fail only their own requests" {
	requests_fail_alone
}

@test "fio verifies random reads and writes" {
	fio_verifies_briefly
}

@test "Python writes and reads" {
	GUEST=2 guest env PYTHONPATH="$ROOT/build/python/site" "$PYTHON" -Bc 'import os, flashnet
with flashnet.Session(os.environ["NODE"], transport="rdma") as node:
    with node.open("open/python", "wb") as file:
        file.write(b"snake" * 50000)
    with node.open("open/python", "rb") as file:
        assert file.read() == b"snake" * 50000'
	guest_sh '[ $(busybox stat -c %s $POOL/open/python) = 250000 ]'
}

@test "a mount works, and the node's reports tell its transport" {
	eventually node_says '.node.connections == 0' status
	hold_file
	node_says 'map(.transport) == ["rdma"] and .[0].listener == "10.0.0.1:20051"' connections
	node_says '.node.rdma_connections == 1 and all(.listeners[]; .transport == "rdma")' status
	guest flashnet-ctl stats --prometheus >"$WORK/metrics"
	grep -qxF 'flashnet_rdma_connections{} 1' "$WORK/metrics"
	grep -qxF 'flashnet_rdma_listeners{} 2' "$WORK/metrics"
	grep -qxF 'flashnet_rdma_listener_waiting{address="10.0.0.1:20051"} 0' "$WORK/metrics"
	# Unlike in siw.bats.
	(($(count_registrations) <= 1))
	release_file
}

@test "a byte limit slows a client, and the export's counters have its bytes" {
	guest_sh 'mkdir $POOL/slow
		flashnet-ctl register $POOL/slow --write --public --limit-bytes 1M'
	make_data "$WORK/data" 512K
	client flashnet put "$WORK/data" "$NODE/slow/data"
	client flashnet cat "$NODE/slow/data" | cmp - "$WORK/data"
	node_says '.[0] | .read.bytes == 524288 and .write.bytes == 524288' stats slow
	takes_at_least 2500 client flashnet cat "$NODE/slow/data"{,,,,,,}
	node_says '.[0].delays > 0' stats slow
}

@test "an export that requires encryption is refused, with that reason" {
	flashnet-ctl genkey "$WORK/key"
	guest flashnet-ctl register "$POOL/fixed" --name locked --key-file "$WORK/key"
	expect_error 'takes only encrypted connections, which transport rdma cannot make' \
		client flashnet --key-file "$WORK/key" cat "$NODE/locked/text"
	guest flashnet-ctl update locked --plaintext
	[[ $(client flashnet --key-file "$WORK/key" cat "$NODE/locked/text") == hello ]]
	expect_error 'no such export' client flashnet cat "$NODE/locked/text"
	guest flashnet-ctl unregister locked
}

@test "max_rdma_connections turns a client away, but not one over TCP" {
	local saved

	saved=$(guest busybox cat /sys/module/flashnet/parameters/max_rdma_connections)
	set_parameter max_rdma_connections 0
	expect_error 'too many connections' client flashnet ls "$NODE"
	log_says 'max_rdma_connections reached'
	with_tcp flashnet ls "$NODE"
	set_parameter max_rdma_connections "$saved"
	reads_at "$NODE"
}

@test "a wildcard listener serves its own family, and one on loopback only the node" {
	guest flashnet-ctl listen --rdma 0.0.0.0:7004 '[::]:7006' 127.0.0.1:7127
	reads_at "$NODE:7004"
	reads_at "[$NODE6]:7006"
	expect_error 'no RDMA listener' client flashnet ls "$NODE:7006"
	expect_error 'no RDMA listener' client flashnet ls "$NODE:7127"
	expect_error 'the port is in use' listen "$NODE:7004"
	expect_error 'the port is in use' listen 127.0.0.1
	guest flashnet-ctl unlisten --rdma 0.0.0.0:7004 '[::]:7006' 127.0.0.1:7127
}

@test "no route, no listener and too little locked memory each give one line with the remedy" {
	expect_error "no route leads there .*'ip route'" client flashnet ls 10.9.0.1
	expect_error "no RDMA listener .*'flashnet-ctl listen --rdma'" \
		client flashnet ls "$NODE:7000"
	expect_error "64 KiB of locked memory .*'ulimit -l'" as_nobody 64 'flashnet ls $NODE'
}

@test "so does the lack of an adapter, on the client and on the node" {
	on_client unplug_adapter
	expect_error "no RDMA adapter leads there .*'rdma link'" client flashnet ls "$NODE"
	on_client plug_adapter rxe
	unplug_adapter
	expect_error "no RDMA adapter has that address.*rdma link add" listen "$NODE:7000"
	expect_error "has no RDMA adapter.*rdma link add" listen 0.0.0.0:7000
	plug_adapter rxe
	eventually listeners_are active
}

@test "saved listeners are restored before their adapter has come" {
	guest_sh 'flashnet-ctl save /run/saved.json; flashnet-ctl clear'
	unplug_adapter
	guest flashnet-ctl restore /run/saved.json
	listeners_are waiting
	guest flashnet-ctl stats --prometheus | grep -xF 'flashnet_waiting_rdma_listeners{} 2'
	guest_sh 'flashnet-ctl save - | busybox cmp - /run/saved.json'
	plug_adapter rxe
	eventually listeners_are active
	reads_at "[$NODE6]"
}

@test "an adapter that is deleted under load ends its connections, and its listeners return" {
	GUEST=2 start_guest_load open/parts -r "$NODE/open/parts" -c 1024 -s 1024
	await_lines 2 synced
	replug_node rxe
	await_lines 2 synced
	stop_loads
	check_ledgers
}

# The write begins with part of a block, which is pulled in one packet.
@test "bytes that rxe has lost in silence are sent again" {
	local acknowledger

	guest busybox truncate -s 24000 "$POOL/open/early"
	shape client delay 200ms
	"$PYTHON" "$ROOT/tests/vm/adapter/early_ack.py" tap1 "$BATS_TEST_TMPDIR/ready" 3>&- &
	acknowledger=$!
	eventually test -e "$BATS_TEST_TMPDIR/ready"
	client_fio --name=job --filename=open/early --rw=write --offset=4000 --bs=20000 \
		--size=20000 --buffer_pattern=0x78 --end_fsync=1
	wait "$acknowledger"
	shape client
	guest busybox cat "$POOL/open/early" |
		cmp - <(head -c 4000 /dev/zero; head -c 20000 /dev/zero | tr '\0' x)
	kernel_log | grep -a 'adapter0 has lost bytes of a WRITE'
}
