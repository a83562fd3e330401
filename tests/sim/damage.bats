# SPDX-License-Identifier: GPL-2.0-only

@test "in 2,400 runs, a damaged block costs only what depended on it, and that is named" {
	damage-sim-fast 2400 "${SEED:-0}"
}

@test "the same under the sanitizers" {
	damage-sim 96 ${SEED:+"$SEED"}
}
