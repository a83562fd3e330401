# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The checks of session-check that depend on the transport.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

DEAD=10.0.0.200
MOVED=10.0.0.9

check() {
	run_check session-check "$NODE" "$@"
}

reset_connections() {
	guest flashnet-ctl disconnect --all
}

# What the client sends to $DEAD goes to a hardware address that nobody has.
make_dead_address() {
	[[ ${ADAPTER-} != siw ]] || skip "siw blocks until TCP gives up on a dead address"
	local device=bridge0

	[[ $TRANSPORT == tcp ]] || device=eth0
	client ip neighbour replace "$DEAD" lladdr 52:54:00:00:00:c8 dev "$device"
}

accepted() {
	guest flashnet-ctl --json status | jq .node.accepted
}

child_leaves_parent_alone() {
	local before

	before=$(accepted)
	with_tcp check fork
	(($(accepted) == before + 4))
}

leaving_frees_files() {
	check leaving reset_connections
	GUEST_TIMEOUT=30 eventually node_says '.node.open_files == 0' status
}

name_is_followed() {
	make_dead_address
	guest_sh 'ip address replace $1/24 dev eth0; flashnet-ctl listen $1 $2' "$MOVED" \
		"$(listener_option)"
	check moved reset_connections
	guest_sh 'flashnet-ctl unlisten $1 $2; ip address del $1/24 dev eth0' "$MOVED" \
		"$(listener_option)"
}

listen_soon() {
	guest_start dash -c 'sleep 1; flashnet-ctl listen $NODE:20052 $1' dash "$(listener_option)"
}

first_connection_is_retried() {
	make_dead_address
	run_check session-check "$NODE:20052" retry listen_soon
}
