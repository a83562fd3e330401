# SPDX-License-Identifier: GPL-2.0-only

test_programs += guest-agent
guest-agent.sources := tests/vm/harness/agent.c

.PHONY: harness
harness: $(out)/tests/guest-agent $(out)/vm/initramfs.cpio

$(out)/vm/initramfs.cpio: tests/vm/harness/init $(SYSROOT)/bin/busybox
	$(call announce,CPIO)
	$(Q)install -D $(SYSROOT)/bin/busybox $(out)/vm/initramfs/bin/busybox
	$(Q)install $< $(out)/vm/initramfs/init
	$(Q)(cd $(out)/vm/initramfs && find . | cpio --quiet -o -H newc -R 0:0) >$@
