// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include <locale.h>

#include "ctl.h"

struct settings settings = { .interval_ms = 1000 };

static const struct option options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "allow", required_argument, NULL, 'A' },
	{ "background", no_argument, NULL, 'b' },
	{ "check", no_argument, NULL, 'C' },
	{ "count", required_argument, NULL, 'c' },
	{ "force", no_argument, NULL, 'f' },
	{ "help", no_argument, NULL, 'h' },
	{ "interval", required_argument, NULL, 'i' },
	{ "json", no_argument, NULL, 'J' },
	{ "keep-going", no_argument, NULL, 'k' },
	{ "key-file", required_argument, NULL, 'K' },
	{ "limit", required_argument, NULL, 'l' },
	{ "name", required_argument, NULL, 'n' },
	{ "prometheus", no_argument, NULL, 'M' },
	{ "public", no_argument, NULL, 'p' },
	{ "timeout", required_argument, NULL, 't' },
	{ "user", required_argument, NULL, 'u' },
	{ "version", no_argument, NULL, 'V' },
	{ "write", no_argument, NULL, 'w' },
	{}
};

static const struct command commands[] = {
	{ "listen", command_listen, 1, ANY, "", "ADDR[:PORT]...", "accept clients (port 20050)" },
	{ "unlisten", command_unlisten, 1, ANY, "", "ADDR[:PORT]...", "stop accepting clients" },
	{ "register", command_register, 1, 1, "AKnpuw", "PATH", "export a file or a directory" },
	{ "unregister", command_unregister, 1, ANY, "", "NAME...", "revoke exports" },
	{ "disconnect", command_disconnect, 0, 1, "a", "ID|NETWORK|--all", "end connections" },
	{ "genkey", command_genkey, 0, 1, "J", "[FILE]", "make a secret for --key-file" },
	{ "list", command_list, 0, 0, "J", "", "show the exports, by mount" },
	{ "status", command_status, 0, 0, "J", "", "show the node and its pools" },
	{ "connections", command_connections, 0, 0, "J", "", "show the clients" },
	{ "stats", command_stats, 0, 1, "JM", "[NAME]",
	  "show traffic, and one export's latencies" },
	{ "top", command_top, 0, 0, "ciJ", "", "watch the traffic" },
	{ "scrub", command_scrub, 0, 1, "aJl", "MOUNT|--all",
	  "verify and mend a pool, and list damaged files" },
	{ "pool", command_pool, 2, ANY, "bfJ", "ACTION MOUNT ...", "change a pool's drives" },
	{ "save", command_save, 0, 1, "J", "[FILE]", "write listeners and exports to a file" },
	{ "restore", command_restore, 0, 1, "CJkt", "[FILE]", "bring them back" },
	{ "clear", command_clear, 0, 0, "", "", "drop all listeners, clients and exports" },
	{}
};

static const char help_text[] =
	"\n"
	"Actions of pool, where a DRIVE is a number or a device:\n"
	"  add MOUNT DEVICE...           add drives, or take back one that had dropped out\n"
	"  remove MOUNT DRIVE            move everything off a drive, and let it go\n"
	"  replace MOUNT DRIVE DEVICE    the same, onto a new drive\n"
	"  copies MOUNT N [DEVICE...]    keep 1, 2 or 3 copies, on these new drives too\n"
	"  grow MOUNT                    use the space that drives have gained\n"
	"  pause|resume|wait MOUNT       hold back, continue or follow that work\n"
	"  upgrade MOUNT                 take the new format now; the others do so themselves\n"
	"  rejoin MOUNT DEVICE           take back a drive, if it is the pool's; for udev\n"
	"\n"
	"Options:\n"
	"  --name NAME          register: what clients call it (the file's name)\n"
	"  --write              register: take writes; needs one of the next three\n"
	"  --allow NETWORK      register: admit only these addresses; repeatable\n"
	"  --key-file FILE      register: admit only clients that have this secret\n"
	"  --public             register: admit anyone, even to write or to read private files\n"
	"  --user USER[:GROUP]  register: whom clients act as (a directory's owner)\n"
	"  --all                disconnect: every client; scrub: every pool\n"
	"  --limit BYTES        scrub: check at most so much a second, as in 200M\n"
	"  --background         pool: return at once, and let the work go on\n"
	"  --force              pool: overwrite what the new devices hold\n"
	"  --prometheus         stats: print metrics for Prometheus\n"
	"  --interval SECS      top: between updates (1)\n"
	"  --count N            top: stop after N updates\n"
	"  --check              restore: only check the file, its users, keys and paths\n"
	"  --keep-going         restore: skip what fails, instead of undoing everything\n"
	"  --timeout SECS       restore: stop waiting for mounts and addresses\n"
	"  --json               print results as JSON\n"
	"  -h, --help           show this text\n"
	"  -V, --version        show the version\n"
	"\n"
	"A directory with none of --allow, --key-file, --public and --user serves only what\n"
	"every local user may read. With --user root, it serves everything.\n"
	"save and restore use " DEFAULT_CONFIG " unless given a FILE.\n"
	"\n"
	"Examples:\n"
	"  flashnet-ctl listen 10.0.0.1\n"
	"  flashnet-ctl register /srv/pool/model.bin\n"
	"  flashnet-ctl register /srv/pool/ckpt --write --allow 10.0.0.0/24\n"
	"  flashnet-ctl stats model.bin\n"
	"  flashnet-ctl pool replace /srv/pool 2 /dev/nvme4n1\n"
	"  flashnet-ctl save\n";

static void apply_option(int letter, const char *name, const char *value)
{
	static bool given[UCHAR_MAX + 1];

	if (value && given[letter] && letter != 'A')
		usage_error("--%s is given twice", name);
	given[letter] = true;
	switch (letter) {
	case 'A':
		if (!get_value(settings.export, name))
			set_value(settings.export, name, new_array());
		append(get_value(settings.export, name), json_object_new_string(value));
		break;
	case 'K':
		set_text(settings.export, "key_file", value);
		break;
	case 'n':
	case 'u':
		set_text(settings.export, name, value);
		break;
	case 'p':
	case 'w':
		set_flag(settings.export, name, true);
		break;
	case 'a':
		settings.all = true;
		break;
	case 'b':
		settings.background = true;
		break;
	case 'f':
		settings.force = true;
		break;
	case 'l':
		settings.limit = parse_bytes(name, value);
		break;
	case 'C':
		settings.check = true;
		break;
	case 'c':
		settings.count = parse_count(name, value, INT_MAX);
		break;
	case 'i':
		settings.interval_ms = parse_milliseconds(name, value);
		break;
	case 'k':
		settings.keep_going = true;
		break;
	case 'M':
		settings.prometheus = true;
		break;
	case 't':
		settings.timeout_ms = parse_milliseconds(name, value);
		break;
	default:
		settings.json = true;
	}
}

int main(int argc, char **argv)
{
	static const struct program program = {
		.commands = commands,
		.options = options,
		.short_options = ":hV",
		.common_options = "",
		.apply_option = apply_option,
		.help = help_text,
	};

	/* For the width of names in tables. Numbers stay as JSON and Prometheus want them. */
	setlocale(LC_CTYPE, "");
	settings.export = new_object();
	return program_run(&program, argc, argv);
}
