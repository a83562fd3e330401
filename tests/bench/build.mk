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

test_programs += bench-wa bench-scale
bench-wa.sources := tests/bench/wa.c tests/bench/bare_pool.c
bench-wa.uses := core
bench-wa.libs := -lm
bench-scale.sources := tests/bench/scale.c tests/bench/bare_pool.c
bench-scale.uses := core
