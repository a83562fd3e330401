# SPDX-License-Identifier: GPL-2.0-only
# An export whose pool the kernel's NFS server serves too.

load ../client

DISKS=256M

# nfs SCRIPT: runs on the node, with the NFS server's tools at hand.
nfs() {
	guest_sh "PATH=\$1/usr/sbin:\$PATH; $1" "$("$ROOT/scripts/prepare" nfs)"
}

# The server gives out no delegation during its grace period.
all_are_delegated() {
	guest_sh 'cat /mnt/nfs/* >/dev/null; test "$(grep -c DELEG /proc/locks)" -ge 4'
}

@test "changes recall NFS delegations, and then succeed" {
	guest_sh 'cd $POOL/open; echo old | tee replaced removed moved >private; chmod 600 private'
	nfs 'modprobe -a nfsd nfsv4; mkdir -p /mnt/nfs /var/lib/nfs/v4recovery; : >/var/lib/nfs/etab
		busybox mount -t nfsd nfsd /proc/fs/nfsd
		exportfs -i -o ro,fsid=0,no_root_squash,no_subtree_check "127.0.0.1:$POOL/open"
		rpc.mountd -N 3 >/dev/null 2>&1; rpc.nfsd -N 3 -G 10 2 2>/dev/null
		mount -i -t nfs4 -o addr=127.0.0.1,vers=4.2 127.0.0.1:/ /mnt/nfs'
	eventually all_are_delegated

	echo new | flashnet put - "$NODE/open/replaced"
	echo new | flashnet put - "$NODE/open/private"
	flashnet rm "$NODE/open/removed"
	flashnet mv "$NODE/open/moved" "$NODE/open/renamed"
	nfs 'busybox umount /mnt/nfs; rpc.nfsd 0; exportfs -ua; exportfs -f'
	[[ $(guest_sh 'cd $POOL/open; stat -c %a private; grep . *' | xargs) == \
		'600 private:new renamed:old replaced:new' ]]
}
