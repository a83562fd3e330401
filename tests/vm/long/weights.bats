# SPDX-License-Identifier: GPL-2.0-only
# Weights on a drive so slow that its queue takes longer to drain than a pause lasts.

load ../client

DISKS=256M

# throttle_disk IOPS: 0 is no limit.
throttle_disk() {
	guest_control monitor block_set_io_throttle '{ "device": "nvme0-image", "iops": '"$1"',
		"iops_rd": 0, "iops_wr": 0, "bps": 0, "bps_rd": 0, "bps_wr": 0 }' >/dev/null
}

bytes_read() {
	guest flashnet-ctl --json stats | jq -c 'map({ (.name): .read.bytes }) | add'
}

@test "exports that are weighted 3 to 1 divide a slow drive so, within 15%" {
	local name before readers=()

	# shellcheck disable=SC2016 # for the guest's shell
	guest_sh 'cd $POOL; for name in heavy light; do
			dd if=/dev/zero of=$name bs=1M count=64 oflag=direct status=none
		done
		flashnet-ctl register heavy --weight 300; flashnet-ctl register light --weight 100'
	# The drive must be the bottleneck, on the debug kernel too.
	throttle_disk "$(scaled 1000 120)"
	for name in heavy light; do
		fio --name=job --ioengine="$ENGINE" --host="$NODE" --filename="$name" --thread \
			--rw=randread --iodepth="$(scaled 32 16)" --time_based --runtime=600 \
			>/dev/null 3>&- &
		readers+=($!)
	done
	eventually node_says 'map(select(.name == "heavy" or .name == "light").read.bytes) |
		min > 500000' stats
	before=$(bytes_read)
	sleep 15
	bytes_read | jq --argjson old "$before" '(.heavy - $old.heavy) / (.light - $old.light)' |
		tee /dev/stderr | json_says '. > 2.55 and . < 3.45'
	kill "${readers[@]}"
	throttle_disk 0
}
