# SPDX-License-Identifier: GPL-2.0-only
# The examples are built to be tested, and are not installed as programs.

examples := $(basename $(notdir $(wildcard user/examples/*.c)))
test_programs += $(examples)
$(foreach name,$(examples),$(eval $(name).sources := user/examples/$(name).c) \
	$(eval $(name).cflags := -Ikernel/include/uapi) \
	$(eval $(name).libs := -lrdmacm -libverbs))
