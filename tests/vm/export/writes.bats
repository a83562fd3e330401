# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# WRITEs that go straight to flash, with many in flight.

load ../client

prepare_guest() {
	rm -rf "$WORK"
	mkdir "$WORK"
	map_device slow "0 $(guest blockdev --getsz /dev/nvme0n1) linear /dev/nvme0n1 0"
	make_pool /dev/mapper/slow
	serve
}

check() {
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -B "$BATS_TEST_DIRNAME/writes.py" "$@"
}

@test "WRITEs that overlap take effect in order" {
	check overlapping
}

@test "small WRITEs that arrive together go past the page cache" {
	check scattered
}

@test "no WRITE after a failed one is placed, and no READ after it answered" {
	check failing
}

@test "one connection keeps 4 MiB in flight, and a truncation meanwhile holds" {
	check stalled slow
}

@test "a pool freezes and thaws under writers that grow one file" {
	client_fio --name=job --filename=open/frozen --rw=write --bs=256k --size=16M --iodepth=16 \
		--numjobs=2 --offset_increment=16M --create_on_open=1 --verify=crc32c >/dev/null 3>&- &
	while kill -0 $! 2>/dev/null; do
		guest_sh 'fsfreeze -f $POOL; fsfreeze -u $POOL'
	done
	wait $!
}

@test "a durable WRITE goes past the page cache, and outlives a power cut" {
	check durable
	power_cut
	mount_pool
	[[ $(guest_sh 'busybox tr -cd D <$POOL/open/durable | busybox wc -c') == $((8 * 4096)) ]]
}
