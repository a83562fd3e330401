# SPDX-License-Identifier: GPL-2.0-only

@test "every namespace operation is atomic across a power cut" {
	namespace-sim-fast 500
}

@test "the same under the sanitizers" {
	namespace-sim 100
}
