# SPDX-License-Identifier: GPL-2.0-only

test_programs += namespace-sim namespace-sim-fast
namespace-sim.sources := $(wildcard tests/sim/namespace_*.c)
namespace-sim.uses := sim check
namespace-sim.flavour := sanitized
namespace-sim-fast.sources := $(namespace-sim.sources)
namespace-sim-fast.uses := sim check

test_programs += damage-sim damage-sim-fast
damage-sim.sources := $(wildcard tests/sim/damage_*.c)
damage-sim.uses := sim check
damage-sim.flavour := sanitized
damage-sim-fast.sources := $(damage-sim.sources)
damage-sim-fast.uses := sim check

archives += sample
sample.sources := tests/sim/sample.c
sample.uses := sim check

fsck.uses := sample
fsck_map.uses := rig check
fsck_gaps.uses := rig check
directory.uses := sample
fuzz-image.uses := sample
