# SPDX-License-Identifier: GPL-2.0-only
# Loads on the rdma transport, under what only it can meet. For "scripts/test --adapter".

load ../loads
load ../adapter

DISKS=256M

setup_file() {
	[[ ${ADAPTER-} ]] || skip "only over an adapter"
}

# with_netem OPTIONS COMMAND...: on the packets of both sides, which must each lose some.
with_netem() {
	local side status=0
	local -A drops

	for side in guest client; do
		# shellcheck disable=SC2086 # several words
		shape "$side" $1
		drops[$side]=$(count_drops "$side")
	done
	"${@:2}" || status=$?
	for side in guest client; do
		(($(count_drops "$side") > ${drops[$side]})) || status=1
		shape "$side"
	done
	return "$status"
}

# One more load has to connect.
loads_go_on() {
	start_load open/late -s 1024
	await_lines 5 synced
}

@test "packets that are lost and doubled, both ways" {
	start_loads
	with_netem 'loss 1% duplicate 1%' loads_go_on
	stop_loads
	check_ledgers
}

@test "packets that are late and out of order too" {
	start_loads
	if [[ $ADAPTER == rxe ]]; then
		# RoCE drops all that follows a late packet, so hardly anything gets through.
		with_netem "$BAD_NETWORK" sleep 20
		loads_go_on
	else
		with_netem "$BAD_NETWORK" loads_go_on
	fi
	stop_loads
	check_ledgers
}

# The client's cannot be: Linux keeps rxe and siw until no process has them open.
@test "the node's adapter is deleted and added, again and again" {
	start_loads
	for _ in {1..5}; do
		replug_node "$ADAPTER"
		await_lines 2 synced
	done
	stop_loads
	check_ledgers
}
