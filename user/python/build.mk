# SPDX-License-Identifier: GPL-2.0-only OR MIT
# pip builds the Python package, with setup.py. "make python" has it install into build/python/site.

PYTHON ?= /usr/bin/python3
python_headers = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
python_site := build/python/site

# No program uses this. It gives the linters the flags.
archives += python_native
python_native.sources := $(wildcard user/python/native/*.c)
python_native.cflags = -Iuser/lib -Iuser/lib/include -Iuser/common \
	$(if $(filter list-flags,$(MAKECMDGOALS)),-isystem $(python_headers))

.PHONY: python
python: $(python_site)/flashnet/py.typed

$(python_site)/flashnet/py.typed: setup.py pyproject.toml \
		$(wildcard user/python/flashnet/*.py* \
			   $(addsuffix /*.[ch],user/python/* user/lib user/lib/* \
				user/common user/platform kernel/wire kernel/include kernel/include/uapi))
	$(call announce,PIP)
	$(Q)rm -rf $(python_site)
	$(Q)$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation \
		--no-cache-dir --root-user-action=ignore --target $(python_site) .
	$(Q)touch $@
