# SPDX-License-Identifier: GPL-2.0-only
# Changing an export while its clients go on, and its limits.

load ../sharing

DISKS=256M

@test "an update cuts off those that it excludes before it returns, and nobody else" {
	only_over_tcp "its client is a raw iWARP peer"
	new_export --plaintext
	flashnet-ctl genkey "$WORK/other"
	sharing_check cuts_only_the_excluded "$WORK/other"
	update --no-user --no-allow
	sharing_check first_key_cuts_off
}

# rotates_under_load NEXT [OPTION...]: the clients' key file gets NEXT, which is $WORK/next.key or a
# grant from it.
rotates_under_load() {
	local put options=(--key-file "$WORK/client.key" "${@:2}") pipe=$BATS_TEST_TMPDIR/pipe

	cp "$KEY" "$WORK/client.key"
	make_data "$WORK/half" 3M
	guest mkdir "$THERE/run"
	mkfifo "$pipe"
	flashnet "${options[@]}" --connections 2 put - "$REMOTE/run/piped" <"$pipe" 3>&- &
	put=$!
	REMOTE=$REMOTE/run mount_on "$A" "${options[@]}"
	exec 7>"$pipe" 8>"$A/mounted"
	cat "$WORK/half" >&7
	cat "$WORK/half" >&8

	update --key-file "$KEY" --key-file "$WORK/next.key"
	cp "$1" "$WORK/client.key"
	update --key-file "$WORK/next.key"
	expect_error 'fits no export' with_key ls "$REMOTE"

	cat "$WORK/half" >&7
	cat "$WORK/half" >&8
	sync "$A/mounted"
	exec 7>&- 8>&-
	wait "$put"
	cat "$WORK/half" "$WORK/half" >"$WORK/whole"
	cmp "$A/piped" "$WORK/whole"
	guest cmp "$THERE/run/mounted" "$WORK/whole"
	unmount "$A"
}

@test "a key is rotated under a put from a pipe and a mount, and neither fails" {
	new_export
	flashnet-ctl genkey "$WORK/next.key"
	rotates_under_load "$WORK/next.key"
}

@test "so it is if a grant takes its place, and without encryption" {
	new_export --plaintext
	flashnet-ctl genkey "$WORK/next.key"
	flashnet grant --key-file "$WORK/next.key" "$REMOTE/run" >"$WORK/grant"
	rotates_under_load "$WORK/grant" --plaintext
}

@test "an upload of a read-only file outlasts a change of its user's groups" {
	new_export --user root
	guest chown nobody "$THERE"
	update --user nobody --limit-bytes 1M
	make_data "$WORK/data" 3M
	chmod 444 "$WORK/data"
	with_key put "$WORK/data" "$REMOTE/data" 3>&- &
	eventually node_says '.[0].write.bytes > 0' stats "$NAME"
	update --user nobody:0 --limit-bytes none
	wait "$!"
	guest cmp "$THERE/data" "$WORK/data"
}

@test "a client finds its new key even while the old one opens another export" {
	local pipe=$BATS_TEST_TMPDIR/pipe

	new_export
	guest flashnet-ctl register "$POOL/fixed" --name same-key --key-file "$KEY" \
		${PLAINTEXT:+"$PLAINTEXT"}
	cp "$KEY" "$WORK/client.key"
	flashnet-ctl genkey "$WORK/next.key"
	head -c 1M /dev/zero | tr '\0' x | flashnet put - "$NODE/open/large"
	mkfifo "$pipe"
	flashnet --key-file "$WORK/client.key" cat "$NODE/open/large" "$REMOTE/text" >"$pipe" 3>&- &
	exec 7<"$pipe"
	read -r -n 1 -u 7
	cp "$WORK/next.key" "$WORK/client.key"
	update --key-file "$WORK/next.key"
	[[ $(tail -c 7 <&7) == secret ]]
	wait "$!"
	guest flashnet-ctl unregister same-key
}

@test "an update that fails changes nothing" {
	local before

	new_export
	guest chmod 700 "$THERE"
	before=$(guest flashnet-ctl save -)
	with_key grant --read-only >"$WORK/grant"
	expect_error 'holds a grant' update --weight 5 --key-file "$WORK/grant"
	expect_error 'cannot read key file' update --weight 5 --key-file /absent.key
	expect_error 'anyone could write' update --weight 5 --no-key
	expect_error 'user nobody may not' update --weight 5 --user nobody
	expect_error 'no export named' guest flashnet-ctl update absent --weight 5
	[[ $(guest flashnet-ctl save -) == "$before" ]]
}

@test "restore brings each export into line, and --prune removes what is not listed" {
	local connection

	new_export --limit-bytes 1G --limit-requests 90000 --weight 300 --audit
	flashnet-ctl genkey "$WORK/second.key"
	update --key-file "$KEY" --key-file "$WORK/second.key"
	guest flashnet-ctl save - >"$WORK/saved"
	mount_on "$A" --key-file "$KEY"
	connection=$(guest flashnet-ctl --json connections | jq '.[-1].id')

	update --key-file "$KEY" --plaintext --limit-bytes none --limit-requests none --weight none \
		--no-audit --read-only
	guest flashnet-ctl register "$POOL/fixed" --name extra
	listen "$NODE:7"
	jq '.exports += [{ name: "bad", path: "/mnt/pool/absent" }]' "$WORK/saved" >"$WORK/bad"
	expect_error 'no changed setting is in force' guest flashnet-ctl restore --prune "$WORK/bad"
	export_says '.plaintext and (.writable | not)'
	flashnet ls "$NODE:7/extra"

	run -3 guest flashnet-ctl restore --prune --keep-going "$WORK/bad"
	[[ $output == *"new settings of '$NAME'"* && $output == *"removed 'extra'"* ]]
	guest flashnet-ctl save - | cmp - "$WORK/saved"
	[[ ! $(guest flashnet-ctl restore --prune "$WORK/saved" 2>&1) ]]
	echo written >"$A/new"
	node_says "any(.id == $connection)" connections
	unmount "$A"

	jq "(.exports[] | select(.name == \"$NAME\")).path = \"$POOL/fixed\"" "$WORK/saved" >"$WORK/moved"
	guest flashnet-ctl restore "$WORK/moved"
	[[ ! $(with_key ls "$REMOTE") ]]
}

# scripts/bench judges the rates. A limit can only make these take longer than it says.
@test "limits slow reads, writes and control requests, and make no client give up" {
	new_export --limit-bytes 1M
	make_data "$WORK/data" 3M
	takes_at_least 2500 with_key put "$WORK/data" "$REMOTE/data"
	update --limit-bytes 256K
	# The second MiB is due only after the client's timeout.
	takes_at_least 3500 with_key --timeout 3 --reconnect 0.001 cat --length 2M "$REMOTE/data"
	update --limit-bytes none --limit-requests 10
	takes_at_least 1500 with_key mkdir "$REMOTE/"{1..20}
	node_says '.[0] | .delays > 0 and .read.bytes == 2097152' stats "$NAME"
	update --limit-requests none --weight 1
	with_key cat "$REMOTE/data" | cmp - "$WORK/data"
}

@test "clients that end while they wait for a limit leave no debt for others" {
	only_over_tcp "its client is a raw iWARP peer"
	new_export --plaintext --limit-bytes 1M
	guest truncate -s 1M "$THERE/large"
	sharing_check waiters_leave_no_debt
}
