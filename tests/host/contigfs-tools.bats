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

# output_says JQ_TEST: of what "run" has captured.
output_says() {
	jq -en "input | ($1)" <<<"$output"
}

@test "mkfs and the probe describe a pool in JSON" {
	local uuid

	run -0 mkfs.contigfs --json -L $'a "b" \xff' one two
	output_says '.label == "a \"b\" \ufffd" and .size > 0 and .size < .raw_size and
		.segments * .segment_size <= 134217728 and
		.devices == [{device: "one", size: 67108864}, {device: "two", size: 67108864}]'
	uuid=$(jq -r .uuid <<<"$output")
	run -0 contigfs-probe --json two
	output_says '.label == "a \"b\" \ufffd" and .member == 2 and .members == 2'
	output_says ".uuid == \"$uuid\""
	[[ $(contigfs-probe two) == *"ID_FS_UUID=$uuid"* ]]
	run -0 mkfs.contigfs --json -qf one
	[[ -z $output ]]
}

@test "fsck reports in JSON what it does in text, with the same exit codes" {
	local text

	run -8 --separate-stderr fsck.contigfs --json one
	output_says '(.clean or .repaired | not) and (.error | startswith("one"))'
	mkfs.contigfs -q one
	run -0 fsck.contigfs --json one
	output_says '.device == "one" and .clean and (.repaired | not) and .inodes == 1 and
		.used > 0 and .used < .size and .problems == [] and .losses == []'

	sed -i s/CNGF/rust/g one
	run -4 fsck.contigfs one
	text=$(head -n -2 <<<"$output")
	run -4 fsck.contigfs --json one
	output_says '(.clean or .repaired | not) and .losses[0].path == "/"'
	[[ $(jq -r '(.problems[] | (if .inode then "inode \(.inode): " else "" end) + .text),
		(.losses[] | "Lost: \(.path): \(.text)")' <<<"$output") == "$text" ]]
	run -1 fsck.contigfs --json -y one
	output_says '.repaired and (.clean | not) and .problems != []'
}

@test "bash completes every option in the help" {
	local program option

	for program in mkfs.contigfs fsck.contigfs contigfs-probe; do
		# shellcheck source=/dev/null
		. "$BATS_TEST_DIRNAME/../../user/fs/$program.bash-completion"
		"_${program//[.-]/_}" "$program" -- "$program"
		run -0 "$program" --help
		[[ $output == *--json* ]]
		while read -r option; do
			[[ " ${COMPREPLY[*]} " == *" $option "* ]]
		done < <(grep -oE -- '--[a-z-]+' <<<"$output")
	done
}

# wipe_start IMAGE SIZE
wipe_start() {
	head -c "$2" /dev/zero | dd of="$1" conv=notrunc status=none
}

@test "fsck gives a member its superblocks back, but no other disk" {
	local image size

	truncate -s 64M blank
	mkfs.contigfs -q --copies 1 one two
	for size in 36K 1M; do
		for image in one two; do
			wipe_start "$image" "$size"
			run -1 fsck.contigfs -y one two
			[[ $output == *"$image: both superblocks are gone"* ]]
			run -0 fsck.contigfs one two
		done
	done
	cp one before
	run -8 fsck.contigfs -y one blank
	cmp one before
	cmp -n 64M blank /dev/zero
	run -8 fsck.contigfs -y one
	[[ $output == *'name it'* ]]
}

@test "fsck takes an old copy of a member only when told to" {
	mkfs.contigfs -q --copies 1 one two
	cp two old
	fsck.contigfs -y one two
	run -8 fsck.contigfs -f -y one old
	[[ $output == *'old: is stale'* ]]
	run fsck.contigfs --accept-stale -y one old
	((status <= 1))
	run -0 fsck.contigfs one old
}

@test "several devices get two copies, and fsck mends one from the other" {
	mkfs.contigfs --json one two | jq -en 'input | .copies == 2 and .size < .raw_size / 2'
	sed -i s/CNGF/rust/g two
	run -4 fsck.contigfs -n one two
	run -1 fsck.contigfs -y one two
	[[ $output != *Lost* ]]
	run -0 fsck.contigfs one two

	mkfs.contigfs --erase one
	run -1 contigfs-probe one
	run -8 fsck.contigfs two
	[[ $output == *'only 1 of'* ]]
	fsck.contigfs --degraded --json two | jq -en 'input | .clean and .degraded'
	run -1 mkfs.contigfs -f --copies 3 one two
	[[ $output == *'3 copies need'* ]]
}

@test "fsck ignores no option, and no failure to report" {
	mkfs.contigfs -q one
	sed -i s/CNGF/rust/g one
	run -16 fsck.contigfs -p -m one
	run -16 fsck.contigfs -p --accept-stale one
	run -0 fsck.contigfs -p --json one
	output_says '. == {device: "one", checked: false}'
	run -4 fsck.contigfs -p -f -m one
	run -12 bash -c 'fsck.contigfs one >/dev/full'
	run -1 fsck.contigfs -y --json one
	output_says '.checked and .list == "/lost+found/losses-1.txt"'
	grep -qa 'Lost: /: its owner' one
}
