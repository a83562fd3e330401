# SPDX-License-Identifier: GPL-2.0-only
# Manual pages, installation and packages.

version := $(shell sed -n 's/.*FLASHNET_VERSION\s*"\(.*\)"/\1/p' kernel/include/version.h)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
# mount(8) does not look for its helpers in /usr/local.
HELPERDIR ?= $(SBINDIR:/usr/local/%=/usr/%)
MODULEDIR ?= /lib/modules/$(release)/updates

pages := $(patsubst Documentation/man/%.scd,build/man/%,$(wildcard Documentation/man/*.scd))
functions := $(shell sed -n 's/^\s*\(flashnet_.*\);/\1/p' user/lib/libflashnet.map)
soname := $(libflashnet.so.soname)

build/man/%: Documentation/man/%.scd
	$(call announce,MAN)
	$(Q)mkdir -p $(@D)
	$(Q)scdoc <$< >$@

# $(call user_files,ACTION) expands $(call ACTION,HOW,SOURCE,DESTINATION) for each installed file.
define newline


endef
into = $(foreach file,$3,$(call $1,$2,$(file),$4/$(notdir $(file)))$(newline))
define user_files
$(call into,$1,program,$(out)/bin/flashnet,$(BINDIR))
$(call into,$1,program,$(addprefix $(out)/bin/,$(filter mount.%,$(programs))),$(HELPERDIR))
$(call into,$1,program,$(addprefix $(out)/bin/,$(filter-out flashnet mount.%,$(programs))),$(SBINDIR))
$(call $1,data,$(out)/lib/libflashnet.so,$(LIBDIR)/libflashnet.so.$(version))
$(call $1,link,libflashnet.so.$(version),$(LIBDIR)/$(soname))
$(call $1,link,$(soname),$(LIBDIR)/libflashnet.so)
$(call $1,template,user/lib/flashnet.pc.in,$(LIBDIR)/pkgconfig/flashnet.pc)
$(call into,$1,data,user/lib/include/flashnet.h $(wildcard kernel/include/uapi/*.h),$(INCLUDEDIR))
$(call into,$1,data,$(addprefix $(out)/lib/,$(filter fio-%,$(libraries))),$(LIBDIR)/flashnet)
$(call into,$1,template,$(wildcard user/*/*.service user/*/*.timer),$(UNITDIR))
$(call into,$1,template,$(wildcard user/*/*.rules),$(UDEVDIR))
$(call into,$1,data,$(wildcard user/fio/examples/*),$(DATADIR)/flashnet/fio)
$(foreach file,$(wildcard user/*/*.bash-completion),$(call $1,data,$(file),$\
	$(DATADIR)/bash-completion/completions/$(basename $(notdir $(file))))$(newline))
$(foreach page,$(pages),$(call into,$1,data,$(page),$(DATADIR)/man/man$(subst .,,$(suffix $(page)))))
$(foreach name,$(functions),$(call $1,link,libflashnet.3,$(DATADIR)/man/man3/$(name).3)$(newline))
endef

place = $(Q)$(call place_$1,$2,'$(DESTDIR)$3')
place_program = install -D -m 755 $1 $2
place_data = install -D -m 644 $1 $2
place_link = ln -sf $1 $2
place_template = sed 's|/usr/sbin/|$(SBINDIR)/|; s|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; \
	s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(version)|' $1 | $(call place_data,/dev/stdin,$2)
remove = $(Q)rm -f '$(DESTDIR)$3'
# A staged tree, or a user's own, has no caches to refresh.
on_system = $(if $(DESTDIR),,$(Q)((EUID)) || $1)

.PHONY: man install install-user install-module install-dkms uninstall deb

man: $(pages)

install: install-user install-module

install-user: user man
	$(call user_files,place)
	$(call on_system,ldconfig)

install-module: module
	$(call place,data,$(module_file),$(MODULEDIR)/flashnet.ko)
	$(call on_system,depmod $(release))

install-dkms:
	$(Q)$(list_module_files) | \
		xargs -I {} install -D -m 644 {} '$(DESTDIR)/usr/src/flashnet-$(version)/{}'

uninstall:
	$(call user_files,remove)
	$(Q)rm -rf '$(DESTDIR)$(LIBDIR)/flashnet' '$(DESTDIR)$(DATADIR)/flashnet'
	$(call on_system,ldconfig)
ifneq ($(release),)
	$(call remove,,,$(MODULEDIR)/flashnet.ko)
	$(call on_system,depmod $(release))
endif

# dpkg-buildpackage cleans its tree and writes beside it, so it gets a copy.
deb:
	$(if $(target),$(error Cross-build packages with dpkg-buildpackage --host-arch))
	$(Q)rm -rf build/deb
	$(Q)mkdir -p build/deb/source
	$(Q)cp -a $(filter-out build flashnet.ko,$(wildcard *)) build/deb/source
	$(Q)cd build/deb/source && env -u MAKEFLAGS -u MAKELEVEL FIO_SOURCE='$(abspath $(FIO_SOURCE))' \
		dpkg-buildpackage --build=binary --no-sign
	$(Q)rm -rf build/deb/source
