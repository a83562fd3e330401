# SPDX-License-Identifier: GPL-2.0-only
# Real programs, whose results must survive a remount.

load ../guest
load ../contigfs

prepare_guest() {
	make_pool "$A" "$B"
}

@test "tar and rsync copy a tree with its links, ACLs and xattrs" {
	local files=5000

	! on_debug_kernel || files=200
	export GUEST_TIMEOUT=300
	guest_sh 'make-tree /dev/shm/tree "$1"; cd /dev/shm/tree
		setfacl -m u:1000:rw 0/0; setfacl -dm g:1000:rx 1
		rsync -aHAX ./ "$POOL/rsync"
		mkdir "$POOL/tar"; tar --format=posix -cf /dev/shm/tree.tar .
		tar -C "$POOL/tar" -xf /dev/shm/tree.tar' "$files"
	remount "$B" "$A"
	run guest_sh 'rsync -aHAXcni --delete /dev/shm/tree/ "$POOL/rsync"
		tar -C "$POOL/tar" -df /dev/shm/tree.tar
		rm -r /dev/shm/tree /dev/shm/tree.tar "$POOL/tar"; find "$POOL/rsync" -type f | wc -l'
	[[ $status == 0 && $output == "$files" ]]
}

@test "git clones, and finds the clone sound" {
	local origin=$SHARED/origin changes

	git init -q "$origin"
	cp -r "$ROOT/contigfs/core" "$origin"
	git -C "$origin" add .
	git -C "$origin" -c user.name=test -c user.email=test@example.org commit -qm sources
	guest git -c safe.directory='*' clone -q --no-local "$origin" "$POOL/clone"
	remount "$A" "$B"
	guest git -C "$POOL/clone" fsck --strict
	changes=$(guest git -C "$POOL/clone" status --porcelain)
	[[ -z $changes ]]
	rm -rf "$origin"
}

@test "SQLite writes in WAL mode, from two processes" {
	guest_sh 'cd "$POOL"; sqlite3 db "pragma journal_mode=wal; create table t(a, b); create index i on t(b)"
		insert() {
			yes "insert into t select value, randomblob(200) from generate_series(1, 50);" |
				head -n "$1" | sqlite3 -bail -cmd ".timeout 60000" db
		}
		insert "$1" & insert "$1"; wait $!' "$(scaled 30)"
	remount "$A" "$B"
	[[ $(guest sqlite3 "$POOL/db" 'pragma journal_mode; pragma integrity_check;
		select count(*) from t') == $'wal\nok\n'"$(scaled 3000)" ]]
}

@test "fio verifies under psync, libaio, io_uring and mmap" {
	local job=(fio --directory="$POOL" --size="$(scaled 4000)k" --rw=randwrite --bsrange=4k-32k --verify=crc32c
		   --verify_state_save=0 --thread --output=/dev/null)
	local engines=(--name=psync --ioengine=psync
		       --name=libaio --ioengine=libaio --direct=1 --iodepth=16
		       --name=uring --ioengine=io_uring --direct=1 --iodepth=16
		       --name=mmap --ioengine=mmap)

	guest "${job[@]}" "${engines[@]}"
	remount "$A" "$B"
	guest "${job[@]}" --verify_only "${engines[@]}"
}

@test "io_uring may ask for more direct IO at once than may be queued" {
	guest fio --name=deep --filename="$POOL/deep" --size=4M --io_size="$(scaled 300)M" --bs=1M \
		--rw=randrw --rwmixread=90 --norandommap --ioengine=io_uring --direct=1 --iodepth=128 \
		--iodepth_batch_submit=128 --thread --output=/dev/null
}

@test "all of that leaves a clean pool" {
	unmount_and_fsck "$A" "$B"
}
