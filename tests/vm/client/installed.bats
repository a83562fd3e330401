# SPDX-License-Identifier: GPL-2.0-only

load ../client

DISKS=256M

@test "the manual's example builds against the installed library, and reads a file" {
	cd "$BATS_TEST_TMPDIR"
	make -s -C "$ROOT" install-user DESTDIR="$PWD" PREFIX=/opt
	sed -n '/^```c$/,/^```$/{//!p}' "$ROOT/Documentation/programming.md" >show.c
	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$PWD PKG_CONFIG_PATH=opt/lib/pkgconfig \
		pkg-config --cflags --libs flashnet)
	cc -Wall -Werror show.c -o show "${flags[@]}"

	make_data data 200001
	flashnet put data "$NODE/open/data"
	LD_LIBRARY_PATH=opt/lib ./show "$NODE" open/data | cmp - data
	expect_error 'No space left' \
		timeout 60 env LD_LIBRARY_PATH=opt/lib sh -c './show "$0" open/data >/dev/full' "$NODE"
}
