# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of keys, grants and updates. Each test gets a new export: $NAME, which is $THERE on
# the node and $REMOTE to clients. Its secret is in $KEY, and it has the file "text".

# shellcheck source=tests/vm/mount.bash
. "${BASH_SOURCE[0]%/*}/mount.bash"
bats_require_minimum_version 1.5.0

# new_export [OPTION...]
new_export() {
	export NAME=the-team
	export THERE=$POOL/$NAME REMOTE=$NODE/$NAME KEY=$WORK/$NAME.key
	rm -rf "${WORK:?}"/*
	flashnet-ctl genkey "$KEY"
	guest_sh '[ ! -e $1 ] || { flashnet-ctl unregister ${1##*/}; rm -r $1; }
		mkdir $1; echo secret >$1/text; flashnet-ctl register "$@"' "$THERE" --write \
		--key-file "$KEY" ${PLAINTEXT:+"$PLAINTEXT"} "$@"
}

update() {
	guest flashnet-ctl update "$NAME" "$@"
}

with_key() {
	flashnet --key-file "$KEY" "$@"
}

# sharing_check FUNCTION [ARGUMENT...]: runs one of tests/vm/sharing/checks.py.
sharing_check() {
	PYTHONPATH=$ROOT/tests/vm with_tcp timeout 300 "$PYTHON" -B \
		"$ROOT/tests/vm/sharing/checks.py" "$@"
}

# export_says JQ_TEST: of the export's entry in "list".
export_says() {
	node_says ".[] | select(.name == \"$NAME\") | $1" list
}
