# SPDX-License-Identifier: GPL-2.0-only

@test "2,000 runs of power cuts, rot, lost drives and changes of drives lose nothing" {
	copies-sim-fast --runs 2000 ${SEED:+--seed "$SEED"}
}

@test "the same under the sanitizers" {
	copies-sim --runs 200 ${SEED:+--seed "$SEED"}
}
