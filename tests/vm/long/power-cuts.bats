# SPDX-License-Identifier: GPL-2.0-only
# Power cuts under remote and local writers, on a pool that GC works on. CUTS says how many.

load ../loads

DISKS='48M 48M'
MEMBERS=(/dev/nvme0n1 /dev/nvme1n1)

prepare_guest() {
	rm -rf "$WORK"
	mkdir "$WORK"
	make_pool "${MEMBERS[@]}"
	guest dd if=/dev/zero of="$POOL/filler" bs=1M count=12 conv=fsync status=none
	serve
}

# Each first checks its file against what was acknowledged before the cut.
start_writers() {
	start_load open/whole
	start_load open/parts -s 2048 -c 1024
	start_guest_load open/local -s 2048 -l "$POOL/open/local"
	start_guest_load open/both -s 1024 -c 1024 -l "$POOL/open/both" -r "$NODE/open/both"
}

@test "power cuts lose nothing that was acknowledged" {
	local cuts=${CUTS-$(scaled 50 5)} cut collecting=0

	RANDOM=${SEED-1}
	echo "# seed ${SEED-1}" >&3
	# This one lives through all cuts, so its syncs must admit to each write that was lost.
	start_load open/survivor -s 1024 -f
	for ((cut = 1; cut <= cuts; cut++)); do
		start_writers
		await_lines $((1 + RANDOM % 4)) synced
		! node_says '.pools[0].gc_written > 0' status ||
			((++collecting))
		sleep "0.$((RANDOM % 10))$((RANDOM % 10))"

		power_off
		end_loads KILL 137 open/whole open/parts
		end_loads 0 125 open/local open/both
		guests_are_sound
		power_cut
		((cut % 5)) || guest fsck.contigfs -n "${MEMBERS[@]}"
		mount_pool "${MEMBERS[@]}"
		serve
	done
	await_lines 1 synced
	echo "# $(cat "$WORK"/*.log | grep -c synced) syncs; GC was at work before $collecting cuts" >&3
	((collecting))
	shut_down
	recover "${MEMBERS[@]}"
}
