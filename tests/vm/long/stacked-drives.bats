# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# What pool/drives.bats checks on one kind of stacked drive, on the others.

load ../drives

@test "errors count against a member on md, dm or a partition" {
	local kind

	for kind in raid0 raid1 linear crypt partition; do
		errors_count_on "$kind"
	done
	guest_sh 'busybox umount "$POOL"; delpart "$1" 1' "$FAILING"
}

@test "a full queue stalls no worker, whatever lies on it" {
	local kind

	for kind in bare raid0 linear crypt; do
		full_queue_stalls_nobody_on "$kind"
	done
}
