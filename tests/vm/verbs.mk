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
