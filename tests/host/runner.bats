# SPDX-License-Identifier: GPL-2.0-only
# The verdict of scripts/test, which runs here in a tree of its own, with stand-ins for the tests.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p scripts/lib tests/vm bin
	cp "$ROOT/scripts/test" scripts
	cp "$ROOT/scripts/lib/common.sh" scripts/lib
	touch tests/vm/any.bats
	cat >scripts/lib/guest.sh <<-'END'
		. "${BASH_SOURCE[0]%/*}/common.sh"
		enter_private_network() { :; }
		make_guest_directory() { GUESTS=$(mktemp -d -p "$ROOT"); }
		guest_control() {
			[[ $KERNEL == debug ]] && return "$DEBUG_RUN_STATUS"
			# Once the debug run has ended, give its process id to a new process.
			until [[ -s debug.pid && ! -e /proc/$(<debug.pid) ]]; do sleep 0.1; done
			echo $(($(<debug.pid) - 1)) >/proc/sys/kernel/ns_last_pid
			true | true
		}
		[[ ! ${DEBUG_RUN_RESULTS-} ]] || echo $$ >debug.pid
	END
	printf '#!/bin/sh\necho ok 1 passes\n' >bin/bats
	chmod +x bin/bats
}

run_both_kernels() {
	DEBUG_RUN_STATUS=$1 PATH=$PWD/bin:$PATH timeout 60 unshare --map-root-user --pid --kill-child \
		--mount-proc scripts/test --no-build --kernel stock,debug tests/vm/any.bats
}

@test "a run passes although process ids wrap around" {
	run -0 run_both_kernels 0
	[[ ${lines[-1]} == '2 passed, 0 failed' ]]
}

@test "a run fails if the debug kernel's part breaks off" {
	run -1 run_both_kernels 1
	[[ $output == *"FAILED the debug kernel's run did not finish"*'2 passed, 1 failed' ]]
}
