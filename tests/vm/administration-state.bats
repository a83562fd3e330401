# SPDX-License-Identifier: GPL-2.0-only
# Identities, keys and paths hold across save and restore, and status says what is wrong.

bats_require_minimum_version 1.5.0
load client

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

@test "status and the metrics name a drive that is gone" {
	guest_sh 'flashnet-ctl clear; sync; echo 1 >/sys/block/nvme0n1/device/device/remove'
	eventually node_says '.pools[0] | .failed and .read_only and .devices[0].gone' status
	[[ $(ctl status) == *'FAILED'*'/dev/nvme0n1 is GONE'* && $(metric device_gone) == 1 ]]
	power_cut
}
