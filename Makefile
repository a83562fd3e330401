# SPDX-License-Identifier: GPL-2.0-only
#
#   make                 flashnet.ko, build/bin and build/lib
#   make user            the programs and libraries only; needs no kernel headers
#   make module          flashnet.ko only; KDIR= picks the kernel; Kbuild explains RDMA_CORE=
#   make kernel/flash/   compile one folder of the module
#   make man             the manual pages, in build/man
#   make python          the Python package, in build/python/site
#   make tests           the test programs, in build/tests
#   make install         with PREFIX= and DESTDIR=; install-user leaves out the module
#   make uninstall
#   make deb             Debian packages, in build/deb
#   make clean
#
# V=1 shows the commands. scripts/lib/user.mk says how to declare a program, and
# scripts/lib/cross.mk how to build for another architecture.

MAKEFLAGS += --no-builtin-rules --no-print-directory
SHELL := /bin/bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/flashnet
Q := $(if $(V),,@)
announce = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-7s %s\n' $1 $@)

.PHONY: all clean FORCE
all: module user

include scripts/lib/cross.mk
include scripts/lib/module.mk scripts/lib/user.mk scripts/lib/install.mk

clean:
	rm -rf build flashnet.ko
