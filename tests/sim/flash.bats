# SPDX-License-Identifier: GPL-2.0-only

@test "2,000 power cuts lose nothing that was acknowledged" {
	flash-sim-fast --cuts 2000 ${SEED:+--seed "$SEED"}
}

@test "the same under the sanitizers" {
	flash-sim --cuts 300 ${SEED:+--seed "$SEED"}
}

# Builds the simulator with the flush on one line of the controller taken out.
build_without() {
	local file=${1%:*} line=${1#*:} objects=build/obj/plain

	sed -E "${line}s/REQ_FUA/0/; ${line}s/flash_flush\(pool, .*\);/0;/" "$file" |
		cc -std=gnu11 -O1 -D_GNU_SOURCE -DPLATFORM_RUNTIME -Ikernel/include -Iuser/platform \
			-iquote "${file%/*}" -o "$BATS_TEST_TMPDIR/mutant" -x c - -x none \
			"$objects"/flash-sim-fast/tests/sim/*.o "$objects"/{sim,core}.a -lisal
}

@test "the simulator fails if any one flush is removed" {
	local sites site

	# A pool with one copy never mends or fills.
	mapfile -t sites < <(grep -rnE --include='*.c' --exclude=seek.c --exclude-dir=copies \
		'= .*flash_flush\(|REQ_FUA' kernel/flash | cut -d: -f1,2)
	((${#sites[@]} == 6))
	for site in "${sites[@]}"; do
		build_without "$site"
		run "$BATS_TEST_TMPDIR/mutant" --seed 1 --cuts 20000
		echo "$site: $output"
		[[ $status != 0 && $output == *FAILED* ]]
		# With the flush, the same life goes well.
		[[ $output =~ 'repeat with --seed '([0-9]+) ]]
		flash-sim-fast --seed "${BASH_REMATCH[1]}" --cuts 50
	done
}
