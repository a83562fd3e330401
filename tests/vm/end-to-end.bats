# SPDX-License-Identifier: GPL-2.0-only
# The main job: a remote client reads and writes files on NVMe with one-sided RDMA.

load client

@test "a large real file arrives identical from flash, whole and in odd ranges" {
	local file=$WORK/linux.tar.xz offset length size

	head -c "$(scaled 1G 20M)" /usr/src/linux-source-6.12.tar.xz >"$file"
	size=$(stat -c %s "$file")
	on_debug_kernel || ((size > 100000000))
	guest busybox dd if="$file" of="$POOL/linux.tar.xz" bs=1M
	guest flashnet-ctl register "$POOL/linux.tar.xz"

	drop_caches
	before=$(guest busybox awk '{ print $3 }' /sys/block/nvme0n1/stat)
	flashnet get "$NODE/linux.tar.xz" "$WORK/copy"
	cmp "$file" "$WORK/copy"
	after=$(guest busybox awk '{ print $3 }' /sys/block/nvme0n1/stat)
	(((after - before) * 512 >= size))

	drop_caches
	for range in 0:1 4095:2 4097:4095 12345:1048577 7777777:3333333 $((size - 3)):100 "$size:9"; do
		offset=${range%:*} length=${range#*:}
		flashnet cat "$NODE/linux.tar.xz" --offset "$offset" --length "$length" >"$WORK/range"
		dd if="$file" iflag=skip_bytes,count_bytes skip="$offset" count="$length" bs=1M \
			status=none | cmp - "$WORK/range"
	done
}

@test "what put, mkdir, mv and rm have acknowledged survives a power cut" {
	make_data "$WORK/data" 9000001
	flashnet put "$WORK/data" "$NODE/open/doomed"
	flashnet put "$WORK/data" "$NODE/open/first"
	flashnet mkdir "$NODE/open/directory"
	flashnet mv "$NODE/open/first" "$NODE/open/directory/moved"
	flashnet rm "$NODE/open/doomed"
	flashnet put "$WORK/data" "$NODE/open/last"
	reboot_node

	[[ $(flashnet ls -r "$NODE/open") == $'directory\ndirectory/moved\nlast' ]]
	guest busybox cmp "$WORK/data" "$POOL/open/last"
	flashnet cat "$NODE/open/directory/moved" | cmp - "$WORK/data"
}

# decode FILTER OPTION...: other protocols over RDMA must not lay claim to the SENDs.
decode() {
	tshark -r "$CAPTURE" -o tcp.try_heuristic_first:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct -Y "$@" 2>/dev/null
}

@test "tshark finds the file's bytes in RDMA Writes and Read Responses, with good CRCs" {
	local hex opcode

	make_data "$WORK/small" 999
	hex=$(od -An -v -tx1 "$WORK/small" | tr -d ' \n')
	start_capture "$WORK/capture"
	flashnet put "$WORK/small" "$NODE/open/small"
	flashnet get "$NODE/open/small" "$WORK/small.copy"
	stop_capture

	[[ $(decode 'iwarp_mpa.req || iwarp_mpa.rep' | wc -l) == 4 ]]
	[[ -z $(decode '_ws.malformed || (tcp.len > 0 && !iwarp_mpa && !tcp.analysis.flags)') ]]
	decode iwarp_mpa.fpdu -V >"$WORK/decoded"
	(($(grep -c 'Good CRC32' "$WORK/decoded") == $(grep -c 'ULPDU length' "$WORK/decoded")))
	for opcode in 0 2; do
		decode "iwarp_rdma.opcode == $opcode" -T fields -e data.data | grep -q "$hex"
	done
}

@test "common mistakes get one line that names the cause" {
	echo text >"$WORK/text"
	expect_error 'nothing: no such export' flashnet get "$NODE/nothing" "$WORK/nothing"
	[[ ! -e $WORK/nothing ]]
	expect_error 'the export is read-only' flashnet put "$WORK/text" "$NODE/fixed/text"
	expect_error 'not on a contigfs' guest flashnet-ctl register /etc/passwd
	expect_error "$NODE:9: Connection refused" flashnet ls "$NODE:9"
	guest cp "$ROOT/build/bin/mount.contigfs" /sbin
	expect_error 'nvme1n1.*contigfs' guest mount -t contigfs /dev/nvme1n1 /mnt
}
