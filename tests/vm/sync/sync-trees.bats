# SPDX-License-Identifier: GPL-2.0-only
# flashnet sync beside rsync, its options, and what a node's tree can make a client write.

load ../sync
bats_require_minimum_version 1.5.0

# changes ARGUMENT...: prints the lines of a sync, in order and joined by commas.
changes() {
	as_user flashnet sync "$@" >said || echo failed
	LC_ALL=C sort said | paste -sd ,
}

@test "a tree that changes at random ends as with rsync, through kills and lost connections" {
	enter_scratch
	sync_at_random 2 50 $((2 * MIB)) kill disconnect
}

@test "1,000 small files take at most 20 commits" {
	enter_scratch
	make_small_files small
	for command in 'put -r' sync; do
		before=$(commits)
		# shellcheck disable=SC2086 # a command and its option
		flashnet $command --json small "$OPEN/small-${command% *}" |
			json_says '.files == 1000'
		holds "$(commits) - $before <= 20"
	done
	flashnet sync "$OPEN/small-put" copy
	trees same small copy
	flashnet get -r "$OPEN/small-sync" other
	trees same small other
}

@test "no tree on a node makes a client write outside its destination" {
	enter_scratch
	mkdir -p outside/inner links/tree directories/tree files/tree
	echo precious | tee outside/file >outside/inner/file
	ln -s "$PWD/outside" links/tree/absolute
	ln -s ../../outside links/tree/relative
	ln -s ../../outside/file links/tree/file
	ln -s ../../outside/missing links/tree/dangling
	ln -s ../outside links/top
	mkdir -p directories/{top,tree/{absolute,relative,file,dangling}}/inner
	tee directories/{top,tree/{absolute,relative,file,dangling}}/{new,inner/file} \
		files/{top,tree/{absolute,relative,file,dangling}} <<<evil >/dev/null
	ln files/tree/file files/tree/twin
	mkdir leftovers
	tar --mtime @0 -cf "$WORK/hostile.tar" links directories files
	in_open 'mkdir hostile; cd hostile; tar -xf "$1"
		ln -s ../../outside links/tree/$2; truncate -s 32M files/tree/large' \
		"$WORK/hostile.tar" "$PARTIAL"
	from=$OPEN/hostile
	touch -d '9 days ago' outside/file
	before=$(local_writes outside)
	untouched() { diff <(echo "$before") <(local_writes outside); }

	for second in directories files; do
		flashnet get -r "$from/links" "get-$second"
		[[ -L get-$second/tree/absolute && -L get-$second/top ]]
		[[ ! -L get-$second/tree/$PARTIAL ]]
		run flashnet get -r "$from/$second/tree" "$from/$second/top" "get-$second"
		untouched
		if [[ $second == files ]]; then
			is "$status" 0
			diff -r --no-dereference -x large files get-files
		else
			# As with cp, a directory does not replace a link.
			is "$status $(grep -c 'exists, and is not a directory' <<<"$output")" '1 5'
			diff -r --no-dereference -x "$PARTIAL" links get-directories
		fi

		flashnet sync "$from/links" "sync-$second"
		flashnet sync "$from/$second" "sync-$second"
		untouched
		diff -r --no-dereference -x large "$second" "sync-$second"

		# Either operand may win, or the command may refuse the second.
		mkdir "both-$second"
		run flashnet get -r "$from/"{links,"$second",links,"$second"}/{tree,top} \
			"both-$second"
		holds "$status <= 1"
		untouched
	done

	flashnet sync "$from/links" plain
	run -1 flashnet get "$from/files/tree/[fr]*" plain/tree
	is "$(grep -c 'leads outside' <<<"$output")" 2
	expect_error 'use -L' flashnet get -r "$from/links/top" new-link
	untouched

	flashnet sync "$from/links" deleted
	flashnet mkdir "$from/empty"
	flashnet sync --delete "$from/empty" deleted
	is "$(names deleted)" ''
	untouched

	# Leftovers are neither written nor expired through a link.
	ln -s ../outside "leftovers/$PARTIAL"
	run flashnet get "$from/files/tree/large" leftovers
	run flashnet get -r --atomic "$from/files/tree" leftovers
	run flashnet sync --delete "$from/files/tree" leftovers
	untouched

	# The destination as typed is followed.
	mkdir real
	ln -s real typed
	flashnet get -r "$from/files/top" typed
	flashnet sync "$from/directories/top" ./typed
	[[ -L typed ]]
	is "$(names real)" 'inner inner/file new top'
}

@test "sync tells local operands from remote ones, and makes one level of its destination" {
	enter_scratch
	mkdir -p tree/sub
	echo text >tree/sub/file
	flashnet sync tree/ "$OPEN/operands"
	is "$(changes -v tree "flashnet://$OPEN/operands/")" ''
	is "$(changes -v "$PWD/tree" "$NODE:/open/operands")" ''
	is "$(changes -v tree/sub "$NODE:20050/open/operands/sub")" ''
	flashnet sync "$OPEN/operands/" copy/
	trees same tree copy

	flashnet sync tree/sub/file "$OPEN/operands"
	flashnet sync tree/sub/file "$OPEN/operands/renamed"
	is "$(remote_names "$OPEN/operands")" 'file renamed sub sub/file'
	flashnet sync "$OPEN/operands/renamed" copy
	flashnet sync "$OPEN/operands/renamed" single
	trees same tree/sub/file copy/renamed single

	# A numeric address is remote, even if a directory has its name.
	mkdir -p "$OPEN/operands"
	flashnet sync "$OPEN/operands/sub" numeric
	trees same tree/sub numeric

	run -2 flashnet sync tree ./other
	run -2 flashnet sync tree
	run -2 flashnet sync tree copy "$OPEN/operands"
	expect_error '[Nn]o such file' flashnet sync tree "$OPEN/absent/below"
	expect_error '[Nn]o such file' flashnet sync "$OPEN/operands" ./absent/below
	expect_error '[Nn]o such file' flashnet sync --delete ./absent "$OPEN/operands"
	expect_error '[Nn]o such file' flashnet sync --delete "$OPEN/absent" copy
	expect_error 'read-only' flashnet sync tree "$NODE/fixed/tree"
	[[ ! -e other && ! -e absent && -e copy/sub/file ]]
	is "$(remote_names "$OPEN/operands")" 'file renamed sub sub/file'

	for command in "sync $OPEN/operands $OPEN/operands/sub/in" \
		"sync $OPEN/operands $OTHER/operands/sub/in" \
		"cp -r $OPEN/operands "{"$OPEN","$OTHER"}/operands/sub; do
		# shellcheck disable=SC2086 # a command and its operands
		run timeout 20 flashnet $command
		holds "$status <= 2"
	done
	holds "$(flashnet ls -r "$OPEN/operands" | wc -l) < 100"
	run flashnet sync --delete "$OPEN/operands/sub" "$OPEN/operands"
	[[ $(remote_names "$OPEN/operands") == *file* ]]
}

@test "sync says what it changes, and with --dry-run changes nothing" {
	enter_scratch
	mkdir -p tree/gone
	echo text | tee tree/{same,edited,mode,gone/file} >/dev/null
	is "$(changes --dry-run tree "$OPEN/said" | grep -o 'copy [^,]*' | wc -l)" 4
	expect_error 'no such file' flashnet stat "$OPEN/said"
	expect_error 'no such file' flashnet sync --dry-run tree "$OPEN/said/below"
	expect_error 'no such export' flashnet sync --dry-run tree "$NODE/absent"
	flashnet sync --json tree "$OPEN/said" | json_says '.files == 4 and .bytes == 20 and
		.deleted == 0 and .unchanged == 0 and .directories >= 1 and .milliseconds >= 0'
	expect_error 'No such file' flashnet sync --dry-run "$OPEN/said" ./copy/below
	is "$(changes --dry-run "$OPEN/said" copy | grep -o 'copy [^,]*' | wc -l)" 4
	flashnet sync "$OPEN/said" copy

	rm -r tree/gone
	mkdir tree/made
	echo longer >tree/edited
	chmod 600 tree/mode
	ln -s same tree/symbolic
	touch -r copy tree
	expected='copy edited,delete gone,delete gone/file,link symbolic,mkdir made,update mode'
	before=$(node_writes)
	is "$(changes --delete --dry-run tree "$OPEN/said")" "$expected"
	is "$(node_writes)" "$before"
	is "$(changes --delete --verbose tree "$OPEN/said")" "$expected"
	before=$(local_writes copy)
	is "$(changes --delete --dry-run "$OPEN/said" copy)" "$expected"
	is "$(local_writes copy)" "$before"

	flashnet sync --json "$OPEN/said" copy | json_says '.deleted == 0 and .bytes == 7'
	[[ -e copy/gone/file ]]
	flashnet sync --json --delete "$OPEN/said" copy |
		json_says '.files == 0 and .bytes == 0 and .deleted == 2 and .unchanged >= 3'
	trees same tree copy
}

@test "sync compares sizes and nanoseconds, or with --checksum contents" {
	enter_scratch
	mkdir tree
	echo old | tee tree/{hidden,nanosecond,touched} >/dev/null
	touch -d @1000 tree/*
	flashnet sync tree "$OPEN/compared"
	flashnet sync "$OPEN/compared" "$OTHER/compared-too"
	flashnet sync "$OPEN/compared" copy
	echo new | tee tree/{hidden,nanosecond} >/dev/null
	touch -d @1000 tree/hidden
	touch -d @1000.000000001 tree/{nanosecond,touched}
	for operands in "tree $OPEN/compared" "$OPEN/compared $OTHER/compared-too" \
		"$OTHER/compared-too copy"; do
		read -r from to <<<"$operands"
		is "$(changes --dry-run "$from" "$to")" 'copy nanosecond,copy touched'
		is "$(changes -v -c "$from" "$to")" 'copy hidden,copy nanosecond,update touched'
		is "$(changes -v --checksum "$from" "$to")" ''
	done
	trees same tree copy
}

@test "sync keeps holes, sockets and modes, but no device and no setuid bit" {
	enter_scratch
	mkdir -m 3777 tree
	"$PYTHON" -c 'import socket; socket.socket(socket.AF_UNIX).bind("tree/socket")'
	install -m 6777 /dev/null tree/program
	echo data | dd of=tree/sparse bs=1M seek=20 status=none
	touch -d '1960-01-01 00:00:00.5' tree/program
	umask 077
	flashnet sync tree "$OPEN/kinds"
	flashnet sync "$OPEN/kinds" "$OTHER/kinds-too"
	flashnet sync "$OTHER/kinds-too" copy
	is "$(changes -v tree "$OPEN/kinds")" ''
	chmod 777 tree/program
	trees same tree copy
	holds "$(stat -c %b copy/sparse) < 1024"

	in_open 'mknod kinds/device c 1 3; echo text >kinds/later'
	expect_error 'device' flashnet sync "$OPEN/kinds" copy
	is "$(names copy)" 'later program socket sparse'
	run -1 flashnet sync /dev/null "$OPEN/kinds"
}

@test "--delete removes nothing unless all of the source was listed" {
	enter_scratch
	mkdir -p tree/{a,closed,way/full,z}
	touch tree/{a,closed,z}/extra
	flashnet sync tree "$OPEN/guarded"
	flashnet sync "$OPEN/guarded" copy
	rm tree/{a,z}/extra
	touch tree/z/new
	chmod 0 tree/closed
	run -1 as_user flashnet sync --delete tree "$OPEN/guarded"
	[[ $output == *'closed: Permission denied'* ]]
	in_open 'cd guarded; ls closed/extra z/new; rm a/extra z/extra; chmod 0 closed'
	run -1 flashnet sync --delete "$OPEN/guarded" copy
	ls copy/{a,closed,z}/extra copy/z/new

	chmod 755 tree/closed
	rm -r tree/way
	echo file >tree/way
	run -1 flashnet sync tree "$OPEN/guarded"
	[[ $output == *way:* ]]
	flashnet stat "$OPEN/guarded/way/full"
	# Nor does it clear the way for a file.
	chmod 0 tree/z
	run -1 as_user flashnet sync --delete tree "$OPEN/guarded"
	flashnet stat "$OPEN/guarded/way/full"
	chmod 755 tree/z
	flashnet sync --delete tree "$OPEN/guarded"
	run -1 flashnet sync "$OPEN/guarded" copy
	[[ -d copy/way/full ]]
	flashnet sync --delete "$OPEN/guarded" copy
	trees same tree copy
}

@test "--include and --exclude choose, and protect, what they do in rsync" {
	enter_scratch
	mkdir -p tree/{a/{b/c,log},b/a/b,log} old/{a/stale,log,stale}
	touch tree/{,a/,a/b/,a/b/c/,a/log/,b/a/b/,log/}{x.o,y.c,.z} tree/b/log 'tree/*'
	touch old/{,a/,a/stale/,log/,stale/}{old.o,old.c}
	flashnet sync tree "$OPEN/filtered"
	set -f
	while read -r -a rules; do
		echo "${rules[*]}"
		rm -rf ours theirs
		cp -a old ours
		cp -a old theirs
		rsync -a --delete "${rules[@]}" tree/ theirs >/dev/null
		flashnet sync --delete "${rules[@]}" "$OPEN/filtered" ours
		is "$(names ours)" "$(names theirs)"
	done <<-'END'
		--exclude *.o
		--exclude /*.o --exclude log/
		--exclude /log --exclude a/b
		--exclude a/*/x.o --exclude ?.c
		--exclude /a/**.o --exclude **/log
		--exclude b/**/y.c --exclude .*
		--exclude [!y].[a-o] --exclude \*
		--exclude *.c --include y.c
		--include y.c --exclude *.c
		--include */ --include *.c --exclude *
		--include /a/*** --exclude *
		--exclude b/*** --exclude stale/***
	END
	set +f
	flashnet sync old "$OPEN/protected"
	flashnet sync --delete --exclude '*.o' --exclude /log tree "$OPEN/protected"
	rsync -a --delete --exclude '*.o' --exclude /log tree/ old >/dev/null
	is "$(remote_names "$OPEN/protected")" "$(names old)"
}

@test "the source on another node may have a secret of its own" {
	enter_scratch
	for name in one two; do flashnet-ctl genkey "$WORK/$name"; done
	guest_sh 'for name in one two; do
			mkdir $POOL/$name
			flashnet-ctl register $POOL/$name --write --key-file "$1/$name"
		done; echo secret >$POOL/one/file' "$WORK"
	keys=(--source-key-file "$WORK/one" --key-file "$WORK/two")
	run -1 flashnet sync --key-file "$WORK/two" "$NODE/one" "[$NODE6]/two/synced"
	flashnet sync "${keys[@]}" "$NODE/one" "[$NODE6]/two/synced"
	flashnet cp "${keys[@]}" "$NODE/one/file" "[$NODE6]/two/copied"
	flashnet cp "${keys[@]}" "$NODE/one/file" "$NODE/two/near"
	is "$(flashnet cat --key-file "$WORK/two" "$NODE/two/"{synced/file,copied,near} | xargs)" \
		'secret secret secret'
	flashnet mkdir "$OPEN/unprotected"
	flashnet sync --source-key-file '' --key-file "$WORK/two" "$OPEN/unprotected" "$NODE/two/plain"
	expect_error absent flashnet sync --source-key-file absent "$NODE/one" "[$NODE6]/two/synced"
}
