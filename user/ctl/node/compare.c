// SPDX-License-Identifier: GPL-2.0-only
/* How an export in a configuration differs from the one of that name which the node has. */
#include "node.h"

static bool same_text(struct json_object *a, struct json_object *b, const char *key)
{
	return json_object_equal(get_value(a, key), get_value(b, key));
}

static bool includes(struct json_object *all, struct json_object *some)
{
	struct json_object *set = new_object(), *item;
	bool included = true;

	for_each_item(item, all)
		set_value(set, json_object_get_string(item), NULL);
	for_each_item(item, some)
		included &= has_key(set, json_object_get_string(item));
	json_object_put(set);
	return included;
}

static bool same_networks(struct json_object *wanted, struct json_object *present)
{
	struct json_object *a = get_value(wanted, "allow"), *b = get_value(present, "allow");

	return includes(a, b) && includes(b, a);
}

/* The same name may stand for other numbers by now. */
static bool same_user(struct json_object *wanted, struct json_object *present)
{
	const char *user = get_text(wanted, "user");
	struct flashnet_register args = {};

	if (!same_text(wanted, present, "user"))
		return false;
	/* A directory that has neither was registered by the first release, and acts as root. */
	if (!user)
		return get_value(present, "owner") || !strcmp(get_text(present, "type"), "file");
	return !identity_of_user(user, &args) && args.config.uid == get_number(present, "uid") &&
	       args.config.gid == get_number(present, "gid");
}

/* Fails with the names of the keys that differ. What the key file holds is not compared. */
int compare_settings(struct json_object *wanted, struct json_object *present)
{
	const struct {
		const char *key;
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
	char keys[MESSAGE_SIZE], *end = keys;

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (!results[i].same)
			end = stpcpy(stpcpy(end, end == keys ? "" : ", "), results[i].key);
	if (end == keys)
		return 0;
	return fail(-EEXIST, "it is registered with other settings (%s), and keeps all that it has; unregister it first",
		    keys);
}
