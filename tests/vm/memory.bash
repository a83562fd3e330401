# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of what peers cost the node.

# An address of the host's for wrong peers, so that good clients have another.
STRANGER=10.0.0.253

add_stranger() {
	ip address replace "$STRANGER/24" dev bridge0
}

# In KiB. Pages on the allocator's per-CPU lists are free too.
free_memory() {
	drop_caches
	# Linux 7 keeps megabytes of freed objects for each CPU, until it is asked for them.
	# shellcheck disable=SC2016 # for the guest's shell
	[[ $KERNEL != @(previous|newest) ]] || guest busybox sh -c 'for cache in /sys/kernel/slab/*; do
		[ -L $cache ] || echo 1 >$cache/shrink; done'
	# shellcheck disable=SC2016 # for awk
	guest busybox awk '/^MemFree:/ { kib += $2 } /^ +count:/ { kib += 4 * $2 } END { print kib }' \
		/proc/meminfo /proc/zoneinfo
}

has_free_memory() {
	(($(free_memory) >= $1))
}

# has_sockets COUNT: besides the two listeners.
has_sockets() {
	guest busybox grep -q "^TCP: .* alloc $(($1 + 2)) " /proc/net/sockstat
}
