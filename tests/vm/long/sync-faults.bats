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
	sync_at_random "$(scaled 3 1)" 60 $((44 * MIB)) kill cut disconnect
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

# cut_short ARGUMENT...: ends a copy of the large file, and the node's power with it.
cut_short() {
	stop_after $((20 * MIB)) --bwlimit "${RATE:-24M}" "$@"
	guest_control monitor stop
	end_job KILL
	reboot_node
}

@test "a get goes on where it was after a power cut" {
	enter_scratch
	mkdir got
	cut_short get "$OPEN/large/file" got
	resumes get "$OPEN/large/file" got
	diff -r "$LARGE" got
}

# At this rate a copy has synced all but the last few MiB.
@test "so do a put and a sync" {
	enter_scratch
	flashnet mkdir "$OPEN/put"
	RATE=3M cut_short put "$LARGE/file" "$OPEN/put"
	resumes put "$LARGE/file" "$OPEN/put"
	fetch_tree put fetched
	diff -r "$LARGE" fetched

	RATE=3M cut_short sync "$LARGE" "$OPEN/synced"
	resumes sync "$LARGE" "$OPEN/synced"
	node_has synced "$LARGE"
}

@test "what a power cut has taken from a partial is sent again" {
	enter_scratch
	cut_short sync "$LARGE" "$OPEN/lost"
	flashnet sync "$LARGE" "$OPEN/lost"
	node_has lost "$LARGE"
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
