// SPDX-License-Identifier: GPL-2.0-only
/* How an export in a configuration differs from the one of that name which the node has. */
#include "node.h"

static bool same_text(struct json_object *a, struct json_object *b, const char *field)
{
	return json_object_equal(get_value(a, field), get_value(b, field));
}

static bool includes(struct json_object *all, struct json_object *some)
{
	struct json_object *set = new_object(), *item;
	bool included = true;

	for_each_item(item, all)
		set_value(set, json_object_get_string(item), NULL);
	for_each_item(item, some)
		included &= has_field(set, json_object_get_string(item));
	json_object_put(set);
	return included;
}

static bool same_networks(struct json_object *wanted, struct json_object *present)
{
	struct json_object *a = get_value(wanted, "allow"), *b = get_value(present, "allow");

	return includes(a, b) && includes(b, a);
}

/*
 * Compares the ids too, because the user's name may have been given other ones since registration.
 */
static bool same_user(struct json_object *wanted, struct json_object *present)
{
	const char *user = get_text(wanted, "user");
	struct flashnet_register args = {};

	if (!same_text(wanted, present, "user"))
		return false;
	/*
	 * A directory export with neither a user nor an owner was registered by the first release,
	 * and acts as root.
	 */
	if (!user)
		return get_value(present, "owner") || !strcmp(get_text(present, "type"), "file");
	return !identity_of_user(user, &args) && args.config.uid == get_number(present, "uid") &&
	       args.config.gid == get_number(present, "gid");
}

/* Fails with the names of the fields that differ. The contents of the key file are not compared. */
int compare_settings(struct json_object *wanted, struct json_object *present)
{
	const struct {
		const char *field;
		bool same;
	} results[] = {
		{ "path", path_is_same(wanted, get_text(present, "path")) },
		{ "write", get_flag(wanted, "write") == get_flag(present, "write") },
		{ "public", get_flag(wanted, "public") == get_flag(present, "public") },
		{ "allow", same_networks(wanted, present) },
		{ "key_file", !get_value(wanted, "key_file") == !get_value(present, "key_file") },
		{ "user", same_user(wanted, present) },
		{ "owner", !get_value(wanted, "owner") || same_text(wanted, present, "owner") },
		{ "unknown_settings", !get_flag(present, "unknown_settings") },
	};
	char fields[MESSAGE_SIZE], *end = fields;

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (!results[i].same)
			end = stpcpy(stpcpy(end, end == fields ? "" : ", "), results[i].field);
	if (end == fields)
		return 0;
	return fail(-EEXIST, "it is registered with other settings (%s), and keeps all that it has; unregister it first",
		    fields);
}
