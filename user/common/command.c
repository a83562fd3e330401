// SPDX-License-Identifier: GPL-2.0-only
/* Parses a command line against a program's tables, and runs the command. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "command.h"
#include "key_file.h"
#include "size.h"
#include "version.h"

#define PROGRAM	program_invocation_short_name

static bool given[UCHAR_MAX + 1];	/* by an option's letter */

bool option_given(int letter)
{
	return given[letter];
}

unsigned int parse_count(const char *option, const char *text, unsigned int most)
{
	char *end;
	unsigned long count = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || count < 1 || count > most)
		usage_error("bad --%s '%s': expected 1 to %u", option, unless_secret(text), most);
	return count;
}

uint32_t parse_milliseconds(const char *option, const char *text)
{
	char *end;
	double milliseconds = 1000 * strtod(text, &end);

	if (!isdigit((unsigned char)*text) || *end || milliseconds > UINT32_MAX)
		usage_error("bad --%s '%s': expected seconds", option, unless_secret(text));
	return MAX((uint32_t)milliseconds, 1);
}

uint64_t parse_bytes(const char *option, const char *text)
{
	uint64_t size;
	int err = scan_size(text, 1, &size);

	if (err)
		usage_error("bad --%s '%s': %s", option, unless_secret(text),
			    err == -ERANGE ? "too large" : "expected " SIZE_FORM);
	return size;
}

static void show_help(const struct program *program)
{
	const struct command *command;
	int name_width = 0, usage_width = 0;

	for (command = program->commands; command->name; command++) {
		name_width = MAX(name_width, (int)strlen(command->name));
		usage_width = MAX(usage_width, (int)strlen(command->usage));
	}
	printf("Usage: %s [OPTION...] COMMAND [OPERAND...]\n\nCommands:\n", PROGRAM);
	for (command = program->commands; command->name; command++)
		printf("  %-*s %-*s  %s\n", name_width, command->name, usage_width, command->usage,
		       command->summary);
	printf("%s", program->help);
}

static const char *option_name(const struct program *program, int letter)
{
	const struct option *option = program->options;

	while (option->val != letter)
		option++;
	return option->name;
}

/* Leaves out the value, which may be a secret. */
static _Noreturn void refuse_option(char *word)
{
	if (optopt && strncmp(word, "--", 2) != 0)
		usage_error("unknown option '-%c'; see '%s --help'", optopt, PROGRAM);
	*strchrnul(word, '=') = '\0';
	usage_error("unknown option '--%s'; see '%s --help'", unless_secret(word + 2), PROGRAM);
}

static void parse_options(const struct program *program, int argc, char **argv)
{
	for (;;) {
		int letter = getopt_long(argc, argv, program->short_options, program->options,
					 NULL);

		switch (letter) {
		case -1:
			return;
		case ':':
			usage_error("option '%s' needs a value", argv[optind - 1]);
		case '?':
			refuse_option(argv[optind - 1]);
		case 'h':
			show_help(program);
			exit(EXIT_SUCCESS);
		case 'V':
			printf("%s %s\n", PROGRAM, FLASHNET_VERSION);
			exit(EXIT_SUCCESS);
		default:
			given[letter] = true;
			program->apply_option(letter, option_name(program, letter), optarg);
		}
	}
}

static const struct command *find_command(const struct program *program, const char *name)
{
	const struct command *command = program->commands;

	if (!name)
		usage_error("no command given; see '%s --help'", PROGRAM);
	while (command->name && strcmp(command->name, name) != 0)
		command++;
	if (!command->name)
		usage_error("unknown command '%s'; see '%s --help'", unless_secret(name), PROGRAM);
	for (const struct option *option = program->options; option->name; option++)
		if (given[option->val] && !strchr(program->common_options, option->val) &&
		    !strchr(command->options, option->val))
			usage_error("%s does not take --%s", name, option->name);
	return command;
}

/*
 * Fills any closed standard descriptor with a stand-in. Otherwise a socket or file could get its
 * number, and be read as input or have messages written into it. The stand-in fails every read and
 * write. It is a symbolic link, so it cannot be reopened as /dev/stdin either. Without /proc,
 * /dev/stdin does not work at all, and "/" serves.
 */
int reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/proc/self", O_PATH | O_NOFOLLOW) < 0 &&
		    open("/", O_PATH) < 0)
			return -errno;
	return 0;
}

int program_run(const struct program *program, int argc, char **argv)
{
	const struct command *command;
	int count, result;

	if (reserve_standard_descriptors())
		return EXIT_FAILURE;
	setvbuf(stderr, NULL, _IOLBF, 0);
	parse_options(program, argc, argv);
	command = find_command(program, argv[optind]);
	count = argc - optind - 1;
	if (count < command->fewest || count > command->most)
		usage_error("usage: %s %s %s", PROGRAM, command->name, command->usage);

	result = command->run(count, argv + optind + 1);
	if (fflush(stdout) || ferror(stdout)) {
		report("standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return result < 0 ? EXIT_FAILURE : result;
}
