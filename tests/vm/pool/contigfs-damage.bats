# SPDX-License-Identifier: GPL-2.0-only
# Blocks that rot on the disk: reads, garbage collection, scrub and fsck.

load ../guest
load ../contigfs

prepare_guest() {
	make_pool "$SMALL"
	guest_sh 'cd "$POOL"; mkdir dir other; touch other/a-name-to-rot
		head -c 1M /dev/urandom >/tmp/file
		printf data-to-rot | dd of=/tmp/file bs=4k seek=5 conv=notrunc status=none
		cp /tmp/file dir/file'
}

read_block() {
	guest dd if="$POOL/dir/file" of=/dev/null bs=4k count=1 skip="$1" status=none "${@:2}"
}

check_other_blocks() {
	guest_sh 'cmp -n 20k /tmp/file "$POOL/dir/file"; cmp -i 24k /tmp/file "$POOL/dir/file"'
}

@test "scrub passes a sound pool, and refuses what is no pool" {
	guest flashnet-ctl scrub --json "$POOL" | json_says '.clean and .checked_bytes > 1048576'
	expect_error '/tmp is not on contigfs' guest flashnet-ctl scrub /tmp
	expect_error 'not permitted' guest setpriv --bounding-set -sys_admin flashnet-ctl scrub "$POOL"
}

@test "a damaged block gives EIO for itself alone, and is logged with device and inode" {
	rot 3 data-to-rot
	drop_caches
	expect_error 'Input/output error' read_block 5
	expect_error 'Input/output error' read_block 5 iflag=direct
	expect_error 'Input/output error' guest truncate -s 21000 "$POOL/dir/file"
	check_other_blocks
	kernel_log | grep -E "$SMALL.*inode $(guest stat -c %i "$POOL/dir/file")\\b"
}

@test "garbage collection neither stops on it nor launders it" {
	# Only the damaged block is left of its segment, so it is a cheap victim.
	guest_sh 'cd "$POOL"
		dd if=/tmp/file of=dir/file bs=4k count=5 conv=notrunc status=none
		dd if=/tmp/file of=dir/file bs=4k skip=6 seek=6 conv=notrunc,fsync status=none
		fio --name=churn --size=$(($(stat -f -c %a .) * 3900)) --rw=randwrite --bs=32k --direct=1 \
			--loops=3 --norandommap --thread --output=/dev/null; rm churn.*'
	kernel_log | grep 'block 5: wrong checksum'
	remount "$SMALL"
	expect_error 'Input/output error' read_block 5
	check_other_blocks
}

@test "scrub lists damaged files by path" {
	unmount_pool
	rot 3 a-name-to-rot
	mount_pool "$SMALL"
	expect_error 'Input/output error' guest ls "$POOL/other"

	run guest flashnet-ctl scrub "$POOL"
	[[ $status == 1 && $output =~ data\ +[0-9]+\ +20480\ +4096\ +$POOL/dir/file ]]
	run guest flashnet-ctl scrub --json "$POOL"
	[[ $(jq -r '.damage[] | .part + " " + .path' <<<"$output" | sort) == \
	   "data $POOL/dir/file"$'\n'"directory $POOL/other" ]]
}

@test "fsck says what is lost, and leaves a sound pool" {
	unmount_pool
	run guest fsck.contigfs -n "$SMALL"
	[[ $status == 4 ]]
	run guest fsck.contigfs -y "$SMALL"
	[[ $status == 1 && $output == *'Lost: /dir/file: bytes 20480 to 24575'* ]]
	[[ $output == *'Lost: /lost+found/#'*': its name'* ]]
	guest fsck.contigfs -n "$SMALL"
	mount_pool "$SMALL"
	guest grep '^Lost: /dir/file: ' "$POOL/lost+found/losses-1.txt"
	expect_error 'Input/output error' read_block 5
	check_other_blocks
	guest dd if=/tmp/file of="$POOL/dir/file" bs=4k count=1 skip=5 seek=5 conv=notrunc,fsync status=none
	guest cmp /tmp/file "$POOL/dir/file"
	guest flashnet-ctl scrub "$POOL"
}
