// SPDX-License-Identifier: GPL-2.0-only
/* Gives up all privilege, and serves the module until that hangs up. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tlsd.h"
#include "version.h"

#define NOBODY		65534
#define EXIT_USAGE	2

static const char help_text[] =
	"Usage: " TLSD_PROGRAM " [--help | --version]\n"
	"\n"
	"Runs TLS handshakes for the flashnet module, which starts it when it needs it.\n"
	"\n"
	"Example, for a copy that is neither in /usr/sbin nor in /usr/local/sbin:\n"
	"  modprobe flashnet tlsd=/opt/flashnet/" TLSD_PROGRAM "\n";

static int answer_arguments(const char *argument)
{
	if (!strcmp(argument, "--help") || !strcmp(argument, "-h"))
		return fputs(help_text, stdout) < 0;
	if (!strcmp(argument, "--version") || !strcmp(argument, "-V"))
		return puts(TLSD_PROGRAM " " FLASHNET_VERSION) < 0;
	fputs(TLSD_PROGRAM ": it takes no arguments but --help and --version\n", stderr);
	return EXIT_USAGE;
}

static bool has_module_as_input(void)
{
	socklen_t size = sizeof(int);
	int type;

	return !getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) &&
	       type == SOCK_SEQPACKET;
}

/* After this it can neither open a file or a socket, nor start a process. */
static bool confine(void)
{
	const struct rlimit none = {};

	if (!geteuid() && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return false;
	return !chdir("/") && !prctl(PR_SET_DUMPABLE, 0) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !setrlimit(RLIMIT_NPROC, &none) &&
	       !setrlimit(RLIMIT_NOFILE, &none);
}

int main(int argc, char **argv)
{
	static struct tlsd_message message;

	if (argc > 1)
		return answer_arguments(argc == 2 ? argv[1] : "");
	if (!has_module_as_input()) {
		fputs(TLSD_PROGRAM ": the flashnet module starts it; do not run it by hand\n", stderr);
		return EXIT_USAGE;
	}
	if (!handshakes_init() || !confine())
		return EXIT_FAILURE;

	for (;;) {
		size_t length = channel_receive(&message);

		switch (message.kind) {
		case TLSD_HELLO:
			message.handshake = TLSD_VERSION;
			channel_send(&message, TLSD_HELLO, 0);
			break;
		case TLSD_RECORD:
		case TLSD_NEXT_RECORD:
			handshake_take_record(&message, length);
			break;
		case TLSD_FORGET:
			handshake_forget(message.handshake);
			break;
		default:
			return EXIT_FAILURE;
		}
	}
}
