# SPDX-License-Identifier: GPL-2.0-only
# Mounting: by ordinary users and from fstab, which the node does to itself, and what is refused.

load ../mount

DISKS=256M
KEY=$WORK/key

prepare_guest() {
	fresh_node
	flashnet-ctl genkey "$KEY"
	guest_sh 'modprobe fuse || :; chmod 666 /dev/fuse; cd $POOL
		mkdir team /mnt/mine /mnt/shared; chown daemon:daemon team; chown nobody /mnt/mine
		echo public >team/public; echo private >team/private; chmod 600 team/private
		chown daemon:daemon team/private; touch team/stranger; chown 4000 team/stranger
		flashnet-ctl register team --write --key-file "$1"
		install -m 600 -o nobody "$1" /run/team.key
		mkdir /run/bin /run/lib; cd "$2/build"
		cp bin/flashnet bin/mount.flashnet /run/bin; cp -a lib/libflashnet.so* /run/lib
		ln -sf /run/bin/mount.flashnet /sbin' "$KEY" "$ROOT"
}

as_nobody() {
	guest env -C / PATH=/run/bin:/usr/bin setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

@test "an ordinary user mounts, owns the export's user's files, and keeps others out" {
	as_nobody flashnet --json --key-file /run/team.key mount "flashnet://$NODE/team" /mnt/mine |
		json_says '.directory == "/mnt/mine" and .pid > 0'
	[[ $(as_nobody sh -ec 'cd /mnt/mine; echo mine >new; chgrp nogroup new
		(umask 577; echo first >write-only); echo second >>write-only
		test -w new; test ! -w public; test ! -r write-only
		stat -c %u:%g new public stranger') == $'65534:65534\n0:0\n4000:0' ]]
	[[ $(guest_sh 'cd $POOL/team; stat -c %U new; cat write-only') == $'daemon\nfirst\nsecond' ]]
	expect_error 'Permission denied' as_nobody truncate -s 0 /mnt/mine/public
	expect_error 'Permission denied' guest cat /mnt/mine/public
	as_nobody fusermount3 -u /mnt/mine
	eventually node_says '.node.connections == 0' status
}

@test "fstab takes ro, allow_other, key_file and _netdev, and others get what the modes allow" {
	guest_sh 'echo $NODE:/team /mnt/shared flashnet ro,allow_other,key_file=$1,_netdev 0 0 >/etc/fstab
		mount -a; mount -a; [ $(grep -c fuse.flashnet /proc/mounts) = 1 ]' "$KEY"
	[[ $(as_nobody cat /mnt/shared/public) == public ]]
	expect_error 'Permission denied' as_nobody cat /mnt/shared/private
	expect_error 'Read-only file system' guest touch /mnt/shared/new
	guest umount /mnt/shared

	guest mount -t flashnet -o "allow_other,noperm,uid=7,key_file=$KEY" "$NODE:/team" /mnt/shared
	[[ $(as_nobody sh -c 'cat $0; stat -c %u $0' /mnt/shared/private) == $'private\n7' ]]
	guest umount /mnt/shared
}

@test "a mount that cannot be made says why" {
	local port

	mkdir -p "$A"
	guest_sh 'echo >$POOL/fixed/file'
	expect_error 'no such export' flashnet mount "$NODE/team" "$A"
	expect_error 'names no export' flashnet mount "$NODE" "$A"
	expect_error 'fixed/file: not a directory' flashnet mount "$NODE/fixed/file" "$A"
	expect_error 'cannot connect to .*refused' flashnet mount "$NODE:1/open" "$A"
	expect_error 'missing: No such file' flashnet mount "$NODE/open" "$A/missing"
	expect_error 'missing.key' flashnet mount -o key_file=missing.key "$NODE/team" "$A"
	expect_error "unknown option 'soft'" flashnet mount -o ro -o soft "$NODE/open" "$A"
	expect_error 'bad cache=-1' flashnet mount -o cache=-1 "$NODE/open" "$A"
	expect_error 'ro takes no value' flashnet mount -o ro=0 "$NODE/open" "$A"
	expect_error 'always nosuid' flashnet mount -o suid "$NODE/open" "$A"
	expect_error 'noperm needs allow_other' flashnet mount -o noperm "$NODE/open" "$A"
	expect_error 'one connection' flashnet mount --connections 2 "$NODE/open" "$A"

	read -r port < <("$PYTHON" "$ROOT/tests/vm/client/old_node.py" "$NODE" 3>&- 2>/dev/null &
		echo $! >"$WORK/relay")
	expect_error 'release of FlashNet cannot be mounted' flashnet mount "127.0.0.1:$port/open" "$A"
	kill "$(<"$WORK/relay")"

	cp -p "$KEY" "$WORK/odd,name"
	flashnet mount -o "key_file=\"$WORK/odd,name\"" "$NODE/team" "$A"
	umount "$A"
	flashnet mount "$NODE/fixed" "$A"
	expect_error 'Read-only file system' touch "$A/new"
	umount "$A"
}
