// SPDX-License-Identifier: GPL-2.0-only
/* The command line, as mount(8) and the flashnet command give it. */
#include <ctype.h>
#include <unistd.h>

#include "command.h"
#include "key_file.h"
#include "mount.h"
#include "version.h"

#define DEFAULT_CACHE_MS	1000
#define MAX_CACHE_MS		(24 * 60 * 60 * 1000)

struct settings settings = {
	/* Calls wait for a node that is away, as on NFS's hard mounts. */
	.options = { .size = sizeof(settings.options), .reconnect_ms = UINT32_MAX },
	.cache_ms = DEFAULT_CACHE_MS,
};

static bool allows_others, leaves_permissions;

static const char help_text[] =
	"Usage: mount.flashnet REMOTE DIRECTORY [-o OPTION,...] [--foreground] [--json]\n"
	"\n"
	"Mounts a directory of a FlashNet node. 'mount -t flashnet' and 'flashnet mount' run it.\n"
	"\n"
	"Options for -o:\n"
	"  ro                  read only\n"
	"  key_file=FILE       a protected export's secret, or a grant ($FLASHNET_KEY_FILE)\n"
	"  plaintext           do not encrypt, although there is a key\n"
	"  cache=SECS          for which attributes and names are trusted (1)\n"
	"  allow_other         let other users in, as far as modes and ACLs allow\n"
	"  noperm              with allow_other: give them all the rights of the export's user\n"
	"  uid=N, gid=N        whom the export's user appears as (you)\n"
	"  timeout=SECS        of silence before a connection counts as lost (30)\n"
	"  reconnect=SECS      of trying to get it back before calls fail (49 days)\n"
	"  transport=NAME      tcp, rdma for an RDMA adapter, or verbs ($FLASHNET_TRANSPORT)\n"
	"  auto_unmount        unmount if the daemon is killed\n"
	"\n"
	"Example: mount -t flashnet -o ro,allow_other 10.0.0.1:/models /mnt/models\n";

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

/* mount(8) or systemd has acted on these, or they describe what a mount does in any case. */
static bool needs_nothing(const char *name)
{
	static const char *const names[] = {
		"", "_netdev", "auto", "noauto", "nofail", "defaults", "user", "users", "nouser",
		"owner", "group", "comment", "relatime", "nodiratime", NULL,
	};

	return is_one_of(name, names) || !strncasecmp(name, "x-", 2);
}

static bool is_for_fuse(const char *name)
{
	static const char *const names[] = {
		"ro", "rw", "nosuid", "nodev", "exec", "noexec", "sync", "async", "dirsync",
		"noatime", "allow_other", "default_permissions", "auto_unmount", NULL,
	};

	return is_one_of(name, names);
}

static void pass_to_fuse(const char *option)
{
	if (fuse_opt_add_opt_escaped(&settings.fuse_options, option))
		must(NULL);
}

static uint32_t parse_seconds(const char *name, const char *text, uint32_t least_ms, uint32_t most_ms)
{
	char *end;
	double ms = 1000 * strtod(text, &end);

	if (!isdigit((unsigned char)*text) || *end || ms < least_ms || ms > most_ms)
		usage_error("bad %s=%s: expected %g to %u seconds", name, unless_secret(text),
			    least_ms / 1000.0, most_ms / 1000);
	return (uint32_t)ms;
}

static uint32_t parse_id(const char *name, const char *text)
{
	char *end;
	unsigned long id = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || id >= UINT32_MAX)
		usage_error("bad %s=%s: expected a number", name, unless_secret(text));
	return id;
}

static bool apply_valued(const char *name, const char *value)
{
	if (!strcmp(name, "key_file")) {
		settings.options.key_file = value;
	} else if (!strcmp(name, "transport")) {
		settings.options.transport = value;
	} else if (!strcmp(name, "cache")) {
		settings.cache_ms = parse_seconds(name, value, 0, MAX_CACHE_MS);
	} else if (!strcmp(name, "timeout")) {
		settings.options.timeout_ms = parse_seconds(name, value, 1, UINT32_MAX);
	} else if (!strcmp(name, "reconnect")) {
		settings.options.reconnect_ms = parse_seconds(name, value, 1, UINT32_MAX);
		settings.options.flags |= FLASHNET_RETRY_CONNECT;
	} else if (!strcmp(name, "uid")) {
		settings.uid = parse_id(name, value);
	} else if (!strcmp(name, "gid")) {
		settings.gid = parse_id(name, value);
	} else {
		return false;
	}
	if (!*value)
		usage_error("the option %s needs a value", name);
	return true;
}

static void apply_option(char *option)
{
	const char *name = strsep(&option, "="), *value = option;

	if (needs_nothing(name) || apply_valued(name, value ?: ""))
		return;
	if (!strcmp(name, "suid") || !strcmp(name, "dev"))
		usage_error("the option %s is refused: a mount is always nosuid and nodev", name);
	if (!strcmp(name, "remount"))
		usage_error("a mount cannot be changed: unmount it, and mount it again");
	if (!is_for_fuse(name) && strcmp(name, "noperm") != 0 && strcmp(name, "plaintext") != 0)
		usage_error("unknown option '%s'; see mount.flashnet(8)", unless_secret(name));
	if (value)
		usage_error("the option %s takes no value", name);

	allows_others |= !strcmp(name, "allow_other");
	settings.checks_permissions |= !strcmp(name, "default_permissions");
	settings.dirsync |= !strcmp(name, "dirsync");
	if (is_for_fuse(name))
		pass_to_fuse(name);
	else if (!strcmp(name, "plaintext"))
		settings.options.flags |= FLASHNET_PLAINTEXT;
	else
		leaves_permissions = true;
}

/* As in fstab, a value that has a comma stands in double quotes. The options point into @list. */
static void apply_options(char *list)
{
	char *option = list, *end = list;
	bool quoted = false;

	for (const char *at = list; *at; at++) {
		if (*at == '"') {
			quoted = !quoted;
		} else if (*at != ',' || quoted) {
			*end++ = *at;
		} else {
			*end++ = '\0';
			apply_option(option);
			option = end;
		}
	}
	if (quoted)
		usage_error("a quote in the options is not closed");
	*end = '\0';
	apply_option(option);
}

static void parse_flags(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "foreground", no_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'J' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};

	for (int letter; (letter = getopt_long(argc, argv, ":fhno:st:vV", long_options, NULL)) != -1;) {
		switch (letter) {
		case 'o':
			/* A copy, so that ps still shows them whole. */
			apply_options(must(strdup(optarg)));
			break;
		case 'f':
			settings.fake = true;
			break;
		case 'F':
			settings.foreground = true;
			break;
		case 'J':
			settings.json = true;
			break;
		case 'h':
			printf("%s", help_text);
			exit(EXIT_SUCCESS);
		case 'V':
			printf("mount.flashnet %s\n", FLASHNET_VERSION);
			exit(EXIT_SUCCESS);
		case ':':
		case '?':
			usage_error("bad argument '%s'; see 'mount.flashnet --help'",
				    unless_secret(argv[optind - 1]));
		default:	/* mount(8) hands down -n, -s, -t and -v, which are its own business. */
			break;
		}
	}
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static void settle_permissions(void)
{
	if (leaves_permissions && (!allows_others || settings.checks_permissions))
		usage_error("noperm needs allow_other, and excludes default_permissions");
	if (allows_others && !leaves_permissions) {
		settings.checks_permissions = true;
		pass_to_fuse("default_permissions");
	}
}

void parse_command_line(int argc, char **argv)
{
	char why[REMOTE_WHY_SIZE], *name;

	settings.uid = geteuid();
	settings.gid = getegid();
	settings.options.key_file = from_environment("FLASHNET_KEY_FILE");
	settings.options.transport = from_environment("FLASHNET_TRANSPORT");
	parse_flags(argc, argv);
	if (argc - optind != 2)
		usage_error("usage: mount.flashnet REMOTE DIRECTORY [-o OPTION,...]");
	settings.source = argv[optind];
	settings.directory = argv[optind + 1];
	if (remote_parse(settings.source, &settings.remote, why))
		usage_error("%s", why);
	settle_permissions();

	if (asprintf(&name, "fsname=%s", settings.source) < 0)
		must(NULL);
	pass_to_fuse(name);
	pass_to_fuse("subtype=flashnet");
	pass_to_fuse("nosuid");
	pass_to_fuse("nodev");
	free(name);
}
