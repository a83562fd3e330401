# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# The ways by which remote reads and writes go past the page cache, or into it.

load ../client

# disk_stat FIELD: 3 is the sectors read.
disk_stat() {
	guest busybox awk "{ print \$$1 }" /sys/block/nvme0n1/stat
}

io_interrupts() {
	guest busybox awk '/nvme0q[1-9]/ { for (i = 2; $i ~ /^[0-9]+$/; i++) sum += $i }
		END { print sum }' /proc/interrupts
}

# remote_job FILE OPTION...
remote_job() {
	client_fio --name=job --filename="open/$1" "${@:2}" >/dev/null
}

@test "a long write updates the blocks that are cached, clean or dirty, and caches no others" {
	guest_sh 'busybox dd if=/dev/zero of=$POOL/open/bulk bs=1M count=2 oflag=direct 2>/dev/null
		busybox dd if=$POOL/open/bulk of=/dev/null bs=4k skip=70 count=1 2>/dev/null
		echo dirty | busybox dd of=$POOL/open/bulk bs=4k seek=300 conv=notrunc 2>/dev/null'
	remote_job bulk --rw=write --bs=1M --size=2M --buffer_pattern=0x41 --end_fsync=1
	(($(guest fincore -no PAGES "$POOL/open/bulk") < 64))
	[[ $(guest_sh 'busybox tr -d A <$POOL/open/bulk | busybox wc -c') == 0 ]]
	drop_caches
	[[ $(guest_sh 'busybox tr -d A <$POOL/open/bulk | busybox wc -c') == 0 ]]
}

@test "blocks that are read again and again come from memory" {
	local before

	remote_job hot --rw=write --bs=1M --size=1M --end_fsync=1
	drop_caches
	remote_job hot --rw=randread --bs=4k --size=1M --loops=3
	before=$(disk_stat 3)
	remote_job hot --rw=randread --bs=4k --size=1M
	(($(disk_stat 3) == before))
}

@test "a scattered file is put in order by its third read, and looks no different" {
	local before moved

	remote_job scattered --rw=write --bs=1M --size=2M --end_fsync=1
	remote_job scattered --rw=randwrite --bs=4k --size=2M --iodepth=16 --fsync=16 --end_fsync=1
	look() {
		guest_sh 'cd $POOL/open; stat -c "%s %b %y %z" scattered; busybox md5sum scattered'
	}
	scan() {
		drop_caches
		remote_job scattered --rw=read --bs=1M --size=2M
	}
	before=$(look)
	moved=$(guest flashnet-ctl --json status | jq '.pools[0].gc_written')
	scan
	scan
	node_says ".pools[0].gc_written == $moved" status
	scan
	eventually node_says ".pools[0].gc_written == $moved + 2 * 1048576" status
	drop_caches
	[[ $(look) == "$before" ]]
}

@test "an overwrite of whole blocks reads none of them, even in fragments" {
	local before

	remote_job whole --rw=write --bs=1M --size=4M --end_fsync=1
	guest busybox sh -c 'echo 1 >/proc/sys/vm/drop_caches'
	before=$(disk_stat 3)
	remote_job whole --rw=randwrite --bs=4k --size=4M --iodepth=16 --end_fsync=1
	(($(disk_stat 3) == before))

	guest busybox sh -c 'echo 1 >/proc/sys/vm/drop_caches'
	PYTHONPATH=tests/vm "$PYTHON" - <<-'EOF'
		import struct, time
		from plain_client import Client
		client = Client(b"open/whole", flags=1)
		for start in range(0, 3 * 4096, 1024):
		    control = 0xC1 if start == 11 * 1024 else 0x81
		    client.send_fpdu(struct.pack(">BBIQ", control, 0x40, client.file.rkey, start) + b"F" * 1024)
		    time.sleep(0.05)
		assert client.read(client.file.rkey | 1, 0, 3 * 4096) == b"F" * 3 * 4096
	EOF
	(($(disk_stat 3) == before))
}

@test "syncs that share a commit lose nothing, whether their files have little or much to write" {
	local jobs=(--ioengine="$ENGINE" --host="$NODE" --verify_state_save=0 --rw=randwrite --bs=4k
		    --verify=crc32c --filename=open/together --size=256k) step

	guest_sh 'truncate -s 2M $POOL/open/together $POOL/open/other $POOL/open/much; sync'
	for step in --do_verify=0 --verify_only; do
		client fio "${jobs[@]}" "$step" \
			--name=one-file --sync=1 --numjobs=6 --offset_increment=256k \
			--name=other-file --sync=1 --filename=open/other \
			--name=much --filename=open/much --size=2M --iodepth=16 --end_fsync=1 >/dev/null
		[[ $step == --verify_only ]] || reboot_node
	done
}

@test "a remote write of a few bytes does not undo a direct write of the rest" {
	guest busybox dd if=/dev/zero "of=$POOL/open/race" bs=4k count=1 2>/dev/null
	fio --name=job --ioengine="$ENGINE" --host="$NODE" --filename=open/race --rw=write --bs=16 \
		--size=16 --thread --time_based --runtime=200 >/dev/null 3>&- &
	eventually node_says 'length > 0' connections
	guest direct-race "$POOL/open/race" "$(scaled 500 100)"
	kill $!
	wait $! || :
}

@test "remote writes wait for a full memory cgroup instead of failing" {
	guest_sh 'cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir small
		echo 6M >small/memory.max; truncate -s 24M $POOL/limited
		echo $$ >small/cgroup.procs
		flashnet-ctl register $POOL/limited --write --public'
	# Deeper writes would go past the page cache.
	client_fio --name=job --filename=limited --rw=randwrite --bs=16k --size=24M --iodepth=2 \
		--verify=crc32c >/dev/null
	guest_sh 'flashnet-ctl unregister limited; cd /sys/fs/cgroup
		grep -q "^max [1-9]" small/memory.events; grep -qx "oom_kill 0" small/memory.events
		rmdir small'
}

@test "with polling on, lone reads take no interrupt from the disk" {
	local before

	remote_job polled --rw=write --bs=4k --size=2M --verify=crc32c --do_verify=0 --end_fsync=1
	guest_sh 'echo 200 >/sys/module/flashnet/parameters/poll_us'
	drop_caches
	# A disk without poll queues is read as usual.
	remote_job polled --rw=randread --bs=4k --size=1M --verify=crc32c

	guest_sh 'flashnet-ctl clear; umount $POOL; echo 1 >/sys/module/nvme/parameters/poll_queues
		slot=$(cat /sys/class/nvme/nvme0/address)
		echo $slot >/sys/bus/pci/drivers/nvme/unbind; echo $slot >/sys/bus/pci/drivers/nvme/bind'
	eventually guest busybox grep -sqx 1 /sys/block/nvme0n1/queue/io_poll
	mount_pool
	serve
	before=$(io_interrupts)
	remote_job polled --rw=randread --bs=4k --size=2M --verify=crc32c
	(($(io_interrupts) - before < 100))

	# The drive must have each read before the polling for it is over, which iwarp_fetch marks.
	guest_sh 'cd /sys/kernel/debug/tracing; echo >trace
		echo block_rq_issue iwarp_fetch >set_event'
	remote_job polled --rw=randread --bs=4k --size=128k --verify=crc32c
	guest_sh 'cd /sys/kernel/debug/tracing; echo >set_event; cat trace' >"$WORK/trace"
	[[ $(grep -oP 'flashnet/.*: \K(block_rq_issue|iwarp_fetch)' "$WORK/trace" |
		sed -n '1p;$p' | xargs) == 'block_rq_issue iwarp_fetch' ]]
}

@test "the CPU's own CRC instruction gives the same checksums" {
	make_data "$WORK/sent" 1000000
	flashnet put "$WORK/sent" "$NODE/open/summed"
	# Only a guest that counts instructions has that one.
	CPUS=1 power_on --count-instructions
	load_module
	guest grep -q sse4_2 /proc/cpuinfo
	mount_pool
	serve
	flashnet cat "$NODE/open/summed" | cmp - "$WORK/sent"
	flashnet put "$WORK/sent" "$NODE/open/summed"
	reboot_node
	flashnet cat "$NODE/open/summed" | cmp - "$WORK/sent"
}
