# SPDX-License-Identifier: GPL-2.0-only
# Debian's RDMA programs at every size, in every pairing with siw.

load ../guest
load ../rdma

export GUEST_TIMEOUT=900

use_jumbo_frames() {
	guest_sh 'ip link set near mtu 9000; /usr/bin/ip -netns far link set far mtu 9000'
}

# From 2 bytes to 8 MiB, there are 23 sizes.
run_every_size() {
	local report

	report=$(run_perftest "$1" "$2" '-a -n 5' "${@:3}")
	(($(wc -l <<<"$report") == 23))
}

# run_everything NEAR_DRIVER SERVER_SIDE CRC
run_everything() {
	local program

	set_parameter verbs_crc "$3"
	make_link "$1"
	run_cm_programs "$2"
	use_jumbo_frames
	for program in ib_{read,write,send}_{bw,lat}; do
		run_every_size "$2" "$program"
	done
	remove_link
}

@test "flashnet to flashnet, with CRCs" {
	run_everything flashnet far Y
}

@test "flashnet to flashnet, without CRCs" {
	run_everything flashnet far N
}

@test "reads and writes of a file on contigfs" {
	local program

	set_parameter verbs_crc Y
	make_pool
	guest truncate -s 16M "$POOL/scratch"
	make_link flashnet
	use_jumbo_frames
	for program in ib_{read,write}_{bw,lat}; do
		run_every_size far "$program" "--mmap=$POOL/scratch"
	done
	remove_link
}

@test "flashnet to siw, with CRCs" {
	run_everything siw near Y
}

@test "flashnet to siw, without CRCs" {
	run_everything siw near N
}

@test "siw to flashnet, without CRCs" {
	run_everything siw far N
}

@test "siw to flashnet, with CRCs" {
	run_everything siw far Y
	guest rmmod siw
}
