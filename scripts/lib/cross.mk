# SPDX-License-Identifier: GPL-2.0-only
#
# Building for another architecture. ARCH and CROSS_COMPILE mean what they do to Kbuild, SYSROOT
# holds that system's headers and libraries, and KDIR its kernel's. All results go to $(out).

target := $(patsubst %-,%,$(notdir $(lastword $(CROSS_COMPILE))))
out := build$(target:%=/%)
fio_item := fio

ifneq ($(target),)
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
headers := $(SYSROOT)/usr/src/linux-headers-*-$(ARCH)
KDIR ?= $(lastword $(headers) $(shell ls -dv $(headers) 2>/dev/null))
fio_item := $(ARCH)-fio
else ifeq ($(ARCH)$(LLVM),arm64)
ifeq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)
$(error ARCH=arm64 needs a compiler for it: set CROSS_COMPILE, as to aarch64-linux-gnu-)
endif
endif
