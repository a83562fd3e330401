# SPDX-License-Identifier: GPL-2.0-only
# flashnet-ctl at the limit of exports, on a node that ../model-node.c plays.

load ../../vm/guest
load ../model-node

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { :; }
teardown_file() { :; }

# Each command takes a few seconds of CPU time. Comparing every pair of exports takes minutes.
@test "a full node is saved, restored and shown in bounded time and memory" {
	export EXPORTS=65536
	ulimit -t 40 -v $((1 << 20))
	model-ctl save config
	[[ ! $(model-ctl save config 2>&1) ]]
	with_own_run model-ctl restore config
	for command in list stats 'top --count 1 --interval 0.01'; do
		# shellcheck disable=SC2086 # a command and its options
		(($(model-ctl $command | wc -l) > EXPORTS))
	done
	[[ $(model-ctl stats --prometheus | grep -c _write_latency_seconds_count) == "$EXPORTS" ]]

	# Half of them wait, and are cancelled with one command.
	# shellcheck disable=SC2016 # for the inner shell
	EXPORTS=32768 with_own_run sh -ec 'model-ctl restore config --timeout 600 2>/dev/null &
		until [ -s /run/flashnet/waiting.json ]; do kill -0 $!; sleep 0.2; done
		model-ctl --json status >status
		model-ctl unregister $(seq -f export-%.0f 32768 65535)
		wait $!'
	json_says '.waiting_exports | length == 32768' <status
}
