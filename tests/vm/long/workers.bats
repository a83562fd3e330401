# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Workers while CPUs come, go and are partitioned, and while they are busy.

load ../workers
load ../rdma

connection_ids() {
	guest flashnet-ctl --json connections | jq -c 'map(.id) | sort'
}

# isolate CPUS: makes a cpuset partition of them.
isolate() {
	guest_sh 'cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir quiet
		echo $1 >quiet/cpuset.cpus; echo isolated >quiet/cpuset.cpus.partition
		busybox grep -qx isolated quiet/cpuset.cpus.partition' "$1"
}

# cpu_time WORKER: in nanoseconds.
cpu_time() {
	guest_sh 'read -r time _ </proc/$(pgrep -x flashnet/$1)/schedstat; echo $time' "$1"
}

reload() {
	guest "$ROOT/tests/vm/harness/reset"
	load_module
	mount_pool
	serve
}

@test "of the CPUs that are online when the module is loaded, the isolated ones get no worker" {
	reload
	says '0:0 2:2 3:3 5:5' affinities
}

@test "loads keep their connections while CPUs come and go, and the module unloads meanwhile" {
	local ids round

	start_loads
	start_load open/third
	start_load open/fourth
	await_lines 1 synced
	ids=$(connection_ids)
	for ((round = 0; round < $(scaled 8 3); round++)); do
		set_online 0 2 3 5
		await_lines 1 synced
		set_online 1 5 3 2
	done
	await_lines 1 synced
	says "$ids" connection_ids
	stop_loads
	check_ledgers

	hold_connections 20
	guest flashnet-ctl clear
	unmount_pool
	guest_sh '(for state in 0 1 0 1 0 1; do
			echo $state >/sys/devices/system/cpu/cpu3/online
		done) &
		rmmod flashnet; wait $!'
	says '' affinities
	reload
}

@test "workers leave an isolated cpuset partition, and return when it is dissolved" {
	! on_debug_kernel || skip "the debug kernel has no cpusets"
	receive_on 0
	hold_connections 4
	start_loads
	isolate 2-3
	eventually says '0:3 5:3' connection_counts
	eventually says '0:0 2:0,5 3:0,5 5:5' affinities
	await_lines 2 synced

	guest_sh 'echo member >/sys/fs/cgroup/quiet/cpuset.cpus.partition; rmdir /sys/fs/cgroup/quiet'
	hold_connections 2
	eventually says '0:2 2:2 3:2 5:2' connection_counts
	eventually says '0:0 2:2 3:3 5:5' affinities
	stop_loads
	drop_connections
}

@test "workers leave a partition that becomes an isolated one" {
	! on_debug_kernel || skip "the debug kernel has no cpusets"
	guest_sh 'cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir quiet
		echo 2-3 >quiet/cpuset.cpus; echo root >quiet/cpuset.cpus.partition'
	reload
	receive_on 0
	hold_connections 4
	start_loads
	says '0:0 2:2 3:3 5:5' affinities
	guest_sh 'echo isolated >/sys/fs/cgroup/quiet/cpuset.cpus.partition'
	eventually says '0:3 5:3' connection_counts
	await_lines 2 synced

	guest_sh 'echo member >/sys/fs/cgroup/quiet/cpuset.cpus.partition; rmdir /sys/fs/cgroup/quiet'
	eventually says '0:0 2:2 3:3 5:5' affinities
	stop_loads
	drop_connections
}

# next_connection_gets CPU
next_connection_gets() {
	local before cpus

	before=$(connection_cpus)
	hold_connections 1
	cpus=$(connection_cpus)
	kill "${HOLDERS[-1]}"
	unset 'HOLDERS[-1]'
	eventually says "$before" connection_cpus
	[[ $cpus == "$before $1" ]]
}

@test "a saturated worker is passed over, although it has no more than its share" {
	receive_on 5
	start_load open/busy
	await_lines 1 synced
	hold_connections 3
	says '5 3 0 2' connection_cpus
	guest_sh 'echo 200000 >/sys/module/flashnet/parameters/poll_us'
	eventually next_connection_gets 3

	guest_sh 'echo 0 >/sys/module/flashnet/parameters/poll_us'
	kill -STOP "${LOADS[open/busy]}"
	eventually next_connection_gets 5
	kill -CONT "${LOADS[open/busy]}"
	stop_loads
	drop_connections
}

@test "an outgoing connection goes to its receive queue's CPU too" {
	local before_0 before_5 port

	! on_debug_kernel || skip "the debug kernel cannot steer packets"
	# The client's packets come in on the far side, and the answers on the near one.
	make_link flashnet
	guest_sh 'echo 20 >/sys/class/net/near/queues/rx-0/rps_cpus
		nsenter --net=/run/netns/far unshare --mount dash -ec "mount -t sysfs far /sys
			echo 8 >/sys/class/net/far/queues/rx-0/rps_cpus"'
	before_0=$(cpu_time 0) before_5=$(cpu_time 5) port=$(fresh_port)
	run_pair far "$port" "rping -s -p $port -a $FAR -C 200" "rping -c -p $port -a $FAR -C 200"
	(($(cpu_time 5) - before_5 > $(cpu_time 0) - before_0))
	remove_link
}
