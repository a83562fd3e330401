# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Files that the kernel has cached in huge folios. $WORK/model has what the file should hold.

load ../client

FILE=$POOL/open/program

huge_kib() {
	guest busybox awk '/^FileHugePages/ { print $2 }' /proc/meminfo
}

collapse() {
	guest collapse-file "$FILE"
	(($(huge_kib) == 4096))
}

make_huge_file() {
	on_debug_kernel || skip "only the debug kernel has CONFIG_READ_ONLY_THP_FOR_FS"
	make_data "$WORK/model" 4200000
	flashnet put "$WORK/model" "$NODE/open/program"
	guest busybox sync
	eventually node_says 'all(.open_files == 0)' stats
	collapse
}

matches_remotely() {
	flashnet get "$NODE/open/program" "$WORK/got"
	cmp "$WORK/model" "$WORK/got"
}

# on_both SCRIPT: runs it on the file and on the model, each as $1.
on_both() {
	guest_sh "$1" "$FILE"
	dash -ec "$1" on_both "$WORK/model"
}

@test "remote reads take the right bytes of a huge folio" {
	make_huge_file
	matches_remotely
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -BS - "$WORK/model" <<-'EOF'
		import sys
		from plain_client import Client
		model, client = open(sys.argv[1], "rb").read(), Client(b"open/program")
		for boundary in 4096, 1 << 20, 2 << 20, 4 << 20:
		    for before, length in (0, 4096), (4096, 4096), (-7, 100), (1, 2), (4000, 9000):
		        at = boundary - before
		        assert client.read(client.file.rkey, at, length) == model[at:at + length], at
	EOF
	guest busybox dd if="$FILE" bs=1M iflag=direct 2>/dev/null | cmp - "$WORK/model"
	(($(huge_kib) == 4096))
}

@test "truncating by name, which opens no file, cuts a huge folio" {
	make_huge_file
	on_both 'perl -e "truncate(\$ARGV[0], \$_) or die for 3000001, 4200000" "$1"'
	(($(huge_kib) == 2048))
	matches_remotely
	collapse
	matches_remotely
}

@test "no writer meets a huge folio, and none loses a byte" {
	local change

	make_huge_file
	for change in 'echo changed | busybox dd of="$1" bs=1 seek=70000 conv=notrunc' \
		'busybox dd if=/dev/zero of="$1" bs=4k seek=600 count=2 conv=notrunc oflag=direct' \
		'fallocate --punch-hole --offset 2000000 --length 200000 "$1"'; do
		on_both "$change 2>/dev/null"
		(($(huge_kib) == 0))
		matches_remotely
		collapse
	done

	client_fio --name=job --filename=open/program --rw=write --offset=1M --size=8k --bs=4k \
		--buffer_pattern=0x41 >/dev/null
	head -c 8192 /dev/zero | tr '\0' A | dd of="$WORK/model" bs=1M seek=1 conv=notrunc status=none
	(($(huge_kib) == 0))
	matches_remotely
	drop_caches
	matches_remotely
}
