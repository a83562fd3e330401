# SPDX-License-Identifier: GPL-2.0-only
# The fio engine does what fio's own engines do, or says what it cannot.

bats_require_minimum_version 1.5.0

load ../client

DISKS=64M

# job HOST OPTION...
job() {
	client fio --clocksource=clock_gettime --name=job --ioengine="$ENGINE" --host="$1" "${@:2}"
}

size_of() {
	flashnet stat --json "$NODE/$1" | jq .size
}

@test "jobs leave the same files, do the same IO and end the same way as on local files" {
	"$PYTHON" "$ROOT/tests/vm/client/fio_jobs.py" "$ENGINE" "$NODE" open "$BATS_TEST_TMPDIR"
	flashnet rm -r "$NODE/open/before"
}

@test "what the engine cannot do is refused by name, before any file is made" {
	local option options=(fallocate=keep zonemode=zbd atomic=1 write_hint=short ioscheduler=none)
	local jobs=()

	for option in "${options[@]}"; do
		jobs+=(--name=job "--$option")
	done
	# fio's status is the number of jobs that failed.
	run -5 client_fio --filename=open/refused --rw=write --size=64k "${jobs[@]}"
	for option in "${options[@]}"; do
		[[ $output == *"flashnet: ${option%=*}"*' is not supported'* ]]
	done
	run ! flashnet stat "$NODE/open/refused"
}

@test "host takes each spelling of a remote, and no output repeats a secret" {
	local host secret=Zm9yIHRoZSB0ZXN0IG9ubHkK

	flashnet mkdir "$NODE/open/host"
	for host in "$NODE:$PORT/open/host" "$NODE:/open/host/" "flashnet://[$NODE6]/open/host"; do
		job "$host" --rw=write --size=4k --file_append=1
	done
	job "flashnet://$NODE" --directory=open/host --rw=write --size=4k --file_append=1
	(($(size_of open/host/job.0.0) == 16384))

	for host in "flashnet://me:$secret@$NODE" "nfs://$NODE" /open; do
		run -1 job "$host" --output-format=json --size=4k
		[[ $output == *'HOST[:PORT]'* && $output != *"$secret"* ]]
	done
	run -1 job "$NODE/open" --key_file="$secret" --output-format=json --size=4k
	[[ $output == *key_file* && $output != *"$secret"* ]]
}

@test "a job file names directories on the node and here, and is told when it does so too early" {
	cd "$WORK"
	mkdir -p nearby open/early
	cat >mixed.fio <<-END
		[global]
		ioengine=$ENGINE
		host=$NODE
		size=8k
		rw=write
		[there]
		directory=open
		[here]
		directory=nearby
		ioengine=psync
	END
	fio mixed.fio
	(($(size_of open/there.0.0) == 8192))
	[[ -s nearby/here.0.0 ]]

	flashnet mkdir "$NODE/open/far"
	printf '[job]\nioengine=%s\nhost=%s\ndirectory=open/far\nsize=4k\n' "$ENGINE" "$NODE" >early.fio
	run -1 fio early.fio
	[[ $output == *'fio looked for directory on this machine'* ]]
	fio --ioengine="$ENGINE" early.fio
	(($(size_of open/far/job.0.0) == 4096))
	run -1 fio --name=job --opendir=open/early --ioengine="$ENGINE" --host="$NODE"
	[[ $output == *'opendir was read on this machine'* ]]
}

@test "an exported file that is too short keeps its data, and a read-only one is left alone" {
	guest_sh 'echo kept >$POOL/single; echo kept >$POOL/fixed/short
		flashnet-ctl register $POOL/single --write --public'
	job "$NODE" --filename=single --rw=read --size=8k
	(($(size_of single) == 8192))
	[[ $(flashnet cat "$NODE/single" --length 4) == kept ]]
	run -1 job "$NODE" --filename=fixed/short --rw=read --size=8k
	[[ $output == *'to have 8192 bytes, but it has 5'* ]]
}

@test "offloaded jobs trim, and remove no local file" {
	cd "$WORK"
	mkdir -p open
	touch open/trimmed
	job "$NODE" --filename=open/trimmed --rw=trim --size=64k --iodepth=2 --io_submit_mode=offload
	flashnet cat "$NODE/open/trimmed" | cmp - <(head -c 64k /dev/zero)
	job "$NODE" --filename=open/trimmed --iodepth=2 --io_submit_mode=offload --unlink=1
	run ! flashnet stat "$NODE/open/trimmed"
	[[ -e open/trimmed ]]
}

@test "pre_read brings a file into the node's cache" {
	local before

	job "$NODE" --filename=open/warm --size=3M --create_only=1
	drop_caches
	job "$NODE" --filename=open/warm --pre_read=1 --number_ios=1
	before=$(guest busybox awk '{ print $3 }' /sys/block/nvme0n1/stat)
	job "$NODE" --filename=open/warm --rw=randread --bs=64k --unlink=1
	# A tenth of the file, in sectors: which blocks the node caches is partly chance.
	(($(guest busybox awk '{ print $3 }' /sys/block/nvme0n1/stat) - before < 600))
}

@test "fill_device writes until the pool is full, and reads what it found room for" {
	local way mode room

	guest_sh 'busybox fallocate -l $(($(stat -f -c %a $POOL) * 4096 - 6000000)) $POOL/ballast'
	for way in write:inline write:offload read:inline; do
		mode=${way%:*}
		job "$NODE" --filename=open/full --rw="$mode" --bs=64k --iodepth=4 --fill_device=1 \
			--io_submit_mode="${way#*:}" --output-format=json --output="$WORK/report"
		room=$(size_of open/full)
		((room > 4000000))
		sed -n '/^{/,$p' "$WORK/report" |
			json_says ".jobs[0].$mode.io_bytes | . <= $room and . > $room - 300000"
		guest_sh 'busybox rm $POOL/open/full; sync'
	done
}
