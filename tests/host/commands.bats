# SPDX-License-Identifier: GPL-2.0-only
# What the commands do without a node.

load ../vm/guest

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { :; }
teardown_file() { :; }

FIXTURE=$ROOT/tests/fixtures/config-1.json
NEWEST=$ROOT/tests/fixtures/config-3.json

check_edited() {
	sed "$1" "$FIXTURE" >edited
	flashnet-ctl restore --check edited
}

@test "a configuration reads the same however an editor saves it" {
	flashnet-ctl restore --check "$NEWEST" | cmp - "$NEWEST"
	flashnet-ctl restore --check "$FIXTURE" >clean || :
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^ */\t/' '$s/$/\n\n/' s/1:20050/1/ s/0.0.24/0.9\\/24/; do
		check_edited "$edit" | cmp - clean
	done
	iconv -f UTF-8 -t UTF-16 "$FIXTURE" | flashnet-ctl restore --check - | cmp - clean
}

@test "an older configuration keeps all its settings, and its keys do not require TLS" {
	for fixture in "$ROOT"/tests/fixtures/config-[12].json; do
		jq -S '.version = 3 | (.exports[] | select(.key_file)).plaintext = true' "$fixture" >expected
		flashnet-ctl restore --check "$fixture" | jq -S . | cmp - expected
	done
	run flashnet-ctl restore --check "$FIXTURE"
	[[ $output == *"'ckpt é' takes plain connections too"* ]]
}

@test "a mistake in the keys or the share of an export is named" {
	local FIXTURE=$NEWEST

	expect_error "'weight': expected 1 to 10000" check_edited 's/300/0/'
	expect_error "'limit_bytes': expected 65536 to" check_edited 's/1073741824/1000/'
	expect_error "'limit_bytes': expected a" check_edited 's/1073741824/"1G"/'
	expect_error "'key_files' takes the place" check_edited 's/"audit": true/"key_file": "\/a"/'
	expect_error 'key_files\[1\]: expected an absolute path' check_edited s,/run/b,b,
	expect_error 'is for an export with a key' check_edited '/"key_file":/d'
}

@test "a mistake in a configuration is named by its line or key" {
	expect_error 'line 14: not valid JSON' check_edited '13s/,//'
	expect_error "line 22: 'write' is given twice" check_edited '21p'
	expect_error "exports\[1\]: unknown key 'alow'" check_edited s/allow/alow/
	expect_error "exports\[1\]: 'write': expected true or false" check_edited 's/true/"no"/'
	expect_error "allow\[1\]: bad network 'fd00::/129'" check_edited s,/64,/129,
	expect_error "listeners\[1\]: bad port '70000'" check_edited s/7000/70000/
	expect_error "exports\[0\]: 'path' is missing" check_edited 14d
	expect_error 'expected an absolute path' check_edited s,/run/,,
	expect_error "the name 'model.bin' is given twice" check_edited 's/ckpt é/model.bin/'
	expect_error "'allow' takes 1 to" check_edited 23,24d
	expect_error "'version' is 4" check_edited '2s/1/4/'
	expect_error 'line 1' check_edited d
}

@test "genkey makes a new private key, and never replaces one" {
	flashnet-ctl genkey key
	[[ $(stat -c %a key) == 600 && $(<key) =~ ^[0-9a-f]{64}$ && $(flashnet-ctl genkey) != "$(<key)" ]]
	expect_error 'File exists' flashnet-ctl genkey key
	flashnet-ctl genkey --json | json_says '.secret | length == 64'
}

# Nothing listens in this network namespace, so a refusal shows that the key was accepted.
@test "a key file may come from any editor, and a bad one is named" {
	printf '\xef\xbb\xbf# ours\r\n 0123456789abcdef \r\n\r\n' >key
	expect_error refused flashnet --key-file key ls 127.0.0.1
	printf '\nshort\n' >key
	expect_error 'key, line 2: a secret has 16 to' flashnet --key-file key ls 127.0.0.1
}

@test "a mistake in a command line is named" {
	expect_error "unknown command 'fetch'" flashnet fetch
	expect_error "unknown option '--nope'" flashnet-ctl list --nope
	expect_error 'list does not take --write' flashnet-ctl list --write
	expect_error "bad --offset '4x'" flashnet cat 127.0.0.1/a --offset 4x
	expect_error "bad --length '8E': too large" flashnet cat 127.0.0.1/a --length 8E
	expect_error "bad port '0'" flashnet ls 127.0.0.1:0
	expect_error "unknown transport 'udp'" flashnet --transport udp ls 127.0.0.1
	expect_error 'usage: flashnet put' flashnet put only-one
	expect_error 'expected HOST\[:PORT\]/EXPORT' flashnet ls me@127.0.0.1:/a
	expect_error 'not the same node' flashnet mv 127.0.0.1/a/b 127.0.0.1:7/a/c
	expect_error 'standard output does not take --no-clobber' flashnet get -n 127.0.0.1/a -
	expect_error 'which --no-clobber forbids' flashnet put -n --keep-mode a 127.0.0.1/a
}

@test "flashnet shows no secret, wherever it is typed" {
	secret=$(flashnet-ctl genkey)
	for words in "$secret" "ls $secret" "ls 127.0.0.1:$secret" "ls me:$secret@127.0.0.1" \
		{--secret,--key-file,--timeout,--connections,--offset}"=$secret cat 127.0.0.1/a"; do
		# shellcheck disable=SC2086 # several words
		run flashnet $words
		((status))
		[[ $output && $output != *"${secret::16}"* ]]
	done
}

@test "every program has a manual page, an example in its help, and a version" {
	for program in "$ROOT"/build/bin/*; do
		compgen -G "$ROOT/Documentation/man/${program##*/}.[18].scd"
		[[ $("$program" --help) == *Example* ]]
		[[ $("$program" --version) == "${program##*/} "[0-9]* ]]
	done
}

@test "the library's header has the project's version" {
	version=$(echo FLASHNET_VERSION_{MAJOR,MINOR,PATCH} |
		cc -E -P -imacros "$ROOT/user/lib/include/flashnet.h" - | xargs)
	[[ $(flashnet --version) == "flashnet ${version// /.}" ]]
}

@test "the manual has every option, command and function" {
	for page in flashnet.1 flashnet-ctl.8; do
		for word in $("${page%.*}" --help | grep -oP '(?<= )--[a-z-]+|^  \K[a-z]+(?= )' | sort -u); do
			[[ $word == flashnet || $word == tar ]] ||
				grep -qF -- "*$word*" "$ROOT/Documentation/man/$page.scd"
		done
	done
	for name in $(nm -D --defined-only "$ROOT/build/lib/libflashnet.so" | grep -o 'flashnet_\w*'); do
		grep -qF "*$name*(" "$ROOT/Documentation/man/libflashnet.3.scd"
	done
}

# completions WORD...
completions() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	"_${1//-/_}" "$1" "${*: -1}" "${*: -2:1}"
	echo "${COMPREPLY[*]}"
}

@test "bash completes commands and options" {
	for script in "$ROOT"/user/*/flashnet*.bash-completion; do
		# shellcheck source=/dev/null
		. "$script"
	done
	[[ $(completions flashnet m) == 'mkdir mv mount' ]]
	[[ $(completions flashnet mount -o ro,a) == 'ro,allow_other ro,auto_unmount' ]]
	[[ $(completions flashnet get --tr) == --transport ]]
	[[ $(completions flashnet-ctl un) == 'unlisten unregister' ]]
	[[ $(completions flashnet-ctl listen --r) == --rdma && $(completions flashnet-ctl unlisten --r) == --rdma ]]
	[[ ! $(completions flashnet-ctl list --r) ]]
	[[ $(completions flashnet-ctl register --p) == '--public --plaintext' ]]
	[[ $(completions flashnet-ctl update --no-p) == '--no-public --no-plaintext' ]]
	[[ $(completions flashnet-ctl list --j) == --json && ! $(completions flashnet-ctl clear --j) ]]
}

@test "a grant is made offline, can only be narrowed, and may come from any editor" {
	grant() { flashnet grant --key-file "$@"; }

	flashnet-ctl genkey key
	grant key --expires 1h --offset 4k --length 4k h/e//run/. >wide
	sed -n 's/^# //p' wide | json_says '.path == "e/run" and .offset == 4096 and (.read_only | not)'
	grant wide --json --read-only h/e/run/a | json_says '.read_only and .length == 4096 and .expires'
	for wider in h/e h/e/runs '--expires 2h' '--offset 0' '--length 8k'; do
		# shellcheck disable=SC2086 # an option and its value
		expect_error 'can only be narrowed' grant wide $wider
	done
	expect_error 'needs a limit' grant key
	expect_error "cannot have '..'" grant key h/e/../f
	for time in 1 0s 2030-02-30T00:00:00Z 2030-01-31T12:00:00 2001-01-01T00:00:00Z; do
		expect_error 'bad --expires' grant key --expires "$time"
	done

	sed 's/$/\r/' wide | iconv -t UTF-16 >edited
	grant edited --read-only >step0
	head -c -9 wide >edited
	expect_error 'damaged or cut short' grant edited --read-only
	sed s/grant-1/grant-2/ wide >edited
	expect_error 'later release' grant edited --read-only
	for step in {1..6}; do grant "step$((step - 1))" --read-only >"step$step"; done
	expect_error 'at most 7 times' grant step6 --read-only
}
