# SPDX-License-Identifier: GPL-2.0-only

test_programs += guest-agent
guest-agent.sources := tests/vm/harness/agent.c

.PHONY: harness
harness: build/tests/guest-agent build/vm/initramfs.cpio

build/vm/initramfs.cpio: tests/vm/harness/init /bin/busybox
	$(call announce,CPIO)
	$(Q)install -D /bin/busybox build/vm/initramfs/bin/busybox
	$(Q)install $< build/vm/initramfs/init
	$(Q)(cd build/vm/initramfs && find . | cpio --quiet -o -H newc -R 0:0) >$@
