# SPDX-License-Identifier: GPL-2.0-only
# Everyday programs in a mount, and how many requests they cost.

load ../mount

DISKS=256M

@test "git clones and checks a repository, and a compiler builds in it" {
	mount_both
	git init -q "$WORK/source"
	cp -r "$ROOT"/user/common/{size.[ch],output.h} "$WORK/source"
	echo 'int main(void) { return 7; }' >"$WORK/source/main.c"
	git -C "$WORK/source" add .
	git -C "$WORK/source" -c user.name=test -c user.email=test@example.org commit -qm first
	git clone -q --template= "file://$WORK/source" "$A/clone"
	git -C "$B/clone" fsck --strict
	[[ -z $(git -C "$B/clone" status --short) ]]
	env -C "$A/clone" cc -c main.c size.c
	env -C "$A/clone" cc -o program main.o size.o
	run "$B/clone/program"
	((status == 7))
	unmount_both
}

@test "tar and rsync -aHAX copy a tree exactly" {
	local copy

	mount_both
	make-tree "$WORK/tree" 55
	setfacl -m "u:$EUID:r" "$WORK/tree/0/3"
	setfacl -m d:o::- "$WORK/tree/0"
	mkfifo "$WORK/tree/fifo"
	tar -c --format=posix --xattrs --acls -C "$WORK" tree | tar -xp --xattrs --acls -C "$A"
	rsync -aHAX "$WORK/tree/" "$A/synced"
	for copy in tree synced; do
		[[ -z $(rsync -naHAXic --delete "$WORK/tree/" "$B/$copy") ]]
	done
	unmount_both
}

@test "reading a small file after listing its directory takes one request" {
	check costs.small_files
}

@test "scattered runs in a mapping take at most a request for each 512 KiB" {
	check costs.scattered_mapping 64
}

@test "random reads fetch no more than they need" {
	check costs.random_reads
}

@test "small writes are gathered" {
	check costs.small_writes
}
