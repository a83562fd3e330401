# SPDX-License-Identifier: GPL-2.0-only

@test "100,000 power cuts lose nothing that was acknowledged" {
	flash-sim-fast --cuts 100000 ${SEED:+--seed "$SEED"}
}
