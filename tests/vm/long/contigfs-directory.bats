# SPDX-License-Identifier: GPL-2.0-only

load ../guest

instructions() {
	guest_control monitor query-replay | jq .icount
}

# cost ACTION FIRST END: the guest's instructions for each name, from cold caches to a sync.
cost() {
	local start

	drop_caches
	guest many-names "$1" "$POOL" 0 0
	start=$(instructions)
	guest_sh 'many-names "$1" "$POOL" "$2" "$3"; busybox sync -f "$POOL"' "$@"
	echo $((($(instructions) - start) / ($3 - $2)))
}

@test "a directory of 100,000 entries costs at most twice what one of 10,000 does" {
	local create=() look_up=() size done=0

	! on_debug_kernel || skip "its instruction counts are not those of a real node"
	export GUEST_TIMEOUT=900
	power_on --count-instructions
	load_module
	make_pool
	for size in 10000 100000; do
		guest many-names create "$POOL" "$done" $((size - 5000))
		create+=("$(cost create $((size - 5000)) "$size")")
		look_up+=("$(cost look-up 0 "$size")")
		done=$size
	done
	echo "# instructions to create: ${create[*]}; to look up: ${look_up[*]}" >&3
	((create[1] <= 2 * create[0] && look_up[1] <= 2 * look_up[0]))
	discard_guests
}
