// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a configuration may hold. An unknown field is an error, because it may be a misspelt
 * restriction.
 */
#include <ctype.h>
#include <inttypes.h>

#include "config.h"

struct field {
	const char *name;
	enum json_type type;
	bool required;
};

static const struct field config_fields[] = {
	{ "version", json_type_int, true },
	{ "listeners", json_type_array },
	{ "exports", json_type_array },
	{}
};

static const struct field listener_fields[] = {
	{ "address", json_type_string, true },
	{ "transport", json_type_string },
	{}
};

static const struct field export_fields[] = {
	{ "name", json_type_string, true },
	{ "path", json_type_string, true },
	{ "mount", json_type_string },
	{ "write", json_type_boolean },
	{ "public", json_type_boolean },
	{ "allow", json_type_array },
	{ "key_file", json_type_string },
	{ "key_files", json_type_array },
	{ "plaintext", json_type_boolean },
	{ "user", json_type_string },
	{ "owner", json_type_string },
	{ "limit_bytes", json_type_int },
	{ "limit_requests", json_type_int },
	{ "weight", json_type_int },
	{ "audit", json_type_boolean },
	{}
};

static int check_type(struct json_object *value, enum json_type type)
{
	static const char *const names[] = {
		[json_type_boolean] = "true or false", [json_type_int] = "a whole number",
		[json_type_object] = "an object, in braces",
		[json_type_array] = "a list, in brackets",
		[json_type_string] = "a string, in quotes",
	};

	if (!json_object_is_type(value, type))
		return fail(-EINVAL, "expected %s", names[type]);
	if (type == json_type_string &&
	    strlen(json_object_get_string(value)) != json_object_get_string_len(value))
		return fail(-EINVAL, "a string cannot hold a NUL");
	return 0;
}

static int check_fields(struct json_object *object, const struct field *fields)
{
	int err = check_type(object, json_type_object);
	struct json_object_iter given;
	const struct field *field;

	if (err)
		return err;
	json_object_object_foreachC(object, given) {
		for (field = fields; field->name && strcmp(field->name, given.key) != 0; field++)
			;
		if (!field->name)
			return fail(-EINVAL, "unknown key '%s'", quotable_name(given.key));
		err = check_type(given.val, field->type);
		if (err)
			return fail_within(err, "'%s'", given.key);
	}
	for (field = fields; field->name; field++)
		if (field->required && !get_value(object, field->name))
			return fail(-EINVAL, "'%s' is missing", field->name);
	return 0;
}

static int check_list(struct json_object *parent, const char *field,
		      int (*check)(struct json_object *item))
{
	struct json_object *list = get_value(parent, field);

	for (size_t i = 0; i < length_of(list); i++) {
		int err = check(item_at(list, i));

		if (err)
			return fail_within(err, "%s[%zu]", field, i);
	}
	return 0;
}

static int check_transport(struct json_object *listener)
{
	const char *given = get_text(listener, "transport");

	if (given && strcmp(given, transport_name(listener_is_rdma(listener))) != 0)
		return fail(-EINVAL, "bad transport '%s': expected \"tcp\" or \"rdma\"",
			    unless_secret(given));
	return 0;
}

static int check_listener(struct json_object *listener)
{
	int err = check_fields(listener, listener_fields) ?: check_transport(listener) ?:
		  listener_normalize(listener);

	/* A missing interface is no error here: restore waits for it to appear. */
	return err == -ENODEV ? 0 : err;
}

/* Rewrites the network as the node prints it. */
static int check_network(struct json_object *item)
{
	struct flashnet_network network;
	char text[ADDRESS_SIZE];
	int err = check_type(item, json_type_string) ?:
		  network_parse(json_object_get_string(item), &network);

	if (!err)
		must(json_object_set_string(item, network_format(text, &network)) ? item : NULL);
	return err;
}

static int check_name(const char *name)
{
	if (!*name || strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, "..") ||
	    strlen(name) > FLASHNET_MAX_NAME)
		return fail(-EINVAL, "bad name '%s': expected one that a file could have",
			    unless_secret(name));
	return 0;
}

static int check_absolute(const char *path)
{
	if (path && *path != '/')
		return fail(-EINVAL, "expected an absolute path, not '%s'", unless_secret(path));
	if (path && strlen(path) > FLASHNET_MAX_PATH)
		return fail(-EINVAL, "the limit is %u bytes", FLASHNET_MAX_PATH);
	return 0;
}

static int check_path(struct json_object *export, const char *field)
{
	return fail_within(check_absolute(get_text(export, field)), "'%s'", field);
}

static int check_key_file(struct json_object *item)
{
	return check_type(item, json_type_string) ?: check_absolute(json_object_get_string(item));
}

static bool has_key(struct json_object *export)
{
	return get_value(export, "key_file") || get_value(export, "key_files");
}

/* Returns a new list, whichever of the two fields the export has. */
struct json_object *config_key_files(struct json_object *export)
{
	struct json_object *files = json_object_get(get_value(export, "key_files"));

	if (files)
		return files;
	files = new_array();
	if (get_value(export, "key_file"))
		append(files, json_object_get(get_value(export, "key_file")));
	return files;
}

static int check_keys(struct json_object *export)
{
	struct json_object *files = get_value(export, "key_files");

	if (files && get_value(export, "key_file"))
		return fail(-EINVAL, "'key_files' takes the place of 'key_file'; remove one of them");
	if (files && (!length_of(files) || length_of(files) > FLASHNET_MAX_KEYS))
		return fail(-EINVAL, "an export takes 1 to %u key files", FLASHNET_MAX_KEYS);
	if (get_flag(export, "plaintext") && !has_key(export))
		return fail(-EINVAL, "--plaintext is for an export with a key; one without is never encrypted");
	return check_path(export, "key_file") ?: check_list(export, "key_files", check_key_file);
}

static int check_range(struct json_object *export, const char *field, int64_t least, int64_t most)
{
	struct json_object *value = get_value(export, field);
	int64_t number = json_object_get_int64(value);

	if (value && (number < least || number > most))
		return fail(-EINVAL,
			    "'%s': expected %" PRId64 " to %" PRId64 "; leave it out for none",
			    field, least, most);
	return 0;
}

static int check_share(struct json_object *export)
{
	return check_range(export, "limit_bytes", FLASHNET_MIN_BYTE_LIMIT, MAX_BYTE_LIMIT) ?:
	       check_range(export, "limit_requests", 1, MAX_REQUEST_LIMIT) ?:
	       check_range(export, "weight", 1, FLASHNET_MAX_WEIGHT);
}

/* Returns what follows the number and @separator, or NULL. */
static const char *scan_id(const char *text, char separator, uint32_t *id)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*id = number;
	if (!isdigit((unsigned char)*text) || *end != separator || number >= UINT32_MAX)
		return NULL;
	return end + 1;
}

int owner_parse(const char *text, uint32_t *uid, uint32_t *gid)
{
	const char *group = scan_id(text, ':', uid);

	if (!group || !scan_id(group, '\0', gid))
		return fail(-EINVAL, "'owner': expected two numbers, such as 1000:1000");
	return 0;
}

const char *owner_format(char *text, uint32_t uid, uint32_t gid)
{
	snprintf(text, TEXT_SIZE, "%u:%u", uid, gid);
	return text;
}

/* Rewrites the owner as the node prints it. */
static int check_owner(struct json_object *export)
{
	const char *owner = get_text(export, "owner");
	uint32_t uid = 0, gid = 0;
	char text[TEXT_SIZE];
	int err;

	if (!owner)
		return 0;
	if (get_value(export, "user"))
		return fail(-EINVAL, "'user' takes the place of 'owner'; remove one of them");
	err = owner_parse(owner, &uid, &gid);
	if (!err)
		set_text(export, "owner", owner_format(text, uid, gid));
	return err;
}

/* Whether the administrator has said who the clients may be. */
bool config_has_audience(struct json_object *export)
{
	return get_value(export, "allow") || has_key(export) || get_flag(export, "public");
}

static int check_access(struct json_object *export)
{
	struct json_object *allow = get_value(export, "allow");
	bool restricted = allow || has_key(export);

	if (allow && (!length_of(allow) || length_of(allow) > FLASHNET_MAX_ALLOW))
		return fail(-EINVAL, "'allow' takes 1 to %u networks", FLASHNET_MAX_ALLOW);
	if (get_flag(export, "public") && restricted)
		return fail(-EINVAL, "a public export takes neither --allow nor --key-file");
	if (get_flag(export, "write") && !config_has_audience(export))
		return fail(-ENOKEY,
			    "anyone could write to it: add --allow, --key-file or --public");
	return check_list(export, "allow", check_network);
}

int config_check_export(struct json_object *export)
{
	return check_fields(export, export_fields) ?: check_name(get_text(export, "name")) ?:
	       check_path(export, "path") ?: check_path(export, "mount") ?:
	       check_keys(export) ?: check_owner(export) ?: check_share(export) ?:
	       check_access(export);
}

static int check_unique(struct json_object *config, const char *list, const char *field)
{
	struct json_object *seen = new_object(), *item;
	int err = 0;

	for_each_item(item, get_value(config, list)) {
		const char *text = entry_name(item);

		if (!err && has_field(seen, text))
			err = fail(-EEXIST, "%s[%zu]: the %s '%s' is given twice", list, item_index,
				   field, text);
		set_value(seen, text, NULL);
	}
	json_object_put(seen);
	return err;
}

static int check_count(struct json_object *config, const char *list, size_t most)
{
	if (length_of(get_value(config, list)) > most)
		return fail(-E2BIG, "the limit is %zu %s", most, list);
	return 0;
}

/*
 * Checks the version first, because a newer file may have fields that this program does not know.
 */
static int check_config(struct json_object *config)
{
	struct json_object *version = get_value(config, "version");
	int64_t number = json_object_get_int64(version);

	if (json_object_is_type(version, json_type_int) && (number < 1 || number > CONFIG_VERSION))
		return fail(-EINVAL,
			    "'version' is %s, but this flashnet-ctl reads versions 1 to %u",
			    json_object_get_string(version), CONFIG_VERSION);
	return check_fields(config, config_fields) ?:
	       check_count(config, "listeners", FLASHNET_MAX_LISTENERS) ?:
	       check_count(config, "exports", FLASHNET_MAX_EXPORTS) ?:
	       check_list(config, "listeners", check_listener) ?:
	       check_list(config, "exports", config_check_export) ?:
	       check_unique(config, "listeners", "address") ?:
	       check_unique(config, "exports", "name");
}

struct json_object *config_parse(const char *text, size_t length)
{
	struct json_object *config = config_parse_text(text, length);

	if (!config || !check_config(config))
		return config;
	json_object_put(config);
	return NULL;
}

/*
 * Brings @config to the newest version. Before version 3 no export was encrypted, and its clients
 * may not be able to. Returns the names of the exports that are plaintext for that reason.
 */
struct json_object *config_upgrade(struct json_object *config)
{
	struct json_object *waived = new_array(), *export;

	for_each_item(export, get_number(config, "version") < 3 ? get_value(config, "exports") : NULL) {
		if (has_key(export) && !get_value(export, "plaintext")) {
			set_flag(export, "plaintext", true);
			append(waived, json_object_get(get_value(export, "name")));
		}
	}
	set_number(config, "version", CONFIG_VERSION);
	return waived;
}

struct json_object *config_new(void)
{
	struct json_object *config = new_object();

	set_number(config, "version", CONFIG_VERSION);
	set_value(config, "listeners", new_array());
	set_value(config, "exports", new_array());
	return config;
}

/*
 * Prepares for output an export whose key file and user have not been verified to exist. Either
 * field may hold a secret by mistake.
 */
void config_hide_secret(struct json_object *export)
{
	struct json_object *files = config_key_files(export), *file;
	const char *user = get_text(export, "user");
	char shown[PATH_MAX];

	if (user && quotable_name(user) != user)
		set_text(export, "user", quotable_name(user));
	for_each_item(file, files)
		if (key_file_name(json_object_get_string(file), shown, sizeof(shown)) == shown)
			json_object_set_string(file, shown);
	json_object_put(files);
}

/*
 * Returns the fields of @export that belong in a configuration, except those that have their
 * default values.
 */
struct json_object *config_of_export(struct json_object *export)
{
	struct json_object *kept = new_object();

	for (const struct field *field = export_fields; field->name; field++) {
		struct json_object *value = get_value(export, field->name);

		if (field->type == json_type_array ? length_of(value) :
						     json_object_get_boolean(value))
			set_value(kept, field->name, json_object_get(value));
	}
	/* A sample has both. */
	if (get_value(kept, "key_file"))
		json_object_object_del(kept, length_of(get_value(kept, "key_files")) > 1 ?
					     "key_file" : "key_files");
	return kept;
}
