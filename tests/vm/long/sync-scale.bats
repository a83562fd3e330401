# SPDX-License-Identifier: GPL-2.0-only
# The memory that flashnet sync needs for a million files, or for $FILES.

load ../sync

DISKS=16G
MEMORY=2G
FILES=${FILES:-1000000}

# small_sync JQ_TEST ARGUMENT...: the sync's summary must pass the test, in under 256 MiB.
small_sync() {
	local peak

	peak=$("$PYTHON" -c 'import resource, subprocess, sys
with open("said", "w") as said:
    subprocess.run(sys.argv[1:], stdout=said, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' flashnet sync --json "${@:2}")
	echo "# $((peak / 1024)) MiB: sync ${*:2}" >&3
	json_says "$1" <said
	holds "$peak < 256 * 1024"
}

only_on_stock_kernel() {
	[[ $KERNEL == stock ]] || skip "only the client is measured"
}

@test "a million files in many directories take under 256 MiB" {
	only_on_stock_kernel
	enter_scratch
	trees fill tree "$FILES" 100 1
	small_sync ".files == $FILES" --delete tree "$OPEN/tree"
	small_sync ".files == 0 and .unchanged >= $FILES" --delete tree "$OPEN/tree"
	rm -r tree
	small_sync ".files == $FILES" --delete "$OPEN/tree" copy
	rm -r copy
}

@test "so do plans to copy or to delete a million in one directory, with hard links too" {
	only_on_stock_kernel
	enter_scratch
	trees fill made "$FILES" "$FILES" 1
	mv made/0/0 tree
	small_sync ".files == $FILES" --delete --dry-run tree "$OPEN/flat"
	flashnet mkdir "$OPEN/empty"
	small_sync ".deleted >= $FILES" --delete --dry-run "$OPEN/empty" tree
	cp -al tree snapshot
	small_sync ".files == $FILES" --delete --dry-run tree "$OPEN/flat"
	rm -r tree snapshot
}
