// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include <locale.h>
#include <sys/stat.h>

#include "client.h"
#include "command.h"
#include "copy/copy.h"
#include "key_file.h"
#include "size.h"

#define DEFAULT_JOBS	4
#define KIB		((uint64_t)1024)

struct settings settings = {
	.options.size = sizeof(settings.options),
	.length = UINT64_MAX,
	.chunk_size = CHUNK_SIZE,
	.jobs = DEFAULT_JOBS,
};

/* An option's letter is also its short form, if the program's short_options have it. */
static const struct option long_options[] = {
	{ "atomic", no_argument, NULL, 'A' },
	{ "bwlimit", required_argument, NULL, 'B' },
	{ "checksum", no_argument, NULL, 'c' },
	{ "connections", required_argument, NULL, 'C' },
	{ "delete", no_argument, NULL, 'D' },
	{ "depth", required_argument, NULL, 'd' },
	{ "dereference", no_argument, NULL, 'L' },
	{ "dry-run", no_argument, NULL, 'Y' },
	{ "exclude", required_argument, NULL, 'X' },
	{ "expires", required_argument, NULL, 'e' },
	{ "force", no_argument, NULL, 'f' },
	{ "foreground", no_argument, NULL, 'F' },
	{ "help", no_argument, NULL, 'h' },
	{ "human-readable", no_argument, NULL, 'H' },
	{ "include", required_argument, NULL, 'I' },
	{ "jobs", required_argument, NULL, 'j' },
	{ "json", no_argument, NULL, 'J' },
	{ "keep-mode", no_argument, NULL, 'M' },
	{ "key-file", required_argument, NULL, 'K' },
	{ "length", required_argument, NULL, 'N' },
	{ "long", no_argument, NULL, 'l' },
	{ "no-clobber", no_argument, NULL, 'n' },
	{ "no-glob", no_argument, NULL, 'G' },
	{ "no-target-directory", no_argument, NULL, 'T' },
	{ "offset", required_argument, NULL, 'O' },
	{ "options", required_argument, NULL, 'o' },
	{ "parents", no_argument, NULL, 'p' },
	{ "plaintext", no_argument, NULL, 'x' },
	{ "progress", no_argument, NULL, 'P' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "read-only", no_argument, NULL, 'y' },
	{ "reconnect", required_argument, NULL, 'E' },
	{ "recursive", no_argument, NULL, 'r' },
	{ "source-key-file", required_argument, NULL, 'S' },
	{ "timeout", required_argument, NULL, 'W' },
	{ "transport", required_argument, NULL, 'R' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

#define COPYING	"ABfGjLMnPrT"

static const struct command commands[] = {
	{ "ls", command_ls, 1, 1, "GHlr", "[-l] [-r] REMOTE", "list exports, or a directory" },
	{ "stat", command_stat, 1, 1, "", "REMOTE", "describe a file" },
	{ "get", command_get, 1, ANY, COPYING, "[-r] REMOTE... [LOCAL]", "copy from the node" },
	{ "put", command_put, 2, ANY, COPYING "p", "[-r] LOCAL... REMOTE",
	  "copy to the node, atomically and durably" },
	{ "cp", command_cp, 2, ANY, COPYING "pS", "[-r] REMOTE... REMOTE",
	  "copy within a node, or between nodes" },
	{ "sync", command_sync, 2, 2, "BcDIjLPSvXY", "SOURCE DESTINATION",
	  "make the second a copy of the first" },
	{ "cat", command_cat, 1, ANY, "GLNO", "REMOTE...", "write files to standard output" },
	{ "sum", command_sum, 1, ANY, "GL", "REMOTE|LOCAL...", "print the CRC32C of files" },
	{ "df", command_df, 1, ANY, "H", "REMOTE...", "show the free space of exports" },
	{ "du", command_du, 1, ANY, "dGH", "REMOTE...", "show the space that trees take" },
	{ "mkdir", command_mkdir, 1, ANY, "p", "[-p] REMOTE...", "make directories" },
	{ "mv", command_mv, 2, ANY, "GnT", "REMOTE... REMOTE", "rename within an export" },
	{ "rm", command_rm, 1, ANY, "fGjr", "[-r] REMOTE...", "remove files or empty directories" },
	{ "mount", command_mount, 2, 2, "Fo", "[-o OPTIONS] REMOTE DIR",
	  "mount a directory, for any program" },
	{ "grant", command_grant, 0, 1, "eNOy", "[REMOTE]",
	  "print a key file with fewer rights, offline" },
	{}
};

static const char help_text[] =
	"\n"
	"REMOTE is HOST[:PORT][/EXPORT[/PATH]], HOST:/EXPORT/PATH or\n"
	"flashnet://HOST[:PORT]/EXPORT/PATH, with an IPv6 address in brackets.\n"
	"A LOCAL of - is standard input or output. A quoted source may have *, ? and [].\n"
	"A copy is get, put or cp. A large file resumes if a copy or sync is run again.\n"
	"\n"
	"Options:\n"
	"  -l, --long             ls: show mode, size and time too\n"
	"      --human-readable   ls, df, du: show sizes with units\n"
	"      --depth N          du: show the directories down to this depth too\n"
	"  -r, --recursive        ls, rm, a copy: whole trees\n"
	"  -L, --dereference      cat, sum, sync, a copy: follow symbolic links\n"
	"  -j, --jobs N           rm, sync, a copy: files at a time (4)\n"
	"      --bwlimit RATE     sync, a copy: bytes a second, such as 50M (KiB if bare)\n"
	"      --atomic           a copy: publish a whole tree in one step, or nothing\n"
	"  -n, --no-clobber       mv, a copy: fail if the new name exists\n"
	"  -T, --no-target-directory\n"
	"                         mv, a copy: the last operand is the new name itself\n"
	"  -f, --force            get, rm: override write protection; rm: ignore missing\n"
	"                         files; with --atomic: replace the tree that is there\n"
	"      --keep-mode        a copy: use the source's mode even over a more private file\n"
	"  -p, --parents          mkdir, put, cp: make missing directories on the way\n"
	"      --no-glob          take *, ? and [ as they are\n"
	"  -c, --checksum         sync: compare the contents of files, not their times\n"
	"      --delete           sync: remove what the source lacks\n"
	"      --exclude PATTERN  sync: leave out what matches, as rsync does\n"
	"      --include PATTERN  sync: keep it, whatever a later --exclude says\n"
	"  -v, --verbose          sync: print each change\n"
	"      --dry-run          sync: print the changes, and make none\n"
	"      --offset SIZE      cat, grant: where to start, such as 4k or 1GiB\n"
	"      --length SIZE      cat, grant: how much at most\n"
	"      --read-only        grant: allow no change\n"
	"      --expires WHEN     grant: after 90s, 30m, 12h or 7d, or at 2030-01-31T12:00:00Z\n"
	"  -o, --options LIST     mount: ro, allow_other, cache=SECS and more; see\n"
	"                         mount.flashnet(8). Unmount with 'fusermount3 -u DIR'.\n"
	"      --foreground       mount: stay until it is unmounted, and log to the terminal\n"
	"      --progress         sync, a copy: show progress even without a terminal\n"
	"  -q, --quiet            show no progress\n"
	"      --json             print results as JSON\n"
	"      --key-file FILE    a protected export's secret, or a grant; it also encrypts\n"
	"                         ($FLASHNET_KEY_FILE)\n"
	"      --source-key-file FILE\n"
	"                         cp, sync: that of a source node, or '' for none\n"
	"      --plaintext        do not encrypt, although there is a key\n"
	"      --transport NAME   tcp, rdma for an RDMA adapter, or verbs ($FLASHNET_TRANSPORT)\n"
	"      --connections N    connections for each file (1)\n"
	"      --timeout SECS     of silence before a connection counts as lost (30)\n"
	"      --reconnect SECS   of trying to get a lost connection back (60, but 49 days\n"
	"                         for mount); if given, the first is tried for as long\n"
	"  -h, --help             show this text\n"
	"  -V, --version          show the version\n"
	"\n"
	"Examples:\n"
	"  flashnet ls 10.0.0.1\n"
	"  flashnet get 10.0.0.1/model.bin model.bin\n"
	"  flashnet get '10.0.0.1/datasets/train-*.tar' shards/\n"
	"  flashnet cat 10.0.0.1/model.bin --offset 1G --length 4k\n"
	"  flashnet put step-900.pt 10.0.0.1/ckpt/step-900.pt\n"
	"  flashnet put -r --atomic step-900 10.0.0.1/ckpt/\n"
	"  flashnet sync --delete ./cache 10.0.0.1/datasets/hf\n"
	"  flashnet mount 10.0.0.1/datasets /mnt/data\n"
	"  flashnet grant --key-file a.key --read-only --expires 1h 10.0.0.1/ckpt/run7 >job.key\n"
	"  tar -c logs | flashnet put - '[fd00::1]/ckpt/logs.tar'\n";

static void add_mount_options(const char *list)
{
	char *earlier = settings.mount_options;

	if (asprintf(&settings.mount_options, "%s%s%s", earlier ?: "", earlier ? "," : "", list) < 0)
		must(NULL);
	free(earlier);
}

static void set_bwlimit(const char *name, const char *value)
{
	if (scan_size(value, KIB, &settings.bwlimit))
		usage_error("bad --%s '%s': expected " SIZE_FORM, name, unless_secret(value));
	settings.chunk_size = CHUNK_SIZE;
	while (settings.bwlimit && settings.chunk_size > MAX(settings.bwlimit / 4, 4 * KIB))
		settings.chunk_size /= 2;
}

static void apply_value(int letter, const char *name, const char *value)
{
	switch (letter) {
	case 'B':
		set_bwlimit(name, value);
		break;
	case 'C':
		settings.options.connections = parse_count(name, value, FLASHNET_MAX_CONNECTIONS);
		break;
	case 'E':
		settings.options.reconnect_ms = parse_milliseconds(name, value);
		settings.options.flags |= FLASHNET_RETRY_CONNECT;
		break;
	case 'I':
	case 'X':
		if (!value[strspn(value, "/")])
			usage_error("--%s needs a pattern", name);
		filter_add(letter == 'I', value);
		break;
	case 'K':
		settings.options.key_file = value;
		break;
	case 'N':
		settings.length = parse_bytes(name, value);
		break;
	case 'O':
		settings.offset = parse_bytes(name, value);
		break;
	case 'R':
		settings.options.transport = value;
		break;
	case 'S':
		settings.source_key_file = value;
		break;
	case 'W':
		settings.options.timeout_ms = parse_milliseconds(name, value);
		break;
	case 'd':
		settings.depth = strcmp(value, "0") ? parse_count(name, value, INT_MAX) : 0;
		break;
	case 'e':
		settings.expires = value;
		break;
	case 'j':
		settings.jobs = parse_count(name, value, MAX_JOBS);
		break;
	default:
		add_mount_options(value);
	}
}

static void apply_flag(int letter)
{
	static bool *const flags[] = {
		['A'] = &settings.atomic,
		['D'] = &settings.delete,
		['F'] = &settings.foreground,
		['G'] = &settings.no_glob,
		['H'] = &settings.human,
		['J'] = &settings.json,
		['L'] = &settings.dereference,
		['M'] = &settings.keep_mode,
		['P'] = &settings.progress,
		['T'] = &settings.no_target_directory,
		['Y'] = &settings.dry_run,
		['c'] = &settings.checksum,
		['f'] = &settings.force,
		['l'] = &settings.long_listing,
		['n'] = &settings.no_clobber,
		['p'] = &settings.parents,
		['r'] = &settings.recursive,
		['v'] = &settings.verbose,
		['y'] = &settings.read_only,
	};

	if (letter == 'q')
		settings.progress = false;
	else if (letter == 'x')
		settings.options.flags |= FLASHNET_PLAINTEXT;
	else
		*flags[letter] = true;
	/* The tree is built as sync --checksum --delete would, but with the modes of a copy. */
	if (letter == 'A') {
		settings.mirrors = true;
		settings.keep_mode = true;
		settings.checksum = true;
		settings.delete = true;
		settings.recursive = true;
	}
}

static void apply_option(int letter, const char *name, const char *value)
{
	if (value)
		apply_value(letter, name, value);
	else
		apply_flag(letter);

	if (settings.no_clobber && settings.atomic)
		usage_error("--atomic replaces nothing without --force, so it takes no --no-clobber");
	if (settings.no_clobber && (settings.force || settings.keep_mode))
		usage_error("--%s is for replacing files, which --no-clobber forbids",
			    settings.force ? "force" : "keep-mode");
	if (settings.json && (settings.human || settings.verbose))
		usage_error("--json does not go with --%s",
			    settings.human ? "human-readable" : "verbose");
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

int main(int argc, char **argv)
{
	static const struct program program = {
		.commands = commands,
		.options = long_options,
		.short_options = ":cfhj:Llno:pqrTvV",
		.common_options = "CEJKqRWx",
		.apply_option = apply_option,
		.help = help_text,
	};

	/* In a pattern, ? is one character of the user's. */
	setlocale(LC_CTYPE, "");
	progress_start();
	before_report = progress_erase;
	settings.umask = umask(0);
	umask(settings.umask);
	settings.options.key_file = from_environment("FLASHNET_KEY_FILE");
	settings.options.transport = from_environment("FLASHNET_TRANSPORT");
	return program_run(&program, argc, argv);
}
