# SPDX-License-Identifier: GPL-2.0-only
# mkfs.contigfs and fsck.contigfs on image files.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	truncate -s 64M one two
}

@test "mkfs offers at least 80% of 16 GiB and more, and the spare can be set" {
	local size

	for size in 16G 4T; do
		truncate -s "$size" one
		[[ $(mkfs.contigfs -f one) =~ ([0-9]+)%\ of\ the\ raw ]]
		((BASH_REMATCH[1] >= 80))
	done
	[[ $(mkfs.contigfs -f -z 16G -s 50 one) =~ 16.0\ GiB.*\ (4[5-9]|50)%\ of\ the\ raw ]]
}

@test "a pool has up to 32 members, in any order" {
	truncate -s 16M member{1..33}
	run -1 mkfs.contigfs member{1..33}
	[[ $output == *'at most 32'* ]]
	mkfs.contigfs -q member{1..32}
	fsck.contigfs member{32..1}
}

@test "mkfs names what is wrong with its arguments" {
	local arguments message

	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086 # one word for each argument
		run ! mkfs.contigfs $arguments
		[[ $output == *"$message"* ]]
	done <<-END
		-s 0 one|the spare '0'
		-S 48 one|the segment size '48'
		-z 1X one|the size '1X'
		-z 1G one|one has only
		-o root one|the owner 'root'
		one ./one|the same device
		absent|absent: No such file
		/dev/null|not a block device
	END
}

@test "a refused mkfs erases nothing" {
	mkfs.ext4 -q one
	truncate -s 8K tiny
	cp one before
	run -1 mkfs.contigfs two one
	run -1 mkfs.contigfs -f one tiny
	cmp one before
	cmp -n 64M two /dev/zero
}

@test "fsck has fsck's exit codes, and changes nothing without -y" {
	run -16 fsck.contigfs -n -y one
	run -8 fsck.contigfs one
	mkfs.contigfs -q one
	run -0 fsck.contigfs one
	# The magic number of every metadata block.
	sed -i s/CNGF/rust/g one
	cp one before
	run -0 fsck.contigfs -p one
	run -4 fsck.contigfs -n one
	cmp one before
	run -1 fsck.contigfs -y one
	run -0 fsck.contigfs -n one
}
