# SPDX-License-Identifier: GPL-2.0-only
# The linters of the tree's structure find what they are there to find.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -r "$ROOT"/{kernel,contigfs,user} .
}

check_folders() {
	python3 "$ROOT/scripts/lib/folders.py"
}

# refuses FILE LINE MESSAGE: with LINE at the top of FILE, the rules give just that complaint.
refuses() {
	sed -i "1i $2" "$1"
	run -1 check_folders
	[[ $output == "$1:1: $3" ]]
	sed -i 1d "$1"
}

@test "an include against the rules is refused" {
	check_folders
	refuses kernel/export/listener.c '#include "iwarp.h"' \
		'kernel/export may not include kernel/include/iwarp.h'
	refuses kernel/include/transport.h '#include "iwarp.h"' \
		'kernel/include/transport.h may not include kernel/include/iwarp.h'
	refuses kernel/flash/commit.c '#include "gc/gc.h"' \
		'kernel/flash may not include kernel/flash/gc/gc.h'
	refuses user/lib/io.c '#include <flash.h>' 'user/lib may not include kernel/include/flash.h'
}

@test "IO that goes around the interface to drives is refused" {
	refuses contigfs/pool.c 'submit_bio(bio);' \
		'calls that start IO on a drive belong in kernel/flash/drive'
}

@test "a folder without a rule, and a crowded one, are refused" {
	mkdir kernel/new
	touch kernel/new/first.c kernel/peer/{1..25}.c
	run -1 check_folders
	[[ ${lines[0]} == 'kernel/new/first.c: its folder has no include rule'* ]]
	[[ ${lines[1]} == 'kernel/peer: '*' sources are more than 25; split it' ]]
}

# compile SOURCE CODE
compile() {
	echo "$2" >"$1"
	mkdir -p "built/${1%/*}"
	cc -w -c -o "built/${1%.c}.o" "$1"
}

@test "sources that call each other in a circle are named" {
	compile kernel/a.c 'void b(void); void a(void) { b(); }'
	compile kernel/b.c 'void c(void); void b(void) { c(); }'
	compile kernel/c.c 'void c(void) {}'
	python3 "$ROOT/scripts/lib/calls.py" built

	compile kernel/c.c 'void a(void); void c(void) { a(); }'
	run -1 python3 "$ROOT/scripts/lib/calls.py" built
	[[ $output == *'kernel/a.c: b'* && $output == *'kernel/b.c: c'* && $output == *'kernel/c.c: a'* ]]
}
