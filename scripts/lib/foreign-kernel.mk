# SPDX-License-Identifier: GPL-2.0-only
#
# Stands in for the build directory of a kernel that needs the compiler of the trixie system, and
# runs its Kbuild there. ./include leads to that kernel's headers. M, what its links lead to, and
# a kernel that is unpacked in ../system are mounted at the same paths.

headers := $(realpath include)
system := $(realpath ../../trixie)
tree := $(dir $(realpath $(firstword $(wildcard $(M)/Kbuild $(M)/Makefile))))
mounts := $(tree) $(realpath ../system)

.PHONY: forward
$(MAKECMDGOALS): forward
	@:

forward:
	@+mkdir -p $(mounts:%=$(system)%) && unshare --mount sh -ec ' \
		$(foreach path,$(mounts),mount --bind $(path) $(system)$(path);) \
		mount --rbind /dev $(system)/dev; mount --rbind /proc $(system)/proc; \
		chroot $(system) make -C $(dir $(headers:$(system)%=%)) $(MAKECMDGOALS)'
