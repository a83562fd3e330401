# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Linux's own users of RDMA meet a FlashNet device. Each must be refused, and the node stay up.

load ../guest
load ../rdma

NFS_PORT=20049 NVME_PORT=4420

# The debug kernel has none of them.
prepare_guest() {
	on_debug_kernel || guest modprobe -a rdma_ucm nfsd nfsv4 rpcrdma nvmet_rdma nvme_rdma
}

# is_refused PORT: at once, with an MPA rejection.
is_refused() {
	PYTHONPATH=tests/vm/peer "$PYTHON" -B - "$NODE" "$1" <<-'EOF'
		import contextlib, sys
		from iwarp import Rejected, Target
		with contextlib.suppress(Rejected), Target(sys.argv[1], int(sys.argv[2])).connect():
		    sys.exit("accepted")
	EOF
}

remove_device() {
	guest rdma link delete fn0
}

@test "the NFS server is refused, also on a device that comes after it" {
	! on_debug_kernel || skip
	add_device
	guest_sh 'mount -t nfsd nfsd /proc/fs/nfsd; mkdir -p /var/lib/nfs/v4recovery
		"$1"/usr/sbin/rpc.nfsd -N 3 -G 10 2 2>/dev/null
		echo "rdma $2" >/proc/fs/nfsd/portlist' "$("$ROOT/scripts/prepare" nfs)" "$NFS_PORT"
	is_refused "$NFS_PORT"
	remove_device
	add_device
	is_refused "$NFS_PORT"
	kernel_log | grep 'fn0: refusing rpcrdma'
	guest_sh 'echo 0 >/proc/fs/nfsd/threads; umount /proc/fs/nfsd'
	remove_device
}

@test "the NVMe target is refused, and lets its device go" {
	! on_debug_kernel || skip
	add_device
	guest_sh 'mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
		cd /sys/kernel/config/nvmet; mkdir subsystems/refused ports/1; cd ports/1
		echo rdma >addr_trtype; echo ipv4 >addr_adrfam; echo $NODE >addr_traddr
		echo $1 >addr_trsvcid
		ln -s /sys/kernel/config/nvmet/subsystems/refused subsystems/' "$NVME_PORT"
	is_refused "$NVME_PORT"
	kernel_log | grep 'fn0: refusing nvmet_rdma'
	remove_device
	guest_sh 'cd /sys/kernel/config/nvmet; rm ports/1/subsystems/refused
		rmdir ports/1 subsystems/refused'
}

@test "the clients of NVMe and NFS are refused" {
	! on_debug_kernel || skip
	add_device
	guest_sh '! echo transport=rdma,traddr=$1,trsvcid=$2,nqn=none >/dev/nvme-fabrics' \
		"$HOST" "$NVME_PORT"
	kernel_log | grep 'fn0: refusing nvme_rdma'
	guest_sh 'mkdir -p /mnt/nfs
		! timeout 3 mount -i -t nfs4 -o vers=4.2,proto=rdma,port=$2,addr=$1 $1:/ /mnt/nfs' \
		"$HOST" "$NFS_PORT"
	kernel_log | grep 'not supported by device fn0'
	remove_device
}
