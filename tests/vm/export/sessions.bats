# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# What becomes of a client's files when its connection ends, and who gets a connection at all.

load ../client
load ../memory
load ../rdma

DISKS=256M
MEMORY=$(scaled 256M 400M)
KEY=$WORK/key

prepare_guest() {
	fresh_node
	add_stranger
	flashnet-ctl genkey "$KEY"
	guest_sh 'cd $POOL; mkdir locked near; echo text >open/text
		flashnet-ctl register locked --write --plaintext --key-file "$1"
		flashnet-ctl register near --write --allow "$2" --allow fd00::/64' "$KEY" "$HOST"
}

check() {
	STRANGER=$STRANGER PYTHONPATH=$ROOT/tests/vm "$PYTHON" -B "$BATS_TEST_DIRNAME/sessions.py" "$@"
}

@test "temporary, replaced and removed files last for the time that was asked" {
	check files_last
}

@test "an address that leaves too much behind loses only its own sessions" {
	check hoarder_loses_its_own
}

@test "RECOVER needs the secret and the address that the connection needed" {
	check recover_needs_secret "$KEY"
	check recover_needs_address
}

@test "disconnect and unlisten do not wait for a frozen pool" {
	check hold_on_frozen_pool 'flashnet-ctl unlisten $NODE; flashnet-ctl listen $NODE
		flashnet-ctl disconnect --all'
}

@test "a hello waits for a lease on its file" {
	guest which hold-lease
	check hello_waits_for_lease
}

parameter() {
	guest busybox cat "/sys/module/flashnet/parameters/$1"
}

# with_limit NAME VALUE COMMAND...
with_limit() {
	local usual

	usual=$(parameter "$1")
	eventually has_sockets 0
	set_parameter "$1" "$2"
	"${@:3}"
	set_parameter "$1" "$usual"
}

@test "idle connections give way to new ones, those with least to lose first" {
	with_limit max_connections 8 check idle_give_way
	with_limit max_connections_per_address 3 check own_idle_give_way
}

@test "the limits on connections go by RAM, and a burst up to them is accepted" {
	local memory limit

	memory=$(guest busybox awk '/^MemTotal/ { print $2 }' /proc/meminfo)
	(($(parameter max_connections) == memory / 160))
	limit=$(parameter max_connections_per_address)
	! on_debug_kernel || limit=200
	eventually has_sockets 0
	check burst 20050 "$limit" hello

	add_device
	eventually has_sockets 0
	start_target 6901
	check burst 6901 "$limit"
	stop_target
}

@test "a lingering session keeps no pool from being unmounted" {
	check leave_files
	guest_sh 'flashnet-ctl unregister open fixed near'
	check stranger_gets_no_longer
	guest_sh 'flashnet-ctl unregister locked; umount $POOL'
}
