# SPDX-License-Identifier: GPL-2.0-only
#
# Rules for user space. The .mk files under user/ and tests/ add names to these lists:
#
#   programs        build/bin/NAME
#   libraries       build/lib/NAME, a shared object
#   test_programs   build/tests/NAME; each tests/vm/programs/NAME.c is one already
#   unit_tests      build/tests/unit/NAME; each tests/unit/NAME.c is one already
#   fuzzers         build/tests/NAME, for libFuzzer; each tests/fuzz/X.c is one already, fuzz-X
#   archives        code that others use, compiled in the flavour of each user
#
# and describe each name:
#
#   NAME.sources    C files
#   NAME.uses       archives and libraries; an archive passes on its cflags, libs and uses
#   NAME.cflags, NAME.ldflags, NAME.libs
#   NAME.flavour    plain, or sanitized (ASan and UBSan; the default for unit tests)
#   NAME.soname     for a library; one without sources takes all of its archives' code

CFLAGS ?= -O2 -g
base_cflags := -std=gnu11 -D_GNU_SOURCE -pthread -fno-strict-aliasing -Wall -Wextra \
	-Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers \
	-Wmissing-prototypes -Wstrict-prototypes \
	-Ikernel/include -Iuser/platform
flavours := plain sanitized fuzzed
plain_flags := -fPIC -fno-semantic-interposition
sanitized_flags := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
fuzzed_flags := $(sanitized_flags) -fsanitize=fuzzer-no-link -w
compiler = $(if $(filter fuzzed,$1),clang,$(CC) $(SYSROOT:%=--sysroot=%))

# fio has no development package: the engine needs a configured source tree of the same version.
FIO_SOURCE ?= $(CACHE)/$(fio_item)
FIO_CFLAGS := -isystem $(FIO_SOURCE) -include $(FIO_SOURCE)/config-host.h

# The part of the module that also runs in user space.
archives := core
core.sources := $(wildcard kernel/flash/*.c kernel/flash/*/*.c contigfs/core/*.c user/platform/*.c)
core.cflags := -DPLATFORM_RUNTIME
core.libs := -lisal

unit_tests := $(basename $(notdir $(wildcard tests/unit/*.c)))
$(foreach name,$(unit_tests),$(eval $(name).sources := tests/unit/$(name).c))
test_programs := $(basename $(notdir $(wildcard tests/vm/programs/*.c)))
$(foreach name,$(test_programs),$(eval $(name).sources := tests/vm/programs/$(name).c))
fuzzers := $(addprefix fuzz-,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
$(foreach name,$(fuzzers),$(eval $(name).sources := tests/fuzz/$(name:fuzz-%=%).c))

include $(wildcard user/*/*.mk tests/*/*.mk)

$(foreach name,$(unit_tests),$(eval $(name).uses ?= core) \
	$(eval $(name).flavour ?= sanitized) $(eval $(name).libs += -lcmocka -lisal))
$(foreach name,$(fuzzers),$(eval $(name).flavour := fuzzed) \
	$(eval $(name).ldflags += -fsanitize=fuzzer))

ifeq ($(wildcard $(FIO_SOURCE)/config-host.h),)
left_out := $(filter fio-flashnet.so,$(libraries))
libraries := $(filter-out $(left_out),$(libraries))
endif

flavour_of = $(or $($1.flavour),plain)
used_by = $(foreach used,$($1.uses),$(used) $(if $(filter $(used),$(archives)),$(call used_by,$(used))))
archives_of = $(sort $(filter $(archives),$(call used_by,$1)))
inherited = $(foreach name,$1 $(call archives_of,$1),$($(name).$2))
cflags_of = $(base_cflags) $(call inherited,$1,cflags) $(CPPFLAGS) $(CFLAGS)
objects_of = $($1.sources:%.c=$(out)/obj/$2/$1/%.o)
whole = -Wl,--whole-archive $1 -Wl,--no-whole-archive

# $(call object_rules,NAME,FLAVOUR). The recipe file changes when the flags or the sources do.
define object_rules
$(out)/obj/$2/$1/recipe: FORCE | $(out)/obj/$2/$1/
	$$(call update_file,$$@,$(call compiler,$2) $$(call cflags_of,$1) $$($2_flags))
$(out)/obj/$2/$1/inputs: FORCE | $(out)/obj/$2/$1/
	$$(call update_file,$$@,$$($1.sources) $$($1.uses) $$($1.ldflags) $$($1.libs) $$(LDFLAGS))
$(out)/obj/$2/$1/:
	$$(Q)mkdir -p $$@
$(call objects_of,$1,$2): $(out)/obj/$2/$1/%.o: %.c $(out)/obj/$2/$1/recipe
	$$(call announce,CC)
	$$(Q)mkdir -p $$(@D)
	$$(Q)$(call compiler,$2) $$(call cflags_of,$1) $$($2_flags) -MMD -MP -c -o $$@ $$<
-include $(wildcard $(patsubst %.o,%.d,$(call objects_of,$1,$2)))
endef
differ = $(subst x$1,,x$2)$(subst x$2,,x$1)
update_file = $(if $(call differ,$(strip $(file <$1)),$(strip $2)),$(file >$1,$(strip $2)))

# $(call archive_rules,NAME,FLAVOUR)
define archive_rules
$(call object_rules,$1,$2)
$(out)/obj/$2/$1.a: $(call objects_of,$1,$2) $(out)/obj/$2/$1/inputs
	$$(Q)rm -f $$@
	$$(Q)$$(AR) qcs $$@ $$(filter %.o,$$^)
endef

# $(call link_rules,NAME,FLAVOUR,OUTPUT,FLAGS)
define link_rules
$(call object_rules,$1,$2)
$3: $(call objects_of,$1,$2) $(out)/obj/$2/$1/inputs \
    $(patsubst %,$(out)/obj/$2/%.a,$(call archives_of,$1)) \
    $(addprefix $(out)/lib/,$(filter-out $(archives),$(call used_by,$1)))
	$$(call announce,LD)
	$$(Q)mkdir -p $$(@D)
	$$(Q)$(call compiler,$2) -pthread $$(CFLAGS) $$($2_flags) $4 $$(LDFLAGS) $$($1.ldflags) -o $$@ \
		$$(filter %.o,$$^) -Wl,--start-group \
		$$(if $$($1.sources),$$(filter %.a,$$^),$$(call whole,$$(filter %.a,$$^))) \
		-Wl,--end-group $$(if $$(filter %.so,$$^),$$(rpath) -L$(out)/lib) \
		$$(patsubst $(out)/lib/%,-l:%,$$(filter %.so,$$^)) $$(call inherited,$1,libs)
	$(if $($1.soname),$$(Q)ln -sf $1 $(out)/lib/$($1.soname))
endef
rpath := -Wl,-rpath,'$$ORIGIN/../lib:$$ORIGIN/../../lib'
shared = -shared $(addprefix -Xlinker -soname=,$($1.soname))
link = $(foreach name,$1,$(eval $(call link_rules,$(name),$(call flavour_of,$(name)),$2/$(name),$\
	$(if $3,$$(call shared,$(name))))))

$(foreach name,$(archives),$(foreach flavour,$(flavours), \
	$(eval $(call archive_rules,$(name),$(flavour)))))
$(call link,$(programs),$(out)/bin)
$(call link,$(libraries),$(out)/lib,shared)
$(call link,$(test_programs),$(out)/tests)
$(call link,$(unit_tests),$(out)/tests/unit)
$(call link,$(fuzzers),$(out)/tests)

.PHONY: user tests test-programs unit-tests fuzzers list-test-programs list-flags

user: $(programs:%=$(out)/bin/%) $(libraries:%=$(out)/lib/%)
	$(if $(left_out),@echo "Left out $(left_out): run 'scripts/prepare $(fio_item)' or set FIO_SOURCE.")

tests: test-programs unit-tests fuzzers
test-programs: $(test_programs:%=$(out)/tests/%)
unit-tests: $(unit_tests:%=$(out)/tests/unit/%)
fuzzers: $(fuzzers:%=$(out)/tests/%)

list-test-programs:
	@printf '%s\n' $(test_programs)

# One line for each source: its path, then its flags.
list-flags:
	@: $(foreach name,$(archives) $(programs) $(libraries) $(test_programs) $(unit_tests) \
		$(fuzzers), \
		$(foreach source,$($(name).sources),$(info $(source) $(call cflags_of,$(name)))))
