# SPDX-License-Identifier: GPL-2.0-only
# A key means TLS.

load ../sharing

DISKS=256M
TLSD_PARAMETER=/sys/module/flashnet/parameters/tlsd

kill_tlsd() {
	guest_sh 'pid=$(busybox pidof flashnet-tlsd) || exit 0
		kill -9 $pid; while kill -0 $pid 2>/dev/null; do sleep 0.1; done'
}

@test "a capture of get, put, ls and a mount holds no name and no content" {
	new_export --plaintext
	yes confidential-content | head -c 300000 >"$WORK/confidential-name"
	use_all() {
		start_capture "$WORK/capture"
		with_key "$@" put "$WORK/confidential-name" "$REMOTE/"
		with_key "$@" get "$REMOTE/confidential-name" - | cmp - "$WORK/confidential-name"
		[[ $(with_key "$@" ls "$REMOTE") == *confidential-name* ]]
		mount_on "$A" --key-file "$KEY" "$@"
		cp "$A/confidential-name" "$A/confidential-copy"
		cmp "$A/confidential-copy" "$WORK/confidential-name"
		unmount "$A"
		stop_capture
		(($(stat -c %s "$WORK/capture") > 1000000))
	}
	use_all
	(($(grep -acE "confidential|$NAME|MPA ID" "$WORK/capture") == 0))
	# The same search finds both in plain traffic.
	use_all --plaintext
	grep -aq confidential-name "$WORK/capture"
	grep -aq confidential-content "$WORK/capture"
}

@test "an export with a key refuses plain connections, unless it is plaintext" {
	new_export
	expect_error 'only encrypted connections' with_key --plaintext cat "$REMOTE/text"
	expect_error 'only encrypted connections' flashnet mount -o "key_file=$KEY,plaintext" "$REMOTE" "$WORK"
	run ! client_fio --name=job --key_file="$KEY" --plaintext=1 --filename="$NAME/fio" --size=4k
	[[ $output == *'only encrypted connections'* ]]
	[[ $(guest flashnet-ctl list | grep "$NAME") == *' required '* ]]

	update --plaintext
	[[ $(with_key --plaintext cat "$REMOTE/text") == secret ]]
	[[ $(guest flashnet-ctl list | grep "$NAME") == *' or-plaintext '* ]]
	expect_error 'plaintext is for an export with a key' guest flashnet-ctl update open --plaintext
}

@test "openssl s_client shakes hands as the manual says, and only with the key" {
	new_export
	cp "$KEY" "$WORK/a.key"
	cd "$WORK"
	sed -n '/^mac()/,/^```/p' "$ROOT/Documentation/protocol.md" | head -n -1 >recipe
	run -0 bash recipe </dev/null
	[[ $output == *'Reused, TLSv1.3, Cipher is TLS_AES_128_GCM_SHA256'* && $output == *'Server Temp Key'* ]]
	sed -i "s/'flashnet1 tls'/wrong/" recipe
	run ! bash recipe </dev/null
	[[ $output == *alert* ]]
}

@test "a relay that flips, replays, truncates, drops or strips records never gets its way" {
	new_export --plaintext
	sharing_check meddling_is_noticed "$([[ ${LONG-} ]] && echo 10 || echo 1)"
	sharing_check impostor_hears_nothing
}

@test "stalled handshakes keep no good client out" {
	new_export
	sharing_check long_hello_is_refused
	sharing_check stalls_keep_nobody_out
}

@test "connections outlive flashnet-tlsd, which the module starts again, or says that it lacks" {
	new_export --plaintext
	mount_on "$A" --key-file "$KEY"
	guest_sh 'echo /nowhere >$1' "$TLSD_PARAMETER"
	kill_tlsd
	echo written >"$A/new"
	start_capture "$WORK/capture"
	expect_error 'lacks flashnet-tlsd' with_key cat "$REMOTE/text"
	stop_capture
	(($(grep -acE "$NAME|MPA ID" "$WORK/capture") == 0))
	guest flashnet-ctl status | grep -q 'UNAVAILABLE, since flashnet-tlsd is not installed'
	cp "$ROOT/build/bin/flashnet-ctl" "$WORK"
	run -0 guest "$WORK/flashnet-ctl" update "$NAME" --key-file "$KEY"
	[[ $output == *'no client can encrypt, since flashnet-tlsd is not installed'* ]]

	guest_sh 'echo $2 >$1' "$TLSD_PARAMETER" "$ROOT/build/bin/flashnet-tlsd"
	[[ $(with_key --reconnect 30 cat "$REMOTE/new") == written ]]
	kill_tlsd
	[[ $(with_key cat "$REMOTE/new") == written ]]
	guest_sh 'grep -q "^Uid:.65534.65534.65534" /proc/$(busybox pidof flashnet-tlsd)/status'
	node_says '.node.tlsd_failed == false' status
	unmount "$A"
}

@test "a connection ends before its keys wear out, and a copy goes on" {
	local before

	new_export
	make_data "$WORK/data" 48M
	before=$(guest flashnet-ctl --json status | jq .node.tls_handshakes)
	guest_sh 'echo 20 >/sys/module/flashnet/parameters/tls_key_mib'
	with_key put "$WORK/data" "$REMOTE/data"
	with_key cat "$REMOTE/data" | cmp - "$WORK/data"
	guest_sh 'echo 262144 >/sys/module/flashnet/parameters/tls_key_mib'
	node_says ".node.tls_handshakes >= $before + 6" status
}

@test "records of many fragments, and requests of all sizes, arrive whole" {
	new_export
	for sizes in 1k-2k 512-200k; do
		client_fio --name=job --key_file="$KEY" --filename="$NAME/fio" --rw=randwrite --size=2M \
			--bsrange="$sizes" --iodepth=64 --verify=crc32c --output=/dev/null
	done
}
