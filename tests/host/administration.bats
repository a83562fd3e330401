# SPDX-License-Identifier: GPL-2.0-only
# flashnet-ctl's messages, options and files, and its output for a node that model-node.c plays.

load ../vm/guest

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { :; }
teardown_file() { :; }

# config_with KEY VALUE
config_with() {
	jq -n --arg key "$1" --arg value "$2" \
		'{ version: 1, exports: [{ name: "x", path: "/absent/x", ($key): $value }] }'
}

# fails_discreetly COMMAND...: it must fail with a message, and show no part of $secret.
fails_discreetly() {
	run "$@"
	echo "$*: $output"
	((status > 0)) && [[ $output && $output != *"${secret:1:8}"* && $output != *"${secret: -8}"* ]]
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
