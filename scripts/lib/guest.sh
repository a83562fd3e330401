# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Guests for shell scripts. The settings are variables, read when a guest boots:
#
#   KERNEL           stock, debug, rt, previous, newest or arm64
#   DISKS            the NVMe disks, each SIZE[:OPTION]...; vm/disks.py has the options
#   MEMORY, CPUS     by default 1G, and two CPUs on the debug kernel or one on the others
#   KERNEL_OPTIONS   more for the kernel's command line
#   KVM              not empty: use KVM instead of emulation
#   GUEST            which guest the functions act on: 1, the storage node, up to 4
#   GUEST_TIMEOUT    the seconds after which a command counts as hung

# shellcheck source=scripts/lib/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

export NODE=10.0.0.1 NODE6=fd00::1 HOST=10.0.0.254 HOST6=fd00::fe POOL=/mnt/pool
[[ $PATH == "$ROOT/build/bin:"* ]] || PATH=$ROOT/build/bin:$ROOT/build/tests:$PATH

# The words that run a command on the host. There are some only for a script that itself runs in a
# guest, and reaches the host's agent through the directory $HOST_AGENT.
ON_HOST=(${HOST_AGENT:+"$PYTHON" -S "$ROOT/scripts/lib/vm/channel.py" "$HOST_AGENT" 1000000})

DEFAULT_DISKS='1G 1G 1G 1G'
KERNEL_WARNING='WARNING:|BUG[: ]|Oops|UBSAN:|INFO: (task|rcu|trying)|rcu: INFO|Kernel panic'
KERNEL_WARNING+='|general protection|page allocation failure|VFS: Busy|unregister_netdevice: wait'
KERNEL_WARNING+='|Unexpected gfp|Internal error: '

# Builds all that guests need to run the given kernel.
build_for_guests() {
	local kernel_dir

	[[ $1 != arm64* ]] || { build_for_arm64_guests "$@"; return; }
	kernel_dir=$("$ROOT/scripts/prepare" "$1") || return
	make -s -C "$ROOT" -j"$(nproc)" KDIR="$kernel_dir/build" ${COVERAGE:+GCOV_PROFILE=y} \
		module-objects harness "${@:2}"
}

# make_for_arm64 ARGUMENT...: takes targets by their native names.
make_for_arm64() {
	make -s -C "$ROOT" -j"$(nproc)" ARCH=arm64 CROSS_COMPILE="$ARM64_TARGET-" \
		SYSROOT="$CACHE/arm64-system" "${@/#build/build/$ARM64_TARGET}"
}

# The host's programs are built too, as the guest's clients.
build_for_arm64_guests() {
	"$ROOT/scripts/prepare" arm64 arm64-16k >/dev/null &&
		make_for_arm64 module-objects harness user "${@:2}" &&
		make -s -C "$ROOT" -j"$(nproc)" user "${@:2}"
}

# Prints the make target of each test program that is named on standard input, or in one of the
# tests' .bash files.
test_programs_named() {
	cat - "$ROOT"/tests/*/*.bash | grep -oFf <(make -s -C "$ROOT" list-test-programs) | sort -u |
		sed 's|^|build/tests/|' || :
}

# Starts the calling script again in a network namespace of its own, with a bridge for guests. Its
# mounts are its own too. Pass it the script's arguments.
enter_private_network() {
	local as_root=() number

	if [[ ${PRIVATE_NETWORK_OF-} != "$$" ]]; then
		((EUID == 0)) || as_root=(--map-root-user)
		unshare --net --mount "${as_root[@]}" true || die "cannot make a network namespace"
		PRIVATE_NETWORK_OF=$$ exec unshare --net --mount "${as_root[@]}" "$0" "$@"
	fi
	{
		echo "link set lo up"
		echo "link add bridge0 address 52:54:00:00:00:fe type bridge mcast_snooping 0"
		for number in 1 2 3 4; do
			echo "tuntap add tap$number mode tap vnet_hdr"
			echo "link set tap$number master bridge0 mtu 9000 up"
		done
		echo "link set bridge0 mtu 1500 up"
		echo "address add $HOST/24 dev bridge0"
		echo "address add $HOST6/64 dev bridge0 nodad"
	} | ip -batch -
}

# Makes the directory that holds the guests. They and it go away when the calling script ends.
make_guest_directory() {
	GUESTS=$(mktemp -d "${TMPDIR:-/tmp}/flashnet.XXXXXX")
	export GUESTS GUESTS_OWNER=$$ SHARED=$GUESTS/shared
	mkdir "$SHARED"
	trap 'rm -rf "$GUESTS"' EXIT
}

on_host() {
	"${ON_HOST[@]}" "$@"
}

# with_input FUNCTION...: what that runs on the host gets the standard input.
with_input() {
	local ON_HOST=("${ON_HOST[@]}" ${HOST_AGENT:+--input})

	"$@"
}

guest_control() {
	on_host "$PYTHON" -S -m vm "$GUESTS/${GUEST:-1}" "$@"
}

# Boots the guest. It keeps any disks that it has.
power_on() {
	# Debian's kernels zero all that they allocate, which would hide a field that nobody sets.
	local cpus=1 options="init_on_alloc=0 ${KERNEL_OPTIONS-}"

	[[ $KERNEL != debug ]] || cpus=2
	guest_control start --owner "$GUESTS_OWNER" --kernel "$KERNEL" --number "${GUEST:-1}" \
		--cpus "${CPUS:-$cpus}" --memory "${MEMORY:-1G}" --disks "${DISKS-$DEFAULT_DISKS}" \
		--kernel-options "$options" ${KVM:+--kvm} "$@"
}

power_off() {
	guest_control stop
}

load_module() {
	guest_control load "$KERNEL"
}

# guest COMMAND...: runs a program in the guest, in the source directory, with no input.
guest() {
	on_host "$PYTHON" -S "$ROOT/scripts/lib/vm/channel.py" "$GUESTS/${GUEST:-1}" \
		"${GUEST_TIMEOUT:-180}" "$@"
}

# Like guest, but passes on this function's standard input.
guest_input() {
	with_input guest --input "$@"
}

# Like guest, but in the background. Wait for $!, or send it TERM, INT, HUP or USR1.
guest_start() {
	"${ON_HOST[@]}" "$PYTHON" -S "$ROOT/scripts/lib/vm/channel.py" "$GUESTS/${GUEST:-1}" \
		"${GUEST_TIMEOUT:-600}" "$@" 3>&- &
}

# guest_sh SCRIPT [ARGUMENT...]: runs a POSIX shell script, which stops at its first failure.
guest_sh() {
	guest dash -ec "$1" guest_sh "${@:2}"
}

drop_caches() {
	guest busybox sh -c 'sync && echo 3 >/proc/sys/vm/drop_caches'
}

# Connects the terminal to a shell in the guest.
guest_terminal() {
	local rows columns

	read -r rows columns < <(stty size)
	GUEST_TIMEOUT=1000000 guest_start dash -c "exec <>/dev/ttyS1 >&0 2>&0
		stty sane rows $rows columns $columns; TERM=$TERM PS1='node# ' exec bash --norc"
	socat -,rawer "UNIX-CONNECT:$GUESTS/${GUEST:-1}/terminal" </dev/tty &
	wait -n || :
	# shellcheck disable=SC2046 # one word for each job
	kill $(jobs -p) 2>/dev/null || :
	wait
}

# Prints what the guests' kernels have logged since forget_kernel_log.
kernel_log() {
	local log seen

	for log in "$GUESTS"/?/console.log; do
		[[ -e $log ]] || continue
		seen=0
		[[ ! -e $log.seen ]] || seen=$(<"$log.seen")
		tail -c "+$((seen + 1))" "$log"
	done | tr -d '\r'
}

forget_kernel_log() {
	local log

	for log in "$GUESTS"/?/console.log; do
		[[ ! -e $log ]] || stat -c %s "$log" >"$log.seen"
	done
}

# Prints the log with source lines: from just before the first warning, or else its end.
show_kernel_log() {
	local log

	log=$(kernel_log)
	{
		grep -aE -m 1 -B 10 -A 150 "$KERNEL_WARNING|sysrq: Show" <<<"$log" ||
			tail -n 20 <<<"$log"
	} | with_input guest_control symbolize "$KERNEL"
}

# Fails if a kernel has warned or a command has hung.
guests_are_sound() {
	! compgen -G "$GUESTS/?/hung" >/dev/null && ! kernel_log | grep -aE "$KERNEL_WARNING" >/dev/null
}
