#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: run.sh PROBE HEADERS COMPILER [FLAG...]
#
# Prints the definition of the probe's form that compiles; probe.h explains probes. HEADERS says
# in messages whose headers the flags lead to.
set -eu

probe=$1 headers=$2
shift 2
set -- "$@" -include "${0%/*}/probe.h" -w -fsyntax-only "$probe"
interface=$(sed -n 's|^/\* Probes \(.*\) \*/$|\1|p' "$probe")

compiler_failed() {
	printf '%s\n' "$output" "FlashNet cannot probe $interface: the compiler fails on $headers" >&2
	exit 1
}

forms=$(sed -n 's/^#ifdef \(HAVE_[A-Z0-9_]*\)$/\1/p' "$probe")
for form in $forms; do
	if output=$("$@" "-D$form" 2>&1); then
		echo "#define $form 1"
		exit
	fi
	# A form that does not fit gets a complaint about one of its lines.
	case $output in
	*"${probe##*/}":[0-9]*) ;;
	*) compiler_failed ;;
	esac
done

output=$("$@" 2>&1) || compiler_failed
echo "FlashNet does not know the form that $interface has in $headers; a newer FlashNet may" >&2
exit 1
