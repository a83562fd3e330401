# SPDX-License-Identifier: GPL-2.0-only

test_programs += verbs-test
verbs-test.sources := $(wildcard tests/vm/verbs/*.c)
verbs-test.libs := -lcmocka -lrdmacm -libverbs

verbs-burst.libs := -lrdmacm -libverbs
verbs-dial.libs := -lrdmacm -libverbs
verbs-target.libs := -lrdmacm -libverbs
verbs-register.libs := -libverbs
replay-key.libs := -lrdmacm -libverbs
eager-reads.libs := -lrdmacm -libverbs

test_programs += rdma-check wrong-client wrong-node
wrong-client.sources := $(addprefix tests/vm/rogue/,wrong-client.c client.c pair.c)
wrong-node.sources := $(addprefix tests/vm/rogue/,wrong-node.c pair.c)
wrong-client.uses := library
wrong-node.uses := library
wrong-client.libs := -lrdmacm -libverbs
wrong-node.libs := -lrdmacm -libverbs
wrong-node.cflags := -iquote user/lib

rdma-check.sources := tests/vm/rogue/rdma-check.c
rdma-check.uses := library
rdma-check.cflags := -iquote user/lib
rdma-check.libs := -libverbs
