# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# A drive with two controllers, which come and go under polled reads.

load ../loads

DISKS=256M:dual-port

# The driver makes poll queues only when it takes a controller.
prepare_guest() {
	guest_sh 'echo 1 >/sys/module/nvme/parameters/poll_queues
		cd /sys/bus/pci/drivers/nvme; slots=$(echo 0000:*)
		for action in unbind bind; do for slot in $slots; do echo $slot >$action; done; done
		until [ -b /dev/nvme0n1 ] && [ -d /sys/block/nvme0c1n1 ]; do sleep 0.1; done
		echo 100 >/sys/module/flashnet/parameters/poll_us'
	fresh_node
}

read_cold() {
	guest busybox sh -c 'echo 1 >/proc/sys/vm/drop_caches'
	await_lines 3 synced
}

@test "reads go on while a path is reset, while one is removed, and while the last is reset" {
	guest grep -q 1 /sys/block/nvme0c0n1/queue/io_poll
	start_loads
	for event in nvme0/reset_controller nvme0/device/remove nvme1/reset_controller; do
		read_cold
		guest_sh 'echo 1 >"/sys/class/nvme/$1"' "$event"
	done
	read_cold
	guest flashnet-ctl status --json | json_says '.pools[0].io_errors == 0'
	shut_down
	recover /dev/nvme0n1
}
