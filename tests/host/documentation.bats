# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # the backquotes are Markdown's

bats_require_minimum_version 1.5.0

check_references() {
	python3 "$ROOT/scripts/lib/references.py" "$1"
}

@test "every file and heading that the documentation names exists" {
	check_references "$ROOT"
}

@test "a moved file and a renamed heading are found" {
	cd "$BATS_TEST_TMPDIR"
	mkdir -p kernel/log
	touch kernel/log/head.c
	printf '%s\n' '# A page' '[good](#a-page) [bad](README.md#gone) [bad](gone.md)' \
		'`log/head.c` `kernel/*/NAME.c` `kernel/head.c` `log/{head,tail}.c`' >README.md
	run -1 check_references .
	[[ $output == "$(printf 'README.md: there is no %s\n' README.md#gone gone.md kernel/head.c \
		log/tail.c)" ]]
}
