# SPDX-License-Identifier: GPL-2.0-only

@test "100,000 runs of power cuts, rot, lost drives and changes of drives lose nothing" {
	copies-sim-fast --runs 100000 ${SEED:+--seed "$SEED"}
}
