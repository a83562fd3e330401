# SPDX-License-Identifier: GPL-2.0-only
# What flashnet-ctl shows, saves and restores.

load ../client

DISKS=256M
FIXTURE=$ROOT/tests/fixtures/config-1.json

ctl() {
	guest flashnet-ctl "$@"
}

@test "stats, status and the metrics count what clients do" {
	make_data "$WORK/data" 3M
	flashnet put "$WORK/data" "$NODE/open/data"
	flashnet cat "$NODE/open/data" --length 5000 >/dev/null

	node_says '.[0] | .write.bytes == 3145728 and .read.bytes == 5000 and
		(.read.histogram | add) == .read.requests and .read.p99_ns > 0' stats open
	node_says '.[0].read.requests == 0' stats fixed
	[[ $(ctl stats open) =~ open\ .*\ 4.9\ KiB\ .*\ 3.0\ MiB.*Read\ latency.*#.*Write\ latency ]]
	node_says '.node.accepted == 2 and (.pools[0] | .mount == "/mnt/pool" and .used >= 3145728 and
		.write_amplification >= 1 and .devices[0].device == "/dev/nvme0n1")' status
	node_says '.node.ioctl_version >= 1' status
	node_says 'map({ (.name): .writable }) | add == { fixed: false, open: true }' list
	[[ $(ctl status) =~ Listeners\ +10.0.0.1:20050,\ \[fd00::1\]:20050.*Space.*nvme0n1 ]]

	ctl register "$POOL/fixed" --name $'odd "name\\\n\xff'
	ctl stats --prometheus >"$WORK/metrics"
	"$CACHE/promtool/promtool" check metrics <"$WORK/metrics"
	grep -qx 'flashnet_export_written_bytes_total{name="open"} 3145728' "$WORK/metrics"
	ctl list --json | iconv -f UTF-8 -t UTF-8 | json_says 'length == 3'
	ctl unregister $'odd "name\\\n\xff'
}

@test "connections and top show a client at work, and disconnect ends it" {
	fio --ioengine="$ENGINE" --host="$NODE" --name=job --filename=open/data --size=1M --rw=randread \
		--time_based --runtime=200 --rate_iops=50 --thread 3>&- &
	eventually node_says 'any(.export == "open" and .reads > 0)' connections
	eventually node_says '.[0] | .name == "open" and .read.requests_per_second > 0' top --count 1
	[[ $(ctl top --count 1 --interval 0.1) =~ 1\ connections.*READS/S ]]
	[[ $(ctl connections) =~ $HOST:[0-9]+ ]]

	id=$(ctl connections --json | jq '.[0].id')
	ctl disconnect "$id"
	expect_error "no connection matches '$id'" ctl disconnect "$id"
	eventually node_says "any(.id > $id and .reads > 0)" connections
	kill "$!"
}

@test "mistakes are named" {
	expect_error "the name 'open' is taken" ctl register "$POOL/open/"
	expect_error 'missing: No such file' ctl register "$POOL/missing"
	expect_error "no user 'nobody-else'" ctl register "$POOL" --user nobody-else
	expect_error "bad network '10.0.0.0/33'" ctl register "$POOL" --allow 10.0.0.0/33
	expect_error "bad name 'a/b'" ctl register "$POOL" --name a/b
	expect_error 'cannot read key file /missing' ctl register "$POOL" --key-file /missing
	expect_error "no export named 'nothing'" ctl unregister nothing
	expect_error 'no such address' ctl listen 10.0.0.77
	expect_error 'already in use' ctl listen 0.0.0.0
	expect_error 'not listening on' ctl unlisten "$NODE:1"
}

@test "a configuration of version 1 is restored, with its key as plaintext, and saved again" {
	guest_sh 'flashnet-ctl clear; cd $POOL; echo weights >model.bin; mkdir -m 777 ckpt
		flashnet-ctl genkey /run/ckpt.key'
	expect_error refused flashnet ls "$NODE"
	ctl restore "$FIXTURE"
	ctl restore "$FIXTURE"
	[[ $(flashnet cat "[$NODE6]:7000/model.bin") == weights ]]
	ctl save "$WORK/saved"
	jq -S '.version = 3 | .exports[1].plaintext = true' "$FIXTURE" | cmp - <(jq -S . "$WORK/saved")
	[[ $(ctl list) =~ /mnt/pool\ +ckpt.*\ yes\ +10.0.0.0/24,fd00::/64\ +/run/ckpt.key\ +or-plaintext\ +nobody ]]
	guest flashnet --key-file /run/ckpt.key --plaintext ls "$NODE/ckpt é"
}

@test "a configuration of version 3 is restored, and saved again unchanged" {
	guest_sh 'flashnet-ctl clear; mkdir $POOL/d; flashnet-ctl genkey /run/a.key; flashnet-ctl genkey /run/b.key
		flashnet-ctl restore "$1"; flashnet-ctl save - | cmp - "$1"' "${FIXTURE/1.json/3.json}"
	guest flashnet --key-file /run/b.key ls "$NODE/rotating"
}

@test "a restore that fails changes nothing, unless told to keep going" {
	ctl clear
	jq '.exports[1].user = "nobody-else"' "$FIXTURE" >"$WORK/edited"
	expect_error "'ckpt é'.*no user 'nobody-else'" ctl restore "$WORK/edited"
	node_says '.node.exports == 0 and .listeners == []' status
	run ctl restore --keep-going "$WORK/edited"
	((status == 3))
	node_says '.node.exports == 1 and (.listeners | length) == 2' status
}

@test "save names what it drops from a file, and keeps that file" {
	ctl clear
	jq '.exports[1].user = "nobody-else"' "$FIXTURE" >"$WORK/old"
	cp "$WORK/old" "$WORK/config"
	run ctl restore --keep-going "$WORK/config"
	((status == 3))
	ctl unlisten "[$NODE6]:7000"

	ctl save "$WORK/config" 2>"$WORK/said"
	[[ $(<"$WORK/said") == *"listener '[$NODE6]:7000'"*"export 'ckpt "*config.bak ]]
	json_says '(.listeners | length) == 1 and (.exports | map(.name)) == ["model.bin"]' <"$WORK/config"
	[[ -z $(ctl save "$WORK/config" 2>&1) ]]
	cmp "$WORK/old" "$WORK/config.bak"

	echo '{ "version": 4 }' >"$WORK/newer"
	[[ $(ctl save "$WORK/newer" 2>&1) == *"'version' is 4"*newer.bak ]]
	json_says '.version == 4' <"$WORK/newer.bak"
}

@test "save refuses an export with settings that it does not know" {
	cp "$FIXTURE" "$WORK/config"
	expect_error "'model.bin'.*newer flashnet-ctl" guest outdated-ctl save "$WORK/config"
	expect_error "'model.bin'.*newer flashnet-ctl" guest env NEW_FIELD=1 outdated-ctl save "$WORK/config"
	cmp "$FIXTURE" "$WORK/config"
}

@test "a mount and an address that come late are waited for" {
	ctl clear
	unmount_pool
	jq '.listeners[0].address = "10.0.0.77:20050"' "$FIXTURE" >"$WORK/late"
	guest_start flashnet-ctl restore "$WORK/late"
	restore=$!
	eventually node_says 'map(.state) == ["waiting", "waiting"]' list
	[[ $(ctl status) =~ 10.0.0.77:20050\ \(waiting\).*waiting\ for\ a\ mount:\ model.bin ]]
	node_says '.waiting_exports | map(.writable) == [false, true]' status
	ctl save - | json_says '(.listeners | length) == 2 and (.exports | length) == 2'
	expect_error 'another restore' ctl restore "$FIXTURE"
	ctl unregister 'ckpt é'

	mount_pool
	guest ip address add 10.0.0.77/24 dev eth0
	wait "$restore"
	[[ $(flashnet ls 10.0.0.77) == model.bin ]]
	node_says 'length == 1' list
	guest ip address del 10.0.0.77/24 dev eth0
}
