# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Everything at once, for SOAK_MINUTES: by default 30 on the debug kernel, and 2 on the others.

load ../loads
load ../rdma

DISKS='48M 48M'
CPUS=2
MEMBERS=(/dev/nvme0n1 /dev/nvme1n1)

prepare_guest() {
	rm -rf "$WORK"
	mkdir "$WORK"
	make_pool "${MEMBERS[@]}"
	guest_sh 'mkdir $POOL/brief; dd if=/dev/zero of=$POOL/filler bs=1M count=12 conv=fsync status=none
		truncate -s 1M $POOL/region; flashnet-ctl register $POOL/brief --write --public'
	serve
	add_device
}

# Reads and writes, unchecked, of a file that shrinks, grows and goes under them.
race_with_truncation() {
	guest_sh 'truncate -s 1M $POOL/open/shrinking'
	fio --name=job --ioengine="$ENGINE" --host="$NODE" --filename=open/shrinking --size=1M --thread \
		--rw=randrw --bsrange=1k-256k --iodepth=4 --time_based --runtime=600 \
		--continue_on_error=io >/dev/null 2>&1 3>&- &
	guest_sh 'for size in 300001 0 1M 4096 700k 1M; do truncate -s $size $POOL/open/shrinking; done
		rm $POOL/open/shrinking'
	# fio may have given up on the file by now.
	kill -KILL $! 2>/dev/null || :
	wait $! 2>/dev/null || :
}

revoke_export() {
	guest flashnet-ctl unregister brief
	await_lines 1 failed brief/file
	guest flashnet-ctl register "$POOL/brief" --write --public
}

# A region of a mapped file, which goes away under a reader.
revoke_region() {
	local port

	port=$(fresh_port)
	start_target "$port" "$POOL/region"
	peer "$port" write "$port" 20
	peer "$port" verify "$port" 20
	start_peer "$port" verify "$port" 100000 2>/dev/null
	sleep 1
	stop_target
	wait $! || :
}

@test "a soak ends with no warning, no leak and a clean fsck" {
	local end=$((SECONDS + 60 * ${SOAK_MINUTES-$(scaled 2 30)})) rounds=0

	echo "# seed ${SEED-1}" >&3
	start_load open/whole
	start_load open/parts -s 2048 -c 1024
	start_load brief/file -s 1024 -f
	start_guest_load open/local -s 2048 -l "$POOL/open/local" -m
	start_guest_load open/both -s 2048 -c 1024 -l "$POOL/open/both" -m -r "$NODE/open/both"
	while ((SECONDS < end)); do
		guest flashnet-ctl scrub "$POOL" >/dev/null
		race_with_truncation
		revoke_export
		revoke_region
		guest flashnet-ctl disconnect --all >/dev/null
		drop_caches
		await_lines 1 synced
		guests_are_sound
		((++rounds))
	done
	guest flashnet-ctl status --json >"$WORK/status"
	echo "# $rounds rounds, $(cat "$WORK"/*.log | grep -c synced) syncs," \
		"$(jq -c '.pools[0] | del(.devices)' "$WORK/status")" >&3
	json_says '.pools[0].gc_written > 0' <"$WORK/status"

	shut_down
	! on_debug_kernel || check_for_leaks
	guest fsck.contigfs -n "${MEMBERS[@]}"
	load_module
	mount_pool "${MEMBERS[@]}"
	serve
	guest flashnet-ctl register "$POOL/brief" --write --public
	check_ledgers
}
