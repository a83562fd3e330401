# SPDX-License-Identifier: GPL-2.0-only
# Who may use an export, and what stays out of reach.

load ../client

DISKS=256M
KEY=$WORK/key

prepare_guest() {
	fresh_node
	flashnet-ctl genkey "$KEY"
	guest_sh 'cd $POOL; mkdir locked brief outside outside/below
		for directory in open fixed locked brief outside outside/below; do
			echo secret >$directory/text
		done
		flashnet-ctl register locked --write --plaintext --key-file "$1"' "$KEY"
}

plain_client() {
	PYTHONPATH=$ROOT/tests/vm with_tcp "$PYTHON" -B "$BATS_TEST_DIRNAME/access.py" "$@"
}

@test "the short way in needs no SEND, and a bad hello is refused" {
	only_over_tcp "its client is a raw iWARP peer"
	plain_client short_way_in
}

@test "a key works only on its own connection, for what it was opened, until it is closed" {
	only_over_tcp "its client is a raw iWARP peer"
	plain_client keys_stay_put
}

@test "a secret opens its export, and nothing else does" {
	[[ $(flashnet ls "$NODE") == $'fixed\nopen' ]]
	expect_error 'no such export' flashnet cat "$NODE/locked/text"
	flashnet-ctl genkey "$WORK/other"
	expect_error 'the key fits no export' flashnet --key-file "$WORK/other" ls "$NODE"
	[[ $(FLASHNET_KEY_FILE=$KEY flashnet ls "$NODE") == $'fixed\nlocked\nopen' ]]
	client_fio --name=job --key_file="$KEY" --filename=locked/fio --rw=write --size=64k --verify=md5
	plain_client proofs_stay_put "$KEY"

	guest_sh 'for command in list status stats "save -"; do flashnet-ctl --json $command; done
		dmesg' >"$WORK/shown"
	grep -q "$KEY" "$WORK/shown"
	[[ $(<"$WORK/shown") != *$(<"$KEY")* ]]
}

@test "--allow admits its networks, and no others" {
	guest_sh 'cd $POOL
		flashnet-ctl register brief --name v4 --allow 192.0.2.0/24 --allow 10.0.0.128/25
		flashnet-ctl register brief --name v6 --allow fd00::/64
		flashnet-ctl register brief --name all6 --allow ::/0
		flashnet-ctl register brief --name near --allow 10.0.0.253 --allow fd00::ff'
	[[ $(flashnet ls "$NODE" | xargs) == 'fixed open v4' ]]
	[[ $(flashnet ls "[$NODE6]" | xargs) == 'all6 fixed open v6' ]]
	expect_error 'no such export' flashnet cat "$NODE/near/text"
	guest flashnet-ctl unregister v4 v6 all6 near
	expect_error 'anyone could write' guest flashnet-ctl register "$POOL/brief" --write
}

@test "no path leads out of an export" {
	guest_sh 'cd $POOL/open; ln -s ../outside link; ln -s ../outside/text file-link; mkfifo fifo
		mknod device b 259 0; mkdir mounted; mount --bind ../outside mounted'
	expect_error 'out of the export' flashnet cat "$NODE/open/../outside/text"
	expect_error 'out of the export' flashnet cat "$NODE/open/mounted/text"
	expect_error 'out of the export' flashnet mv "$NODE/open/text" "$NODE/open/../outside/moved"
	expect_error 'out of the export' flashnet rm "$NODE/open/mounted"
	expect_error 'links are not followed' flashnet cat "$NODE/open/link/text"
	expect_error 'links are not followed' flashnet cat "$NODE/open/file-link"
	expect_error 'links are not followed' flashnet mkdir "$NODE/open/link/new"
	expect_error 'not a regular file' flashnet cat "$NODE/open/fifo"
	expect_error 'not a regular file' flashnet cat "$NODE/open/device"
	echo replaced | flashnet put - "$NODE/open/file-link"
	[[ $(guest busybox cat "$POOL/outside/text") == secret ]]
	guest busybox umount "$POOL/open/mounted"
}

@test "nor does a directory that is swapped for a link meanwhile" {
	only_over_tcp "its client is a raw iWARP peer"
	guest_sh 'cd $POOL/open; mkdir -p real/below; echo inside >real/below/text; ln -s ../outside fake'
	guest_start busybox sh -c 'cd $POOL/open
		while :; do mv real racing; mv racing real; mv fake racing; mv -T racing fake; done'
	plain_client racing_renames
	kill "$!"
}

@test "clients act as --user, make no setuid files, and strip the bit from those they write" {
	guest_sh 'cd $POOL; mkdir -m 777 theirs; echo mine >theirs/private; chmod 600 theirs/private
		flashnet-ctl register theirs --write --public --user nobody:4321
		cp open/text open/setuid; chmod 6755 open/setuid; setcap cap_net_raw+p open/setuid'
	echo text | flashnet put - "$NODE/theirs/new"
	[[ $(guest busybox stat -c %U:%g "$POOL/theirs/new") == nobody:4321 ]]
	expect_error 'permission denied' flashnet cat "$NODE/theirs/private"
	expect_error 'user nobody may not read' \
		guest flashnet-ctl register "$POOL/theirs/private" --user nobody
	guest busybox chmod g+s "$POOL/theirs"
	(umask 2 && flashnet mkdir "$NODE/theirs/inherits")
	[[ $(guest busybox stat -c %a:%g "$POOL/theirs/inherits") == 2775:0 ]]
	guest flashnet-ctl unregister theirs

	plain_client no_special_modes
	[[ $(guest_sh 'cd $POOL/open; stat -c %A made5 made7 setuid; getcap setuid' | xargs) == \
		'-rwxrwxrwx drwxrwxrwx -rwxr-xr-x' ]]
}

@test "a read-only export refuses every change" {
	expect_error read-only flashnet mkdir "$NODE/fixed/new"
	expect_error read-only flashnet rm "$NODE/fixed/text"
	expect_error read-only flashnet mv "$NODE/fixed/text" "$NODE/fixed/moved"
}

@test "unregister and disconnect revoke keys at once" {
	only_over_tcp "its client is a raw iWARP peer"
	guest flashnet-ctl register "$POOL/brief" --write --public
	plain_client revocation "flashnet-ctl disconnect $HOST"
	plain_client revocation 'flashnet-ctl unregister brief'
	[[ $(guest busybox cat "$POOL/brief/text") == secret ]]
}

@test "open files, requests in flight and reservations have limits" {
	only_over_tcp "its client is a raw iWARP peer"
	guest_sh 'echo 50 >/sys/module/flashnet/parameters/max_open_files'
	plain_client limits
	guest_sh 'echo 4096 >/sys/module/flashnet/parameters/max_open_files'
}

@test "a connection that a frozen pool keeps from closing its files still counts" {
	only_over_tcp "its client is a raw iWARP peer"
	plain_client frozen_sessions_count
	eventually node_says '.node.open_files == 0' status
}

@test "random requests harm nothing" {
	only_over_tcp "its client is a raw iWARP peer"
	guest flashnet-ctl register "$POOL/brief" --write --public
	plain_client random_requests "${SEED-1}" "$(scaled 4000 1500)"
	guest flashnet-ctl unregister brief
	[[ $(flashnet cat "$NODE/fixed/text") == secret ]]
	eventually node_says '.node | .open_files + .buffer_bytes == 0' status
}

@test "random ioctl arguments harm nothing" {
	guest random-ioctls "$POOL/brief" "${SEED-1}" "$(scaled 20000 3000)"
	[[ $(flashnet cat "$NODE/fixed/text") == secret ]]
}

@test "only root may use /dev/flashnet" {
	guest busybox chmod 666 /dev/flashnet
	expect_error 'needs root' guest setpriv --bounding-set -sys_admin flashnet-ctl list
}

@test "exports keep their mount busy, and a client with nothing to use is dropped" {
	only_over_tcp "its client is a raw iWARP peer"
	expect_error busy unmount_pool
	guest_sh 'flashnet-ctl unregister open fixed; echo 1 >/sys/module/flashnet/parameters/auth_timeout'
	plain_client stranger_is_dropped
	guest_sh 'flashnet-ctl unregister locked; umount $POOL'
}
