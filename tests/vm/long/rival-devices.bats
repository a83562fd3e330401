# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Devices that compete for an interface's connections: through stacked interfaces, in either order,
# and across namespaces. rxe stands in for a RoCE adapter, and siw for an iWARP one.

load ../guest
load ../rdma

DISKS=256M
ADDRESS=10.2.0.1

prepare_guest() {
	export_text
	load_rxe
	guest modprobe -a siw dummy veth
}

# Leaves the guest with no RDMA device, and the interfaces "port" and "port2".
start_afresh() {
	guest_sh 'for device in /sys/class/infiniband/*; do
			[ ! -e $device ] || rdma link delete ${device##*/}
		done
		[ ! -d /run/netns ] || /usr/bin/ip -all netns delete
		for name in upper port; do
			[ ! -e /sys/class/net/$name ] || /usr/bin/ip link delete $name
		done
		/usr/bin/ip link add port up type veth peer name port2
		/usr/bin/ip link set port2 up'
}

load_stacking_modules() {
	[[ $KERNEL != debug ]] || skip 'the debug kernel has no VLANs, bonds or bridges'
	load_debian_modules 8021q macvlan bonding bridge
}

ip_in_guest() {
	printf '%s\n' "$@" | guest_input /usr/bin/ip -batch -
}

add_link() {
	guest rdma link add "$1" type "$2" netdev "$3"
}

# The kernel does give the address to the RoCE device. It learns of new addresses a little late.
roce_has_address() {
	eventually expect_error 'RoCE device roce0' guest flashnet --transport verbs cat "$ADDRESS/text"
}

@test "whatever is stacked on a RoCE port is refused" {
	local kind

	load_stacking_modules
	for kind in 'vlan id 5' macvlan bond bridge; do
		start_afresh
		add_link roce0 rxe port
		case $kind in
		bond | bridge) ip_in_guest "link add upper type $kind" 'link set port down' \
			'link set port master upper' 'link set port up' ;;
		*) ip_in_guest "link add upper link port type $kind" ;;
		esac
		ip_in_guest 'link set upper up' "address add $ADDRESS/24 dev upper"
		roce_has_address
		forget_kernel_log
		expect_error 'Address already in use' add_link fn0 flashnet upper
		eventually log_says 'upper: the RoCE device roce0 takes'
	done
}

@test "a bond that gains an older RoCE port is reported" {
	load_stacking_modules
	start_afresh
	add_link roce0 rxe port
	ip_in_guest 'link add upper up type bond'
	add_link fn0 flashnet upper
	ip_in_guest 'link set port down' 'link set port master upper' "address add $ADDRESS/24 dev upper"
	roce_has_address
	eventually log_says 'upper: the RoCE device roce0 takes'
	(($(kernel_log | grep -c 'RoCE device') == 1))
}

@test "an interface and its VLAN share one iWARP device" {
	local driver

	load_stacking_modules
	for driver in siw flashnet; do
		start_afresh
		ip_in_guest 'link add upper link port up type vlan id 5'
		add_link older "$driver" port
		expect_error 'File exists' add_link fn0 flashnet upper
		guest rdma link delete older
		add_link older "$driver" upper
		expect_error 'File exists' add_link fn0 flashnet port
	done
	eventually log_says 'upper: already has an iWARP device, older*port: already has'

	guest rdma link delete older
	add_link fn0 flashnet port
	ip_in_guest "address add $ADDRESS/24 dev upper"
	guest flashnet-ctl listen "$ADDRESS:20052"
	takes_connections "$ADDRESS:20052"
}

@test "a newer siw device is reported" {
	start_afresh
	add_device
	add_link siw0 siw eth0
	eventually log_says 'eth0: fn0 keeps * from the newer iWARP device siw0'
}

@test "a device that is older than the RoCE device works in both directions" {
	start_afresh
	add_device
	add_link roce0 rxe eth0
	start_target 6912
	peer 6912 irdma
	dial cxgb4 <<-EOF
		revision 2 flags 0x58 ird 4 ord 16 hello
		16 READs at once
		ESTABLISHED port 6950 ird 4 ord 16 welcome
	EOF
}

@test "a dummy interface with a routed address works beside a RoCE device" {
	start_afresh
	add_link roce0 rxe eth0
	ip_in_guest 'link add upper up type dummy' "address add $ADDRESS/32 dev upper"
	add_link fn0 flashnet upper
	ip route add "$ADDRESS" via "$NODE"
	guest_start verbs-target "$ADDRESS" 6913
	eventually is_listening near 6913
	NODE=$ADDRESS peer 6913 irdma
	ip route delete "$ADDRESS"
}

@test "a device on loopback is told of an older RoCE device" {
	start_afresh
	add_link roce0 rxe port
	add_link fn0 flashnet lo
	eventually log_says 'lo: while the RoCE or InfiniBand device roce0 is the oldest active'
	expect_error 'RoCE device roce0' guest flashnet --transport verbs cat 127.0.0.1/text
}

make_macvlan_in_namespace() {
	add_link roce0 rxe port
	ip_in_guest 'netns add far' 'link add upper link port netns far type macvlan'
	guest_sh 'for name in lo upper; do /usr/bin/ip -n far link set $name up; done
		/usr/bin/ip -n far address add $1/24 dev upper' "$ADDRESS"
}

set_namespace_mode() {
	# The mode changes only once the last other namespace is gone.
	eventually guest rdma system set netns "$1"
}

@test "a namespace escapes a RoCE device only if RDMA namespaces are exclusive" {
	local far=(nsenter --net=/run/netns/far)

	load_stacking_modules
	start_afresh
	make_macvlan_in_namespace
	expect_error 'Address already in use' guest "${far[@]}" rdma link add fn0 type flashnet netdev upper

	start_afresh
	set_namespace_mode exclusive
	make_macvlan_in_namespace
	guest "${far[@]}" rdma link add fn0 type flashnet netdev upper
	eventually log_says 'rdma dev set fn0 netns'
	guest rdma dev set fn0 netns far
	guest "${far[@]}" flashnet-ctl listen "$ADDRESS"
	takes_connections "$ADDRESS" /usr/bin/ip netns exec far

	guest "${far[@]}" rdma link delete fn0
	guest flashnet-ctl clear
	start_afresh
	set_namespace_mode shared
}
