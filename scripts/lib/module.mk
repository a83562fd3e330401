# SPDX-License-Identifier: GPL-2.0-only
#
# Linux 6.12 builds an external module only inside its source directory. So each kernel gets a
# tree of links to the sources, build/module/RELEASE, and the builds do not disturb each other.

# The running kernel if it is new enough, or else the newest one that has headers.
running := /lib/modules/$(shell uname -r)/build
supported := $(shell printf '%s\n' /lib/modules/6.12 $(wildcard /lib/modules/*/build) | \
		     sort -V | sed '0,\|/6\.12$$|d')
KDIR ?= $(or $(filter $(running),$(supported)),$(lastword $(supported)),$(running))

release := $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
module_dir := $(CURDIR)/$(out)/module/$(release)
module_file := $(if $(target),$(out)/)flashnet.ko
module_sources := $(filter-out kernel/probes/%,$(wildcard kernel/*/*.c kernel/*/*/*.c \
	contigfs/*.c contigfs/*/*.c))
folders := $(sort $(dir $(module_sources)))
list_module_files := find Kbuild kernel contigfs -name Kbuild -o -name '*.[ch]' -o -name '*.sh'

# -g lets the test harness turn a stack trace into line numbers, whatever the kernel's options.
# Two runs of Kbuild at once would both write the probes' answers.
kbuild = flock $(module_dir) $(MAKE) -C $(KDIR) M=$(module_dir) KCFLAGS='-g $(KCFLAGS)' $1 2>&1 | \
	 sed -u 's|$(module_dir)/||g'

.PHONY: module module-objects module-links $(folders)

module: module-objects
	$(Q)cp $(module_dir)/flashnet.ko $(module_file)

module-objects: module-links
	$(Q)+$(call kbuild,$(or $(objects),modules))

$(folders): module-links
	$(Q)+$(call kbuild,$(patsubst %.c,%.o,$(wildcard $@*.c $@*/*.c)))

kernel/%.o: module-links
	$(Q)+$(call kbuild,$@)

contigfs/%.o: module-links
	$(Q)+$(call kbuild,$@)

module-links:
	$(if $(release),,$(error No kernel headers in $(KDIR): install them, or set KDIR))
	$(Q)mkdir -p $(module_dir)
	$(Q)find $(module_dir) -xtype l -delete
	$(Q)$(list_module_files) | while read -r file; do \
		[ -L $(module_dir)/$$file ] && continue; \
		mkdir -p $(module_dir)/$$(dirname $$file); \
		ln -s $(CURDIR)/$$file $(module_dir)/$$file; \
	done
