# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Debian systems in a directory, made from the mirror that this machine uses. These need root.

mirror_of() {
	apt-get indextargets --format '$(REPO_URI)' "Codename: $1" 'Created-By: Packages' | sed -n 1p
}

# in_root DIRECTORY COMMAND...: the source tree is there too, at its own path.
in_root() {
	unshare --mount bash -ec 'mkdir -p "$0$ROOT"; mount --bind "$ROOT" "$0$ROOT"
		mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
		DEBIAN_FRONTEND=noninteractive LC_ALL=C TMPDIR=/tmp exec chroot "$0" "$@"' "$@"
}

# make_root DIRECTORY SUITE SOURCE: a minimal system, with one more line in its sources.list.
make_root() {
	((EUID == 0)) || die "making a Debian system needs root"
	command -v debootstrap >/dev/null || die "no debootstrap; run scripts/setup long"
	debootstrap --variant=minbase --include=ca-certificates "$2" "$1" "$(mirror_of bookworm)"
	echo "$3" >>"$1/etc/apt/sources.list"
	apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$1/etc/apt/apt.conf.d/proxy" || :
	echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/unsafe-io"
	# Installing a package must start nothing on this machine.
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d"
	in_root "$1" apt-get update
	# Guests have an initramfs of their own.
	in_root "$1" dpkg-divert --no-rename /usr/sbin/update-initramfs
	ln -s /bin/true "$1/usr/sbin/update-initramfs"
}
