# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Paths and small helpers that every script shares.

ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/flashnet
PATH=$PATH:/usr/sbin:/sbin
export ROOT CACHE

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

note() {
	echo "${0##*/}: $*" >&2
}

# Prints the calling script's opening comment, which doubles as its help text.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0"
}

# Prints the release of the newest 6.12 kernel that is installed along with its headers.
stock_release() {
	local image release

	for image in $(printf '%s\n' /boot/vmlinuz-6.12.* | sort -rV); do
		release=${image#/boot/vmlinuz-}
		if [[ -d /lib/modules/$release/build ]]; then
			echo "$release"
			return
		fi
	done
	die "no Linux 6.12 with headers is installed; run scripts/setup"
}

ARM64_TARGET=aarch64-linux-gnu

# Debian's own Python, whatever else is first on the path.
PYTHON=/usr/bin/python3
export PYTHONPATH=$ROOT/scripts/lib
