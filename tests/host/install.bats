# SPDX-License-Identifier: GPL-2.0-only

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "make install stages everything, and make uninstall removes it" {
	make -s -C "$ROOT" install DESTDIR="$PWD/stage area" PREFIX=/opt/flashnet
	cd "stage area/opt/flashnet"
	[[ $(bin/flashnet --version) == 'flashnet '* ]]
	ldd bin/flashnet lib/flashnet/fio-flashnet.so | grep -c "libflashnet.so.1 => $PWD" | grep -x 2
	grep -q '^ExecStart=/opt/flashnet/sbin/flashnet-ctl' lib/systemd/system/flashnet.service
	grep -q '^ExecStart=/opt/flashnet/sbin/flashnet-ctl scrub' lib/systemd/system/flashnet-scrub.service
	grep -q '^OnCalendar=monthly' lib/systemd/system/flashnet-scrub.timer
	[[ $(man -M share/man flashnet_submit) == *'Sends a batch'* ]]
	aliases=$(modinfo -F alias ../../lib/modules/*/updates/flashnet.ko)
	[[ $aliases == *fs-contigfs* && $aliases == *rdma-link-flashnet* ]]

	make -s -C "$ROOT" uninstall DESTDIR="$BATS_TEST_TMPDIR/stage area" PREFIX=/opt/flashnet
	[[ -z $(find ../.. ! -type d) ]]
}

@test "make user needs neither kernel headers nor fio's source" {
	[[ $(make -s -C "$ROOT" user KDIR=/missing FIO_SOURCE=/missing) == 'Left out fio-flashnet.so'* ]]
	run make -s -C "$ROOT" module KDIR=/missing
	[[ $status != 0 && $output == *'No kernel headers in /missing'* ]]
}

@test "an old kernel stops the build with a plain message" {
	run make -s -f "$ROOT/Kbuild" VERSION=6 PATCHLEVEL=1
	[[ $status != 0 && $output == *'needs Linux 6.12 or later, and this is 6.1'* ]]
}
