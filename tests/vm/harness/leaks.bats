# SPDX-License-Identifier: GPL-2.0-only
# scripts/test runs this last on the debug kernel, in the guest that the other tests leave behind.

load ../guest

IFS=/ read -r _ DISKS MEMORY CPUS KERNEL_OPTIONS <"$GUESTS/1/hardware" || :

@test "kmemleak finds no lost memory" {
	check_for_leaks
}
