# SPDX-License-Identifier: GPL-2.0-only
# Telling a damaged member from a disk that was put to another use, on image files.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	new_member
}

new_member() {
	rm -f disk
	truncate -s 64M disk
	mkfs.contigfs -q -L pool disk
}

# put OFFSET: writes standard input into the disk.
put() {
	dd of=disk bs=4k oflag=seek_bytes seek="$1" conv=notrunc status=none
}

partition() {
	printf 'o\nn\np\n1\n2048\n\nw\n' | busybox fdisk -u -C 8 -H 255 -S 63 disk >/dev/null 2>&1 || :
	[[ $(blkid -p -o value -s PTTYPE disk) == dos ]]
}

# Some formats spare the second superblock only by chance, so this puts it back.
reformat() {
	dd if=disk of=second bs=4k skip=8 count=1 status=none
	"$@" disk >/dev/null 2>&1
	put 32768 <second
}

# refused TEXT: the probe and a repair both say so, and nothing is written.
refused() {
	cp disk before
	run -1 contigfs-probe disk
	[[ $output == *"$1"* ]]
	run -8 fsck.contigfs -y disk
	[[ $output == *"$1"* ]]
	cmp disk before
}

@test "a partitioned disk is no member, nor once the table is wiped" {
	partition
	refused 'was partitioned'
	wipefs -qaf disk
	refused 'was partitioned'
}

@test "a reformatted disk is no member, nor once it is wiped" {
	local format

	for format in 'mkfs.ext4 -qF -b 4096 -E nodiscard' 'mkswap -f'; do
		new_member
		# shellcheck disable=SC2086 # a command and its options
		reformat $format
		refused 'was reformatted'
		wipefs -qa disk
		refused 'was reformatted'
	done
}

@test "a signature between or after the superblocks counts too" {
	printf '_BHRfS_M' | put $((65536 + 64))
	[[ $(wipefs disk) == *btrfs* ]]
	refused 'holds a signature (btrfs)'
}

@test "a repair does not take a disk with another format for a member that lost its superblocks" {
	truncate -s 64M other
	mkfs.contigfs -qf other disk
	head -c 64k /dev/zero | put 0
	mkswap -q disk 2>/dev/null
	cp disk before
	run -8 fsck.contigfs -y other disk
	[[ $output == *'disk: '*'holds a signature (swap)'* ]]
	cmp disk before
}

@test "a member whose first superblock is only damaged is still one" {
	local seed=${SEED-1} damage source offset length

	echo "seed $seed"
	python3 -c 'import random, sys
sys.stdout.buffer.write(random.Random(sys.argv[1]).randbytes(32768))' "$seed" >noise
	for damage in 'noise 0 1' 'noise 100 1' 'noise 446 66' 'noise 0 512' 'noise 3000 9' \
		      'noise 0 4096' 'noise 0 32768' '/dev/zero 0 512' '/dev/zero 0 4096'; do
		new_member
		read -r source offset length <<<"$damage"
		head -c "$length" "$source" | put "$offset"
		[[ $(contigfs-probe disk) == *ID_FS_LABEL=pool* ]]
		run fsck.contigfs -y disk
		((status <= 1))
		fsck.contigfs -n disk
	done
}

@test "the probe doubts a member whose start is erased, or whose end is cut off" {
	contigfs-probe --json disk | jq -en 'input | .doubtful == false'
	truncate -s 32M disk
	contigfs-probe --json disk | jq -en 'input | .doubtful'
	new_member
	head -c 512 /dev/zero | put 0
	[[ $(contigfs-probe disk) == *CONTIGFS_DOUBTFUL=1 ]]
}

@test "a signature where users' data lies does not cost the pool" {
	printf 'SKUL\xba\xbe\0\2' | put $((4 << 20))
	[[ $(wipefs disk) == *crypto_LUKS* ]]
	contigfs-probe disk
	fsck.contigfs -n disk
}

# md_trailer: an md superblock of version 0.90, for a disk of 64 MiB.
md_trailer() {
	python3 -c 'import struct, sys
sys.stdout.buffer.write(struct.pack("<9I", 0xa92b4efc, 0, 90, 0, 0, 1, 1, 1, 65472).ljust(4096, b"\0"))'
}

@test "an md superblock counts where the pool has never written" {
	md_trailer | put $(((64 << 20) - 65536))
	[[ $(wipefs disk) == *linux_raid_member* ]]
	refused 'is a leg of an md array'
}

@test "a repair takes a member without superblocks, whatever its files hold" {
	truncate -s 64M other
	mkfs.contigfs -qf --copies 1 other disk
	md_trailer | put $(((64 << 20) - 65536))
	head -c 64k /dev/zero | put 0
	# The segment table shows that no file was ever there.
	run -8 fsck.contigfs -n other disk
	[[ $output == *'disk: is a leg'* ]]
	head -c 128k /dev/zero | put 0
	run -4 fsck.contigfs -n other disk
	[[ $output == *'disk: both superblocks are gone'* ]]
}

@test "mkfs erases the superblocks of old partitions" {
	truncate -s 32M inner
	mkfs.contigfs -q -L old inner
	partition
	put $((1 << 20)) <inner
	mkfs.contigfs -qfK disk
	tail -c +$(((1 << 20) + 1)) disk >inner
	run -1 contigfs-probe inner
	[[ $output == *'not a contigfs device' ]]
	fsck.contigfs -n disk
}

@test "mkfs takes sizes as the other tools do" {
	local size

	for size in 48M 48MiB 48mi 0x3000000 50331648B '48 MiB' 0.046875G; do
		mkfs.contigfs -f --json -z "$size" disk | jq -en 'input | .devices[0].size == 50331648'
	done
	for size in 64 64k 64KiB 65536B; do
		mkfs.contigfs -f --json -S "$size" disk | jq -en 'input | .segment_size == 65536'
	done
	for size in 0 -1 99E 1GG; do
		run -2 mkfs.contigfs -f -z "$size" disk
	done
	run -2 mkfs.contigfs -f -S 64kB disk
}
