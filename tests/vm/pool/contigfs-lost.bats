# SPDX-License-Identifier: GPL-2.0-only
# A mounted pool that has lost a block of metadata.

load ../guest
load ../contigfs

spoil() {
	"$BATS_TEST_DIRNAME/spoil.py" "$GUESTS/1/nvme0.img" "$@"
}

inode_of() {
	guest busybox stat -c %i "$POOL/$1"
}

scrubbed() {
	{ guest flashnet-ctl scrub --json "$POOL" || :; } |
		jq -r '.damage[] | "\(.part) \(.path)"' | sed "s|$POOL/||" | sort -u
}

@test "a lost leaf costs its blocks, which can be rewritten, truncated or deleted" {
	local big

	make_pool
	guest_sh 'cd "$POOL"; echo fine >other; yes | head -c 6M >big'
	big=$(inode_of big)
	unmount_pool
	spoil --leaf data "$big" 500
	spoil --leaf data "$big" 1535
	mount_pool
	[[ $(scrubbed) == 'data big' ]]

	guest_sh 'cd "$POOL"; truncate -s 1M new; cmp -n 1M new /dev/zero
		dd if=/dev/zero of=big bs=4k seek=500 count=1 conv=notrunc,fsync status=none
		truncate -s $((502 * 4096 - 1)) big'
	remount
	guest cmp -n 4k -i 2000k:0 "$POOL/big" /dev/zero
	expect_error 'Input/output error' guest dd if="$POOL/big" bs=4k skip=501 status=none
	guest_sh 'head -c 4095 /dev/zero >/tmp/end; dd if=/tmp/end of="$POOL/big" bs=4k seek=501 \
		conv=notrunc,fsync status=none; cmp -i 0:2004k /tmp/end "$POOL/big"'
	guest_sh 'cd "$POOL"; exec 3<big; rm big; exec 3<&-; echo more >>other; sync other'
	[[ -z $(scrubbed) ]]
	unmount_pool
}

@test "lost inodes can be removed, replaced or emptied, and hide no other file" {
	make_pool
	guest_sh 'cd "$POOL"; mkdir dir; ln -s target link
		for name in 1 2 3 4 5 6 7 8 9 10 11 12 dir/inner; do echo $name >$name; done'
	unmount_pool
	spoil inodes 0 0
	guest mount.contigfs -o ro "$A" "$POOL"
	[[ $(guest cat "$POOL/dir/inner") == dir/inner ]]
	expect_error 'Input/output error' guest cat "$POOL/1"
	expect_error 'Input/output error' guest cat "$POOL/link"
	scrubbed | grep -x 'inode 12'

	guest_sh 'mount.contigfs -o remount,rw "$1" "$POOL"; cd "$POOL"
		rm -r 1 link dir; echo new >new; mv new 2; echo again >3
		if echo more 2>/dev/null >>4; then exit 1; fi' "$A"
	remount
	[[ $(guest cat "$POOL/2" "$POOL/3") == $'new\nagain' ]]
	expect_error 'Input/output error' guest cat "$POOL/4"
	unmount_pool
}

@test "a file that is open outlives its inode's block" {
	local writer

	make_pool
	guest_sh 'echo before >"$POOL/log"'
	remount
	guest_start dash -ec 'exec 3>>"$POOL/log"; touch "$0/open"
		until [ -e "$0/spoilt" ]; do sleep 0.1; done; echo after >&3; sync' "$SHARED"
	writer=$!
	eventually test -e "$SHARED/open"
	spoil inodes 0 0
	drop_caches
	drop_caches
	touch "$SHARED/spoilt"
	wait "$writer"
	kernel_log | grep 'inode 2: its record was lost'
	remount
	[[ $(guest cat "$POOL/log") == $'before\nafter' ]]
	unmount_pool
}

@test "a lost block of a directory, of xattrs or of a target stops no removal" {
	local dir guarded link listed

	make_pool
	guest_sh 'cd "$POOL"; mkdir dir guarded; many-names create dir 0 600; chown 1000 guarded
		ln -s "$1" link; setfattr -n user.long -v "$1" guarded' "$(printf '%0200d' 1)"
	dir=$(inode_of dir) guarded=$(inode_of guarded) link=$(inode_of link)
	unmount_pool
	spoil directory "$dir" 1
	spoil xattrs "$guarded" 0
	spoil symlink "$link" 0
	mount_pool
	[[ $(scrubbed) == $'directory dir\nsymlink link\nxattrs guarded' ]]

	run guest ls -f "$POOL/dir"
	listed=${#lines[@]}
	[[ $status != 0 && $output == *'Input/output error'* ]]
	((listed > 300 && listed < 600))
	guest_sh 'cd "$POOL"; for i in $(seq 40); do : >dir/new$i; done; touch guarded/new'
	[[ $(guest stat -c %a "$POOL/guarded/new") == 600 ]]
	# rm leaves a directory whose listing broke off, until there is nothing to list.
	guest_sh 'cd "$POOL"; rm -r link guarded; rm -rf dir 2>/dev/null || rmdir dir'
	[[ -z $(guest ls -A "$POOL") && -z $(scrubbed) ]]
	unmount_pool
}

@test "a client lists what a damaged directory has left, and removes it" {
	local dir

	make_pool
	guest_sh 'cd "$POOL"; mkdir dir; many-names create dir 0 600'
	dir=$(inode_of dir)
	unmount_pool
	spoil directory "$dir" 1
	mount_pool
	guest_sh 'flashnet-ctl register "$POOL" --name pool --write --public; flashnet-ctl listen $NODE'

	run flashnet ls "$NODE/pool/dir"
	[[ $status != 0 && $output == *'input/output error'* ]]
	(($(grep -vc error <<<"$output") == $(guest ls -A "$POOL/dir" 2>/dev/null | wc -l)))
	flashnet rm -r "$NODE/pool/dir"
	[[ -z $(guest ls -A "$POOL") ]]
	guest flashnet-ctl clear
	unmount_pool
}
