# SPDX-License-Identifier: GPL-2.0-only

load ../guest

DISKS='40M 40M'

@test "a pool that is 90% full takes five random overwrites without a stall" {
	local blocks report=$BATS_TEST_TMPDIR/report

	make_pool /dev/nvme0n1 /dev/nvme1n1
	blocks=$(($(guest stat -f -c %b "$POOL") * 9 / 10))
	GUEST_TIMEOUT=1800 guest fio --filename="$POOL/file" --size=$((blocks * 4))k --ioengine=libaio \
		--direct=1 --iodepth=32 --verify=crc32c --verify_state_save=0 --output-format=json \
		--name=fill --rw=write --bs=4k --do_verify=0 \
		--name=overwrite --stonewall --rw=randwrite --bs=4k --loops=5 --randrepeat=0 \
		--write_iops_log="$SHARED/rate" --log_avg_msec=0 >"$report"
	jq -en --argjson blocks "$blocks" 'input | .jobs[1] | .error == 0 and
		.write.total_ios == 5 * $blocks and .read.total_ios == 5 * $blocks' "$report"
	# The log has a line for each completion, with its time in milliseconds.
	cut -d, -f1 "$SHARED"/rate_iops.*.log | sort -n |
		awk 'NR > 1 && $1 - last > gap { gap = $1 - last } { last = $1 }
		     END { print "# longest gap: " gap " ms"; exit !(NR && gap < 1000) }' >&3
	unmount_pool
	guest fsck.contigfs -n /dev/nvme0n1
}
