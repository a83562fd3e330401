# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2034 # for the guest's shell, and for the harness
# For tests of workers. The node has CPUs 0 to 2 on one NUMA node and 3 to 5 on another, of which 1
# and 4 are isolated.

# shellcheck source=tests/vm/loads.bash
. "${BASH_SOURCE[0]%/*}/loads.bash"

CPUS=6:2 DISKS=1G KERNEL_OPTIONS='isolcpus=1 nohz_full=4'
# The debug kernel has no nohz_full.
! on_debug_kernel || KERNEL_OPTIONS=isolcpus=1,4
# QEMU 7.2 can crash a kernel that patches its code while many CPUs run, as it does when it boots.
KERNEL_OPTIONS+=' maxcpus=1'

prepare_guest() {
	set_online 1 1 2 3 4 5
	fresh_node
}

# says EXPECTED COMMAND...
says() {
	local output

	output=$("${@:2}") && [[ $output == "$1" ]] && return
	echo "$2 says '$output', not '$1'"
	return 1
}

# Prints WORKER:ALLOWED_CPUS for each worker.
affinities() {
	guest_sh 'busybox grep -hE "^(Name|Cpus_allowed_list)" /proc/[0-9]*/status 2>/dev/null || :' |
		awk '/^Name/ { worker = sub("^flashnet/", "", $2) ? $2 : "" }
			/^Cpus/ && worker != "" { print worker ":" $2 }' | sort | xargs
}

# Prints each connection's CPU, oldest first.
connection_cpus() {
	guest flashnet-ctl --json connections | jq -r 'sort_by(.id) | map(.cpu) | join(" ")'
}

# Prints CPU:COUNT for each CPU that has connections.
connection_counts() {
	connection_cpus | xargs -n 1 | sort | uniq -c | awk '{ print $2 ":" $1 }' | xargs
}

# receive_on CPU: the network card has one queue, and this is where it interrupts.
receive_on() {
	guest_sh 'card=$(readlink /sys/class/net/eth0/device)
		irq=$(busybox awk -F: "/${card##*/}-input/ { print \$1 + 0 }" /proc/interrupts)
		echo $1 >/proc/irq/$irq/smp_affinity_list' "$1"
	# An interrupt moves when it next fires.
	flashnet ls "$NODE/open" >/dev/null
	eventually says '' connection_cpus
}

# set_online 0|1 CPU...
set_online() {
	guest_sh 'state=$1; shift
		for cpu; do echo $state >/sys/devices/system/cpu/cpu$cpu/online; done' "$@"
}

# hold_connections COUNT: opens them one after another, and keeps them idle until drop_connections.
hold_connections() {
	rm -f "$WORK/held"
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -BS - "$1" "$WORK/held" 3>&- <<-'EOF' &
		import signal, sys
		from plain_client import Client
		clients = [Client() for _ in range(int(sys.argv[1]))]
		open(sys.argv[2], "w").close()
		signal.pause()
	EOF
	HOLDERS+=($!)
	eventually test -e "$WORK/held"
}

drop_connections() {
	kill "${HOLDERS[@]}"
	HOLDERS=()
	eventually says '' connection_cpus
}
