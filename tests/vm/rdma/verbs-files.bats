# SPDX-License-Identifier: GPL-2.0-only
# Files as memory regions, and the examples.

load ../guest
load ../rdma

prepare_guest() {
	make_pool
	add_device
}

@test "a mapped file is a lazy region, coherent with read, write and mmap" {
	guest verbs-test files "$NODE" "$POOL"
}

@test "access to a file is denied with the Terminate that the RFCs prescribe" {
	guest truncate -s 1M "$POOL/denied"
	start_target 6901 "$POOL/denied"
	peer 6901 write 1
	peer 6901 access
	peer 6901 verify 1
}

@test "perftest reads and writes a file" {
	make_link flashnet
	guest truncate -s 1M "$POOL/scratch"
	run_perftest far ib_read_bw '-s 70001 -n 10' "--mmap=$POOL/scratch"
	run_perftest far ib_write_bw '-s 70001 -n 10' "--mmap=$POOL/scratch"
	remove_link
}

@test "the examples copy a shared file and an export" {
	head -c 1500001 /dev/urandom >"$SHARED/original"
	guest cp "$SHARED/original" "$POOL/model"
	guest_start share-file "$NODE" 6902 "$POOL/model"
	eventually is_listening near 6902
	guest fetch-file "$NODE" 6902 "$SHARED/copy"
	cmp "$SHARED/original" "$SHARED/copy"

	guest flashnet-ctl listen "$NODE:6903"
	guest flashnet-ctl register "$POOL/model"
	guest read-export "$NODE" 6903 model | cmp "$SHARED/original"
	expect_error 'no such export' guest read-export "$NODE" 6903 missing
}

@test "the client and fio reach an export through flashnet's verbs, and siw's" {
	local driver far='nsenter --net=/run/netns/far'

	head -c 1500001 /dev/urandom >"$SHARED/original"
	guest mkdir "$POOL/box"
	guest flashnet-ctl register "$POOL/box" --write --public
	for driver in flashnet siw; do
		make_link "$driver"
		# shellcheck disable=SC2086 # several words
		guest $far flashnet-ctl listen "$FAR"
		guest flashnet --transport verbs put "$SHARED/original" "$FAR/box/$driver"
		guest cmp "$SHARED/original" "$POOL/box/$driver"
		guest flashnet --transport verbs cat "$FAR/box/$driver" | cmp "$SHARED/original"
		guest fio --name=verbs --ioengine=external:build/lib/fio-flashnet.so --host="$FAR" \
			--transport=verbs --filename="box/$driver" --size=1M --rw=randwrite --bs=16k \
			--iodepth=8 --verify=crc32c --verify_state_save=0
		remove_link
	done
	# This takes every FlashNet device with it.
	guest rmmod siw
	add_device
}

@test "what was written or read under the sync key survives a power cut" {
	local role

	for role in write write_durably; do
		guest_sh "truncate -s 2M $POOL/$role; sync"
		start_target 6904 "$POOL/$role"
		peer 6904 "$role" 7 100
		power_cut
		mount_pool
		add_device
		start_target 6904 "$POOL/$role"
		peer 6904 verify 7 100
		stop_target
	done
}

@test "a peer's sync does not keep a lost write from the program's own fsync" {
	local status=0

	unmount_pool
	pause_writeback
	map_device flaky "0 524288 linear /dev/nvme1n1 0"
	make_pool /dev/mapper/flaky
	guest truncate -s 1M "$POOL/shared"
	start_target 6905 "$POOL/shared"
	# The commit leaves nothing to write but the block.
	guest_sh 'echo lost | dd of=$POOL/shared conv=notrunc status=none; touch $POOL/other
		sync $POOL/other'
	map_device flaky "0 524288 flakey /dev/nvme1n1 0 0 1 1 error_writes"
	expect_error 'Input/output error' guest dd "if=$POOL/shared" iflag=direct bs=4k count=1 status=none
	map_device flaky "0 524288 linear /dev/nvme1n1 0"

	peer 6905 write 1 || status=$?
	((status))
	kill -USR1 "$TARGET"
	wait "$TARGET" || status=$?
	((status == 5))
	guest_sh 'echo works >$POOL/other; sync $POOL/other'
}
