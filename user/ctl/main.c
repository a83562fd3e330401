// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include <locale.h>

#include "ctl.h"

struct settings settings = { .interval_ms = 1000 };

static const struct option options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "allow", required_argument, NULL, 'A' },
	{ "audit", no_argument, NULL, 'd' },
	{ "background", no_argument, NULL, 'b' },
	{ "check", no_argument, NULL, 'C' },
	{ "count", required_argument, NULL, 'c' },
	{ "follow", no_argument, NULL, 'F' },
	{ "force", no_argument, NULL, 'f' },
	{ "help", no_argument, NULL, 'h' },
	{ "interval", required_argument, NULL, 'i' },
	{ "json", no_argument, NULL, 'J' },
	{ "keep-going", no_argument, NULL, 'k' },
	{ "key-file", required_argument, NULL, 'K' },
	{ "limit", required_argument, NULL, 'l' },
	{ "limit-bytes", required_argument, NULL, 'B' },
	{ "limit-requests", required_argument, NULL, 'R' },
	{ "name", required_argument, NULL, 'n' },
	{ "no-allow", no_argument, NULL, '1' },
	{ "no-audit", no_argument, NULL, '2' },
	{ "no-key", no_argument, NULL, '3' },
	{ "no-plaintext", no_argument, NULL, '4' },
	{ "no-public", no_argument, NULL, '5' },
	{ "no-user", no_argument, NULL, '6' },
	{ "plaintext", no_argument, NULL, 'x' },
	{ "prometheus", no_argument, NULL, 'M' },
	{ "prune", no_argument, NULL, 'P' },
	{ "public", no_argument, NULL, 'p' },
	{ "rdma", no_argument, NULL, 'D' },
	{ "read-only", no_argument, NULL, 'r' },
	{ "timeout", required_argument, NULL, 't' },
	{ "user", required_argument, NULL, 'u' },
	{ "version", no_argument, NULL, 'V' },
	{ "weight", required_argument, NULL, 'W' },
	{ "write", no_argument, NULL, 'w' },
	{}
};

/* The options that stand for a field of an export. Those with @removes are for update. */
static const struct export_option {
	const char *field;
	int letter;
	bool removes;
} export_options[] = {
	{ "allow", 'A' }, { "allow", '1', true },
	{ "audit", 'd' }, { "audit", '2', true },
	{ "key_files", 'K' }, { "key_files", '3', true },
	{ "plaintext", 'x' }, { "plaintext", '4', true },
	{ "public", 'p' }, { "public", '5', true },
	{ "user", 'u' }, { "user", '6', true },
	{ "write", 'w' }, { "write", 'r', true },
	{ "name", 'n' }, { "limit_bytes", 'B' }, { "limit_requests", 'R' }, { "weight", 'W' },
};

#define SETTINGS	"ABdKpRuWwx"

static const struct command commands[] = {
	{ "listen", command_listen, 1, ANY, "D", "ADDR[:PORT]...", "accept clients (port 20050)" },
	{ "unlisten", command_unlisten, 1, ANY, "D", "ADDR[:PORT]...", "stop accepting clients" },
	{ "register", command_register, 1, 1, SETTINGS "n", "PATH", "export a file or a directory" },
	{ "update", command_update, 1, 1, SETTINGS "123456r", "NAME",
	  "change an export, while its clients go on" },
	{ "unregister", command_unregister, 1, ANY, "", "NAME...", "revoke exports" },
	{ "disconnect", command_disconnect, 0, 1, "a", "ID|NETWORK|--all", "end connections" },
	{ "genkey", command_genkey, 0, 1, "J", "[FILE]", "make a secret for --key-file" },
	{ "list", command_list, 0, 0, "J", "", "show the exports, by mount" },
	{ "status", command_status, 0, 0, "J", "", "show the node and its pools" },
	{ "connections", command_connections, 0, 0, "J", "", "show the clients" },
	{ "stats", command_stats, 0, 1, "JM", "[NAME]",
	  "show traffic, and one export's latencies" },
	{ "top", command_top, 0, 0, "ciJ", "", "watch the traffic" },
	{ "audit", command_audit, 0, 1, "FJ", "[NAME]",
	  "show who opened, changed and was refused what" },
	{ "scrub", command_scrub, 0, 1, "aJl", "MOUNT|--all",
	  "verify and mend a pool, and list damaged files" },
	{ "pool", command_pool, 2, ANY, "bfJ", "ACTION MOUNT ...", "change a pool's drives" },
	{ "save", command_save, 0, 1, "J", "[FILE]", "write listeners and exports to a file" },
	{ "restore", command_restore, 0, 1, "CJkPt", "[FILE]", "bring them back, or into line" },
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
	"  --rdma               listen, unlisten: on RDMA adapters, not on TCP (port 20051)\n"
	"  --name NAME          register: what clients call it (the file's name)\n"
	"  --write              register, update: take writes; needs one of the next three\n"
	"  --allow NETWORK      register, update: admit only these addresses; repeatable\n"
	"  --key-file FILE      register, update: require this secret, and TLS; repeatable\n"
	"  --public             register, update: admit anyone, even to write or to private files\n"
	"  --plaintext          register, update: with a key, take plain connections too\n"
	"  --user USER[:GROUP]  register, update: whom clients act as (a directory's owner)\n"
	"  --limit-bytes SIZE   register, update: at most so much a second, as in 1G; or none\n"
	"  --limit-requests N   register, update: at most so many a second; or none\n"
	"  --weight N           register, update: its part of a busy pool (100); or none\n"
	"  --audit              register, update: keep a log for the command audit\n"
	"  --read-only          update: undo --write\n"
	"  --no-allow           update: admit every address\n"
	"  --no-key             update: require no secret\n"
	"  --no-public          update: undo --public\n"
	"  --no-plaintext       update: require TLS\n"
	"  --no-user            update: undo --user\n"
	"  --no-audit           update: undo --audit\n"
	"  --follow             audit: go on printing new records\n"
	"  --all                disconnect: every client; scrub: every pool\n"
	"  --limit BYTES        scrub: check at most so much a second, as in 200M\n"
	"  --background         pool: return at once, and let the work go on\n"
	"  --force              pool: overwrite what the new devices hold\n"
	"  --prometheus         stats: print metrics for Prometheus\n"
	"  --interval SECS      top: between updates (1)\n"
	"  --count N            top: stop after N updates\n"
	"  --check              restore: only check the file, its users, keys and paths\n"
	"  --keep-going         restore: skip what fails, instead of undoing everything\n"
	"  --prune              restore: also remove what the file does not list\n"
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
	"  flashnet-ctl listen 10.0.0.1 --rdma\n"
	"  flashnet-ctl register /srv/pool/model.bin\n"
	"  flashnet-ctl register /srv/pool/ckpt --write --allow 10.0.0.0/24\n"
	"  flashnet-ctl update ckpt --key-file a.key --key-file b.key --limit-bytes 1G\n"
	"  flashnet-ctl stats model.bin\n"
	"  flashnet-ctl pool replace /srv/pool 2 /dev/nvme4n1\n"
	"  flashnet-ctl save\n";

/* Returns NULL for "none". */
static struct json_object *parse_amount(int letter, const char *name, const char *value)
{
	uint64_t amount;

	if (!strcmp(value, "none"))
		return NULL;
	if (letter == 'B')
		amount = parse_bytes(name, value);
	else
		amount = parse_count(name, value,
				     letter == 'W' ? FLASHNET_MAX_WEIGHT : MAX_REQUEST_LIMIT);
	if (letter == 'B' && (amount < FLASHNET_MIN_BYTE_LIMIT || amount > MAX_BYTE_LIMIT))
		usage_error("bad --%s '%s': expected 64K to 1P, or none", name, value);
	return must(json_object_new_uint64(amount));
}

static void apply_to_export(const struct export_option *option, const char *name, const char *value)
{
	struct json_object *export = settings.export;
	const char *field = option->field;
	bool is_list = option->letter == 'A' || option->letter == 'K';

	if (has_field(export, field) && option->removes != !get_value(export, field))
		usage_error("--%s contradicts an earlier option", name);
	if (option->removes) {
		set_value(export, field, NULL);
	} else if (is_list) {
		if (!get_value(export, field))
			set_value(export, field, new_array());
		append(get_value(export, field), json_object_new_string(value));
	} else if (!value) {
		set_flag(export, field, true);
	} else if (strchr("BRW", option->letter)) {
		set_value(export, field, parse_amount(option->letter, name, value));
	} else {
		set_text(export, field, value);
	}
}

static void apply_option(int letter, const char *name, const char *value)
{
	static bool given[UCHAR_MAX + 1];

	if (value && given[letter] && letter != 'A' && letter != 'K')
		usage_error("--%s is given twice", name);
	given[letter] = true;
	for (size_t i = 0; i < ARRAY_SIZE(export_options); i++) {
		if (export_options[i].letter == letter) {
			apply_to_export(&export_options[i], name, value);
			return;
		}
	}
	switch (letter) {
	case 'D':
		settings.rdma = true;
		break;
	case 'F':
		settings.follow = true;
		break;
	case 'P':
		settings.prune = true;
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
