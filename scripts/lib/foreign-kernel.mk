# SPDX-License-Identifier: GPL-2.0-only
#
# Stands in for the build directory of a kernel that lives in another Debian system, and runs its
# Kbuild there. ./include leads to that kernel's headers. M, and what its links lead to, is mounted
# at the same path.

headers := $(realpath include)
system := $(firstword $(subst /usr/src/, ,$(headers)))
tree := $(dir $(realpath $(firstword $(wildcard $(M)/Kbuild $(M)/Makefile))))

.PHONY: forward
$(MAKECMDGOALS): forward
	@:

forward:
	@+mkdir -p $(system)$(tree) && unshare --mount sh -ec ' \
		mount --bind $(tree) $(system)$(tree); \
		mount --rbind /dev $(system)/dev; mount --rbind /proc $(system)/proc; \
		chroot $(system) make -C $(dir $(headers:$(system)%=%)) $(MAKECMDGOALS)'
