# SPDX-License-Identifier: GPL-2.0-only
# Grants, and attempts to pass each of their limits.

load ../sharing

DISKS=256M
GRANT=$WORK/grant
# What the node says of a client with a key.
PRIVACY=".encrypted == $([[ $PLAINTEXT ]] && echo false || echo true)"

# The checks' client does not encrypt.
new_tree() {
	new_export --plaintext "$@"
	guest_sh 'cd $1; mkdir -p in/deep out input; ln -s ../out in/link
		for directory in in in/deep out input; do echo $directory >$directory/file; done' "$THERE"
}

grant() {
	with_key grant "$@" >"$GRANT"
}

holder() {
	flashnet --key-file "$GRANT" "$@"
}

@test "a grant cannot be edited, shortened or widened" {
	only_over_tcp "its client is a raw iWARP peer"
	new_tree
	sharing_check only_narrower
}

@test "a grant of a subtree or a file reaches nothing else, by rename and link neither" {
	only_over_tcp "its client is a raw iWARP peer"
	new_tree
	guest flashnet-ctl register "$THERE/out" --name sibling --key-file "$KEY" --plaintext
	sharing_check stays_in_subtree
	sharing_check stays_at_file
	[[ $(guest ls "$THERE/out") == file ]]
}

@test "a grant for reading changes nothing, and one of a range reaches no other byte" {
	only_over_tcp "its client is a raw iWARP peer"
	new_tree
	sharing_check only_reads
	sharing_check stays_in_range
}

@test "open files stop working when their grant expires" {
	only_over_tcp "its client is a raw iWARP peer"
	new_tree
	sharing_check ends_in_time
}

@test "a grant of format 1 opens what it says" {
	guest_sh 'mkdir -p $POOL/fixture/in; echo abcdef >$POOL/fixture/in/file
		echo the-secret-of-the-fixture >/run/fixture.key
		flashnet-ctl register $POOL/fixture --key-file /run/fixture.key $1' "$PLAINTEXT"
	GRANT=$ROOT/tests/fixtures/grant-1.key
	[[ $(holder cat --offset 1 --length 3 "$NODE/fixture/in/file") == bcd ]]
	expect_error 'the grant does not allow' holder cat --length 1 "$NODE/fixture/in/file"
}

@test "every client takes a grant as its key file" {
	new_tree
	update "${PLAINTEXT:---no-plaintext}"
	grant "$REMOTE/in/run7"
	[[ $(stat -c %a "$GRANT") == 600 ]]
	mkdir -p "$WORK/tree/sub"
	make_data "$WORK/tree/sub/data" 100K
	holder mkdir -p "$REMOTE/in/run7/a"
	holder put -r --atomic "$WORK/tree" "$REMOTE/in/run7/"
	holder sync "$WORK/tree" "$REMOTE/in/run7/synced"
	holder cp "$REMOTE/in/run7/tree/sub/data" "$REMOTE/in/run7/a/"
	holder get -r "$REMOTE/in/run7/synced" "$WORK/back"
	diff -r "$WORK/tree" "$WORK/back"
	holder df "$REMOTE"
	expect_error 'the grant does not allow' holder cat "$REMOTE/in/file"
	client_fio --name=job --key_file="$GRANT" --filename="$NAME/in/run7/fio" --rw=write --size=64k \
		--verify=md5

	expect_error 'for a path beneath it' holder mount "$REMOTE" "$WORK"
	REMOTE=$REMOTE/in/run7 mount_on "$A" --key-file "$GRANT"
	mv "$A/a/data" "$A/moved"
	cmp "$A/moved" "$WORK/tree/sub/data"
	node_says "any(.grant and $PRIVACY)" connections
	unmount "$A"

	grant "$REMOTE/out/one"
	make_data "$WORK/large" 33M
	holder put "$WORK/large" "$REMOTE/out/one"
	holder cat "$REMOTE/out/one" | cmp - "$WORK/large"

	grant --offset 1 --length 3 "$REMOTE/text"
	[[ $(holder cat --offset 1 --length 3 "$REMOTE/text") == ecr ]]
	expect_error 'the grant does not allow' holder cat "$REMOTE/text"
	grant --offset 1 --length 3
	mount_on "$A" --key-file "$GRANT"
	printf E | dd of="$A/text" bs=1 seek=1 conv=notrunc,fsync status=none
	[[ $(dd if="$A/text" bs=1 skip=1 count=3 status=none) == Ecr ]]
	expect_error 'Permission denied' cat "$A/text"
	unmount "$A"
}

@test "a mount goes on with a renewed grant, and stops when its secret is removed" {
	new_tree
	grant --expires "$(date -ud "@$(($(guest date +%s) + 6))" +%FT%TZ)"
	cp "$GRANT" "$WORK/first"
	mount_on "$A" --key-file "$GRANT" -o cache=0
	exec 7>"$A/log"
	echo before >&7
	grant --expires 1h
	has_expired() { [[ $(flashnet --key-file "$WORK/first" ls "$REMOTE" 2>&1) == *'has expired'* ]]; }
	eventually has_expired
	echo after >&7
	sync "$A/log"
	[[ $(guest cat "$THERE/log") == $'before\nafter' ]]

	flashnet-ctl genkey "$WORK/next"
	update --key-file "$WORK/next"
	echo late >&7 || :
	run ! sync "$A/log"
	exec 7>&-
	expect_error 'Input/output error' cat "$A/text"
	grep -q 'refuses the connection: .*fits no export' "$A.log"
	[[ $(guest cat "$THERE/log") == $'before\nafter' ]]
	umount "$A"
}

@test "the audit log tells who opened, changed and was refused what, once it is asked to" {
	local id

	new_tree
	with_key cat "$REMOTE/text"
	[[ ! $(guest flashnet-ctl audit) ]]
	update --audit
	grant "$REMOTE/in"
	id=$(sed -n 's/^# //p' "$GRANT" | jq -r .id)
	holder cat "$REMOTE/in/file"
	holder mv "$REMOTE/in/file" "$REMOTE/in/"$'new\nline'
	run ! holder rm "$REMOTE/out/file"
	run ! flashnet cat "$REMOTE/text"
	flashnet-ctl genkey "$WORK/wrong"
	run ! flashnet --key-file "$WORK/wrong" ls "$REMOTE"
	flashnet ls "$NODE/open"

	guest flashnet-ctl audit --json | jq -s . | json_says "
		def one(test): map(select(test)) | length > 0;
		one(.operation == \"open\" and .path == \"in/file\" and .grant == \"$id\" and
		    $PRIVACY) and
		one(.operation == \"rename\" and .other_path == \"in/new\nline\" and (.refused | not)) and
		one(.refused and .path == \"out/file\" and .grant == \"$id\") and
		one(.refused and .path == \"text\" and .key == null) and
		one(.refused and .operation == \"auth\") and all(.export != \"open\")"
	(($(guest flashnet-ctl audit | grep -vc '^20') == 0))

	guest_sh 'echo 1024 >/sys/module/flashnet/parameters/audit_kib'
	sharing_check stranger_floods
	guest flashnet-ctl audit 2>/dev/null | grep -q ' rename '

	guest_sh 'echo 1 >/sys/module/flashnet/parameters/audit_kib'
	with_key mkdir "$REMOTE/"{1..20}
	run -0 guest flashnet-ctl audit "$NAME"
	[[ ${lines[0]} == *'records are lost'* && ${lines[-1]} == *'mkdir'*'path="20"' ]]
}
