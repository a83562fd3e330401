# SPDX-License-Identifier: GPL-2.0-only
# The programs need no newer libraries than RHEL 9.0 has.

# The newest symbol version of each library there.
NEWEST=(GLIBC_2.34 BLKID_2.37 SMARTCOLS_2.37 UUID_2.37 JSONC_0.14 OPENSSL_3.0.0 IBVERBS_1.14 RDMACM_1.3
	FUSE_3.10)

# too_new FILE...: prints the symbols that the files take from a later version, or from a library
# that is not listed.
too_new() {
	local version symbol limit

	objdump -T "$@" | sed -n 's/.*\*UND\*.*(\(.*\)) */\1 /p' | sort -u |
		while read -r version symbol; do
			[[ $version != FLASHNET_* ]] || continue
			limit=$(printf '%s\n' "${NEWEST[@]}" | grep "^${version%%_*}_") &&
				printf '%s\n' "${version//_/.}" "${limit//_/.}" | sort -CV ||
				echo "$symbol@$version"
		done
}

@test "no program or library calls a function that is newer than glibc 2.34 and its peers" {
	run too_new "$ROOT"/build/bin/* "$ROOT"/build/lib/*.so
	[[ $status == 0 && -z $output ]]
}

@test "a function of glibc 2.36 is noticed" {
	cc -x c -o "$BATS_TEST_TMPDIR/new" - <<<$'#include <stdlib.h>\nint main(void) { return arc4random(); }'
	[[ $(too_new "$BATS_TEST_TMPDIR/new") == arc4random@GLIBC_2.36 ]]
}
