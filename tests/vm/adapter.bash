# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016 # for the guests' shells
# For tests of the rdma transport, over Linux's software adapters: rxe for RoCE, and siw for iWARP.
# The host has no adapter, so clients run in a second guest. Load this file last.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"
# shellcheck source=tests/vm/rdma.bash
. "${BASH_SOURCE[0]%/*}/rdma.bash"

TRANSPORT=rdma
# A node with siw boots with this, and so registers memory wherever some adapter would have to.
FORCE_MR=ib_core.force_mr=1

# load_driver DRIVER
load_driver() {
	if [[ $1 == rxe ]]; then load_rxe; else guest modprobe "$1"; fi
}

# plug_adapter DRIVER: for a guest that has the driver.
plug_adapter() {
	guest rdma link add adapter0 type "$1" netdev eth0
}

# A classic BPF program that drops RoCE's datagrams, which make and end connections.
DROP_DATAGRAMS='10,40 0 0 12,1 0 0 0,21 0 1 34525,1 0 0 20,72 0 0 36,21 0 3 4791,80 0 0 42,'
DROP_DATAGRAMS+='21 0 1 100,6 0 0 2,6 0 0 0'

# Linux 6.12's ib_mad frees its queue pair without waiting for a datagram that it is handling. So
# none may reach an adapter that is being deleted. The connections' own packets still do.
unplug_adapter() {
	local tap=tap${GUEST:-1} status=0

	on_host tc qdisc replace dev "$tap" clsact
	on_host tc filter add dev "$tap" egress bpf direct-action bytecode "$DROP_DATAGRAMS"
	guest rdma link delete adapter0 || status=$?
	on_host tc qdisc delete dev "$tap" clsact
	return "$status"
}

# add_adapter DRIVER
add_adapter() {
	load_driver "$1"
	guest modprobe rdma_ucm
	[[ $1 != siw ]] || guest busybox grep -qw "$FORCE_MR" /proc/cmdline
	[[ $1 != rxe ]] || shape guest
	plug_adapter "$1"
}

# prepare_adapters DRIVER: for prepare_guest. Makes a node that serves, and a guest for "client".
prepare_adapters() {
	on_client power_on
	on_client add_adapter "$1"
	add_adapter "$1"
	fresh_node
}

# listeners_are STATE: all of them.
listeners_are() {
	node_says ".listeners | map(.state) | unique == [\"$1\"]" status
}

count_registrations() {
	guest rdma -j resource show mr | jq 'map(select(.comm == "flashnet")) | length'
}

# replug_node DRIVER: the adapter's connections must end with it, and its listeners come back.
replug_node() {
	unplug_adapter
	listeners_are waiting
	GUEST_TIMEOUT=20 eventually node_says '.node.rdma_connections == 0' status
	plug_adapter "$1"
	GUEST_TIMEOUT=20 eventually listeners_are active
}

# Short writes ride in their bundles, and long ones are pulled.
fio_verifies_briefly() {
	client_fio --name=job --filename=open/fio --rw=randwrite --size="$(scaled 8M 3M)" \
		--bssplit=512/30:4k/30:36k/30:1M/10 --iodepth=16 --fsync=8 --verify=crc32c \
		--verify_fatal=1 --unlink=1
}

# The rest is for "scripts/test --adapter", which runs bats itself in the client's guest. So a test
# needs no change to give its clients pipes, signals and mounts. That guest takes the host's
# addresses, sees all of $GUESTS, and has the host run what is meant for the node.

HOST_MEANWHILE=10.0.0.251 AGENT_PORT=7000

# Has a function act on that guest, which lives where tests do not discard it.
on_stand_in() {
	GUESTS=$GUESTS/stand-in MEMORY=2G CLIENT_CPUS=2 on_client "$@"
}

# replace_host DRIVER
replace_host() {
	DRIVER=$1
	[[ $DRIVER != siw ]] || KERNEL_OPTIONS=$FORCE_MR
	discard_guests
	move_host "$HOST" "$HOST_MEANWHILE" del
	setpriv --pdeathsig TERM socat \
		"TCP-LISTEN:$AGENT_PORT,bind=$HOST_MEANWHILE,reuseaddr,fork,nodelay" \
		'EXEC:guest-agent -,nofork' 2>/dev/null &
	AGENT=$!

	mkdir "$GUESTS/stand-in"
	ln -s .. "$GUESTS/stand-in/shared"
	on_stand_in power_on
	on_stand_in guest_sh 'ip address flush dev eth0 scope global
		ip address add $1/24 dev eth0; ip address add $2/64 dev eth0 nodad
		modprobe fuse; mkdir /run/host
		socat UNIX-LISTEN:/run/host/commands,fork TCP:$3,nodelay >/dev/null 2>&1 &
		until [ -S /run/host/commands ]; do sleep 0.1; done
		' "$HOST" "$HOST6" "$HOST_MEANWHILE:$AGENT_PORT"
	on_stand_in add_adapter "$DRIVER"
}

# move_host FROM TO add|del: the last is for its IPv6 address.
move_host() {
	ip -batch - <<-END
		address del $1/24 dev bridge0
		address add $2/24 dev bridge0
		address $3 $HOST6/64 dev bridge0 nodad
	END
}

# in_place_of_host COMMAND...
in_place_of_host() {
	local name settings=()

	for name in GUESTS GUESTS_OWNER SHARED KERNEL KERNEL_OPTIONS KVM LONG SEED CUTS; do
		[[ ! -v $name ]] || settings+=("$name=${!name}")
	done
	GUEST_TIMEOUT=86400 on_stand_in guest env "${settings[@]}" XDG_CACHE_HOME="${CACHE%/*}" \
		ADAPTER="$DRIVER" FLASHNET_TRANSPORT=rdma HOST_AGENT=/run/host TMPDIR=/dev/shm \
		LC_ALL=C.UTF-8 "$@"
}

# Fails if the kernel of the client's guest has warned.
restore_host() {
	local status=0

	on_stand_in guests_are_sound || { on_stand_in show_kernel_log; status=1; }
	on_stand_in power_off
	rm -r "$GUESTS/stand-in"
	discard_guests
	kill "$AGENT"
	move_host "$HOST_MEANWHILE" "$HOST" add
	return "$status"
}
