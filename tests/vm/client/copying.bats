# SPDX-License-Identifier: GPL-2.0-only
# get, put, mv and rm beside cp, mv and rm, and where they differ on purpose.

load ../client
bats_require_minimum_version 1.5.0

DISKS=256M
OPEN=$NODE/open

setup_file() {
	cc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/faults.so" "$ROOT/tests/vm/client/client-faults.c"
}

enter_scratch() {
	umask 022
	cd "$BATS_TEST_TMPDIR" || return
}

# with_fault NAME ARGUMENT...: runs flashnet with a fault of client-faults.c.
with_fault() {
	FAULT=$1 LD_PRELOAD=$BATS_FILE_TMPDIR/faults.so flashnet "${@:2}"
}

unprivileged() {
	setpriv --bounding-set=-all --inh-caps=-all "$@"
}

remote_mode() {
	flashnet stat --json "$1" | jq -r .mode
}

# Makes "tree", with every kind of file, and an old time on each.
make_mixed_tree() {
	mkdir -p tree/{empty,sealed/inner}
	touch tree/{nothing,sealed/nothing}
	echo small | tee tree/small >tree/sealed/inner/small
	make_data tree/large 9M
	chmod 400 tree/small
	chmod 555 tree/sealed
	find tree -exec touch -d '2001-02-03 04:05:06.7' {} +
}

describe_tree() {
	find "$1" -printf '%P %y %m %T@\n' | sort
}

same_trees() {
	diff -r "$1" "$2" && diff <(describe_tree "$1") <(describe_tree "$2")
}

@test "awkward situations end as they do with cp, mv and rm" {
	situations() { "$PYTHON" "$ROOT/tests/vm/client/situations.py" "$1" "$BATS_TEST_TMPDIR" "${@:2}"; }

	export FEW_DESCRIPTORS=12
	# A connection through an adapter has five descriptors more.
	[[ ! ${ADAPTER-} ]] || FEW_DESCRIPTORS=17
	enter_scratch
	situations prepare
	(cd ours && tar -cf "$WORK/before.tar" ./*/there)
	guest_sh 'mkdir $POOL/open/table; tar -C $POOL/open/table -xpf "$1"' "$WORK/before.tar"
	situations run "$OPEN/table"
	guest tar -C "$POOL/open/table" -cf "$WORK/after.tar" .
	mkdir node
	tar -C node -xpf "$WORK/after.tar"
	situations compare
}

@test "a tree may be deeper than a path is long" {
	enter_scratch
	name=$(printf '%0250d' 0) path=deep
	for _ in {1..40}; do path+=/$name; done
	mkdir -p "$path"
	find deep -type d -empty -execdir sh -c 'echo bottom >"$0/file"; chmod 500 "$0"' {} \;
	(
		ulimit -n 16
		flashnet put -r deep "$OPEN"
		flashnet get -r "$OPEN/deep" copy
	)
	diff <(describe_tree deep) <(describe_tree copy)
	flashnet get "$OPEN/$path/file" "copy${path#deep}/../file"
	flashnet put "copy${path#deep}/../file" "$OPEN/shallow"
	[[ $(flashnet cat "$OPEN/shallow") == bottom ]]
	diff <(flashnet ls -r "$OPEN/deep") <(find deep -mindepth 1 -printf '%P\n')
	expect_error 'no such file or directory$' flashnet cat "$OPEN/$path/missing"
	flashnet rm -rf "$OPEN/deep"
	expect_error 'no such file' flashnet stat "$OPEN/deep"
}

@test "an entry that vanishes, or does not fit, stops no other" {
	enter_scratch
	mkdir -p race/{a/doomed,b}
	touch race/{a,b}/{1..9} race/b/doomed
	run -1 with_fault vanish put -r race "$OPEN"
	[[ ${#lines[@]} == 2 && ${lines[0]} == *doomed* && ${lines[1]} == *doomed* ]]
	(($(flashnet ls -r "$OPEN/race" | wc -l) == 20))

	make_data big 2M
	echo small >small
	flashnet put big small "$OPEN/race"
	mkdir tiny
	unshare --mount bash -ec 'mount -t tmpfs -o size=1M none tiny
		flashnet get -j 1 "$0/big" "$0/small" tiny 2>said || ls -A tiny' "$OPEN/race" >arrived
	[[ $(<arrived) == small && $(<said) == *'big: No space'* ]]

	flashnet rm -r "$OPEN/race" &
	run flashnet rm -r "$OPEN/race"
	wait $! || ((status == 0))
	expect_error 'no such file' flashnet stat "$OPEN/race"
}

@test "jobs fit the descriptors, and share a key that comes from a pipe" {
	enter_scratch
	mkdir many back
	touch many/{1..100}
	flashnet-ctl genkey "$WORK/key"
	guest_sh 'mkdir $POOL/locked
		flashnet-ctl register $POOL/locked --write --key-file "$1" $2' \
		"$WORK/key" "$PLAINTEXT"
	(
		ulimit -n 64
		flashnet --key-file <(cat "$WORK/key") put -r -j 64 many "$NODE/locked"
		flashnet --key-file <(cat "$WORK/key") get -r -j 64 --connections 4 "$NODE:/locked/many" \
			"$NODE6/locked/many/1" back
	)
	diff -r many back/many
	[[ -e back/1 ]]
	expect_error '/\*{64}: no such file' flashnet --key-file "$WORK/key" cat "$OPEN/$(<"$WORK/key")"
	expect_error '^[^0-9]*No such file' flashnet put "$(<"$WORK/key")" "$OPEN"
}

@test "a replaced remote file stays as private as it was, unless asked" {
	enter_scratch
	echo public >public
	install -m 600 public private
	install -m 755 public program
	flashnet put private "$OPEN/token"
	echo piped | flashnet put - "$OPEN/token"
	[[ $(remote_mode "$OPEN/token") == 0600 ]]
	flashnet put program "$OPEN/token"
	[[ $(remote_mode "$OPEN/token") == 0700 ]]
	flashnet put --keep-mode program "$OPEN/token"
	[[ $(remote_mode "$OPEN/token") == 0755 ]]
	echo piped | flashnet put - "$OPEN/token"
	[[ $(remote_mode "$OPEN/token") == 0755 ]]
	flashnet put private "$OPEN/token"
	[[ $(remote_mode "$OPEN/token") == 0600 ]]
}

@test "a replaced local file stays as private as it was, unless asked" {
	enter_scratch
	echo public >public
	flashnet put public "$OPEN"
	for fault in none named; do
		install -m 600 /dev/null file
		with_fault $fault get "$OPEN/public" file
		[[ $(stat -c %a file) == 600 && $(<file) == public ]]
		with_fault $fault get --keep-mode "$OPEN/public" file
		[[ $(stat -c %a file) == 644 ]]
	done
	strace -f -e trace=openat -o calls -E FAULT=named -E LD_PRELOAD="$BATS_FILE_TMPDIR/faults.so" \
		flashnet get "$OPEN/public" file
	grep '\.flashnet-.*O_CREAT.*, 0600)' calls

	# A user namespace has no other users or groups.
	chown 7:8 file || return 0
	chmod 640 file
	flashnet get "$OPEN/public" file
	[[ $(stat -c '%u:%g %a' file) == '7:8 640' ]]
	chown 0 file
	unprivileged flashnet get "$OPEN/public" file
	[[ $(stat -c '%u:%g %a' file) == '0:0 600' ]]

	chmod 644 file
	setfacl -m u:7:- file
	before=$(getfacl file)
	flashnet get "$OPEN/public" file
	[[ $(getfacl file) == "$before" ]]
	install -m 640 /dev/null plain
	setfacl -d -m u:7:r .
	flashnet get "$OPEN/public" plain
	[[ -z $(getfacl --skip-base plain) && $(stat -c %a plain) == 640 ]]
}

@test "what a rename cannot replace is written in place" {
	enter_scratch
	echo new >new
	truncate -s 5M new
	flashnet put new "$OPEN"
	make_data real 6M
	touch mounted
	unshare --mount bash -ec 'mount --bind real mounted; flashnet get "$0" mounted' "$OPEN/new"
	cmp new real
	[[ ! -s mounted && $(stat -c %b real) -lt 100 ]]

	guest mkfifo "$POOL/open/pipe"
	expect_error 'not a regular file' flashnet put new "$OPEN/pipe"
	expect_error 'exists' flashnet get -n "$OPEN/new" /dev/null

	install -d -m 1777 -o 7 sticky || return 0
	install -m 666 -o 8 /dev/null sticky/new
	unprivileged flashnet get "$OPEN/new" sticky
	cmp new sticky/new
	[[ $(ls -A sticky) == new ]]
	guest_sh 'cd $POOL/open; install -d -m 1777 -o 7 sticky; install -m 666 -o 8 /etc/passwd sticky/new'
	flashnet put new "$OPEN/sticky"
	flashnet cat "$OPEN/sticky/new" | cmp - new
}

@test "standard input is read from where it stands, and a closed one is an error" {
	enter_scratch
	printf 'header\nbody\n' >text
	{ read -r _; flashnet put - "$OPEN/body"; cat >rest; } <text
	[[ $(flashnet cat "$OPEN/body") == body && ! -s rest ]]
	expect_error 'standard input: Bad file' bash -c 'flashnet put - "$0" <&-' "$OPEN/body"
	expect_error 'standard output: Bad file' bash -c 'flashnet cat "$0" >&-' "$OPEN/body"
	expect_error 'standard output: Bad file' bash -c 'flashnet ls "$0" >&-' "$OPEN"
	flashnet put /proc/version "$OPEN/body"
	flashnet cat "$OPEN/body" | cmp - /proc/version
}

@test "a change that ends in doubt is made once" {
	enter_scratch
	make_mixed_tree
	for fault in undone 'done'; do
		with_fault "$fault" mkdir -p "$OPEN/doubt/a"
		with_fault "$fault" put -n -r tree "$OPEN/doubt/a"
		head -c 3M tree/large | with_fault "$fault" put - "$OPEN/doubt/piped"
		flashnet cat "$OPEN/doubt/piped" | cmp - <(head -c 3M tree/large)
		with_fault "$fault" mv "$OPEN/doubt/a" "$OPEN/doubt/b"
		flashnet get -r "$OPEN/doubt/b/tree" "$fault"
		same_trees tree "$fault"
		flashnet put tree/small "$OPEN/doubt/b/sealed"
		with_fault "$fault" sync --delete tree "$OPEN/doubt/b"
		flashnet get -r "$OPEN/doubt/b" "synced-$fault"
		same_trees tree "synced-$fault"
		with_fault "$fault" rm -rf "$OPEN/doubt"
		expect_error 'no such file' flashnet stat "$OPEN/doubt"
	done

	# Too much of this pipe has gone by to send it again.
	run -1 with_fault undone put - "$OPEN/long" < <(cat tree/large)
	expect_error 'no such file' flashnet stat "$OPEN/long"
	with_fault 'done' put - "$OPEN/long" < <(cat tree/large)
	flashnet cat "$OPEN/long" | cmp - tree/large
}

@test "a node that is lost while a copy tidies up fails the copy" {
	enter_scratch
	mkdir -p first/tidied second/tidied
	touch first/tidied/early second/tidied/late
	run -1 with_fault lost put -r first/tidied second/tidied "$OPEN"
	[[ $(flashnet ls "$OPEN/tidied") == early ]]
	run -1 with_fault lost sync first/tidied/early "$OPEN/tidied"
}

@test "a sparse file that is emptied during its copy arrives empty, and not as zeros" {
	enter_scratch
	echo data >doomed
	truncate -s 32M doomed
	flashnet mkdir "$OPEN/sparse"
	for destination in "$OPEN/sparse" "[$NODE6]/open/sparse"; do
		flashnet put doomed "$OPEN"
		with_fault emptied cp "$OPEN/doomed" "$destination"
		flashnet stat --json "$OPEN/sparse/doomed" | json_says '.size == 0'
		flashnet rm "$OPEN/sparse/doomed"
	done
	flashnet put doomed "$OPEN"
	with_fault emptied get "$OPEN/doomed" got
	[[ -e got && ! -s got ]]
}

@test "a node that cannot set modes still takes a tree, with one warning" {
	enter_scratch
	make_mixed_tree
	run -0 with_fault old put -r tree "$OPEN/older"
	[[ ${#lines[@]} == 1 && $output == *warning* ]]
	flashnet get -r "$OPEN/older" copy
	diff -r tree copy
}

@test "files without a name outlast a reset while pipes block" {
	seconds=$(scaled 2 10)
	enter_scratch
	make_data data 20M
	flashnet put data "$OPEN/removed"
	mkfifo in out
	flashnet --reconnect 1 --timeout "$seconds" put in "$OPEN/unnamed" 3>&- &
	put=$!
	flashnet --reconnect 1 --timeout "$seconds" get "$OPEN/removed" out 3>&- &
	get=$!
	exec 5>in 6<out
	head -c 10M data >&5
	head -c 1M <&6 >got
	flashnet rm "$OPEN/removed"
	guest flashnet-ctl disconnect --all
	sleep $((seconds + 3)) # longer than the node keeps their files
	tail -c 10M data >&5
	exec 5>&-
	cat <&6 >>got
	wait "$put"
	wait "$get"
	cmp data got
	flashnet cat "$OPEN/unnamed" | cmp - data
}

@test "a signal ends a copy, and leaves nothing open on the node" {
	free_mib() { guest df -m --output=avail "$POOL" | tail -1; }
	has_free() { (($(free_mib) >= $1)); }
	# A shell has its background jobs ignore SIGINT.
	start() { env --default-signal flashnet "$@" 3>&- & }
	ends_by() {
		local status=0

		kill -"$1" $!
		exec 5>&-
		wait $! || status=$?
		[[ $(kill -l "$status") == "$1" ]]
	}

	enter_scratch
	make_data data 24M
	echo old | flashnet put - "$OPEN/kept"
	mkfifo pipe
	before=$(free_mib)
	for signal in INT TERM; do
		start put pipe "$OPEN/kept"
		exec 5>pipe
		cat data >&5
		ends_by $signal
		[[ $(flashnet cat "$OPEN/kept") == old ]]
	done

	chmod 444 data
	flashnet put --connections 2 data "$OPEN/read"
	run -141 bash -o pipefail -c 'env --default-signal flashnet cat "$0" | head -c 1 >/dev/null' \
		"$OPEN/read"
	[[ -z $output ]]
	flashnet rm "$OPEN/read"
	# Well before the node would stop waiting for those three.
	for _ in {1..40}; do has_free $((before - 8)) && break; sleep 0.5; done
	has_free $((before - 8))

	# Nobody reads this pipe, so the worker cannot take notice.
	flashnet put data "$OPEN/read"
	start get "$OPEN/read" pipe
	exec 6<pipe
	head -c 1 <&6 >/dev/null
	ends_by TERM
}

@test "a tree is listed in order, and before all of it has been read" {
	enter_scratch
	mkdir -p order/{a/x,'a b/y',a-,a0,ä/z}
	flashnet put -r order "$OPEN"
	find order -mindepth 1 -printf '%P\n' | LC_ALL=C sort >expected
	flashnet ls -r "$OPEN/order" | diff - expected
	flashnet ls -r --json "$OPEN/order" | jq -r '.[].name' | diff - expected
	flashnet ls --json "$OPEN/order/a0" | json_says '. == []'
	# Only on TCP is each request a sendmsg.
	[[ $TRANSPORT == tcp ]] || return 0
	strace -e trace=write,sendmsg -o calls flashnet ls -r --json "$OPEN/order" >/dev/null
	sed -n '/^write(1,/,$p' calls | grep -q ^sendmsg
}

@test "every option has its effect" {
	enter_scratch
	echo text >text
	flashnet mkdir --json -p "$OPEN/options/a" | json_says '.directories == 2'
	flashnet put text "$OPEN/options"
	[[ $(flashnet get --progress "$OPEN/options/text" - 2>&1 >/dev/null) == *'5 B'* ]]
	flashnet mv --json "$OPEN/options/text" "$NODE:$PORT/open/options/a" |
		json_says '.files == 1'
	flashnet rm --json -r "$OPEN/options" | json_says '.files == 1 and .directories == 2'
	expect_error 'no such export' flashnet rm -f "$NODE/unknown/file"
}

@test "a tree's put outlives a reboot, and --reconnect waits for the first connection" {
	enter_scratch
	make_mixed_tree
	for number in {1..60}; do
		mkdir "tree/$number"
		touch "tree/$number/"{1..4}
	done
	# So that the put is still under way when the listing shows its first files.
	on_host tc qdisc replace dev tap1 root tbf rate 8mbit burst 128k limit 256k
	flashnet --reconnect 240 put -r -n tree "$OPEN/rebooted" 3>&- &
	put=$!
	until flashnet ls -r "$OPEN/rebooted" 2>&1 | grep -q '^[0-9]*/1$'; do kill -0 "$put"; done
	guest_control monitor stop
	on_host tc qdisc del dev tap1 root
	power_cut
	kill -0 "$put"
	flashnet --reconnect 240 ls "$NODE" >exports 3>&- &
	list=$!
	mount_pool
	serve
	wait "$put"
	wait "$list"
	grep -qx open exports
	flashnet get -r "$OPEN/rebooted" copy
	same_trees tree copy
}
