# SPDX-License-Identifier: GPL-2.0-only
# The probes and the choice of an RDMA core, with plain Kbuild on a module of two empty files.

bats_require_minimum_version 1.5.0
load ../../scripts/lib/common.sh

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	RELEASE=$(stock_release)
	mkdir -p kernel/{include,probes/rdma,verbs} headers/linux
	cp "$ROOT/Kbuild" .
	cp "$ROOT"/kernel/probes/{run.sh,probe.h} kernel/probes
	touch kernel/{main.c,verbs/device.c,include/compat{,_rdma}.h}
	add_probe novelty linux/version.h
}

# add_probe NAME HEADER: a probe for a constant that no kernel has.
add_probe() {
	sed "s|linux/workqueue.h|$2|; s/WQ_PERCPU/NOVELTY/" "$ROOT/kernel/probes/wq_percpu.c" \
		>"kernel/probes/$1.c"
}

kbuild() {
	env -u MAKEFLAGS -u MAKELEVEL make --no-print-directory -C "/lib/modules/$RELEASE/build" \
		M="$PWD" OFED_ROOT="$PWD/ofed" "$@"
}

# probe COMPILER HEADER_TEXT
probe() {
	echo "$2" >headers/linux/workqueue.h
	sh kernel/probes/run.sh "$ROOT/kernel/probes/wq_percpu.c" 'these headers' "$1" -Iheaders
}

# make_vendor DIRECTORY: a core that has what the probe asks for, if its compat header came first.
make_vendor() {
	mkdir -p "$1"/include/{rdma,linux}
	touch "$1/Module.symvers"
	echo '#define BACKPORTED NOVELTY' >"$1/include/linux/compat-2.6.h"
	echo 'enum { BACKPORTED };' >"$1/include/rdma/ib_verbs.h"
	add_probe rdma/core rdma/ib_verbs.h
}

@test "a probe follows the headers, with gcc and with clang" {
	for compiler in gcc clang; do
		[[ $(probe $compiler 'enum { WQ_PERCPU };') == '#define HAVE_WQ_PERCPU 1' ]]
		[[ $(probe $compiler '') == '#define HAVE_WQ_PERCPU_BY_DEFAULT 1' ]]
		run -1 probe $compiler '#define WQ_PERCPU "a new form" +'
		[[ $output == 'FlashNet does not know the form that WQ_PERCPU has in these headers;'* ]]
		[[ ${#lines[@]} == 1 ]]
	done
}

@test "a failing compiler is not taken for a missing interface" {
	# shellcheck disable=SC2016 # for that script
	printf '#!/bin/sh\ncase $* in *-DHAVE_WQ_PERCPU) kill -9 $$;; esac; exec cc "$@"\n' >flaky
	chmod +x flaky
	for compiler in false ./missing ./flaky; do
		run -1 probe $compiler ''
		[[ ${lines[-1]} == 'FlashNet cannot probe WQ_PERCPU: the compiler fails'* ]]
	done
	run -1 probe cc '#include <lost.h>'
	[[ $output == *'lost.h: No such file'*'the compiler fails'* ]]
}

@test "answers are kept until a probe, a header or the flags change, and make clean asks nothing" {
	touch headers/changing.h
	add_probe novelty "$PWD/headers/changing.h"
	[[ $(kbuild kernel/main.o) == *PROBE*CC* ]]
	[[ $(kbuild kernel/main.o) != *@(PROBE|CC)* ]]

	touch kernel/probes/novelty.c
	run -0 kbuild kernel/main.o
	[[ $output == *PROBE* && $output != *CC* ]]

	echo 'enum { NOVELTY };' >headers/changing.h
	[[ $(kbuild kernel/main.o) == *PROBE*CC* ]]
	grep -w HAVE_NOVELTY probed/kernel_forms.h
	[[ $(kbuild kernel/main.o KCFLAGS=-DOTHER) == *PROBE* ]]

	[[ $(kbuild clean RDMA_CORE=/removed) != *PROBE* ]]
	[[ ! -e probed ]]
}

@test "a kernel without the RDMA core gets no device, and no probes for it" {
	add_probe rdma/core missing.h
	run -0 kbuild flashnet.mod kernel/main.o CONFIG_INFINIBAND_USER_ACCESS=
	[[ $output == *'without the RDMA device'* && $(<flashnet.mod) != *verbs* ]]
	run -2 kbuild CONFIG_INFINIBAND_USER_ACCESS= RDMA_CORE=kernel
	[[ $output == *'needs a kernel with CONFIG_INFINIBAND_USER_ACCESS'* ]]
}

@test "a vendor's core for this kernel is found and probed, unless the kernel's is asked for" {
	make_vendor "ofed/$(uname -m)/$RELEASE"
	[[ $(kbuild kernel/verbs/device.o) == *"against the RDMA core in $PWD/ofed/"* ]]
	grep -w HAVE_NOVELTY probed/rdma_forms.h
	kbuild kernel/verbs/device.o RDMA_CORE=kernel
	grep -w HAVE_NOVELTY_BY_DEFAULT probed/rdma_forms.h
}

@test "a vendor's core for another kernel is pointed out, and refused if it is asked for" {
	make_vendor "ofed/$(uname -m)/6.1.0-9-other"
	rm kernel/probes/rdma/core.c
	ln -s "$(uname -m)/6.1.0-9-other" ofed/default
	[[ $(kbuild kernel/main.o) == *"kernel's RDMA core; $PWD/ofed has none for $RELEASE"* ]]
	run -2 kbuild RDMA_CORE="$PWD/ofed/default"
	[[ $output == *"is for Linux 6.1.0-9-other, and this is $RELEASE"* ]]
	for core in '' no ofed/default "$PWD/headers"; do
		run -2 kbuild RDMA_CORE="$core"
		[[ $output == *'RDMA_CORE must be auto, kernel, none, or the full path'* ]]
	done
}

@test "DKMS and Kbuild take every kernel from 6.12 on" {
	# shellcheck source=/dev/null
	pattern=$(. "$ROOT/debian/flashnet-dkms.dkms" && echo "$BUILD_EXCLUSIVE_KERNEL")
	for version in 6.12 6.14 6.18 7.0 7.10 10.1; do
		[[ $version.0-1-generic =~ $pattern ]]
		make -s -f Kbuild VERSION="${version%.*}" PATCHLEVEL="${version#*.}" Kbuild
	done
	for version in 5.15 6.1 6.2 6.11; do
		[[ ! $version.0-1-generic =~ $pattern ]]
		run -2 make -s -f Kbuild VERSION="${version%.*}" PATCHLEVEL="${version#*.}" Kbuild
	done
}
