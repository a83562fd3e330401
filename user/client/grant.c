// SPDX-License-Identifier: GPL-2.0-only
/* grant: narrows a key, with no connection to any node. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "client.h"
#include "command.h"
#include "credential.h"
#include "json_build.h"

#define TIME_FORMAT	"%Y-%m-%dT%H:%M:%SZ"
#define LAST_TIME	253402300799ULL		/* the end of the year 9999 */

static bool scan_duration(const char *text, double *seconds)
{
	static const char units[] = "smhdw";
	static const int unit_seconds[] = { 1, 60, 60 * 60, 24 * 60 * 60, 7 * 24 * 60 * 60 };
	const char *unit;
	char *end;

	*seconds = strtod(text, &end);
	unit = *end && !end[1] ? strchr(units, *end) : NULL;
	if (!isdigit((unsigned char)*text) || !unit)
		return false;
	*seconds *= unit_seconds[unit - units];
	return true;
}

/* A time must name its zone, since the node may be in another. */
static bool scan_time(const char *text, double *seconds)
{
	struct tm parts = {}, normal;
	const char *end = strptime(text, "%Y-%m-%dT%H:%M:%S%z", &parts);

	normal = parts;
	*seconds = (double)(timegm(&normal) - parts.tm_gmtoff);
	return end && !*end && normal.tm_mday == parts.tm_mday;
}

static uint64_t parse_expiry(const char *text)
{
	double seconds, now = (double)time(NULL);

	if (!text)
		return FLASHNET_UNLIMITED;
	if (scan_duration(text, &seconds))
		seconds += now;
	else if (!scan_time(text, &seconds))
		usage_error("bad --expires '%s': expected a number with s, m, h, d or w, or a time such as 2030-01-31T12:00:00Z",
			    unless_secret(text));
	if (seconds < now + 1 || seconds > (double)LAST_TIME)
		usage_error("bad --expires '%s': it is %s", text,
			    seconds < now + 1 ? "not in the future" : "too far away");
	return (uint64_t)seconds;
}

/* Returns the one spelling that a grant may have. The node is no part of it. */
static struct control_string parse_path(const char *operand)
{
	struct remote remote;
	char *copy, *path, *end;

	if (!operand)
		return (struct control_string){};
	if (parse_remote(operand, &remote))
		exit(EXIT_USAGE);
	copy = must(strdup(remote.path));
	end = path = must(calloc(1, strlen(copy) + 1));
	for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
		if (!strcmp(name, "..") || strlen(name) > FLASHNET_MAX_NAME)
			usage_error("a grant's path cannot have '..', or a name of over %u bytes",
				    FLASHNET_MAX_NAME);
		if (*name && strcmp(name, ".") != 0)
			end = stpcpy(stpcpy(end, end == path ? "" : "/"), name);
	}
	free(copy);
	if (end == path)
		usage_error("'%s' names no export: expected " REMOTE_FORM, unless_secret(operand));
	if (end - path > FLASHNET_MAX_PATH)
		usage_error("a grant's path has at most %u bytes", FLASHNET_MAX_PATH);
	return (struct control_string){ path, end - path };
}

static void parse_range(struct grant_limits *wanted, const struct grant_limits *held)
{
	wanted->start = option_given('O') ? settings.offset : held->start;
	wanted->end = held->end;
	if (!option_given('N'))
		return;
	if (!settings.length || settings.length > FLASHNET_UNLIMITED - wanted->start)
		usage_error("bad --length: it is %s", settings.length ? "too large" : "0");
	wanted->end = wanted->start + settings.length;
}

static const char *format_time(char *text, uint64_t seconds)
{
	time_t time = (time_t)MIN(seconds, LAST_TIME);
	struct tm parts;

	strftime(text, TEXT_SIZE, TIME_FORMAT, gmtime_r(&time, &parts));
	return text;
}

/* A wider step would do no harm, but whoever asks for one expects what it cannot give. */
static int refuse_widening(const struct grant_limits *wanted, const struct grant_limits *held)
{
	char text[TEXT_SIZE];

	if (held->expires <= (uint64_t)time(NULL))
		report("the key file's grant expired at %s", format_time(text, held->expires));
	else if (wanted->path.len && !grant_path_covers(held->path, wanted->path))
		report("a grant can only be narrowed, and the key file's is for %.*s",
		       (int)held->path.len, held->path.data);
	else if (settings.expires && wanted->expires > held->expires)
		report("a grant can only be narrowed, and the key file's expires at %s",
		       format_time(text, held->expires));
	else if (wanted->start < held->start || wanted->start >= held->end ||
		 wanted->end > held->end)
		report("a grant can only be narrowed, and the key file's is for the bytes from %" PRIu64
		       " up to %" PRIu64, (uint64_t)held->start, (uint64_t)held->end);
	else
		return 0;
	return -EPERM;
}

/* As the audit log has them: the start of the secret's name, and of the last step's digest. */
static void set_names(struct json_object *result, const struct credential *credential)
{
	u8 identity[FLASHNET_MAX_IDENTITY];
	int length = credential_identity(credential, identity);
	char text[TEXT_SIZE];

	if (length < 0)
		return;
	set_text(result, "key", format_key_name(text, identity));
	set_text(result, "id", format_key_name(text, identity + length - FLASHNET_PROOF_SIZE));
}

static struct json_object *describe(const struct credential *credential)
{
	const struct grant_limits limits = credential_limits(credential);
	struct json_object *result = new_object();
	char text[TEXT_SIZE];

	set_names(result, credential);
	if (limits.path.len) {
		char *path = must(strndup(limits.path.data, limits.path.len));

		set_value(result, "path", json_name(path));
		free(path);
	}
	set_flag(result, "read_only", limits.read_only);
	if (limits.expires != FLASHNET_UNLIMITED)
		set_text(result, "expires", format_time(text, limits.expires));
	if (grant_has_range(&limits))
		set_number(result, "offset", limits.start);
	if (limits.end != FLASHNET_UNLIMITED)
		set_number(result, "length", limits.end - limits.start);
	return result;
}

/* The shell has made the file by the umask, which usually lets everybody read it. */
static int make_output_private(void)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) || !S_ISREG(status.st_mode) || status.st_size ||
	    status.st_uid != geteuid() || !fchmod(STDOUT_FILENO, status.st_mode & S_IRWXU))
		return 0;
	report("cannot make the output private: %s", strerror(errno));
	return -EIO;
}

static int print_grant(const struct credential *credential)
{
	struct json_object *description = describe(credential);
	char line[KEY_LINE_SIZE];
	int err = credential_print(credential, line) ?: make_output_private();

	if (!err && settings.json) {
		set_text(description, "grant", line);
		print_json(json_object_get(description));
	} else if (!err) {
		printf("# %s\n%s\n",
		       json_object_to_json_string_ext(description, JSON_LINE_STYLE), line);
	}
	json_object_put(description);
	explicit_bzero(line, sizeof(line));
	return err;
}

static int narrow(struct credential *credential, struct grant_limits *wanted)
{
	const struct grant_limits held = credential_limits(credential);
	int err;

	parse_range(wanted, &held);
	err = refuse_widening(wanted, &held);
	if (err)
		return err;
	err = credential_narrow(credential, wanted);
	if (err == -E2BIG)
		report("a grant can be narrowed at most %u times, to %u bytes in all",
		       FLASHNET_MAX_STEPS - 1, FLASHNET_MAX_GRANT);
	else if (err)
		report("OpenSSL cannot compute HMAC-SHA256");
	return err;
}

static void check_options(int count)
{
	if (!settings.options.key_file)
		usage_error("grant needs --key-file, with the secret or the grant to start from");
	for (const char *letter = "CERWx"; *letter; letter++)
		if (option_given(*letter))
			usage_error("grant connects to no node, so it takes no option for connections");
	if (!count && !settings.read_only && !settings.expires && !option_given('O') &&
	    !option_given('N'))
		usage_error("grant needs a limit: a REMOTE, --read-only, --expires, --offset or --length");
}

int command_grant(int count, char **operands)
{
	const char *key_file = settings.options.key_file;
	struct grant_limits wanted = { .read_only = settings.read_only };
	struct credential credential;
	char why[MESSAGE_SIZE];
	int err;

	check_options(count);
	wanted.expires = parse_expiry(settings.expires);
	wanted.path = parse_path(operands[0]);
	err = credential_read_at(AT_FDCWD, key_file, key_file, &credential, why, sizeof(why));
	if (err)
		report("%s", why);
	else
		err = narrow(&credential, &wanted) ?: print_grant(&credential);
	explicit_bzero(&credential, sizeof(credential));
	free((char *)wanted.path.data);
	return err;
}
