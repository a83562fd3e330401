// SPDX-License-Identifier: GPL-2.0-only
/* fsck.contigfs: check a pool that is not mounted, and repair it. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>

#include "check.h"
#include "json_build.h"
#include "members.h"
#include "version.h"

/* The exit statuses of fsck(8). */
#define EXIT_CORRECTED		1
#define EXIT_UNCORRECTED	4
#define EXIT_FAILED		8
#define EXIT_USAGE		16

static const char usage[] =
	"Usage: fsck.contigfs [-n|-y|-p] [OPTION]... DEVICE...|UUID=UUID|LABEL=LABEL\n"
	"Check a contigfs pool that is not mounted. Members that are not named are searched for.\n"
	"\n"
	"  -n, --dry-run        change nothing, and say what -y would do (the default)\n"
	"  -y, --repair         repair, giving up what cannot be saved\n"
	"  -p, -a, --preen      do nothing, as a crash calls for no check; for use at boot\n"
	"  -f, --force          check even with -p, as -n does\n"
	"  -m, --metadata-only  do not read the files' data\n"
	"      --accept-stale   take an old copy of a member, and lose what it lacks\n"
	"      --degraded       go on even if the missing drives may hold newer data\n"
	"      --json           print results as JSON\n"
	"  -h, --help           show this text\n"
	"  -V, --version        show the version\n"
	"\n"
	"Exit status: 0 clean, 1 repaired, 4 problems left, 8 could not check, 16 wrong usage.\n"
	"\n"
	"Example: fsck.contigfs -y /dev/nvme0n1\n";

/* Returns whether to check at all. */
static bool parse_options(int argc, char **argv, struct check_options *options, bool *json)
{
	static const struct option known[] = {
		{ "dry-run", no_argument, NULL, 'n' },
		{ "repair", no_argument, NULL, 'y' },
		{ "preen", no_argument, NULL, 'p' },
		{ "force", no_argument, NULL, 'f' },
		{ "metadata-only", no_argument, NULL, 'm' },
		{ "accept-stale", no_argument, NULL, 's' },
		{ "degraded", no_argument, NULL, 'd' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	bool dry_run = false, preen = false, force = false;
	int option;

	while ((option = getopt_long(argc, argv, "nypafmhV", known, NULL)) != -1) {
		switch (option) {
		case 'n':
			dry_run = true;
			break;
		case 'y':
			options->repair = true;
			break;
		case 'p':
		case 'a':
			preen = true;
			break;
		case 'f':
			force = true;
			break;
		case 'm':
			options->skip_data = true;
			break;
		case 's':
			options->accept_stale = true;
			break;
		case 'd':
			options->degraded = true;
			break;
		case 'j':
			*json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			puts("fsck.contigfs " FLASHNET_VERSION);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (dry_run + options->repair + preen > 1)
		errx(EXIT_USAGE, "give only one of -n, -y and -p");
	if (preen && !force && (options->skip_data || options->accept_stale || options->degraded))
		errx(EXIT_USAGE, "%s has no effect with -p, which checks nothing; add -f",
		     options->skip_data ? "-m" :
		     options->degraded	? "--degraded" :
					  "--accept-stale");
	if (optind == argc)
		errx(EXIT_USAGE, "no device given; see fsck.contigfs --help");
	return !preen || force;
}

static void open_members(struct members *members, char **names)
{
	struct flash_message why;

	for (; *names; names++)
		if (members_is_tag(*names) ? members_add_tagged(members, *names, &why) :
					     members_add(members, *names, &why))
			errx(EXIT_FAILED, "%s", why.text);
	if (members_complete(members, &why))
		errx(EXIT_FAILED, "%s", why.text);
}

static void summarize(const char *name, const struct check_result *result, bool repaired)
{
	printf("%s: ", name);
	if (!result->problems)
		printf("clean");
	else
		printf("%llu problem%s %s", result->problems, result->problems == 1 ? "" : "s",
		       repaired ? "repaired" : "found");
	printf(", %llu inodes, %llu of %llu blocks in use\n", result->inodes, result->used_blocks,
	       result->capacity);
	if (result->drives_out)
		printf("The pool is degraded: %u of its drives %s missing or behind.\n",
		       result->drives_out, result->drives_out == 1 ? "is" : "are");
	if (result->problems && !repaired)
		puts("Nothing was changed. With -y, fsck.contigfs does what is listed above.");
	else if (result->losses)
		printf("The losses are also listed in the pool, in %s.\n", result->list);
}

/*
 * Once losses are being listed, little is left to do, and a signal would only make the next run
 * list them again.
 */
static void hold_signals(void *context, const char *path, const char *text)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	static bool held;

	for (size_t i = 0; i < ARRAY_SIZE(signals) && !held; i++)
		signal(signals[i], SIG_IGN);
	held = true;
}

struct findings {
	struct json_object *problems, *losses;
	bool repair;
};

static void add_problem(void *context, u64 ino, const char *text)
{
	struct json_object *problem = new_object();
	struct findings *findings = context;

	if (ino)
		set_number(problem, "inode", ino);
	set_value(problem, "text", json_name(text));
	append(findings->problems, problem);
}

static void add_loss(void *context, const char *path, const char *text)
{
	struct json_object *loss = new_object();
	struct findings *findings = context;

	if (findings->repair)
		hold_signals(context, path, text);
	set_value(loss, "path", json_name(path));
	set_value(loss, "text", json_name(text));
	append(findings->losses, loss);
}

static void collect_findings(struct check_options *options, struct findings *findings)
{
	*findings = (struct findings){ new_array(), new_array(), options->repair };
	options->report = NULL;
	options->on_problem = add_problem;
	options->on_loss = add_loss;
	options->context = findings;
}

/* Frees @findings too. */
static void summarize_json(const char *name, const struct check_result *result,
			   struct findings *findings, int status, const struct flash_message *why)
{
	struct json_object *summary = new_object();

	set_value(summary, "device", json_name(name));
	set_flag(summary, "checked", true);
	set_flag(summary, "clean", status == EXIT_SUCCESS);
	set_flag(summary, "repaired", status == EXIT_CORRECTED);
	if (status & EXIT_FAILED) {
		set_value(summary, "error", json_name(why->text));
	} else {
		set_flag(summary, "degraded", result->drives_out);
		set_number(summary, "inodes", result->inodes);
		set_number(summary, "size", result->capacity * FLASH_BLOCK_SIZE);
		set_number(summary, "used", result->used_blocks * FLASH_BLOCK_SIZE);
	}
	if (status == EXIT_CORRECTED && result->losses)
		set_text(summary, "list", result->list);
	set_value(summary, "problems", findings->problems);
	set_value(summary, "losses", findings->losses);
	print_json(summary);
}

static void skip_check_json(const char *name)
{
	struct json_object *summary = new_object();

	set_value(summary, "device", json_name(name));
	set_flag(summary, "checked", false);
	print_json(summary);
}

static int exit_status(int error, const struct check_result *result, bool repaired)
{
	if (error)
		return EXIT_FAILED | (result->problems || error == -EUCLEAN ? EXIT_UNCORRECTED : 0);
	if (!result->problems)
		return EXIT_SUCCESS;
	return repaired ? EXIT_CORRECTED : EXIT_UNCORRECTED;
}

int main(int argc, char **argv)
{
	struct check_options options = { .report = stdout };
	struct findings findings = {};
	struct members members = {};
	struct check_result result;
	struct flash_message why;
	bool json = false;
	int status, error;

	out_of_memory_status = EXIT_FAILED;
	if (!parse_options(argc, argv, &options, &json)) {
		if (json)
			skip_check_json(argv[optind]);
		return EXIT_SUCCESS;
	}
	if (options.repair) {
		/* A repair must go on even if the reader of its output exits. */
		signal(SIGPIPE, SIG_IGN);
		options.on_loss = hold_signals;
	}
	if (json)
		collect_findings(&options, &findings);
	members.open_flags = O_EXCL | (options.repair ? O_RDWR : O_RDONLY);
	open_members(&members, argv + optind);

	error = check_pool(members.devices, members.count, &options, &result, &why);
	status = exit_status(error, &result, options.repair);
	if (json)
		summarize_json(members.devices[0].name, &result, &findings, status, &why);
	else if (!error)
		summarize(members.devices[0].name, &result, options.repair);
	if (error) {
		fflush(stdout);
		warnx("%s", why.text);
		if (error == -ENODEV && !strstr(why.text, "current copy"))
			warnx("a member that has lost its superblocks cannot be searched for; name it");
		if (error == -ESTALE && !strstr(why.text, "each written"))
			warnx("if the member itself is gone, see --accept-stale in fsck.contigfs(8)");
	}
	if (fflush(stdout) || ferror(stdout)) {
		warnx("cannot write the report");
		status |= EXIT_FAILED;
	}
	members_close(&members);
	flash_exit();
	return status;
}
