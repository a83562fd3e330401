# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guests' shells
# The rdma transport over siw, which has no memory windows, and needs a registration for each pull.

load ../library-failures
load ../adapter

DISKS=256M
KERNEL_OPTIONS=$FORCE_MR

prepare_guest() {
	prepare_adapters siw
}

@test "the library reads and writes, from threads and across a lost connection" {
	library_works
}

@test "fio verifies random reads and writes" {
	fio_verifies_briefly
}

# iWARP runs on TCP, so these two get as far as a hello.
@test "a client of one transport is refused at the other's port" {
	guest flashnet-ctl listen "$NODE"
	expect_error 'for another transport' client flashnet ls "$NODE:20050"
	expect_error 'for another transport' flashnet ls "$NODE:20051"
	guest flashnet-ctl unlisten "$NODE"
}

@test "listeners return with their adapter" {
	replug_node siw
	[[ $(client flashnet ls "[$NODE6]") == $'fixed\nopen' ]]
}

# sysfs does not show the parameter. Only with it does a queue pair of rxe's get registrations.
@test "the node has taken ib_core.force_mr" {
	unplug_adapter
	on_client unplug_adapter
	add_adapter rxe
	on_client add_adapter rxe
	eventually listeners_are active
	GUEST=2 guest_start fio --name=job --ioengine="$ENGINE" --host="$NODE" --transport=rdma \
		--filename=open/busy --rw=write --size=4k --time_based --runtime=600 \
		--thinktime=1s >/dev/null
	eventually node_says '.[0].writes > 0' connections
	(($(count_registrations) > 1))
}
