# SPDX-License-Identifier: GPL-2.0-only
# Loads on the rdma transport, under what only it can meet. For "scripts/test --adapter".

load ../loads
load ../adapter

DISKS=256M

setup_file() {
	[[ ${ADAPTER-} ]] || skip "only over an adapter"
}

# with_netem OPTIONS COMMAND...: on the packets of both sides, which must each lose some.
with_netem() {
	local side status=0

	for side in guest client; do
		# shellcheck disable=SC2086 # several words
		"$side" tc qdisc add dev eth0 root netem $1
	done
	"${@:2}" || status=$?
	for side in guest client; do
		"$side" tc -j -s qdisc show dev eth0 | json_says '.[0].drops > 0' || status=1
		"$side" tc qdisc del dev eth0 root
	done
	return "$status"
}

# One more load has to connect.
loads_go_on() {
	start_load open/late -s 1024
	await_lines 5 synced
}

@test "packets that are lost and doubled, both ways" {
	start_loads
	with_netem 'loss 1% duplicate 1%' loads_go_on
	stop_loads
	check_ledgers
}

@test "packets that are late and out of order too" {
	start_loads
	if [[ $ADAPTER == rxe ]]; then
		# RoCE drops all that follows a late packet, so hardly anything gets through.
		with_netem "$BAD_NETWORK" sleep 20
		loads_go_on
	else
		with_netem "$BAD_NETWORK" loads_go_on
	fi
	stop_loads
	check_ledgers
}

# The client's cannot be: Linux keeps rxe and siw until no process has them open.
@test "the node's adapter is deleted and added, again and again" {
	start_loads
	for _ in {1..5}; do
		replug_node "$ADAPTER"
		await_lines 2 synced
	done
	stop_loads
	check_ledgers
}

# throttle_disk IOPS: 0 is no limit.
throttle_disk() {
	guest_control monitor block_set_io_throttle '{ "device": "nvme0-image", "iops": '"$1"',
		"iops_rd": 0, "iops_wr": 0, "bps": 0, "bps_rd": 0, "bps_wr": 0 }' >/dev/null
}

bytes_read() {
	guest flashnet-ctl --json stats | jq -c 'map({ (.name): .read.bytes }) | add'
}

# Without weights the two get the same. A queue in so slow a drive outlasts the pauses, so
# weights of 3 to 1 give only about 1.7, as they do over TCP.
@test "weights favour the heavier export" {
	local name before

	# shellcheck disable=SC2016 # for the guest's shell
	guest_sh 'cd $POOL; for name in heavy light; do
			dd if=/dev/zero of=$name bs=1M count=64 oflag=direct status=none
		done
		flashnet-ctl register heavy --weight 300; flashnet-ctl register light --weight 100'
	throttle_disk 1000
	for name in heavy light; do
		fio --name=job --ioengine="$ENGINE" --host="$NODE" --filename="$name" \
			--rw=randread --iodepth=32 --time_based --runtime=600 >/dev/null 3>&- &
	done
	eventually node_says 'map(select(.name == "heavy" or .name == "light").read.bytes) |
		min > 500000' stats
	before=$(bytes_read)
	sleep 8
	bytes_read | jq --argjson old "$before" '(.heavy - $old.heavy) / (.light - $old.light)' |
		tee /dev/stderr | json_says '. > 1.35'
	throttle_disk 0
}
