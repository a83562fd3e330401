# SPDX-License-Identifier: GPL-2.0-only
# The flashnet command and the fio engine.

load ../client

# make_tree DIRECTORY FILES
make_tree() {
	"$PYTHON" - "$@" <<-'END'
		import os, random, sys
		top, count = sys.argv[1], int(sys.argv[2])
		chance = random.Random(1)
		os.makedirs(f"{top}/empty directory")
		for number in range(count):
		    directory = f"{top}/" + ("", "a b", "a b/日本語", "-ü\n")[number % 4]
		    os.makedirs(directory, exist_ok=True)
		    with open(f"{directory}/file é {number}", "wb") as file:
		        os.fchmod(file.fileno(), chance.choice((0o644, 0o600, 0o755)))
		        if number % 50 == 1:
		            file.seek(1 << 20)
		        file.write(chance.randbytes(chance.choice((0, 1, 100, 4096, 5000))))
		        if number % 50 == 1:
		            file.truncate(3 << 20)
	END
}

describe_tree() {
	find "$1" -type f -printf '%P %s %m %T@\0' -o -printf '%P\0' | sort -z
}

tree_makes_the_trip() {
	local name=tree-$TRANSPORT home=$WORK tar=(tar --sparse --format=posix)
	local tree

	[[ ! ${ADAPTER-} ]] || home=$BATS_TEST_TMPDIR
	tree=$home/$name
	make_tree "$tree" "$1"
	# 9p shows a guest neither holes nor nanoseconds, so its files come and go in archives.
	if [[ $TRANSPORT == verbs ]]; then
		home=/dev/shm
		"${tar[@]}" -C "$WORK" -cf "$tree.tar" "$name"
		client tar -C "$home" -xf "$tree.tar"
	fi
	client flashnet put -r "$home/$name" "$NODE/open/"
	drop_caches
	client flashnet get -r "$NODE/open/$name" "$home/$name.copy"
	if [[ $TRANSPORT == verbs ]]; then
		client "${tar[@]}" -C "$home" -cf "$tree.copy.tar" "$name.copy"
		tar -C "$WORK" -xpf "$tree.copy.tar"
	fi
	diff -r "$tree" "$tree.copy"
	cmp <(describe_tree "$tree") <(describe_tree "$tree.copy")
	(($(stat -c %b "$tree.copy/a b/file é 1") < 100))
	client flashnet rm -r "$NODE/open/tree-$TRANSPORT"
	guest busybox test ! -e "$POOL/open/tree-$TRANSPORT"
}

fio_verifies() {
	local job=(--name=job --rw=randrw --numjobs=4 --iodepth=8 --verify=crc32c --verify_fatal=1
		   --filename_format='open/$jobnum' --unlink=1 --thread)

	client_fio "${job[@]}" --bsrange=512-1M --size="$(scaled 4M 1M)" --fsync=4 --end_fsync=1
	client_fio "${job[@]}" --bsrange=513-70001 --bs_unaligned --size=512k --offset=777 \
		--connections=2 --iodepth_batch_submit=4
	client_fio "${job[@]}" --bssplit=512/50:4k/50 --size=64k
	client_fio "${job[@]}" --bs=4M --size=4M --rw=randwrite --numjobs="$(scaled 4 1)"
}

# The stripes are shorter than a block, so every block has several writers.
clients_share_a_file() {
	local name=shared-$TRANSPORT number jobs=()

	for number in 0 1 2 3 4 5 6 7; do
		jobs+=(--name="writer$number" --offset=$((number * 1001)) --buffer_pattern="\"$number\"")
	done
	guest truncate -s $((8008 * 101)) "$POOL/open/$name"
	client_fio --filename="open/$name" --rw=write:7007 --bs=1001 --size=$((8008 * 100)) \
		--number_ios=100 --iodepth=1 --end_fsync=1 --thread "${jobs[@]}"
	drop_caches
	client flashnet get "$NODE/open/$name" "$WORK/$name"
	"$PYTHON" -c 'print("".join(n * 1001 for n in "01234567") * 100 + "\0" * 8008, end="")' |
		cmp - "$WORK/$name"
}

@test "a tree makes the trip unchanged: tcp" {
	tree_makes_the_trip "$(scaled 2000 100)"
}

@test "fio verifies random reads and writes of all sizes: tcp" {
	fio_verifies
}

@test "eight clients write unaligned stripes of one file: tcp" {
	clients_share_a_file
}

@test "a tree makes the trip unchanged: verbs" {
	only_when_long
	use_verbs
	# A client in a guest is slow.
	tree_makes_the_trip "$(scaled 2000 20)"
}

@test "fio verifies random reads and writes of all sizes: verbs" {
	use_verbs
	fio_verifies
}

@test "eight clients write unaligned stripes of one file: verbs" {
	use_verbs
	clients_share_a_file
}

@test "the example jobs run, and so does every mode of fio" {
	for job in user/fio/examples/*.fio; do
		HOST=$NODE EXPORT=open ENGINE=$ENGINE SIZE=4M fio --aux-path="$WORK" "$job"
	done
	for mode in read write rw randread randwrite randrw trim randtrim trimwrite; do
		client_fio --name=job --filename=open/modes --rw="$mode" --size=256k --iodepth=4
	done
	flashnet stat --json "$NODE/open/modes" | json_says '.size == 262144'
	client_fio --name=job --filename=open/modes --rw=trim --size=256k
	flashnet cat "$NODE/open/modes" | cmp - <(head -c 256k /dev/zero)
}

@test "pipes, sizes with units, and IPv6" {
	make_data "$WORK/data" 3000000
	flashnet put - "[$NODE6]:$PORT/open/piped" < <(cat "$WORK/data")
	flashnet get "[$NODE6]/open/piped" - | cmp - "$WORK/data"
	flashnet cat "$NODE/open/piped" --offset 1MiB --length 4k |
		cmp - <(tail -c +1048577 "$WORK/data" | head -c 4096)
	flashnet put - "$NODE/open/empty" </dev/null
	flashnet cat "$NODE/open/empty" >"$WORK/empty"
	[[ ! -s $WORK/empty ]]
}

@test "localhost names the node itself" {
	only_over_tcp "no adapter has a loopback address"
	[[ $(guest flashnet-ctl listen 127.0.0.1 && guest flashnet ls localhost) == $'fixed\nopen' ]]
}

@test "ls, stat, mkdir, mv and rm" {
	flashnet mkdir -p "$NODE/open/names/a/b"
	echo hello | flashnet put - "$NODE/open/names/a/file"
	[[ $(flashnet ls -l "$NODE/open/names/a") =~ ^drwx.*\ b$'\n'-rw-.*\ rw\ +6\ .*\ file$ ]]
	flashnet ls --json "$NODE" |
		json_says 'map({ (.name): .writable }) | add == { fixed: false, open: true }'
	flashnet stat --json "$NODE/open/names/a/file" | json_says '.size == 6 and .type == "file"'
	flashnet mv "$NODE/open/names/a/file" "$NODE/open/names/a/b"
	[[ $(guest busybox cat "$POOL/open/names/a/b/file") == hello ]]

	expect_error 'already exists' flashnet mkdir "$NODE/open/names"
	expect_error 'already exists' flashnet put -n /etc/passwd "$NODE/open/names/a/b/file"
	expect_error 'not a directory' flashnet mv "$NODE/open/names/a/b/file" "$NODE/open/names/new/"
	expect_error 'not a directory' flashnet put -r /etc/passwd "$NODE/open/names/a/b/file/"
	expect_error 'no such file' flashnet put -r /etc/passwd "$NODE/open/names/new/"
	expect_error 'not empty' flashnet rm "$NODE/open/names"
	expect_error 'invalid' flashnet mv "$NODE/open/names" "$NODE/open/names/a/"
	expect_error 'out of the export' flashnet mv "$NODE/open/names" "$NODE/fixed/names"
	expect_error 'is a directory; use -r' flashnet get "$NODE/open/names" "$WORK/names"
	expect_error 'an export cannot be removed' flashnet rm -r "$NODE/open/"
	expect_error 'too long' flashnet mkdir "$NODE/open/$(printf '%0256d' 0)"
	flashnet rm -r "$NODE/open/names"
	expect_error 'no such file' flashnet stat "$NODE/open/names"
}

@test "a copy shows its progress, and sums itself up" {
	make_data "$WORK/data" 1M
	[[ $(flashnet put --progress "$WORK/data" "$NODE/open/data" 2>&1) =~ 100%\ \[#+\]\ 1.0\ MiB ]]
	flashnet get --json "$NODE/open/data" "$WORK/copy" | json_says '.files == 1 and .bytes == 1048576'
}

@test "a file export follows its path, and put replaces it" {
	guest_sh 'cd $POOL; echo one >model; flashnet-ctl register model --write --public
		echo two >new; mv new model'
	[[ $(flashnet cat "$NODE/model") == two ]]
	echo three | flashnet put - "$NODE/model"
	[[ $(guest busybox cat "$POOL/model") == three ]]
	guest flashnet-ctl unregister model
}
