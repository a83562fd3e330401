# SPDX-License-Identifier: GPL-2.0-only
# What an adapter does not tell: an idle queue pair hears nothing of a peer that is gone.

load ../adapter

DISKS=256M

prepare_guest() {
	prepare_adapters rxe
}

connections() {
	guest flashnet-ctl connections --json | jq -c 'map(.id)'
}

outlast_probes() {
	local before

	before=$(connections)
	[[ $before != '[]' ]]
	sleep 8
	[[ $(connections) == "$before" ]]
}

reboot_with_adapter() {
	power_cut
	add_adapter rxe
	mount_pool
	serve
}

cut_client() {
	GUEST=2 guest_start rdma-check "$NODE" "$WORK" idles
	eventually test -e "$WORK/paused"
	on_client power_off
	rm "$WORK/paused"
}

boot_client() {
	on_client power_on
	on_client add_adapter rxe
}

@test "a client that was idle while its node rebooted makes its next change" {
	run_check rdma-check "$NODE" idles reboot_with_adapter
}

@test "a client that has rebooted connects while the node still has its old queue pair's number" {
	on_client power_off
	boot_client
	cut_client
	boot_client
	node_says '.node.rdma_connections == 1' status
	client flashnet ls "$NODE/open"
}

@test "a dead client is found" {
	set_parameter peer_timeout 4
	cut_client
	node_says '.node.rdma_connections > 0' status
	GUEST_TIMEOUT=30 eventually node_says '.node.rdma_connections == 0' status
	boot_client
}

@test "probes leave a live client alone, over rxe and siw" {
	run_check rdma-check "$NODE" idles outlast_probes
	unplug_adapter
	on_client unplug_adapter
	load_driver siw
	on_client load_driver siw
	plug_adapter siw
	on_client plug_adapter siw
	eventually listeners_are active
	run_check rdma-check "$NODE" idles outlast_probes
}

# The engine registers its buffers. With memory windows, rxe would crash the client's kernel here.
@test "registered buffers outlast lost packets on rxe" {
	on_client power_off
	boot_client
	reboot_with_adapter
	shape client loss 2%
	fio_verifies_briefly
	(($(count_drops client) > 0))
}
