# SPDX-License-Identifier: GPL-2.0-only
# Copies that are interrupted: what they leave, and how they go on.

load ../sync
bats_require_minimum_version 1.5.0

prepare_guest() {
	fresh_node
	make_large_file
}

@test "an interrupted get or sync from a node fetches only the rest" {
	enter_scratch
	mkdir got synced
	interrupt KILL get "$OPEN/large/file" got
	is "$(ls -A got) $(stat -c %a "got/$PARTIAL")" "$PARTIAL 700"
	resumes get "$OPEN/large/file" got
	is "$(names got)" file
	trees same "$LARGE/file" got/file

	echo old >synced/file
	interrupt INT sync "$OPEN/large" synced
	is "$(<synced/file)" old
	resumes sync "$OPEN/large" synced
	trees same "$LARGE" synced
}

@test "an interrupted put or sync to a node sends only the rest" {
	enter_scratch
	flashnet mkdir "$OPEN/put"
	interrupt INT put "$LARGE/file" "$OPEN/put"
	flashnet ls --json "$OPEN/put" |
		json_says "map([.name, .mode]) == [[\"$PARTIAL\", \"0700\"]]"
	resumes put "$LARGE/file" "$OPEN/put"
	is "$(remote_names "$OPEN/put")" file
	flashnet cat "$OPEN/put/file" | cmp - "$LARGE/file"

	echo old | flashnet put - "$OPEN/put/file"
	interrupt KILL sync "$LARGE" "$OPEN/put"
	is "$(flashnet cat "$OPEN/put/file")" old
	resumes sync "$LARGE" "$OPEN/put"
	is "$(remote_names "$OPEN/put")" file
	flashnet cat "$OPEN/put/file" | cmp - "$LARGE/file"
}

@test "a source that has changed meanwhile never gives a mixed file" {
	enter_scratch
	cp -p "$LARGE/file" file
	flashnet mkdir "$OPEN/changed"
	interrupt KILL put file "$OPEN/changed"
	for block in 1 8000; do
		echo changed | dd of=file bs=4096 seek=$block conv=notrunc status=none
	done
	touch -r "$LARGE/file" file
	flashnet put file "$OPEN/changed"
	is "$(remote_names "$OPEN/changed")" file

	# The node's file changes back, which also shows that the rest of it is right.
	mkdir got
	interrupt KILL get "$OPEN/changed/file" got
	in_open 'for block in 1 8000; do
			dd if=changed/file bs=4096 skip=$block count=1 status=none |
				grep -qa ^changed
			dd if=large/file of=changed/file bs=4096 skip=$block seek=$block count=1 \
				conv=notrunc status=none
		done; touch -r large/file changed/file'
	flashnet get "$OPEN/changed/file" got
	cmp "$LARGE/file" got/file
	is "$(names got)" file
}

@test "a damaged leftover never gives a damaged file" {
	damage='find "$1" -type f -size +1M | grep . | while read -r file; do
		touch -r "$file" "$1"
		echo damage | dd of="$file" bs=4096 seek=300 conv=notrunc status=none
		touch -r "$1" "$file"; echo damaged
	done'

	enter_scratch
	mkdir got
	interrupt KILL get "$OPEN/large/file" got
	is "$(sh -ec "$damage" - "got/$PARTIAL")" damaged
	flashnet get "$OPEN/large/file" got
	cmp "$LARGE/file" got/file

	interrupt KILL sync "$LARGE" "$OPEN/damaged"
	is "$(in_open "$damage" "damaged/$PARTIAL")" damaged
	flashnet sync "$LARGE" "$OPEN/damaged"
	flashnet cat "$OPEN/damaged/file" | cmp - "$LARGE/file"
}

@test "leftovers expire after 7 days, go with sync --delete, and are never copied" {
	leave='for directory; do
		mkdir -p -m 700 $directory/.flashnet-partial; cd $directory/.flashnet-partial
		old=0123456789abcdef-0123456789abcde; mkdir -p ${old}1/tree; touch ${old}1/tree/file
		touch -d "170 hours ago" ${old}0 ${old}1
		[ $directory = emptied ] || touch -d "166 hours ago" ${old}f; cd ../..
	done'
	left="$PARTIAL $PARTIAL/0123456789abcdef-0123456789abcdef file"

	enter_scratch
	mkdir tree
	echo text >tree/file
	in_open "mkdir expiry; cd expiry; $leave" put cp sync emptied
	sh -ec "$leave" - get sync emptied
	flashnet put tree/file "$OPEN/expiry/put"
	flashnet put tree/file "$OPEN/expiry/emptied"
	flashnet cp "$OPEN/expiry/put/file" "$OPEN/expiry/cp"
	flashnet sync tree "$OPEN/expiry/sync"
	flashnet get "$OPEN/expiry/put/file" get
	flashnet get "$OPEN/expiry/put/file" emptied
	flashnet sync "$OPEN/expiry/emptied" sync
	for name in put cp sync; do is "$(remote_names "$OPEN/expiry/$name")" "$left"; done
	is "$(names get), $(names sync)" "$left, $left"
	is "$(names emptied), $(remote_names "$OPEN/expiry/emptied")" 'file, file'

	flashnet get -r "$OPEN/expiry/put" copy
	flashnet put -r get "$OPEN/expiry/copy"
	flashnet cp -r "$OPEN/expiry/put" "$OPEN/expiry/copy"
	flashnet sync get "$OPEN/expiry/copy/sync"
	is "$(names copy)" file
	is "$(remote_names "$OPEN/expiry/copy")" 'file put put/file sync sync/file'

	install -m 0 /dev/null tree/unreadable
	run -1 as_user flashnet sync --delete tree "$OPEN/expiry/sync"
	is "$(remote_names "$OPEN/expiry/sync")" "$left"
	rm tree/unreadable
	flashnet sync --delete tree "$OPEN/expiry/sync"
	flashnet sync --delete "$OPEN/expiry/put" sync
	is "$(names sync), $(remote_names "$OPEN/expiry/sync")" 'file, file'
}

@test "--atomic names a tree only once it is whole, and goes on after an interruption" {
	enter_scratch
	mkdir -p tree/sub got
	head -c 16M "$LARGE/file" | split -b 2M -a 1 -d - tree/sub/
	chmod 555 tree
	chmod 3777 tree/sub
	flashnet mkdir "$OPEN/atomic"
	for operands in "put tree $OPEN/atomic" "get $OPEN/atomic/tree got"; do
		read -r command from to <<<"$operands"
		stop_after $((10 * MIB)) "$command" -r -j 1 --atomic --bwlimit 12M "$from" "$to"
		end_job KILL
		is "$(if [[ $to == got ]]; then ls -A got; else flashnet ls "$to"; fi)" "$PARTIAL"
		# What the source has lost since then must not be published.
		if [[ $command == put ]]; then
			rm tree/sub/1
		else
			rm tree/sub/2
			flashnet rm "$from/sub/2"
		fi
		before=$(link_bytes)
		as_user flashnet "$command" -r --atomic "$from" "$to"
		holds "$(link_bytes) - $before < 13 * MIB"
	done
	is "$(ls -A got), $(flashnet ls "$OPEN/atomic")" 'tree, tree'
	diff -r tree got/tree
	is "$(stat -c %a got/tree got/tree/sub | xargs)" '555 755'
	flashnet stat --json "$OPEN/atomic/tree/sub" | json_says '.mode == "0777"'
}

@test "--atomic replaces a tree only with -f, and only by a whole one" {
	enter_scratch
	mkdir -p {old,new}/tree/sealed got
	touch old/tree/sealed/old new/tree/sealed/new
	chmod 555 {old,new}/tree/sealed
	flashnet mkdir -p "$OPEN/swap/"{put,cp}
	publish() {
		local options=(-r --atomic "${@:2}")

		as_user flashnet put "${options[@]}" "$1/tree" "$OPEN/swap/put" || echo put
		as_user flashnet cp "${options[@]}" "$OPEN/swap/put/tree" "$OPEN/swap/cp" || echo cp
		as_user flashnet get "${options[@]}" "$OPEN/swap/put/tree" got || echo get
	}
	published() {
		flashnet ls -r "$OPEN/swap" | grep -v "$PARTIAL" | grep -o 'sealed/.*' | xargs
		ls got/tree/sealed
	}

	is "$(publish old)" ''
	is "$(publish new 2>said | xargs)" 'put cp get'
	is "$(grep -c exists said)" 3
	install -m 0 /dev/null new/tree/unreadable
	in_open 'install -m 0 /dev/null swap/put/tree/unreadable; touch swap/put/tree/sealed/more'
	is "$(publish new -f | xargs)" 'put cp get'
	is "$(published | xargs)" 'sealed/old sealed/more sealed/old old'
	rm new/tree/unreadable
	is "$(publish new -f)" ''
	is "$(names got)" 'tree tree/sealed tree/sealed/new'
	for name in put cp; do is "$(remote_names "$OPEN/swap/$name")" "$(names got)"; done
	run -2 flashnet sync --atomic new "$OPEN/swap"
}

@test "--atomic never mixes two trees, whatever other commands do meanwhile" {
	enter_scratch
	mkdir old new got
	head -c 4M "$LARGE/file" | split -b 512K -a 1 -d - old/
	tail -c 4M "$LARGE/file" | split -b 512K -a 1 -d - new/
	flashnet put -p --atomic old new "$OPEN/rivals/"
	start_get() { stop_after "$MIB" get -j 1 --atomic --bwlimit 4M -T "$OPEN/rivals/old" got/tree; }
	job_fails() { ! finish_job; }

	start_get
	flashnet get --atomic -T "$OPEN/rivals/new" got/tree
	job_fails
	diff -r new got/tree

	rm -r got/{tree,"$PARTIAL"}
	start_get
	flashnet put --atomic -f -T new "$OPEN/rivals/old"
	job_fails
	[[ ! -e got/tree ]]

	ranks=()
	for rank in {1..6}; do
		flashnet put -p --atomic -T old "$OPEN/ranks/$rank" 3>&- &
		ranks+=($!)
	done
	for rank in "${ranks[@]}"; do wait "$rank"; done
	is "$(flashnet ls "$OPEN/ranks" | xargs)" '1 2 3 4 5 6'
}
