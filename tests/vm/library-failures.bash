# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The checks of library-check that every transport has to pass.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

check() {
	run_check library-check "$NODE" "$@"
}

damage_block() {
	with_input on_host "$PYTHON" - "$GUESTS/1/nvme0.img" <<-'END'
		import mmap, sys
		with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as disk:
		    while (at := disk.find(b"e" * 4096)) >= 0:
		        disk[at + 2000] ^= 1
	END
	drop_caches
}

library_works() {
	check blocking
	check queue
	check threads
	check disconnect guest flashnet-ctl disconnect --all
	[[ $(client flashnet cat "$NODE/open/unnamed") == 'before after' ]]
}

requests_fail_alone() {
	check damage damage_block
	check full fill_pool
	guest_sh 'rm $POOL/filler; mkdir -p $POOL/revoked
		flashnet-ctl register $POOL/revoked --write --public'
	check revoked guest flashnet-ctl unregister revoked
	guest busybox cmp -n 65536 /dev/zero "$POOL/revoked/file"
}
