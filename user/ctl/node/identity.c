// SPDX-License-Identifier: GPL-2.0-only
/* The local identity under which an export's clients act. */
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "node.h"

#define NO_GROUP	65534

static bool parse_id(const char *text, uint32_t *id)
{
	unsigned long number = strtoul(text, NULL, 10);

	*id = number;
	return *text && !text[strspn(text, "0123456789")] && number < UINT32_MAX;
}

static int resolve_group(const char *name, uint32_t *gid)
{
	const struct group *group = getgrnam(name);

	if (group)
		*gid = group->gr_gid;
	if (group || parse_id(name, gid))
		return 0;
	return fail(-EINVAL, "there is no group '%s'", quotable_name(name));
}

/* Points @args at the groups of @user. That list is valid until the next call. */
static void add_groups(const char *user, struct flashnet_register *args)
{
	static gid_t groups[NGROUPS_MAX];
	int count = NGROUPS_MAX;

	getgrouplist(user, args->config.gid, groups, &count);
	args->groups = (uintptr_t)groups;
	args->nr_groups = MIN(count, NGROUPS_MAX);
}

/* Takes USER[:GROUP], by name or number. */
int identity_of_user(const char *user, struct flashnet_register *args)
{
	struct flashnet_export_config *config = &args->config;
	char name[sizeof(config->user)], *group = name;
	const struct passwd *account;

	if (snprintf(config->user, sizeof(config->user), "%s", user) >= sizeof(config->user))
		return fail(-EINVAL, "the user's name is too long");
	memcpy(name, config->user, sizeof(name));
	strsep(&group, ":");

	account = getpwnam(name);
	if (!account && !parse_id(name, &config->uid))
		return fail(-EINVAL, "there is no user '%s'", quotable_name(name));
	account = account ?: getpwuid(config->uid);
	if (account) {
		config->uid = account->pw_uid;
		config->gid = account->pw_gid;
	}
	if (group)
		return resolve_group(group, &config->gid);
	if (!account)
		return fail(-EINVAL, "user %u has no account, so give a group too: %u:GROUP",
			    config->uid, config->uid);
	add_groups(account->pw_name, args);
	return 0;
}

/*
 * Makes clients act as the directory's owner. @saved is its owner at an earlier registration, or
 * NULL. The group comes from the owner's account, because "chown USER" leaves the directory's own
 * group as root.
 */
static void identity_of_owner(const char *saved, const struct stat *directory,
			      struct flashnet_register *args)
{
	struct flashnet_export_config *config = &args->config;
	const struct passwd *account;

	config->flags |= FLASHNET_EXPORT_UNPRIVILEGED;
	config->uid = directory->st_uid;
	if (saved)
		owner_parse(saved, &config->uid, &config->gid);
	account = getpwuid(config->uid);
	if (!saved)
		config->gid = account ? account->pw_gid : directory->st_gid ?: NO_GROUP;
	if (account)
		add_groups(account->pw_name, args);
}

/*
 * Makes clients act as the caller. A caller other than root is recorded as the export's user, so
 * that a saved configuration restores the same identity.
 */
static void identity_of_caller(struct flashnet_export_config *config)
{
	config->uid = geteuid();
	config->gid = getegid();
	if (config->uid || config->gid)
		snprintf(config->user, sizeof(config->user), "%u:%u", config->uid, config->gid);
}

/* @root describes the file or directory of @export. */
int identity_choose(struct json_object *export, const struct stat *root,
		    struct flashnet_register *args)
{
	const char *user = get_text(export, "user"), *owner = get_text(export, "owner");

	if (user)
		return identity_of_user(user, args);
	if (!S_ISDIR(root->st_mode)) {
		identity_of_caller(&args->config);
		return owner ? fail(-ENOTDIR, "it was saved as a directory, and is none now") : 0;
	}
	identity_of_owner(owner, root, args);
	if (!config_has_audience(export))
		args->config.flags |= FLASHNET_EXPORT_WORLD_READABLE;
	return 0;
}
