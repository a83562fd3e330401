# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs checked-load on the node's files. A load is named after its remote path, such as open/a.

# shellcheck source=tests/vm/client.bash
. "${BASH_SOURCE[0]%/*}/client.bash"

declare -gA LOADS=()
# For netem.
BAD_NETWORK='loss 2% delay 3ms 2ms reorder 25% duplicate 1%'

record_of() {
	echo "$WORK/${1/\//:}.$2"
}

# start_load NAME [OPTION...]: from the host.
start_load() {
	SEED=$(next_seed) checked-load -r "$NODE/$1" "${@:2}" "$(record_of "$1" ledger)" \
		>>"$(record_of "$1" log)" 2>&1 3>&- &
	LOADS[$1]=$!
}

# start_guest_load NAME OPTION...: on the node, by the ways that the options give.
start_guest_load() {
	GUEST_TIMEOUT=86400 guest_start busybox env "SEED=$(next_seed)" \
		FLASHNET_TRANSPORT="$TRANSPORT" checked-load "${@:2}" \
		"$(record_of "$1" ledger)" >>"$(record_of "$1" log)" 2>&1
	LOADS[$1]=$!
}

# start_loads [OPTION...]: one load writes whole blocks, and the other parts of them.
start_loads() {
	start_load open/whole "$@"
	start_load open/parts -c 1024 -s 2048 "$@"
	await_lines 3 synced
}

next_seed() {
	echo >>"$WORK/seeds"
	echo $((${SEED-1} * 1000 + $(wc -l <"$WORK/seeds")))
}

# count_lines REGEX NAME
count_lines() {
	grep -cE "$1" "$(record_of "$2" log)" || :
}

show_load() {
	echo "load $1 $2; its last $(grep ^seed "$(record_of "$1" log)" | tail -n 1):"
	tail -n 5 "$(record_of "$1" log)"
	return 1
}

show_ended_load() {
	wait "${LOADS[$1]}"
	show_load "$1" "has ended with status $?"
}

# await_lines COUNT REGEX [NAME...]: until these loads, or all, have printed so many more.
await_lines() {
	local deadline=$((SECONDS + ${GUEST_TIMEOUT:-180})) names=("${@:3}") name
	local -A goals

	((${#names[@]})) || names=("${!LOADS[@]}")
	for name in "${names[@]}"; do
		touch "$(record_of "$name" log)"
		goals[$name]=$(($(count_lines "$2" "$name") + $1))
	done
	for name in "${names[@]}"; do
		until (($(count_lines "$2" "$name") >= ${goals[$name]})); do
			kill -0 "${LOADS[$name]}" 2>/dev/null || show_ended_load "$name" || return
			((SECONDS < deadline)) || show_load "$name" "never said '$2'" || return
			sleep 0.1
		done
	done
}

# end_loads SIGNAL STATUS [NAME...]: signal 0 only waits.
end_loads() {
	local names=("${@:3}") name status

	((${#names[@]})) || names=("${!LOADS[@]}")
	for name in "${names[@]}"; do
		kill "-$1" "${LOADS[$name]}" 2>/dev/null || :
	done
	for name in "${names[@]}"; do
		status=0
		wait "${LOADS[$name]}" 2>/dev/null || status=$?
		unset "LOADS[$name]"
		((status == $2)) || show_load "$name" "ended with status $status" || return
	done
}

stop_loads() {
	end_loads TERM 0 "$@"
}

# Fails unless every file has all that its ledger holds to be durable.
check_ledgers() {
	local ledger name

	for ledger in "$WORK"/*.ledger; do
		name=$(basename "$ledger" .ledger)
		client checked-load -v -r "$NODE/${name/://}" "$ledger" || return
	done
}

# Stops the loads, unmounts the pools, and unloads the module.
shut_down() {
	stop_loads && guest "$ROOT/tests/vm/harness/reset"
}

# recover DEVICE...: the pool needs no repair, and has all that was acknowledged.
recover() {
	guest fsck.contigfs -n "$@" && load_module && mount_pool "$@" && serve && check_ledgers
}
