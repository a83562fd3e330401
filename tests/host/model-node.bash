# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that run model-ctl, which model-node.c makes of flashnet-ctl.

# with_own_run COMMAND...: restore keeps what it waits for in /run.
with_own_run() {
	unshare --map-root-user --mount bash -ec 'mount -t tmpfs none /run; exec "$@"' bash "$@"
}
