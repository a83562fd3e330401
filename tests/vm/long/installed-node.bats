# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# The administration page, word for word, on a Debian 12 with systemd. Each test continues the last.

bats_require_minimum_version 1.5.0
load ../loads

DISKS='256M 256M'
CPUS=2
MEMORY=2G
DKMS_TIMEOUT=3600 # emulated, a build takes 15 minutes and each depmod 20 seconds
PAGE=$ROOT/Documentation/administration.md

setup_file() {
	[[ $KERNEL == stock ]] || return 0
	make -s -C "$ROOT" deb >/dev/null
	discard_guests
	rm -rf "$WORK"
	mkdir -p "$GUESTS/1" "$WORK"
	cp --sparse=always "$CACHE/installed/system.raw" "$GUESTS/1"
	cp "$ROOT"/build/deb/*.deb "$ROOT/build/tests/guest-agent" "$SHARED"
}

setup() {
	[[ $KERNEL == stock ]] || skip "it brings its own kernels"
	forget_kernel_log
}

teardown_file() {
	discard_guests
}

# boot VERSION
boot() {
	local images=("$CACHE/installed/vmlinuz-$1".*)

	KERNEL=installed power_on --release "${images[0]##*/vmlinuz-}"
	guest systemctl is-system-running --wait
	guest udevadm settle
}

is_off() {
	! GUEST_TIMEOUT=5 guest true 2>/dev/null && kernel_log | grep -q 'reboot: Restarting system'
}

reboot_into() {
	guest systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl reboot
	eventually is_off
	boot "$1"
}

# follow NUMBER: runs that block of the page's commands.
follow() {
	local commands

	commands=$(awk -v wanted="$1" '/^```/ { inside = !inside; block += inside; next }
		inside && block == wanted' "$PAGE")
	[[ $commands ]]
	GUEST_TIMEOUT=$DKMS_TIMEOUT guest_sh "cd /shared; $commands"
}

serves() {
	[[ $(flashnet cat "$NODE/hello.txt") == hello ]]
}

@test "the packages install on Linux 6.1, and DKMS builds the module for 6.12" {
	boot 6.1
	follow 1
	guest dkms status flashnet | grep -E ', 6\.12\..*: installed$'
	guest_sh 'modinfo -k $(basename /lib/modules/6.12.*) -F signer flashnet' | grep DKMS
	guest test -s /var/lib/dkms/mok.pub
}

@test "the kernel's hooks pass over 6.1 with headers, and install the module for 6.12" {
	GUEST_TIMEOUT=$DKMS_TIMEOUT guest_sh 'old=$(uname -r) new=$(basename /lib/modules/6.12.*)
		mkdir -p "/lib/modules/$old/build/include"
		for hooks in /etc/kernel/postinst.d /etc/kernel/header_postinst.d; do
			dkms uninstall "$(dkms status flashnet | cut -d, -f1)" -k "$new"
			for release in "$old" "$new" "$new"; do
				run-parts --exit-on-error --regex dkms --arg "$release" "$hooks"
			done
			dkms status flashnet -k "$new" | grep ": installed$"
		done
		rm -r "/lib/modules/$old/build"'
}

@test "on 6.12, the module loads for an RDMA link and for a mount, and a file is served" {
	reboot_into 6.12
	guest_sh 'rdma link add fn0 type flashnet netdev $(basename /sys/class/net/e*)
		rdma link delete fn0; rmmod flashnet'
	follow 2
	follow 3
	serves
}

@test "it shuts down cleanly under a client, and serves again untouched" {
	guest cat /etc/flashnet/ckpt.key | install -m 600 /dev/stdin "$WORK/key"
	flashnet --key-file "$WORK/key" put "$PAGE" "$NODE/ckpt/page"
	guest_sh 'mkdir /srv/pool/open; flashnet-ctl register /srv/pool/open --write --public
		flashnet-ctl save'
	guest systemctl show -p After flashnet | grep -F srv-pool.mount
	start_load open/busy -f
	await_lines 3 synced
	reboot_into 6.12
	guest journalctl -b -1 >"$WORK/journal"
	grep 'Unmounted srv-pool.mount' "$WORK/journal"
	run ! grep -E 'Failed unmounting|timed out|flashnet.service: Failed' "$WORK/journal"

	eventually node_says 'map(select(.state != "waiting")) | length == 3' list
	eventually serves
	flashnet --key-file "$WORK/key" cat "$NODE/ckpt/page" | cmp - "$PAGE"
	await_lines 3 synced
	stop_loads
	check_ledgers
	node_says '.pools[0].devices | length == 2' status
}

@test "a reload applies an edited file, and the audit log reaches the journal" {
	guest_sh 'flashnet-ctl register /srv/pool/open --name unsaved
		sed -i "s/\"key_file\":/\"audit\": true, &/" /etc/flashnet/config.json
		systemctl reload flashnet; systemctl enable --now flashnet-audit'
	node_says 'all(.name != "unsaved") and any(.audit and .plaintext == false)' list
	flashnet --key-file "$WORK/key" cat "$NODE/ckpt/page" | cmp - "$PAGE"
	eventually guest_sh 'journalctl -u flashnet-audit | grep -q "open export=.ckpt. path=.page"'
}

@test "a pool is found by its UUID too, and the service can be restarted" {
	guest_sh 'systemctl stop flashnet; umount /srv/pool; fsck.contigfs -n /dev/nvme0n1
		eval "$(contigfs-probe /dev/nvme1n1)"
		sed -i "s/^LABEL=pool/UUID=$ID_FS_UUID_ENC/" /etc/fstab; systemctl daemon-reload
		flashnet-ctl restore --check; systemctl restart flashnet'
	eventually node_says '.waiting_exports | length == 3' status
	guest mount /srv/pool
	eventually serves
	guest journalctl -u flashnet | grep -i waiting
}

@test "the monthly scrub is enabled, and runs" {
	guest systemctl is-active flashnet-scrub.timer
	guest systemctl start flashnet-scrub.service
	guest journalctl -u flashnet-scrub.service | grep Checked
}

@test "removing the packages stops the service, and removes the module" {
	GUEST_TIMEOUT=$DKMS_TIMEOUT guest apt-get purge -y flashnet-dkms flashnet-tools libflashnet1
	guest umount /srv/pool
	run -0 guest find /lib/modules -name 'flashnet.ko*'
	[[ ! $output ]]
}
