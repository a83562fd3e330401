# SPDX-License-Identifier: GPL-2.0-only

archives += sim
sim.sources := tests/sim/disk.c tests/sim/media.c
sim.uses := core
sim.cflags := -Itests/sim -iquote kernel/flash

test_programs += flash-sim flash-sim-fast
flash-sim.sources := $(wildcard tests/sim/flash_*.c)
flash-sim.uses := sim
flash-sim.flavour := sanitized
flash-sim-fast.sources := $(flash-sim.sources)
flash-sim-fast.uses := sim

test_programs += copies-sim copies-sim-fast
copies-sim.sources := $(wildcard tests/sim/copies/*.c) tests/sim/flash_model.c \
		      tests/sim/flash_workload.c
copies-sim.uses := sim
copies-sim.flavour := sanitized
copies-sim-fast.sources := $(copies-sim.sources)
copies-sim-fast.uses := sim

archives += rig
rig.sources := tests/sim/rig.c
rig.uses := sim repair
lost_blocks.uses := rig
lost_blocks.cflags := -iquote contigfs/core
$(foreach name,map members damage gaps space drives copies reshape order, \
	$(eval flash_$(name).uses := rig))
