# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# What becomes of a client's files when its connection ends, and who gets a connection at all.

load client
load memory
load rdma

DISKS=256M
MEMORY=$(scaled 256M 400M)
KEY=$WORK/key

prepare_guest() {
	fresh_node
	add_stranger
	flashnet-ctl genkey "$KEY"
	guest_sh 'cd $POOL; mkdir locked near; echo text >open/text
		flashnet-ctl register locked --write --key-file "$1"
		flashnet-ctl register near --write --allow "$2" --allow fd00::/64' "$KEY" "$HOST"
}

check() {
	STRANGER=$STRANGER "$PYTHON" -B "$BATS_TEST_DIRNAME/sessions.py" "$@"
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

@test "a lingering session keeps no pool from being unmounted" {
	check leave_files
	guest_sh 'flashnet-ctl unregister open fixed near'
	check stranger_gets_no_longer
	guest_sh 'flashnet-ctl unregister locked; umount $POOL'
}
