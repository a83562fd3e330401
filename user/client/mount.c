// SPDX-License-Identifier: GPL-2.0-only
/* mount: hands over to mount.flashnet, so that the other commands need no libfuse. */
#include <libgen.h>
#include <unistd.h>

#include "client.h"
#include "command.h"

#define HELPER		"mount.flashnet"
#define OPTION_SIZE	sizeof("-oreconnect=4294967.295")

static char *seconds_option(char *option, const char *name, uint32_t ms)
{
	snprintf(option, OPTION_SIZE, "-o%s=%u.%03u", name, ms / 1000, ms % 1000);
	return option;
}

/* The one that was built or installed with this program comes first. */
static void run_helper(char **words)
{
	static const char *const places[] = { "", "/../sbin" };
	char *program = realpath("/proc/self/exe", NULL), path[PATH_MAX];
	const char *beside = program ? dirname(program) : "/bin";

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		snprintf(path, sizeof(path), "%s%s/" HELPER, beside, places[i]);
		execv(path, words);
	}
	execv("/usr/sbin/" HELPER, words);
	execv("/sbin/" HELPER, words);
	report("cannot run " HELPER ": %s", strerror(errno));
	free(program);
}

int command_mount(int count, char **operands)
{
	const struct flashnet_options *options = &settings.options;
	char timeout[OPTION_SIZE], reconnect[OPTION_SIZE], *words[13], **word = words;

	if (options->connections > 1)
		usage_error("a mount has one connection, so it does not take --connections");
	if (options->key_file)
		setenv("FLASHNET_KEY_FILE", options->key_file, true);
	if (options->transport)
		setenv("FLASHNET_TRANSPORT", options->transport, true);

	*word++ = program_invocation_short_name;
	if (options->timeout_ms)
		*word++ = seconds_option(timeout, "timeout", options->timeout_ms);
	if (options->reconnect_ms)
		*word++ = seconds_option(reconnect, "reconnect", options->reconnect_ms);
	if (options->flags & FLASHNET_PLAINTEXT)
		*word++ = "-oplaintext";
	if (settings.mount_options) {
		*word++ = "-o";
		*word++ = settings.mount_options;
	}
	if (settings.foreground)
		*word++ = "--foreground";
	if (settings.json)
		*word++ = "--json";
	*word++ = "--";
	*word++ = operands[0];
	*word++ = operands[1];
	*word = NULL;
	run_helper(words);
	return -ENOENT;
}
