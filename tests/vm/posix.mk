# SPDX-License-Identifier: GPL-2.0-only

test_programs += posix-test
posix-test.sources := $(wildcard tests/vm/posix/*.c)
posix-test.libs := -laio -luring
