# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The items of scripts/prepare for arm64. Packages are only unpacked, so nothing needs root, and
# no arm64 program runs on this machine.

# The libraries to build with, and the programs that tests run in guests.
ARM64_PACKAGES=(libc6-dev libisal-dev libblkid-dev uuid-dev libjson-c-dev libsmartcols-dev libssl-dev
		libibverbs-dev librdmacm-dev libfuse3-dev libaio-dev liburing-dev libcmocka-dev
		libasan8 libubsan1
		busybox-static bash dash coreutils diffutils findutils grep sed libc-bin util-linux
		mount kmod iproute2 attr acl e2fsprogs dmsetup ibverbs-providers rdmacm-utils fio)

# Sets up ./apt, with which apt sees an empty arm64 system and leaves this machine's state alone.
configure_arm64_apt() {
	mkdir -p apt/{lists,archives}/partial
	touch apt/status
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' \
		'Created-By: Packages' | grep -F ' bookworm' | sort -u >apt/sources.list
	cat >apt/config <<-END
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "/dev/null";
		Dir::State "$PWD/apt";
		Dir::State::status "$PWD/apt/status";
		Dir::Cache "$PWD/apt";
		Dir::Cache::pkgcache "pkgcache.bin";
		Acquire::Retries "3";
		APT::Architecture "arm64";
		#clear APT::Architectures;
		APT::Architectures { "arm64"; "$(dpkg --print-architecture)"; };
	END
	apt-get -c apt/config update --error-on=any
}

# Prints the kernel's packages without what they depend on. Kbuild's helpers run on this machine.
arm64_kernel_packages() {
	local version

	version=$(apt-cache -c apt/config depends linux-image-6.12-arm64 |
		  sed -n 's/.*Depends: linux-image-\(.*\)-arm64$/\1/p')
	printf '%s\n' linux-{image,headers}-"${version:?}"-arm64{,-16k} "linux-headers-$version-common" \
		"linux-kbuild-$version:$(dpkg --print-architecture)"
}

build_arm64-system() {
	local name kernel_packages

	find . -mindepth 1 -delete
	configure_arm64_apt
	apt-get -c apt/config install -y --download-only --no-install-recommends "${ARM64_PACKAGES[@]}"
	mapfile -t kernel_packages < <(arm64_kernel_packages)
	env -C apt/archives apt-get -c ../config download "${kernel_packages[@]}"

	for name in bin lib sbin; do
		mkdir -p "usr/$name"
		ln -s "usr/$name" "$name"
	done
	for name in apt/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$name" | tar -x --keep-directory-symlink
	done
	rm -r apt

	# An absolute path would lead the compiler and Kbuild to this machine's own files.
	find usr/lib -lname '/*' | while read -r name; do
		ln -sfnr "$PWD$(readlink "$name")" "$name"
	done
	sed -i "s|^include /|include $PWD/|" usr/src/linux-headers-*-arm64*/Makefile
}

# pack_arm64_kernel FLAVOUR
pack_arm64_kernel() {
	local system=$CACHE/arm64-system release

	release=$(basename "$system"/lib/modules/*-"$1")
	find . -mindepth 1 -delete
	ln -s "$system/usr/src/linux-headers-$release" build
	cp -r "$CACHE/linux/drivers/infiniband/sw/siw" siw
	[[ -e $system/lib/modules/$release/modules.dep ]] || depmod -b "$system" "$release"
	# The image is not compressed.
	cp "$system/boot/vmlinuz-$release" vmlinux
	OBJCOPY=$ARM64_TARGET-objcopy pack_kernel "$system" "$release"
}

build_arm64() {
	pack_arm64_kernel arm64
}

build_arm64-16k() {
	pack_arm64_kernel arm64-16k
}

build_arm64-fio() {
	find . -mindepth 1 -delete
	cp -r "$CACHE"/fio/* .
	./configure --disable-native --cpu=aarch64 --cc="$ARM64_TARGET-gcc" \
		--extra-cflags="--sysroot=$CACHE/arm64-system"
}

prepare_arm64() {
	command -v "$ARM64_TARGET-gcc" >/dev/null || die "no compiler for arm64; run scripts/setup long"
	case $1 in
	arm64-system)
		cached "$1" "$(sha256sum <<<"${ARM64_PACKAGES[*]}") $(date +%Y-%m)"
		;;
	arm64-fio)
		prepare fio
		prepare arm64-system
		cached "$1" "$(cat "$CACHE"/{fio,arm64-system}.key | sha256sum)"
		;;
	*)
		prepare linux
		prepare arm64-fio
		cached "$1" "$(cat "$CACHE/arm64-system.key" "$MODULE_LIST" | sha256sum)"
		;;
	esac
}
