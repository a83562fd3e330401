# SPDX-License-Identifier: GPL-2.0-only
# Debian's RDMA programs, unmodified. tests/vm/long has every size, in every pairing.

load ../guest
load ../rdma

# The sizes need several FPDUs, and end within a block.
run_some_perftests() {
	run_perftest "$1" ib_read_bw '-s 70001 -n 10'
	run_perftest "$1" ib_write_bw '-s 70001 -n 10'
	run_perftest "$1" ib_send_lat '-s 5001 -n 10'
}

@test "flashnet to flashnet, across network namespaces" {
	make_link flashnet
	run_cm_programs far
	run_some_perftests far
	remove_link
}

@test "a flashnet client and a siw server" {
	make_link siw
	run_cm_programs near
	run_some_perftests near
	remove_link
}

@test "a siw client and a flashnet server" {
	make_link siw
	run_cm_programs far
	run_some_perftests far
	set_parameter verbs_crc N
	run_perftest far ib_read_lat '-s 70001 -n 10'
	run_perftest far ib_write_lat '-s 70001 -n 10'
	remove_link
	guest rmmod siw
}
