# SPDX-License-Identifier: GPL-2.0-only
# Identities, keys and paths hold across save and restore, and status says what is wrong.

bats_require_minimum_version 1.5.0
load ../client

DISKS=256M
FIXTURE=$ROOT/tests/fixtures/config-2.json

ctl() {
	guest flashnet-ctl "$@"
}

# serves PATH: whether a client without a key can read it.
serves() {
	flashnet cat "$NODE/$1" >/dev/null 2>&1
}

# metric SERIES: prints its value.
metric() {
	ctl stats --prometheus | awk -v name="flashnet_$1" 'index($1, name) == 1 { print $NF }'
}

@test "a directory acts as its owner, and without an audience serves only what all may read" {
	guest_sh 'flashnet-ctl clear; flashnet-ctl listen $NODE
		cd $POOL; mkdir d; echo | tee d/all d/own d/roots d/group
		chmod 600 d/own d/roots; chmod 640 d/group; chown 1234 d d/own
		flashnet-ctl register d --name plain; flashnet-ctl register d --name public --public
		flashnet-ctl register d --name root --user root; flashnet-ctl save "$1"' "$WORK/owner"
	sed '2s/2/3/' "$FIXTURE" | cmp - "$WORK/owner"
	for round in registered restored; do
		served=$(for path in {plain,public,root}/{all,own,roots,group}; do
			! serves "$path" || echo "$path"
		done | xargs)
		echo "$round: $served"
		[[ $served == 'plain/all public/all public/own root/all root/own root/roots root/group' ]]
		[[ $round == registered ]] || break
		said=$(guest_sh 'flashnet-ctl unregister plain public root; chown 0 $POOL/d
			flashnet-ctl restore "$1" 2>&1' "$FIXTURE")
		[[ $said == *'belongs to user 0 now, but its clients act as user 1234'* ]]
	done
	node_says 'map({ (.name): [.owner, .user, .world_readable_only] }) | add |
		[.plain, .public, .root] == [["1234:65534", null, true], ["1234:65534", null, false],
					     [null, "root", false]]' list
	[[ $(ctl list) =~ plain\ [^/]*owner\(1234:65534\)\ +world-readable ]]
	[[ ! $(ctl restore "$FIXTURE" 2>&1) ]]
}

@test "a directory that the first release saved without a user comes back without root's privilege" {
	echo '{ "version": 1, "exports": [{ "name": "old", "path": "/mnt/pool/old", "mount": "/mnt/pool" }] }' \
		>"$WORK/old"
	said=$(guest_sh 'cd $POOL; mkdir old; echo >old/all; echo >old/private; chmod 600 old/private
		flashnet-ctl restore "$1" 2>&1' "$WORK/old")
	[[ $said == *'act as their owners, not as root'* ]]
	serves old/all
	run ! serves old/private
}

@test "register warns of a directory that would serve nothing, and of a private file" {
	said=$(guest_sh 'cd $POOL; mkdir -m 700 closed; install -m 600 /dev/null token; exec 2>&1
		flashnet-ctl register closed; flashnet-ctl register token; flashnet-ctl status
		flashnet-ctl stats --prometheus; flashnet-ctl unregister closed token')
	[[ $said == *'closed serves nothing'*'token is private here'*'too private to serve: closed'* ]]
	grep -qxF 'flashnet_export_private{name="closed"} 1' <<<"$said"
}

@test "restore puts a changed key in force, unless the file fails" {
	flashnet-ctl genkey "$WORK/first"
	flashnet-ctl genkey "$WORK/second"
	guest_sh 'mkdir $POOL/keyed; cp "$1/first" /run/key
		flashnet-ctl register $POOL/keyed --key-file /run/key --allow ::1 --allow 10.0.0.0/8
		flashnet-ctl save "$1/saved"; cp "$1/second" /run/key' "$WORK"
	jq '{ version, exports: .exports | map(select(.name == "keyed")) }' "$WORK/saved" >"$WORK/keyed"

	jq '.exports += [{ name: "bad", path: "/mnt/pool/absent" }]' "$WORK/keyed" >"$WORK/failing"
	expect_error 'no changed setting is in force.*absent' ctl restore "$WORK/failing"
	flashnet --key-file "$WORK/first" ls "$NODE/keyed"

	[[ $(ctl restore "$WORK/keyed" 2>&1) == *"new settings of 'keyed' are in force" ]]
	flashnet --key-file "$WORK/second" ls "$NODE/keyed"
	run ! flashnet --key-file "$WORK/first" ls "$NODE/keyed"
	jq '.exports[0] |= (.allow |= reverse | .path += "/")' "$WORK/keyed" >"$WORK/same"
	[[ ! $(ctl restore "$WORK/same" 2>&1) ]]
	guest rm /run/key
	expect_error 'keeps all that it has: cannot read' ctl restore "$WORK/keyed"
}

@test "save keeps the path that was registered, and restore follows no link that came later" {
	guest_sh 'flashnet-ctl clear; cd $POOL; mkdir -p a/b; echo >a/b/file; ln -s a/b link
		flashnet-ctl register link; flashnet-ctl register link/file; mv a moved; ln -s moved a'
	ctl save "$WORK/paths"
	json_says '.exports | map(.path) == ["/mnt/pool/a/b", "/mnt/pool/a/b/file"]' <"$WORK/paths"
	node_says '.missing_exports | map(.name) == ["link", "file"]' status
	[[ $(metric missing_exports) == 2 ]]

	ctl clear
	for option in --check --keep-going; do
		run ctl restore "$option" "$WORK/paths"
		((status > 0))
		[[ $(grep -c '/mnt/pool/a is a symbolic link' <<<"$output") == 2 ]]
	done

	# A file written by hand may reach the mount point through a link, and no further.
	guest ln -s "$POOL" /run/alias
	jq '.exports |= map(del(.mount)) | .exports[0].path = "/run/alias/moved/b" |
		.exports[1].path = "/run/alias/a/b/file"' "$WORK/paths" >"$WORK/by-hand"
	run ctl restore --keep-going "$WORK/by-hand"
	node_says 'map([.path, .state]) == [["/mnt/pool/moved/b", "active"]]' list
}

@test "status and the metrics show a frozen pool, and what waits" {
	guest fsfreeze -f "$POOL"
	said=$(guest_sh 'exec 2>&1; flashnet-ctl save $POOL/c || flashnet-ctl genkey $POOL/k || :
		flashnet-ctl status; flashnet-ctl stats --prometheus; fsfreeze -u $POOL')
	[[ $said == *'c: its pool is frozen'*'k: its pool is frozen'*'State        frozen'* ]]
	[[ $(grep -cE '^flashnet_pool_(read_only|frozen)\{.* 1$' <<<"$said") == 2 ]]

	echo '{ "version": 1, "listeners": [{ "address": "10.0.0.77" }], "exports": [{ "name": "late",
		"path": "/late/x", "key_file": "/pasted-by-mistake-0123" }] }' >"$WORK/late"
	guest_start flashnet-ctl restore "$WORK/late"
	eventually node_says '.waiting_exports != []' status
	said=$(guest_sh 'flashnet-ctl stats --prometheus; flashnet-ctl list; flashnet-ctl --json status
		flashnet-ctl clear')
	wait "$!"
	for series in 'waiting_exports{}' 'waiting_listeners{}' 'export_waiting{name="late"}' \
		'listener_waiting{address="10.0.0.77:20050"}'; do
		grep -qxF "flashnet_$series 1" <<<"$said"
	done
	[[ $said != *pasted* ]]
}

@test "no command is stuck on a frozen pool while a client writes" {
	guest_sh 'flashnet-ctl genkey >/run/key; flashnet-ctl listen $NODE; cp /run/key "$1/key"
		flashnet-ctl register $POOL/open --write --key-file /run/key; flashnet-ctl save /run/c
		mkdir -p $POOL/keyed; flashnet-ctl register $POOL/keyed --write --public' "$WORK"
	for export in open keyed; do
		{ echo data; eventually test -e "$WORK/thawed"; } 3>&- |
			flashnet --key-file "$WORK/key" put - "$NODE/$export/file" 3>&- &
		writers+=("$!")
	done
	eventually node_says 'all(.open_files > 0)' list
	# timeout waits for what it has killed, so a command that is deaf to that hangs the test.
	guest_sh 'fsfreeze -f $POOL; flashnet-ctl genkey >/run/key
		for command in "restore /run/c" "unregister keyed" "scrub $POOL" "disconnect --all" clear; do
			timeout --foreground -s KILL 3 flashnet-ctl $command || [ $? = 137 ]
		done
		fsfreeze -u $POOL; flashnet-ctl clear'
	touch "$WORK/thawed"
	kill "${writers[@]}" || :
}

@test "status and the metrics name a drive that is gone" {
	guest_sh 'flashnet-ctl clear; sync; echo 1 >/sys/block/nvme0n1/device/device/remove'
	eventually node_says '.pools[0] | .failed and .read_only and .devices[0].gone' status
	[[ $(ctl status) == *'FAILED'*'/dev/nvme0n1 is GONE'* && $(metric device_gone) == 1 ]]
	power_cut
}
