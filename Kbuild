# SPDX-License-Identifier: GPL-2.0-only

linux := $(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL))
ifneq ($(shell expr $(linux) = 6012 \| $(linux) \>= 7003),1)
$(error FlashNet needs Linux 6.12, or 7.3 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

obj-m := flashnet.o

folders := kernel kernel/* kernel/*/* contigfs contigfs/*
sources := $(filter-out %.mod.c,$(wildcard $(folders:%=$(src)/%/*.c)))
flashnet-y := $(sort $(sources:$(src)/%.c=%.o))

subdir-ccflags-y := -I$(src)/kernel/include -D'pr_fmt(fmt)="flashnet: " fmt'
subdir-ccflags-y += -include $(src)/kernel/include/compat.h
