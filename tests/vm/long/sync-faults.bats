# SPDX-License-Identifier: GPL-2.0-only
# flashnet sync through many changes, and copies whose node loses its power.

load ../sync

DISKS=4G

prepare_guest() {
	fresh_node
	make_large_file
}

@test "a tree that changes many times ends as with rsync" {
	enter_scratch
	sync_at_random "$(scaled 30 5)" 100 $((2 * MIB)) kill none disconnect none
}

@test "so does one with files that resume, through power cuts" {
	enter_scratch
	sync_at_random "$(scaled 6 2)" 60 $((44 * MIB)) kill cut disconnect
}

@test "1,000 small files survive a power cut straight after their copy" {
	enter_scratch
	make_small_files small
	for command in 'put -r' sync; do
		# shellcheck disable=SC2086 # a command and its option
		flashnet $command small "$OPEN/small-${command% *}"
		guest_control monitor stop
		reboot_node
		node_has "small-${command% *}" small
	done

	# So do changes that move no data.
	rm -r small/3
	chmod 500 small/4 small/5/5/*
	ln -s 4 small/link
	flashnet sync --delete small "$OPEN/small-sync"
	guest_control monitor stop
	reboot_node
	node_has small-sync small
}

@test "copies go on where they were after a power cut" {
	enter_scratch
	mkdir got
	flashnet mkdir "$OPEN/"{put,synced}
	for operands in "get $OPEN/large/file got" "put $LARGE/file $OPEN/put" \
		"sync $LARGE $OPEN/synced"; do
		read -r -a command <<<"$operands"
		stop_after $((20 * MIB)) --bwlimit 24M "${command[@]}"
		reboot_node
		end_job KILL
		resumes "${command[@]}"
	done
	trees same "$LARGE/file" got/file
	node_has synced "$LARGE"
	fetch_tree put fetched
	diff -r "$LARGE" fetched
}

@test "a sync between nodes resumes" {
	enter_scratch
	for signal in KILL INT; do
		# Each byte crosses the link twice.
		stop_after $((40 * MIB)) sync --bwlimit 24M "$OPEN/large" "$OTHER/between-$signal"
		end_job $signal
		before=$(bytes_moved)
		flashnet sync "$OPEN/large" "$OTHER/between-$signal"
		holds "$(bytes_moved) - $before <= 44 * MIB"
		node_has between-$signal "$LARGE"
	done
}
