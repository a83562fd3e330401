// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include <sys/stat.h>

#include "client.h"
#include "command.h"

#define DEFAULT_JOBS	4

struct settings settings = {
	.options.size = sizeof(settings.options),
	.length = UINT64_MAX,
	.jobs = DEFAULT_JOBS,
};

static const struct option long_options[] = {
	{ "connections", required_argument, NULL, 'C' },
	{ "force", no_argument, NULL, 'f' },
	{ "foreground", no_argument, NULL, 'F' },
	{ "help", no_argument, NULL, 'h' },
	{ "jobs", required_argument, NULL, 'j' },
	{ "json", no_argument, NULL, 'J' },
	{ "keep-mode", no_argument, NULL, 'M' },
	{ "key-file", required_argument, NULL, 'K' },
	{ "length", required_argument, NULL, 'L' },
	{ "long", no_argument, NULL, 'l' },
	{ "no-clobber", no_argument, NULL, 'n' },
	{ "offset", required_argument, NULL, 'O' },
	{ "options", required_argument, NULL, 'o' },
	{ "parents", no_argument, NULL, 'p' },
	{ "progress", no_argument, NULL, 'P' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "reconnect", required_argument, NULL, 'E' },
	{ "recursive", no_argument, NULL, 'r' },
	{ "timeout", required_argument, NULL, 'W' },
	{ "transport", required_argument, NULL, 'T' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static const struct command commands[] = {
	{ "ls", command_ls, 1, 1, "lr", "[-l] [-r] REMOTE", "list exports, or a directory" },
	{ "stat", command_stat, 1, 1, "", "REMOTE", "describe a file" },
	{ "get", command_get, 1, ANY, "fjMnPr", "[-r] REMOTE... [LOCAL]", "copy from the node" },
	{ "put", command_put, 2, ANY, "jMnPr", "[-r] LOCAL... REMOTE",
	  "copy to the node, atomically and durably" },
	{ "cat", command_cat, 1, ANY, "LO", "REMOTE...", "write files to standard output" },
	{ "mkdir", command_mkdir, 1, ANY, "p", "[-p] REMOTE...", "make directories" },
	{ "mv", command_mv, 2, ANY, "n", "REMOTE... REMOTE", "rename within an export" },
	{ "rm", command_rm, 1, ANY, "fjr", "[-r] REMOTE...", "remove files or empty directories" },
	{ "mount", command_mount, 2, 2, "Fo", "[-o OPTIONS] REMOTE DIR",
	  "mount a directory, for any program" },
	{}
};

static const char help_text[] =
	"\n"
	"REMOTE is HOST[:PORT][/EXPORT[/PATH]], HOST:/EXPORT/PATH or\n"
	"flashnet://HOST[:PORT]/EXPORT/PATH, with an IPv6 address in brackets.\n"
	"A LOCAL of - is standard input or output.\n"
	"\n"
	"Options:\n"
	"  -l, --long             ls: show mode, size and time too\n"
	"  -r, --recursive        ls, get, put, rm: whole trees\n"
	"  -j, --jobs N           get, put, rm: files at a time (4)\n"
	"  -n, --no-clobber       get, put, mv: fail if the new name exists\n"
	"  -f, --force            get, rm: override write protection; rm: ignore missing files\n"
	"      --keep-mode        get, put: use the source's mode even over a more private file\n"
	"  -p, --parents          mkdir: make parents too, and accept what exists\n"
	"      --offset SIZE      cat: where to start, such as 4k or 1GiB\n"
	"      --length SIZE      cat: how much at most\n"
	"  -o, --options LIST     mount: ro, allow_other, cache=SECS and more; see\n"
	"                         mount.flashnet(8). Unmount with 'fusermount3 -u DIR'.\n"
	"      --foreground       mount: stay until it is unmounted, and log to the terminal\n"
	"      --progress         get, put: show progress even without a terminal\n"
	"  -q, --quiet            show no progress\n"
	"      --json             print results as JSON\n"
	"      --key-file FILE    the secret of a protected export ($FLASHNET_KEY_FILE)\n"
	"      --transport NAME   tcp, or verbs for an RDMA device ($FLASHNET_TRANSPORT)\n"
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
	"  flashnet cat 10.0.0.1/model.bin --offset 1G --length 4k\n"
	"  flashnet put step-900.pt 10.0.0.1/ckpt/step-900.pt\n"
	"  flashnet mount 10.0.0.1/datasets /mnt/data\n"
	"  tar -c logs | flashnet put - '[fd00::1]/ckpt/logs.tar'\n";

static void add_mount_options(const char *list)
{
	char *earlier = settings.mount_options;

	if (asprintf(&settings.mount_options, "%s%s%s", earlier ?: "", earlier ? "," : "", list) < 0)
		must(NULL);
	free(earlier);
}

static void apply_option(int letter, const char *name, const char *value)
{
	switch (letter) {
	case 'C':
		settings.options.connections = parse_count(name, value, FLASHNET_MAX_CONNECTIONS);
		break;
	case 'E':
		settings.options.reconnect_ms = parse_milliseconds(name, value);
		settings.options.flags |= FLASHNET_RETRY_CONNECT;
		break;
	case 'F':
		settings.foreground = true;
		break;
	case 'J':
		settings.json = true;
		break;
	case 'K':
		settings.options.key_file = value;
		break;
	case 'L':
		settings.length = parse_bytes(name, value);
		break;
	case 'M':
		settings.keep_mode = true;
		break;
	case 'O':
		settings.offset = parse_bytes(name, value);
		break;
	case 'P':
	case 'q':
		settings.progress = letter == 'P';
		break;
	case 'T':
		settings.options.transport = value;
		break;
	case 'W':
		settings.options.timeout_ms = parse_milliseconds(name, value);
		break;
	case 'f':
		settings.force = true;
		break;
	case 'j':
		settings.jobs = parse_count(name, value, MAX_JOBS);
		break;
	case 'l':
		settings.long_listing = true;
		break;
	case 'n':
		settings.no_clobber = true;
		break;
	case 'o':
		add_mount_options(value);
		break;
	case 'p':
		settings.parents = true;
		break;
	default:
		settings.recursive = true;
	}
	if (settings.no_clobber && (settings.force || settings.keep_mode))
		usage_error("--%s is for replacing files, which --no-clobber forbids",
			    settings.force ? "force" : "keep-mode");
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
		.short_options = ":fhj:lno:pqrV",
		.common_options = "CEJKqTW",
		.apply_option = apply_option,
		.help = help_text,
	};

	progress_start();
	before_report = progress_erase;
	settings.umask = umask(0);
	umask(settings.umask);
	settings.options.key_file = from_environment("FLASHNET_KEY_FILE");
	settings.options.transport = from_environment("FLASHNET_TRANSPORT");
	return program_run(&program, argc, argv);
}
