# SPDX-License-Identifier: GPL-2.0-only
#
# RDMA_CORE says what the RDMA device, and the serving of exports through adapters, are built against:
#
#   auto        a vendor's core if one is installed for this kernel, or else the kernel's, or none
#   kernel      the kernel's own
#   none        nothing: both are left out
#   /DIRECTORY  a vendor's (OFED), with include/ and Module.symvers

ifneq ($(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL) \>= 6012),1)
$(error FlashNet needs Linux 6.12 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

obj-m := flashnet.o
clean-files := probed

# $(call sources_in,FOLDERS) gives paths from here, without their suffix.
sources_in = $(sort $(patsubst $(src)/%.c,%,$(filter-out %.mod.c,$(wildcard $(1:%=$(src)/%/*.c)))))

sources := $(call sources_in,kernel kernel/* kernel/*/* contigfs contigfs/*)
flashnet-y := $(addsuffix .o,$(filter-out kernel/probes/% kernel/verbs/% kernel/adapter/%,$(sources)))
verbs := $(addsuffix .o,$(filter kernel/verbs/%,$(sources)))
adapter := $(addsuffix .o,$(filter kernel/adapter/%,$(sources)))

ccflags-y := -I$(src)/kernel/include -I$(obj)/probed -D'pr_fmt(fmt)="flashnet: " fmt'
ccflags-y += -include $(src)/kernel/include/compat.h

# make clean reads no configuration, and needs none of the rest.
ifdef CONFIG_MODULES

# The RDMA core

RDMA_CORE ?= auto
OFED_ROOT ?= /usr/src/ofa_kernel

# A vendor's modules replace the kernel's, and then a module built for the kernel's cannot load.
rdma-core := $(RDMA_CORE)
ifeq ($(rdma-core),auto)
installed := $(wildcard $(OFED_ROOT)/$(UTS_MACHINE)/$(KERNELRELEASE) $(OFED_ROOT)/$(KERNELRELEASE))
rdma-core := $(firstword $(installed) $(if $(CONFIG_INFINIBAND_USER_ACCESS),kernel,none))
ifeq ($(installed),)
rdma-hint := $(if $(wildcard $(OFED_ROOT)/*),$(OFED_ROOT) has none for $(KERNELRELEASE))
endif
endif

ifeq ($(rdma-core),none)
rdma-note := without the RDMA device
else ifeq ($(rdma-core),kernel)
ifndef CONFIG_INFINIBAND_USER_ACCESS
$(error RDMA_CORE=kernel needs a kernel with CONFIG_INFINIBAND_USER_ACCESS)
endif
rdma-note := $(if $(rdma-hint),against the kernel's RDMA core)
else
vendor := $(filter /%,$(rdma-core))
ifneq ($(words $(wildcard $(vendor:=/Module.symvers) $(vendor:=/include/rdma/ib_verbs.h))),2)
$(error RDMA_CORE must be auto, kernel, none, or the full path of a directory with \
	Module.symvers and include/rdma/ib_verbs.h, and $(rdma-core) is not)
endif
# Its "default" is a link to the directory for one kernel, which is named after that kernel.
vendor-release := $(shell basename $(realpath $(vendor)) | grep -E '^[0-9]+\.[0-9]+\.[0-9]+[-+]')
ifneq ($(filter-out $(KERNELRELEASE),$(vendor-release)),)
$(error The RDMA core in $(vendor) is for Linux $(vendor-release), and this is $(KERNELRELEASE))
endif
rdma-note := against the RDMA core in $(vendor)
KBUILD_EXTRA_SYMBOLS += $(vendor)/Module.symvers
endif

ifneq ($(rdma-core),none)
flashnet-y += $(verbs)
CFLAGS_kernel/main.o := -DFLASHNET_WITH_VERBS
ifneq ($(vendor)$(CONFIG_INFINIBAND_ADDR_TRANS),)
flashnet-y += $(adapter)
CFLAGS_kernel/main.o += -DFLASHNET_WITH_ADAPTERS
CFLAGS_kernel/transport/list.o := -DFLASHNET_WITH_ADAPTERS
endif
endif

# Probes: see kernel/probes/probe.h. Each is redone when it, its command or a header changes.

answers_in = $(patsubst kernel/probes/%,$(obj)/probed/%.answer,$(call sources_in,$1))
kernel-answers := $(call answers_in,kernel/probes)
rdma-answers := $(if $(filter none,$(rdma-core)),,$(call answers_in,kernel/probes/rdma))
targets += $(patsubst $(obj)/%,%,$(kernel-answers) $(rdma-answers))

probed-headers = Linux $(KERNELRELEASE) ($(realpath $(objtree)))
quiet_cmd_probe = PROBE   $*
      cmd_probe = $(CONFIG_SHELL) $(src)/kernel/probes/run.sh $< '$(probed-headers)' \
		  $(CC) $(c_flags) >$@

$(obj)/probed/%.answer: private ccflags-y :=
$(obj)/probed/%.answer: private part-of-module := y
$(obj)/probed/%.answer: $(src)/kernel/probes/%.c $(src)/kernel/probes/run.sh FORCE
	$(call if_changed_dep,probe)

# These keep their dates while the answers stay the same, so that nothing is compiled again.
filechk_answers = cat /dev/null $(real-prereqs)

$(obj)/probed/kernel_forms.h: $(kernel-answers) FORCE
	$(call filechk,answers)

$(obj)/probed/rdma_forms.h: $(rdma-answers) FORCE
	$(call filechk,answers)
	$(if $(rdma-note),@echo "Building FlashNet $(rdma-note)$(if $(rdma-hint),; $(rdma-hint))")

$(addprefix $(obj)/,$(flashnet-y)): $(obj)/probed/kernel_forms.h
$(addprefix $(obj)/,$(verbs) kernel/main.o): $(obj)/probed/rdma_forms.h
$(addprefix $(obj)/,$(verbs)): private ccflags-y += -include $(src)/kernel/include/compat_rdma.h

# A vendor also wraps many of the kernel's other headers, so only its users get to see them.
ifdef vendor
$(rdma-answers): private probed-headers = the RDMA core in $(vendor)
$(addprefix $(obj)/,$(verbs) $(adapter)) $(rdma-answers): private LINUXINCLUDE := \
	-I$(vendor)/include -I$(vendor)/include/uapi $(LINUXINCLUDE) \
	$(addprefix -include ,$(wildcard $(vendor)/include/linux/compat-2.6.h))
endif

endif # CONFIG_MODULES
