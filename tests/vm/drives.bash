# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2034
# For tests of pools on stacked drives. The first disk is a plain one, for a second pool or member.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

DISKS='64M 64M:multipath 64M:multipath:bad=20000 64M:zoned:4096'
PLAIN=/dev/nvme0n1 MULTIPATH=/dev/nvme1n1 FAILING=/dev/nvme2n1 ZONED=/dev/nvme3n1

prepare_guest() { :; }

fresh_guest() {
	guest "$ROOT/tests/vm/harness/reset" && load_module
}

# stack KIND DISK: puts a device of that kind on the disk, and prints its name.
stack() {
	case $1 in
	bare) echo "$2" ;;
	partition) guest addpart "$2" 1 2048 120000 && echo "$2p1" ;;
	linear) map_device stack "0 120000 linear $2 2048" && echo /dev/mapper/stack ;;
	crypt)
		guest modprobe -a dm_crypt xts aesni_intel 2>/dev/null
		map_device stack "0 120000 crypt aes-xts-plain64 $(printf %02x {1..32}) 0 $2 2048" &&
			echo /dev/mapper/stack
		;;
	raid?)
		guest_sh 'modprobe "$1"; MDADM_NO_UDEV=1 mdadm -q -C /dev/md0 -R -l "$1" --force -n 1 \
			-e 1.2 "$2" 2>/dev/null' "$@" && echo /dev/md0
		;;
	esac
}

# errors_count_on KIND: a write fails below such a member, and only that member is blamed.
errors_count_on() {
	local member

	fresh_guest
	member=$(stack "$1" "$FAILING")
	COPIES=1 make_pool "$PLAIN" "$member"
	expect_error 'Input/output error' \
		guest dd if=/dev/zero of="$POOL/file" bs=1M count=32 oflag=direct status=none
	guest flashnet-ctl status --json |
		json_says '.pools[0].devices | .[0].io_errors == 0 and .[1].io_errors > 0'
}

# limit_reads BYTES: for each second, on the multipath disk; 0 for no limit.
limit_reads() {
	guest_control monitor block_set_io_throttle "$(jq -n --argjson bytes "$1" '{ bps_rd: $bytes,
		device: "nvme1-image", bps: 0, bps_wr: 0, iops: 0, iops_rd: 0, iops_wr: 0 }')" >/dev/null
}

# checked_fio OPTION...: on the export "slow".
checked_fio() {
	client fio --name=job --ioengine="$ENGINE" --host="$NODE" --filename=slow/file --size=1M \
		--bs=4k --iodepth=64 --verify=crc32c --verify_state_save=0 "$@" >/dev/null
}

queue_is_full() {
	guest_sh 'read reads _ </sys/block/nvme1c1n1/inflight; [ "$reads" -ge 4 ]'
}

# full_queue_stalls_nobody_on KIND: the guest's one worker serves another pool meanwhile.
full_queue_stalls_nobody_on() {
	local reader

	fresh_guest
	make_pool "$(stack "$1" "$MULTIPATH")"
	guest_sh 'mkdir -p /mnt/other "$POOL/slow"; mkfs.contigfs -qf "$1"
		busybox mount -t contigfs "$1" /mnt/other; echo hello >/mnt/other/file
		flashnet-ctl register /mnt/other; flashnet-ctl register "$POOL/slow" --write --public
		flashnet-ctl listen "$NODE"' "$PLAIN" >/dev/null
	checked_fio --rw=randwrite --do_verify=0 --end_fsync=1
	# fio reads in the order of its writes, so merged reads would be too few to fill the queue.
	guest_sh 'busybox sync; echo 1 >/proc/sys/vm/drop_caches; cd /sys/block/nvme1c1n1/queue
		echo 2 >nomerges; echo 4 >nr_requests; echo 600000 >io_timeout'

	limit_reads 1
	checked_fio --rw=randread 3>&- &
	reader=$!
	eventually queue_is_full
	[[ $(timeout 120 flashnet cat "$NODE/other/file") == hello ]]
	queue_is_full
	limit_reads 0
	wait "$reader"
	guest flashnet-ctl status --json | json_says 'all(.pools[]; .io_errors == 0)'
}
