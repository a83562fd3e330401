# SPDX-License-Identifier: GPL-2.0-only
# The other tests' results mean nothing unless these hold.

load guest

@test "a command's input, output and status cross unchanged" {
	head -c 300000 /dev/urandom >"$BATS_TEST_TMPDIR/data"
	guest_input busybox cat <"$BATS_TEST_TMPDIR/data" >"$BATS_TEST_TMPDIR/copy"
	cmp "$BATS_TEST_TMPDIR"/{data,copy}

	run guest_sh 'echo "$1" >&2; exit 42' 'two words'
	[[ $status == 42 && $output == 'two words' ]]
}

@test "a kernel warning is noticed" {
	guests_are_sound
	guest_sh 'echo "WARNING: only a drill" >/dev/kmsg'
	run guests_are_sound
	[[ $status == 1 ]]
	forget_kernel_log
}

@test "the module unloads and loads again" {
	guest busybox rmmod flashnet
	guest busybox test ! -e /sys/module/flashnet
	load_module
}
