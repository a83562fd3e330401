# SPDX-License-Identifier: GPL-2.0-only
# A mount at full size.

load ../mount

DISKS=6G
CHECK_TIMEOUT=3600

prepare_guest() {
	[[ $KERNEL != stock ]] || fresh_node
}

on_stock_only() {
	[[ $KERNEL == stock ]] || skip "it tests the client, which runs on the host"
}

@test "scattered runs in a mapping of 1 GiB take at most a request for each 512 KiB" {
	on_stock_only
	check costs.scattered_mapping 1024
	guest_sh 'rm -r $POOL/open/*'
}

@test "20,000 random operations agree with a model" {
	on_stock_only
	check files.random_operations 20000
}

@test "the daemon stays under 512 MiB while it writes 3 GiB to a slow node" {
	on_stock_only
	mount_both
	tc qdisc replace dev tap1 root tbf rate 200mbit burst 1m limit 4m
	dd if=/dev/zero of="$A/large" bs=1M count=3072 status=none
	tc qdisc del dev tap1 root
	echo "# $(peak_memory "$A") MiB at most" >&3
	(($(peak_memory "$A") < 512 && $(stat -c %s "$B/large") == 3 << 30))
	rm "$A/large"
	unmount_both
}

@test "the daemon stays under 512 MiB while it walks a million files" {
	on_stock_only
	mount_both
	GUEST_TIMEOUT=3600 guest_sh 'cd "$1"; for directory in $(seq 100); do
		mkdir $directory; (cd $directory; seq -f sample-%010g.jpeg 10000 | xargs touch); done' "$THERE"
	(($(find "$A" -type f -size 0 | wc -l) == 1000000))
	echo "# $(peak_memory "$A") MiB at most" >&3
	(($(peak_memory "$A") < 512))
	# The first files have been dropped by now, although the kernel still has them.
	find "$A/1" -name '*01.jpeg' -exec cat {} +
	unmount_both
}
