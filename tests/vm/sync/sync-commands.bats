# SPDX-License-Identifier: GPL-2.0-only
# cp, df, du and sum, and the options and globs that several commands share.

load ../sync
bats_require_minimum_version 1.5.0

prepare_guest() {
	pause_writeback
	fresh_node
}

# Makes "tree", with a hole, both kinds of link, and 4 MiB of data.
make_linked_tree() {
	mkdir -p tree/sub
	make_data tree/data 4M
	echo small >tree/small
	echo end | dd of=tree/sparse bs=1M seek=20 status=none
	ln tree/data tree/small tree/sub
	ln -s ../small tree/sub/symbolic
	ln -s /missing tree/dangling
}

sectors_read() {
	guest busybox cat /sys/block/nvme0n1/stat | awk '{ print $3 }'
}

@test "put -r, cp -r and get -r keep links and holes, and cp on one node moves no data" {
	enter_scratch
	make_linked_tree
	flashnet put -r tree "$OPEN/links"
	before=$(link_bytes)
	flashnet cp -r --json "$OPEN/links" "$OPEN/near" | json_says '.directories == 2'
	flashnet cp "$OPEN/links/data" "$OPEN/links/sparse" "$OPEN"
	holds "$(link_bytes) - $before < MIB / 4"
	flashnet cp -r "$OPEN/near" "$OTHER/far"
	holds "$(link_bytes) - $before > 8 * MIB"
	for name in near/sparse far/sparse sparse; do
		flashnet stat --json "$OPEN/$name" | json_says '.allocated < 1e6 and .size > 2e7'
	done
	flashnet get -r "$OPEN/far" copy
	trees same tree copy

	# A copy is a file of its own.
	in_open 'echo changed | dd of=links/data conv=notrunc status=none'
	flashnet cat "$OPEN/data" | cmp - tree/data
	flashnet cp "$OPEN/links/small" "$OPEN/data"
	is "$(flashnet cat "$OPEN/data")" small

	expect_error 'exists' flashnet cp -n "$OPEN/sparse" "$OPEN/data"
	expect_error 'directory' flashnet cp "$OPEN/links" "$OPEN/other"
	expect_error 'directory' flashnet cp "$OPEN/links/"{data,small} "$OPEN/data"
	expect_error 'no such file' flashnet cp "$OPEN/absent" "$OPEN/other"
	expect_error 'read-only' flashnet cp "$OPEN/data" "$NODE/fixed"
	run -2 flashnet cp "$OPEN/data"
	run flashnet cp "$OPEN/data" "$OPEN/data"
	is "$(flashnet cat "$OPEN/data")" small
}

@test "-L follows links, on a node only within the export" {
	enter_scratch
	mkdir -p tree/real
	printf 123456789 >tree/real/file
	ln -s real tree/directory
	ln -s ../directory/file tree/real/link
	flashnet put -r tree "$OPEN/followed"
	cp -rL tree expected
	flashnet put -rL tree "$OPEN/followed-put"
	flashnet sync -L tree "$OPEN/followed-sync"
	flashnet cp -r --dereference "$OPEN/followed" "$OPEN/followed-cp"
	flashnet get -r "$OPEN/followed-"{put,sync,cp} .
	flashnet get -rL "$OPEN/followed" followed-get
	flashnet sync -L "$OPEN/followed" followed-down
	for name in put sync cp get down; do
		diff -r --no-dereference expected "followed-$name"
	done
	is "$(flashnet cat -L "$OPEN/followed/directory/link")" 123456789
	flashnet sum -L --json "$OPEN/followed/real/link" | json_says '.[0].size == 9'
	expect_error 'link' flashnet cat "$OPEN/followed/real/link"

	in_open 'echo secret >../secret; echo inside >secret; mkdir bad; cd bad; echo good >good
		ln -s /secret absolute; ln -s $POOL/secret pool; ln -s ../../secret above
		ln -s loop loop; ln -s . circle; ln -s missing dangling'
	for name in absolute pool above loop dangling; do
		expect_error "bad/$name" flashnet cat -L "$OPEN/bad/$name"
		expect_error "bad/$name" flashnet sum -L "$OPEN/bad/$name"
	done
	run -1 timeout 20 flashnet get -rL "$OPEN/bad" got
	run -1 timeout 20 flashnet sync -L "$OPEN/bad" synced
	is "$(names got), $(names synced)" 'good, good'
	ln -s .. tree/real/circle
	run -1 timeout 20 flashnet put -rL tree "$OPEN/circle"
	is "$(remote_names "$OPEN/circle")" "$(names expected)"
}

@test "-p makes the destination's directories, and -T takes it as the new name" {
	enter_scratch
	mkdir -p tree got
	echo text >tree/file
	to=$OPEN/named
	expect_error 'no such file' flashnet put tree/file "$to/a/renamed"
	flashnet put -p tree/file "$to/a/renamed"
	flashnet put --parents tree/file "$to/b/"
	flashnet cp -p "$to/a/renamed" "$to/b/file" "$to/c/d"
	is "$(remote_names "$to")" 'a a/renamed b b/file c c/d c/d/file c/d/renamed'
	expect_error 'directory|exists' flashnet put -p tree/file "$to/b/file/below/name"

	flashnet put -rT tree "$to/a"
	flashnet cp -r --no-target-directory "$to/a" "$to/b"
	flashnet get -rT "$to/b" got
	is "$(names got)" 'file renamed'
	flashnet mkdir "$to/empty"
	flashnet mv -T "$to/b" "$to/empty"
	is "$(remote_names "$to/empty")" 'file renamed'
	expect_error 'not empty' flashnet mv -T "$to/a" "$to/c"
	expect_error 'directory' flashnet put -T tree/file "$to/c"
	expect_error 'directory' flashnet cp -T "$to/a/file" "$to/c"
	expect_error 'directory' flashnet get -T "$to/a/file" got
	run -2 flashnet put -T tree/file got/renamed "$to/c"
}

# A limit can only be checked from one side: a slow machine may take any longer.
@test "--bwlimit holds a copy back, with all its jobs together" {
	enter_scratch
	mkdir tree
	for name in a b c d; do head -c 256K /dev/zero | tr '\0' $name >tree/$name; done
	flashnet put -r tree "$OPEN/limited"
	limited() { flashnet --json "$@" | json_says '.bytes == 1048576 and .milliseconds >= 600'; }
	limited put -r --bwlimit 1024 tree "$OPEN/limited-put" 3>&- &
	limited get -r --bwlimit 1M "$OPEN/limited" got 3>&- &
	limited cp -r --bwlimit 1MiB "$OPEN/limited" "$OTHER/limited-cp" 3>&- &
	limited sync --bwlimit 1024k tree "$OPEN/limited-sync" 3>&- &
	for job in $(jobs -p); do wait "$job"; done
	for rate in fast -1 1X ''; do
		run -2 flashnet sync --bwlimit "$rate" tree "$OPEN/limited"
	done
	run -2 flashnet ls --bwlimit 1M "$OPEN"
}

@test "df and du agree with the node's own" {
	enter_scratch
	make_linked_tree
	flashnet put -r tree "$OPEN/used"
	in_open 'busybox sync; stat -f -c "%S %b %a" .; du -B 1 used/sub; du -B 1 -s used' >theirs
	{ read -r unit blocks free; read -r sub _; read -r total _; } <theirs
	flashnet df --json "$NODE" | json_says "(map(.name | sub(\".*/\"; \"\")) | sort) ==
		[\"fixed\", \"open\"] and all(.bytes == $unit * $blocks and .used_bytes > 4e6 and
			(.free_bytes - $unit * $free | fabs) < 1e6 and .files > .free_files)"
	flashnet df --json "$OPEN/used" "$NODE/fixed" | json_says 'length == 2'
	[[ $(flashnet df --human-readable "$OPEN") =~ [0-9]\ ?M ]]
	expect_error 'no such export' flashnet df "$NODE/absent"

	is "$(flashnet du --depth 0 "$OPEN/used")" "$total"$'\t'"$OPEN/used"
	is "$(flashnet du "$OPEN/used/sub")" "$sub"$'\t'"$OPEN/used/sub"
	is "$(flashnet du --depth 1 "$OPEN/used" | cut -f 2 | xargs)" "$OPEN/used/sub $OPEN/used"
	flashnet du --json --depth 0 "$OPEN/used" | json_says "length == 1 and (.[0] |
		.allocated == $total and .size > 24 * $MIB and .size < 25 * $MIB and .files >= 3 and
		.directories == 2)"
	[[ $(flashnet du --human-readable "$OPEN/used/data") =~ ^4(\.0+)?\ ?M ]]
	[[ $(flashnet ls -l --human-readable "$OPEN/used/data") =~ \ 4(\.0+)?\ ?M ]]
	expect_error 'no such file' flashnet du "$OPEN/absent"
	run -2 flashnet du --depth -1 "$OPEN"
}

@test "sum gives the CRC32C of any file, and reads none of its data" {
	make_files='put() { dd if="$data" of=$1 bs=$2 seek=$3 count=1 conv=notrunc status=none; }
		data=$1; mkdir sums; cd sums; touch empty; put byte 1 0; put block 4096 0
		put unaligned 70001 0; put sparse 5000 900; put sparse 3 0; truncate -s 5G hole
		put huge 4097 1100000; put shrunk 20000 0; put regrown 20000 0; put punched 70001 0
		put edited 70001 0; fallocate -l 300000 preallocated; put preallocated 5000 7
		put beyond 100 0; fallocate -n -l 1M beyond; sync -f .
		truncate -s 9001 shrunk regrown; truncate -s 30000 regrown
		fallocate -p -o 1000 -l 20000 punched; put edited 10 500; put fresh 12345 0'

	enter_scratch
	make_data "$WORK/data" 8M
	sh -ec "$make_files" - "$WORK/data"
	trees crc32c sums/* >expected
	in_open "$make_files" "$WORK/data"
	flashnet sum "$OPEN/sums/*" | sed "s|$OPEN/||" | diff expected -
	rm sums/{hole,huge}
	flashnet sum sums/* | diff <(grep -v 'hole\|huge' expected) -
	is "$(printf 123456789 | flashnet sum -)" 'e3069283  -'
	printf 123456789 >check
	flashnet sum --json check | json_says '. == [{name: "check", crc32c: "e3069283", size: 9}]'

	flashnet put "$WORK/data" "$OPEN"
	drop_caches
	before=$(sectors_read)
	flashnet sum "$OPEN/sums/*" | sed "s|$OPEN/||" | diff expected -
	flashnet sum --json "$OPEN/data" "$WORK/data" |
		json_says ".[0].crc32c == .[1].crc32c and .[0].size == 8 * $MIB"
	holds "512 * ($(sectors_read) - $before) < MIB / 2"

	expect_error 'directory' flashnet sum "$OPEN/sums"
	run -1 flashnet sum "$OPEN/absent" ./absent check
	[[ ${#lines[@]} == 3 && $output == *'e3069283  check'* ]]
}

@test "quoted globs are expanded, unless the name exists as it is typed" {
	enter_scratch
	mkdir -p tree/{d1,d2} got
	for name in a.txt b.txt c.log .hidden.txt '[ab].txt' d1/x d2/x; do
		echo "$name" >"tree/$name"
	done
	at=$OPEN/globs
	flashnet put -r tree "$at"
	is "$(flashnet cat "$at/*.txt" | xargs)" '[ab].txt a.txt b.txt'
	is "$(flashnet cat "$at/[ab].txt" "$at/[!a].???" "$at/.*.txt" "$at/d*/x" | xargs)" \
		'[ab].txt b.txt c.log .hidden.txt d1/x d2/x'
	is "$(flashnet ls "$at/?.txt" | grep -c '[ab].txt$')" 2
	is "$(flashnet du "$at/d?" | cut -f 2 | xargs)" "$at/d1 $at/d2"
	flashnet get "$at/?.*" got
	is "$(names got)" 'a.txt b.txt c.log'
	flashnet mkdir "$at/"{put,cp,mv}
	flashnet put 'tree/?.txt' 'tree/[ab].txt' "$at/put"
	flashnet cp "$at/put/*" "$at/cp"
	flashnet mv "$at/cp/?.txt" "$at/mv"
	flashnet rm "$at/put/[ab].txt" "$at/mv/a*"
	is "$(remote_names "$at/put"), $(remote_names "$at/cp"), $(remote_names "$at/mv")" \
		'a.txt b.txt, [ab].txt, b.txt'

	for command in cat ls du sum rm get; do expect_error 'z\*' flashnet $command "$at/z*"; done
	expect_error 'z\*' flashnet put 'tree/z*' "$at"
	expect_error 'directory' flashnet get "$at/?.txt" single
	expect_error 'no such file' flashnet rm --no-glob "$at/*.txt"
	expect_error 'No such file' flashnet put --no-glob 'tree/*.txt' "$at"
	flashnet rm -f "$at/z*"
	flashnet rm -r "$at/*"
	is "$(remote_names "$at")" .hidden.txt
}
