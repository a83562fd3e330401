# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# The one fault of remote-faults.bats's kind that needs the debug kernel.

load ../contigfs
load ../loads
[[ ! ${ADAPTER-} ]] || load ../adapter

# fail_allocations PERCENT: those of kernel threads, which pass the mark on to new ones. kswapd is
# spared: it closes files of the guest's root, and 9p does not recover from failing at that.
fail_allocations() {
	guest busybox sh -ec 'cd /sys/kernel/debug; echo 0 >fail_page_alloc/min-order
		for kind in failslab fail_page_alloc; do
			echo 0 >$kind/verbose; echo -1 >$kind/times; echo N >$kind/ignore-gfp-wait
			echo Y >$kind/task-filter; echo $1 >$kind/probability
		done
		for task in /proc/[0-9]*; do
			read -r pid name _ parent _ <$task/stat && [ "$name" != "(kswapd0)" ] || continue
			[ $pid != 2 ] && [ $parent != 2 ] || echo $(($1 > 0)) >$task/make-it-fail || :
		done 2>/dev/null' sh "$1"
}

# rxe makes no more connections once it has failed to send a packet for one, so it is replaced.
fail_in_bursts() {
	for _ in {1..5}; do
		fail_allocations 3
		sleep 5
		fail_allocations 0
		replug_node "$ADAPTER"
		await_lines 2 synced
	done
	kernel_log | grep -aE 'flashnet: .*(-12|ENOMEM)' >/dev/null
}

@test "allocations that fail under remote IO" {
	on_debug_kernel || skip "only the debug kernel injects faults"
	[[ ${ADAPTER-} != siw ]] || skip "siw then closes its listener, and upsets lockdep"
	start_loads -f
	if [[ ${ADAPTER-} ]]; then
		fail_in_bursts
	else
		fail_allocations 3
		await_lines 5 'failed: Cannot allocate memory'
		await_lines 2 synced
		fail_allocations 0
	fi
	await_lines 3 synced
	shut_down
	recover "$A"
}
