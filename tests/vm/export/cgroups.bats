# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# A cgroup's limits hold for it, and for nobody else.

load ../client

DISKS='256M 32M'
GROUP=/sys/fs/cgroup/limited

prepare_guest() {
	fresh_node
	guest_sh 'echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p $1' "$GROUP"
}

# limit DISK LIMIT: at two bytes a second, a request waits until the limit is lifted.
limit() {
	guest_sh 'echo $(cat /sys/block/$1/dev) $2 >$3/io.max' "$@" "$GROUP"
}

# in_group FUNCTION COMMAND...: the function is guest or guest_start.
in_group() {
	"$1" dash -ec 'echo 0 >$0/cgroup.procs; exec "$@"' "$GROUP" "${@:2}"
}

unwritten_kib() {
	guest busybox awk '/^(Dirty|Writeback):/ { sum += $2 } END { print sum }' /proc/meminfo
}

@test "a peer that never syncs cannot fill memory through a cgroup's file" {
	in_group guest dash -ec 'truncate -s 64M $POOL/flooded
		flashnet-ctl register $POOL/flooded --write --public'
	PYTHONPATH=tests/vm "$PYTHON" - <<-'EOF'
		from plain_client import Client
		client = Client(b"flooded", flags=1)
		for offset in range(0, 64 << 20, 4096):
		    client.write(client.file.rkey, offset, b"x")
		assert client.read(client.file.rkey, offset, 1) == b"x"
	EOF
	(($(unwritten_kib) < 40 * 1024))
	guest_sh 'flashnet-ctl unregister flooded; rm $POOL/flooded'
}

@test "writeback that is held back delays the syncs of its own file only" {
	! on_debug_kernel || skip "the debug kernel has no io.max"
	guest_sh 'dd if=/dev/zero of=$POOL/open/free bs=4k count=1 oflag=direct conv=fsync status=none'
	limit nvme0n1 wbps=2
	in_group guest dd if=/dev/zero "of=$POOL/open/held" bs=4k count=1 oflag=nocache status=none
	PYTHONPATH=tests/vm "$PYTHON" - <<-'EOF'
		import select, struct
		from plain_client import Client, READ_REQUEST
		# More than a workqueue of Linux 6.12 runs at once.
		held = [Client(b"open/held") for _ in range(520)]
		free = Client(b"open/free", flags=1)
		for one in held:
		    one.send_untagged(READ_REQUEST, 1, struct.pack(">IQIIQ", 2, 0, 1, one.file.rkey | 1, 0))
		for byte in b"abc":
		    assert not select.select([one.socket for one in held], [], [], 2)[0]
		    free.write(free.file.rkey, 0, bytes([byte]))
		    assert free.read(free.file.rkey | 1, 0, 1)[0] == byte
	EOF
	limit nvme0n1 wbps=max
}

@test "remote writes that go straight to flash keep to the limits of the export's cgroup" {
	! on_debug_kernel || skip "the debug kernel has no io.max"
	in_group guest dash -ec 'truncate -s 1M $POOL/billed; sync
		flashnet-ctl register $POOL/billed --write --public'
	limit nvme0n1 wbps=2
	client_fio --name=job --filename=billed --rw=write --bs=1M --size=1M >/dev/null 3>&- &
	eventually node_says 'length > 0' connections
	client_fio --name=job --filename=open/unbilled --rw=write --bs=1M --size=4M >/dev/null
	sleep 2
	kill -0 $!
	limit nvme0n1 wbps=max
	wait $!
	guest_sh 'flashnet-ctl unregister billed; rm $POOL/billed'
}

@test "a read that is held back delays neither metadata nor the reuse of its segment" {
	local reader

	! on_debug_kernel || skip "the debug kernel has no io.max"
	guest_sh 'flashnet-ctl clear; umount $POOL'
	make_pool /dev/nvme1n1
	serve
	guest_sh 'echo old >$POOL/open/held'
	drop_caches
	limit nvme1n1 rbps=2
	in_group guest_start dd "if=$POOL/open/held" iflag=direct bs=4k count=1 status=none >"$WORK/read"
	reader=$!
	eventually guest_sh 'read -r pid <$1/cgroup.procs; grep -qE "flash_read_sync|read_and_wait" /proc/$pid/stack' "$GROUP"

	client_fio --name=job --filename=open/held --rw=write --bs=3 --size=3 --end_fsync=1 \
		--buffer_pattern='"new"' >/dev/null
	guest_sh 'for round in 1 2 3 4 5 6 7 8; do
			dd if=/dev/zero of=$POOL/churn bs=1M count=12 conv=notrunc,fsync status=none
		done'
	kill -0 "$reader"
	limit nvme1n1 rbps=max
	wait "$reader"
	[[ $(<"$WORK/read") == new ]]
}
