# SPDX-License-Identifier: GPL-2.0-only
# flashnet-ctl's messages, options and files, and its output for a node that model-node.c plays.

load ../vm/guest
load model-node

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { :; }
teardown_file() { :; }

# config_with KEY VALUE
config_with() {
	jq -n --arg key "$1" --arg value "$2" \
		'{ version: 1, exports: [{ name: "x", path: "/absent/x", ($key): $value }] }'
}

RDMA_FIXTURE=$ROOT/tests/fixtures/config-3-rdma.json

# listeners_config ENTRY...: each is an object in jq's syntax.
listeners_config() {
	local IFS=,

	jq -n "{ version: 3, listeners: [$*] }"
}

# From here on the model has no exports, keeps its listeners, and has an adapter at 10.0.0.1.
keep_listeners() {
	export EXPORTS=0 LISTENERS=$PWD/listeners ADAPTER=10.0.0.1
}

# listeners_are 'ADDRESS TRANSPORT STATE'...
listeners_are() {
	diff <(printf '%s\n' "$@" | sort) <(model-ctl status --json |
		jq -r '.listeners[] | "\(.address) \(.transport) \(.state)"' | sort)
}

# fails_discreetly COMMAND...: it must fail with a message, and show no part of $secret.
fails_discreetly() {
	run "$@"
	echo "$*: $output"
	((status > 0)) && [[ $output && $output != *"${secret:1:8}"* && $output != *"${secret: -8}"* ]]
}

@test "no message shows a secret that is given in place of something else" {
	for secret in "$(flashnet-ctl genkey)" Tr0ub4dor-and-3x /9j/4AAQSkZJRg+a/bc= 'my.own:"s3cret"{phrase}'; do
		echo "$secret" >key
		fails_discreetly flashnet --key-file "$secret" ls 127.0.0.1
		fails_discreetly flashnet --key-file "$PWD/$secret" ls 127.0.0.1
		FLASHNET_KEY_FILE=$'# ours\n'$secret fails_discreetly flashnet ls 127.0.0.1
		for option in --key-file --user --allow; do
			fails_discreetly model-ctl register . "$option" "$secret"
		done
		for command in register restore scrub listen unlisten disconnect stats list; do
			fails_discreetly model-ctl "$command" "$secret"
		done
		fails_discreetly model-ctl listen --rdma "$secret"
		fails_discreetly model-ctl unlisten --rdma "$secret"
		fails_discreetly flashnet-ctl "$secret"
		fails_discreetly flashnet-ctl list --secret="$secret"
		fails_discreetly flashnet-ctl top --count "$secret"

		config_with key_file "$secret" >relative
		config_with key_file "/$secret" >absolute
		config_with key "$secret" >unknown
		config_with "$secret" x >swapped
		config_with user "$secret" >as-user
		listeners_config "$(jq -n --arg value "$secret" '{ address: "::1", transport: $value }')" >transport
		echo "{ \"version\": 1, \"key_file\": $secret }" >unquoted
		for file in key relative absolute unknown swapped as-user transport unquoted; do
			fails_discreetly flashnet-ctl restore --check "$file"
		done
	done
}

@test "a key file's name is shown as far as it cannot be a secret" {
	expect_error "key file $PWD/typo.kye: No such" flashnet --key-file "$PWD/typo.kye" ls 127.0.0.1
	expect_error 'key file /no/such/directory/a.key: No such' \
		flashnet --key-file /no/such/directory/a.key ls 127.0.0.1
	expect_error "key file $PWD/<hidden.*name of a file" \
		flashnet --key-file "$PWD/0123456789abcdef" ls 127.0.0.1
}

@test "a long name that is made of words is shown" {
	expect_error "no export named 'llama-3-70b-instruct.bin'" model-ctl stats llama-3-70b-instruct.bin
	expect_error "no user 'training-pipeline'" model-ctl register . --user training-pipeline
}

@test "--check names every user, group and key file that a restore would trip over" {
	flashnet-ctl genkey good
	echo short >bad
	jq -n --arg at "$PWD" '{ version: 1, exports: [
		{ user: "nobody", key_file: "\($at)/good" }, { user: "nobdy" }, { user: "nobody:nogrp" },
		{ user: "54321" }, { key_file: "\($at)/bad" }, { key_file: "\($at)/none" }, { owner: "5:6" }
	] | to_entries | map(.value + { name: "e\(.key)", path: "/absent" }) }' >config
	run flashnet-ctl restore --check config
	((status == 1))
	[[ $output == *"'e1'"*"user 'nobdy'"*"'e2'"*"group 'nogrp'"*"'e3'"*"no account"* ]]
	[[ $output == *"'e4'"*"bad, line 1"*"'e5'"*"none: No such"* && $output == *"'e6': restore would wait"* ]]
	jq '.exports |= [first, last]' config | flashnet-ctl restore --check -

	for owner in nobody 5 5: :6 5:6:7 -1:0 4294967295:0; do
		config_with owner "$owner" >config
		expect_error "'owner': expected two numbers" flashnet-ctl restore --check config
	done
	config_with owner 0:0 | jq '.exports[0].user = "root"' >config
	expect_error "'user' takes the place of 'owner'" flashnet-ctl restore --check config
}

@test "an option that would have no effect is refused" {
	settings='allow audit key-file limit-bytes limit-requests plaintext public user weight write'
	undoing='no-allow no-audit no-key no-plaintext no-public no-user read-only'
	declare -A takes=(
		['listen ::1']=rdma ['unlisten ::1']=rdma ['unregister x']='' [clear]='' ['disconnect 1']=''
		['register .']="$settings name" ['update x']="$settings $undoing" [audit]='follow json'
		['genkey file']='' ['save file']=''
		[genkey]=json ['save -']=json [list]=json [status]=json [connections]=json
		['scrub .']='json limit' [stats]='json prometheus' [top]='count interval json'
		['pool add . x']='background force json'
		['restore file']='check keep-going prune timeout' ['restore --check file']='check json'
	)
	options=$(flashnet-ctl --help | sed -n 's/^  \(--limit-bytes\) .*/\1=1M/p
		s/^  \(--[a-z-]*\) [A-Z].*/\1=1/p; s/^  \(--[a-z-]*\)  .*/\1/p')
	[[ $options == *--rdma*--name=1*--json* ]]
	for command in "${!takes[@]}"; do
		for option in $options; do
			name=${option%=*}
			[[ " ${takes[$command]} " != *" ${name#--} "* ]] || continue
			# shellcheck disable=SC2086 # a command and its operands
			expect_error "not take $name|or else $name" model-ctl $command "$option"
		done
	done
	for option in name user weight count interval timeout; do
		expect_error "--$option is given twice" model-ctl list --"$option" 1 --"$option" 2
	done
	[[ ! -e file ]]
}

@test "save gives neither the file nor its backup wider permissions" {
	(umask 077; model-ctl save new)
	[[ $(stat -c %a new) == 600 ]]

	echo old >config
	chmod 640 config
	model-ctl save config
	[[ $(stat -c %a config config.bak | xargs) == '640 640' ]]
	echo older >config
	chmod 600 config.bak
	model-ctl save config
	[[ $(stat -c %a config config.bak | xargs) == '640 600' && $(<config.bak) == older ]]

	# The group's bits of a file with an ACL are its mask, and a directory hands down its own.
	mkdir shared
	echo old | tee shared/plain >shared/listed
	chmod 640 shared/plain
	setfacl -m u:nobody:r,g::-,o::- shared/listed
	setfacl -d -m u:daemon:r shared
	((UID)) || chown daemon:daemon shared/plain
	for file in shared/plain shared/listed; do
		before=$(getfacl "$file" | tail -n +2)
		model-ctl save "$file"
		[[ $(getfacl "$file" | tail -n +2) == "$before" ]]
		[[ $(getfacl "$file.bak" | tail -n +2) == "$before" ]]
	done
}

@test "metrics and JSON stay valid for cloned pools and names that are not text" {
	model-ctl stats --prometheus >scrape
	"$CACHE/promtool/promtool" check metrics <scrape
	[[ ! $(grep -v '^#' scrape | sed 's/ [^ ]*$//' | sort | uniq -d) ]]
	[[ $(grep -c '^flashnet_export_reads_total' scrape) == 4 ]]
	[[ $(grep -c '^flashnet_pool_failed' scrape) == 2 && $(grep -c '^flashnet_device_gone' scrape) == 4 ]]
	for command in list stats 'top --count 1 --interval 0.01'; do
		# shellcheck disable=SC2086 # a command and its options
		model-ctl --json $command | iconv -f UTF-8 -t UTF-8 | json_says 'length == 4'
	done
	model-ctl --json status | iconv -f UTF-8 -t UTF-8 | json_says '.pools | length == 2'
	EXPORTS=0 model-ctl --json list | json_says '. == []'
}

@test "TCP and RDMA listeners are separate, each with its default port" {
	keep_listeners
	model-ctl listen 10.0.0.1 10.0.0.1:7000
	[[ -z $(model-ctl listen 10.0.0.1 10.0.0.1:7000 10.0.0.1 --rdma 2>&1) ]]
	listeners_are '10.0.0.1:'{20050,7000}' tcp active' '10.0.0.1:'{20051,7000}' rdma active'
	model-ctl unlisten 10.0.0.1:7000
	model-ctl unlisten 10.0.0.1 --rdma
	listeners_are '10.0.0.1:20050 tcp active' '10.0.0.1:7000 rdma active'

	expect_error 'on 10.0.0.1:7000, but .* an RDMA listener; add --rdma$' model-ctl unlisten 10.0.0.1:7000
	expect_error ':20051 \(rdma\), but 10.0.0.1:20050 is a TCP listener; leave out --rdma$' \
		model-ctl unlisten 10.0.0.1 --rdma
	expect_error 'not listening on 10.0.0.2:20051 \(rdma\)$' model-ctl unlisten 10.0.0.2 --rdma
	model-ctl clear
	model-ctl status --json | json_says '.listeners == []'
}

@test "each failure to listen on an adapter names its cause and a remedy" {
	fails_with() {
		LISTEN_ERRNO=$(python3 -c "import errno; print(errno.$1)") \
			expect_error "$2" model-ctl listen --rdma "${3:-10.0.0.1}"
	}

	expect_error "10.0.0.2:20051 \(rdma\): no RDMA adapter has that address; see 'rdma link'" \
		model-ctl listen 10.0.0.2 --rdma
	for wildcard in 0.0.0.0 ::; do
		expect_error 'has no RDMA adapter; .*type rxe' model-ctl listen "$wildcard" --rdma
	done
	expect_error 'no such interface$' model-ctl listen fe80::1%absent --rdma
	fails_with EADDRNOTAVAIL "no such address; see 'ip address'"
	fails_with EADDRINUSE 'in use; choose another'
	fails_with EXDEV 'first network namespace; run'
	fails_with EOPNOTSUPP 'without an RDMA core; build it with RDMA_CORE='
	fails_with EINVAL 'module is older.*reboot'
	fails_with EINVAL 'needs its interface' fe80::1
}

@test "an RDMA listener is restored before its adapter is there, and saved while it waits" {
	keep_listeners
	run with_own_run model-ctl restore --timeout 5 "$RDMA_FIXTURE"
	((status == 0 && ${#lines[@]} == 1))
	[[ $output == *'10.0.0.2:20051 (rdma) waits for its address or its adapter'* ]]
	listeners_are '10.0.0.1:7000 '{tcp,rdma}' active' '10.0.0.2:20051 rdma waiting'
	model-ctl save - | jq . | cmp - "$RDMA_FIXTURE"
	[[ $(model-ctl listen 10.0.0.2 --rdma 2>&1) == "$output" ]]
}

@test "a reload, a failed reload and save tell the transports of one address apart" {
	keep_listeners
	with_own_run model-ctl restore "$RDMA_FIXTURE"
	listeners_config '{ address: "10.0.0.1:7000", transport: "tcp" }' >tcp-only
	expect_error waiting.json with_own_run sh -c \
		'mkdir -p /run/flashnet/waiting.json; model-ctl restore --prune tcp-only'
	model-ctl save - | jq . | cmp - "$RDMA_FIXTURE"

	[[ $(with_own_run model-ctl restore --prune tcp-only 2>&1) == *"removed '10.0.0.1:7000 (rdma)'"* ]]
	listeners_are '10.0.0.1:7000 tcp active'
	cp "$RDMA_FIXTURE" config
	[[ $(model-ctl save config 2>&1) == *"dropping listener '10.0.0.1:7000 (rdma)'"* ]]
	json_says '.listeners == [{ address: "10.0.0.1:7000" }]' <config
}

cancel_one_transport_at_a_time() {
	local address='[fe80::1%absent]:7000'

	listeners_config "{ address: \"$address\" }" "{ address: \"$address\", transport: \"rdma\" }" >late
	model-ctl restore --timeout 30 late 3>&- &
	GUEST_TIMEOUT=20 eventually listeners_are "$address "{tcp,rdma}' waiting'
	model-ctl save - | jq .listeners | cmp - <(jq .listeners late)
	model-ctl unlisten "$address"
	listeners_are "$address rdma waiting"
	model-ctl unlisten "$address" --rdma
	wait "$!"
}

@test "the waiting list tells the transports of one address apart" {
	keep_listeners
	export -f cancel_one_transport_at_a_time eventually listeners_are listeners_config
	with_own_run bash -ec cancel_one_transport_at_a_time
}

@test "a listener's transport is checked, and chooses its default port" {
	check_listeners() { listeners_config "$@" | flashnet-ctl restore --check -; }

	flashnet-ctl restore --check "$RDMA_FIXTURE" | jq . | cmp - "$RDMA_FIXTURE"
	check_listeners '{ address: "::1", transport: ("tcp", "rdma") }' |
		json_says '.listeners | map(.address) == ["[::1]:20050", "[::1]:20051"]'
	expect_error "listeners\[0\]: bad transport 'roce': expected \"tcp\" or \"rdma\"" \
		check_listeners '{ address: "::1", transport: "roce" }'
	expect_error "'transport': expected a string" check_listeners '{ address: "::1", transport: true }'
	expect_error "'\[::1\]:20051 \(rdma\)' is given twice" \
		check_listeners '{ address: ("::1", "[::1]:20051"), transport: "rdma" }'
	expect_error 'is given twice' check_listeners '{ address: "::1" }' '{ address: "::1", transport: "tcp" }'
}

@test "reports show each transport, and an RDMA listener that waits" {
	keep_listeners
	with_own_run model-ctl restore "$RDMA_FIXTURE"
	export CONNECTIONS=rtr
	[[ $(model-ctl status) == *':7000, 10.0.0.1:7000 (rdma), 10.0.0.2:20051 (rdma) is WAITING'* ]]
	[[ $(model-ctl status) == *'3 now (2 rdma);'* ]]
	[[ $(model-ctl top --count 1 --interval 0.01) == *'3 connections (2 rdma),'* ]]
	[[ $(model-ctl connections | awk '{ print $3 }' | xargs) == 'TRANSPORT rdma tcp rdma' ]]
	model-ctl connections --json | json_says 'map(.transport) == ["rdma", "tcp", "rdma"]'
	model-ctl status --json | json_says '.listeners | map(.waiting) == [false, false, true]'

	model-ctl stats --prometheus >scrape
	"$CACHE/promtool/promtool" check metrics <scrape
	grep -E '^flashnet_\w*(listener|connections\{)' scrape | diff - <(printf 'flashnet_%s\n' \
		'listeners{} 2' 'waiting_listeners{} 1' 'rdma_listeners{} 1' \
		'waiting_rdma_listeners{} 1' 'connections{} 3' 'rdma_connections{} 2' \
		'listener_waiting{address="10.0.0.1:7000"} 0' \
		'rdma_listener_waiting{address="10.0.0.1:7000"} 0' \
		'rdma_listener_waiting{address="10.0.0.2:20051"} 1')
}
