# SPDX-License-Identifier: GPL-2.0-only

@test "in 40,000 runs, a damaged block costs only what depended on it, and that is named" {
	damage-sim-fast 40000 ${SEED:+"$SEED"}
}
