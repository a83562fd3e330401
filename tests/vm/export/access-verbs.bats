# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# The refusals of access.bats, as a client on the verbs transport meets them.

load ../client

DISKS=256M
KEY=$WORK/key

prepare_guest() {
	fresh_node
	flashnet-ctl genkey "$KEY"
	flashnet-ctl genkey "$KEY.other"
	guest_sh 'cd $POOL; mkdir locked outside open/mounted
		for directory in open fixed locked outside; do echo secret >$directory/text; done
		flashnet-ctl register locked --write --key-file "$1"
		flashnet-ctl register outside --name elsewhere --allow 192.0.2.0/24
		flashnet-ctl register open --name theirs --write --public --user nobody
		rdma link add fn0 type flashnet netdev eth0
		cd open; ln -s ../outside link; mknod device b 259 0; mount --bind ../outside mounted' "$KEY"
}

over_verbs() {
	guest flashnet --transport verbs "$@"
}

@test "secrets and networks decide what a client sees" {
	[[ $(over_verbs ls "$NODE" | xargs) == 'fixed open theirs' ]]
	expect_error 'no such export' over_verbs cat "$NODE/locked/text"
	expect_error 'no such export' over_verbs cat "$NODE/elsewhere/text"
	expect_error 'the key fits no export' over_verbs --key-file "$KEY.other" ls "$NODE"
	expect_error 'only encrypted connections' over_verbs --key-file "$KEY" ls "$NODE"
	guest flashnet-ctl update locked --plaintext
	[[ $(over_verbs --key-file "$KEY" cat "$NODE/locked/text") == secret ]]
}

@test "no path leads out of an export" {
	expect_error 'out of the export' over_verbs cat "$NODE/open/../outside/text"
	expect_error 'out of the export' over_verbs cat "$NODE/open/mounted/text"
	expect_error 'links are not followed' over_verbs cat "$NODE/open/link/text"
	expect_error 'not a regular file' over_verbs cat "$NODE/open/device"
	guest busybox umount "$POOL/open/mounted"
}

@test "rights hold, and a write strips setuid" {
	expect_error read-only over_verbs rm "$NODE/fixed/text"
	expect_error 'permission denied' over_verbs rm "$NODE/theirs/text"
	guest_sh 'cp $POOL/open/text $POOL/open/setuid; chmod 6755 $POOL/open/setuid'
	guest fio --name=job --ioengine="$ENGINE" --host="$NODE" --transport=verbs --rw=write \
		--filename=open/setuid --bs=4 --size=4 >/dev/null
	[[ $(guest busybox stat -c %a "$POOL/open/setuid") == 755 ]]
}

@test "a key works on its own connection only, and not after unregister" {
	guest flashnet-ctl register "$POOL/fixed/text"
	guest_start replay-key "$NODE" text >"$BATS_TEST_TMPDIR/said"
	eventually grep -q reading "$BATS_TEST_TMPDIR/said"
	guest flashnet-ctl unregister text
	wait "$!"
}
