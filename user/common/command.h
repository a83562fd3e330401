/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A command line of the form PROGRAM [OPTION...] COMMAND OPERAND... A program describes its
 * commands and options in tables. program_run() parses the arguments against them, answers --help
 * and --version, refuses an option that the command does not take, and runs the command.
 */
#ifndef COMMON_COMMAND_H
#define COMMON_COMMAND_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "output.h"

#define EXIT_USAGE	2
#define ANY		INT_MAX

#define usage_error(...)	(report(__VA_ARGS__), exit(EXIT_USAGE))

struct command {
	const char *name;
	/* Returns a negative number for a failure that it has reported, or else the exit status. */
	int (*run)(int count, char **operands);
	int fewest, most;		/* operands */
	const char *options;		/* the letters of the options that it takes */
	const char *usage;
	const char *summary;
};

struct program {
	const struct command *commands;	/* ends in an empty entry, as @options does */
	const struct option *options;	/* each has a letter; 'h' and 'V' are help and version */
	const char *short_options;	/* for getopt(), starting with ':' */
	const char *common_options;	/* that every command takes */
	void (*apply_option)(int letter, const char *name, const char *value);
	const char *help;		/* follows the list of commands */
};

/* Returns the exit status. */
int program_run(const struct program *program, int argc, char **argv);

/* For a program that does not use program_run(), which calls it. */
int reserve_standard_descriptors(void);

bool option_given(int letter);

/* These exit if the value of --@option is bad. */
unsigned int parse_count(const char *option, const char *text, unsigned int most);
uint32_t parse_milliseconds(const char *option, const char *text);
uint64_t parse_bytes(const char *option, const char *text);

#endif /* COMMON_COMMAND_H */
