# SPDX-License-Identifier: GPL-2.0-only

test_programs += bench-load bench-server bench-rdma-load bench-profile.so
bench-load.sources := tests/bench/load.c tests/bench/window.c
bench-load.uses := libflashnet.so
bench-load.cflags := -Iuser/lib/include
bench-server.sources := tests/bench/server.c
bench-rdma-load.sources := tests/bench/rdma_load.c tests/bench/window.c
bench-rdma-load.libs := -lrdmacm -libverbs
bench-profile.so.sources := tests/bench/profile.c
bench-profile.so.ldflags := -shared

test_programs += bench-ranges
bench-ranges.sources := tests/bench/ranges.c tests/bench/window.c
bench-ranges.uses := libflashnet.so
bench-ranges.cflags := -Iuser/lib/include

archives += bare
bare.sources := tests/bench/bare_pool.c tests/bench/write_load.c
bare.uses := core
bare.cflags := -Itests/bench -iquote kernel/flash

test_programs += bench-wa bench-scale bench-writes
bench-wa.sources := tests/bench/wa.c
bench-wa.uses := bare
bench-wa.libs := -lm
bench-scale.sources := tests/bench/scale.c
bench-scale.uses := bare
bench-writes.sources := tests/bench/writes.c
bench-writes.uses := bare
flash_scaling.uses := bare
flash_scaling.flavour := plain
