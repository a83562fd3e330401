# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of flashnet sync, and of the commands that share its way of copying.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

OPEN=$NODE/open
# The same directory. A client takes this address for another node.
OTHER=[$NODE6]/open
MIB=$((1 << 20))
LARGE=$WORK/large
PARTIAL=.flashnet-partial
# Root without its privileges has to heed permissions. A shell has background jobs ignore SIGINT.
AS_USER=(setpriv --bounding-set=-all --inh-caps=-all env --default-signal)

enter_scratch() {
	umask 022
	cd "$BATS_TEST_TMPDIR" || return
}

as_user() {
	"${AS_USER[@]}" "$@"
}

trees() {
	"$PYTHON" "$ROOT/tests/vm/sync/trees.py" "$@"
}

# in_open SCRIPT [ARGUMENT...]: runs a shell script on the node, in the writable export.
in_open() {
	guest_sh "cd \$POOL/open; $1" "${@:2}"
}

remove_tree() {
	[[ ! -e $1 ]] || { chmod -R u+rwx "$1" && rm -r "$1"; }
}

# fetch_tree PATH DIRECTORY: copies a directory of the export to the host, without the client.
fetch_tree() {
	remove_tree "$2"
	mkdir "$2"
	in_open 'cd "$1"; tar --format=posix --sparse -cf - .
		find -type p -links +1 -printf "%i %p\0" >"$2"' "$1" "$WORK/fifos" >"$2.tar"
	tar -C "$2" --warning=no-timestamp --delay-directory-restore -xpf "$2.tar"
	trees relink "$2" "$WORK/fifos"
}

# node_has PATH DIRECTORY: whether a directory of the export equals a local one.
node_has() {
	fetch_tree "$1" fetched
	trees same "$2" fetched
}

# names DIRECTORY: prints all the names below it, in order and on one line.
names() {
	find "$1" -mindepth 1 -printf '%P\n' | LC_ALL=C sort | paste -sd ' '
}

remote_names() {
	flashnet ls -r "$1" | LC_ALL=C sort | paste -sd ' '
}

# is ACTUAL EXPECTED
is() {
	[[ $1 == "$2" ]] || { printf 'expected: %s\n but got: %s\n' "$2" "$1" && return 1; }
}

# holds ARITHMETIC: like (( )), but a failure shows the expression.
holds() {
	(($1)) || { echo "not true: $1" && return 1; }
}

commits() {
	guest flashnet-ctl status --json | jq -e '.pools[0].commits'
}

# The bytes that clients have read from the writable export, and written to it.
bytes_moved() {
	guest flashnet-ctl stats open --json | jq -e '.[0] | .read.bytes + .write.bytes'
}

# The bytes that have crossed the node's link, in both directions.
link_bytes() {
	awk '$1 == "tap1:" { printf "%.0f\n", $2 + $10 }' /proc/net/dev
}

# stop_after BYTES ARGUMENT...: starts flashnet as $JOB, and stops the process once that much has
# crossed the link. Fails if it has ended before.
stop_after() {
	local goal=$(($(link_bytes) + $1))

	"${AS_USER[@]}" flashnet "${@:2}" 3>&- &
	JOB=$!
	trees stop "$JOB" "$goal"
}

# end_job SIGNAL: the stopped job must die of it.
end_job() {
	local status=0

	kill -"$1" "$JOB"
	[[ $1 == KILL ]] || kill -CONT "$JOB"
	wait "$JOB" 2>/dev/null || status=$?
	is "$status" $((128 + $(kill -l "$1")))
}

finish_job() {
	kill -CONT "$JOB"
	wait "$JOB"
}

# Makes $LARGE/file, which is just large enough to resume, and a copy as $OPEN/large/file.
make_large_file() {
	mkdir "$LARGE"
	make_data "$LARGE/file" 32M
	flashnet sync "$LARGE" "$OPEN/large"
}

# interrupt SIGNAL ARGUMENT...: ends a copy of the large file once 20 MiB are on their way.
interrupt() {
	stop_after $((20 * MIB)) --bwlimit 24M "${@:2}"
	end_job "$1"
}

# resumes ARGUMENT...: the copy must keep at least half of those 20 MiB.
resumes() {
	local before

	before=$(bytes_moved)
	as_user flashnet "$@"
	holds "$(bytes_moved) - $before <= 22 * MIB"
}

# make_small_files DIRECTORY: 1,000 files in 110 directories. A hundred of them end in a hole.
make_small_files() {
	trees fill "$1" 1000 10 3000
	truncate -s 16K "$1"/0/*/*
}

# Prints what any write to the pool changes. What is dirty is committed first.
node_writes() {
	guest_sh 'busybox sync; flashnet-ctl status --json; flashnet-ctl stats open --json' |
		jq -cse '[(.[0].pools[0] | .commits, .user_written), .[1][0].write.requests]'
}

local_writes() {
	find "$1" -printf '%i %C@ %p\n' | sort
}

# interrupt_sync FAULT BYTES FROM TO: FAULT is kill, disconnect or cut. After any but the first,
# the sync has to finish by itself. Nothing under a final name may be partly written meanwhile.
interrupt_sync() {
	local fault=$1 to=$4 status=0

	# The node keeps a dead client's files for as long as it might reconnect. Their removal is a
	# commit, which must not be taken for the work of a later sync.
	stop_after "$2" sync --delete --reconnect 3600 --bwlimit "$RATE" "$3" "$to" || status=$?
	if ((status == 3)); then
		wait "$JOB"
		return
	fi
	is "$status" 0
	((++INTERRUPTED))
	case $fault in
	kill) kill -KILL "$JOB" && { wait "$JOB" 2>/dev/null || :; } ;;
	disconnect) guest flashnet-ctl disconnect --all ;;
	cut) reboot_node ;;
	esac
	if [[ $to == ./* ]]; then
		trees whole old new "$to"
	else
		fetch_tree "${to#*/open/}" fetched
		trees whole old new fetched
	fi
	if [[ $fault == kill ]]; then
		as_user flashnet sync --delete "$3" "$to"
	else
		finish_job
	fi
}

# sync_at_random ROUNDS CHANGES LARGEST FAULT...: changes a tree, and syncs it to the node, from
# there to another node, and back to the host. The faults take turns; "none" is one.
sync_at_random() {
	local seed=${SEED:-$SRANDOM} faults=("${@:4}") top=random-$BATS_TEST_NUMBER
	local stations=(./source "$OPEN/$top/first" "$OTHER/$top/second" ./last)
	local round leg fault bytes before

	echo "# SEED=$seed" >&3
	RANDOM=$seed INTERRUPTED=0
	mkdir source old last
	flashnet mkdir -p "${stations[@]:1:2}"
	for ((round = 0; round < $1; round++)); do
		bytes=$(trees mutate source "$seed/$round" "$2" "$3")
		RATE=$((bytes / 512 + 1024))
		# Into an empty directory, since rsync leaves hard links that its source has broken.
		rsync -aH --delete --modify-window=-1 source/ new
		for leg in 0 1 2; do
			fault=${faults[(seed + round + leg) % ${#faults[@]}]}
			echo "round $round, $fault: ${stations[*]:leg:2}"
			if [[ $fault == none ]]; then
				as_user flashnet sync --delete "${stations[@]:leg:2}"
			else
				interrupt_sync "$fault" $((4096 + bytes * (RANDOM % 90) / 100)) \
					"${stations[@]:leg:2}"
			fi
		done
		fetch_tree "$top" fetched
		trees same new fetched/first fetched/second last

		before=$(node_writes && local_writes last)
		for leg in 0 1 2; do
			as_user flashnet sync --delete -v "${stations[@]:leg:2}" >said
			is "$(<said)" ''
		done
		diff <(echo "$before") <(node_writes && local_writes last)
		remove_tree old
		mv new old
	done
	[[ ${faults[*]} == none ]] || holds "$INTERRUPTED >= $1"
}
