# SPDX-License-Identifier: GPL-2.0-only
# The Python package, as "make python" installs it. $TEST_PYTHON names another interpreter for it.

load ../client

DISKS=256M

# run_python ARGUMENT...: $REMOTE names a directory of the node that is the test's own.
run_python() {
	env NODE="$NODE" REMOTE="$NODE/open/$BATS_TEST_NUMBER" ENGINE="$ENGINE" \
		PYTHONPATH="$ROOT/build/python/site" timeout 300 "${TEST_PYTHON:-$PYTHON}" -B "$@"
}

make_directory() {
	flashnet mkdir "$NODE/open/$BATS_TEST_NUMBER"
}

check() {
	make_directory
	run_python "$BATS_TEST_DIRNAME/checks.py" "$1"
}

check_without_leak() {
	check "$1"
	GUEST_TIMEOUT=20 eventually node_says '.node.open_files == 0' status
}

@test "every spelling of a remote works, and fsspec finds the scheme by itself" {
	check naming.remotes
}

@test "a name may have any bytes" {
	check naming.odd_names
}

@test "links are followed within their export, but not by a removal" {
	check naming.links
}

@test "trees are copied and moved" {
	check naming.trees
}

@test "each failure has its exact exception, and a bad option is refused" {
	check naming.errors
}

@test "a key opens its export, and its secret is never shown" {
	guest_sh 'mkdir $POOL/locked; flashnet-ctl genkey >$SHARED/python.key
		flashnet-ctl register $POOL/locked --write --key-file $SHARED/python.key'
	KEY_FILE=$SHARED/python.key check naming.keys
}

@test "a file reads as one in memory does" {
	check reading.file_objects
}

@test "ranges travel together, and each has its own result" {
	check reading.ranges
}

@test "more files are open and read at once than a connection holds" {
	check_without_leak reading.more_files_than_handles
}

@test "a reader never mixes two versions" {
	check reading.one_version
}

@test "files are replaced, created, appended to and compressed" {
	check writing.modes
}

@test "a writer seeks as one in memory does" {
	check writing.seeking
}

@test "an exception or a forgotten file publishes nothing, through any wrapper" {
	check writing.nothing_partial
}

@test "a transaction commits all its files or none" {
	check_without_leak writing.transactions
}

@test "threads share a file system" {
	check processes.threads
}

@test "a forked child reads what it inherits, and leaves its parent alone" {
	check_without_leak processes.forks
}

@test "file systems and readers reach forked and spawned workers" {
	check_without_leak processes.workers
}

@test "Ctrl-C ends every wait, and leaves buffers untouched and objects usable" {
	check outages.ctrl_c
}

@test "an interrupted write that reaches the node late does not get into the file" {
	check outages.late_writes
}

@test "Ctrl-C spares other threads' calls, and a signal handler may use the session" {
	check outages.other_threads_and_handlers
}

@test "lost connections cost nothing, and a silent node is a timeout" {
	check outages.lost_connections
}

@test "the dataset example runs" {
	run run_python "$ROOT/user/python/examples/dataset.py" "$NODE/open/dataset"
	[[ $status == 0 && $output == 'read 1024 records in 16 batches' ]]
}

@test "the checkpoint example runs" {
	run run_python "$ROOT/user/python/examples/checkpoint.py" "$NODE/open/steps"
	[[ $status == 0 && $(grep -c 'has loaded step 200' <<<"$output") == 4 ]]
	[[ $(flashnet ls "$NODE/open/steps" | tr -d / | xargs) == 'step-100 step-200' ]]
}

@test "the checkpoint example runs over verbs" {
	only_when_long
	use_verbs
	run client env PYTHONPATH="$ROOT/build/python/site" "$PYTHON" -B \
		"$ROOT/user/python/examples/checkpoint.py" "$NODE/open/verbs"
	[[ $status == 0 && $(grep -c 'has loaded step 200' <<<"$output") == 4 ]]
}

@test "fsspec's abstract suite passes" {
	[[ ${TEST_PYTHON-} ]] || skip "Debian's fsspec lacks it; set TEST_PYTHON"
	make_directory
	run_python -m pytest -q -p no:cacheprovider "$BATS_TEST_DIRNAME/abstract_suite.py" >&3
}

@test "a file that has not fitted is not published" {
	guest fallocate -l 4M "$POOL/room"
	fill_pool
	guest_sh 'rm $POOL/room; sync'
	check writing.full_pool
}
