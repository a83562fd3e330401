// SPDX-License-Identifier: GPL-2.0-only
/* The local identity under which an export's clients act. */
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "ctl.h"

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
	return group || parse_id(name, gid) ? 0 : fail(-EINVAL, "there is no group '%s'", quotable_name(name));
}

static void add_groups(const char *user, struct flashnet_register *args, gid_t **groups)
{
	int count = NGROUPS_MAX;

	*groups = must(calloc(count, sizeof(**groups)));
	getgrouplist(user, args->config.gid, *groups, &count);
	args->groups = (uintptr_t)*groups;
	args->nr_groups = MIN(count, NGROUPS_MAX);
}

/* Takes USER[:GROUP], by name or number, or NULL for the caller. The caller frees *@groups. */
int identity_resolve(const char *user, struct flashnet_register *args, gid_t **groups)
{
	struct flashnet_export_config *config = &args->config;
	char name[sizeof(config->user)], *group = name;
	const struct passwd *account;

	config->uid = geteuid();
	config->gid = getegid();
	if (!user)
		return 0;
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
		return fail(-EINVAL, "user %s has no account, so give a group too: %s:GROUP", name,
			    name);
	add_groups(account->pw_name, args, groups);
	return 0;
}
