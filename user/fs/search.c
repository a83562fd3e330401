// SPDX-License-Identifier: GPL-2.0-only
/* Searching the machine's block devices for a pool's members. */
#include <dirent.h>
#include <uuid/uuid.h>

#include "members.h"
#include "ownership.h"

struct candidate {
	struct list_head entry;
	struct member member;
	char path[];
};

struct search {
	const u8 *uuid;				/* one of these two is NULL */
	const char *label;
	u8 pool[FLASH_UUID_SIZE];		/* of the devices that were given or taken */
	const char *known_device;		/* the name of one of those, or NULL */
	u64 given;				/* a bit for each slot */
	u64 given_ids[FLASH_DRIVE_SLOTS];
	struct flash_identity newest;		/* what the given devices know of the pool */
	struct list_head candidates;
	struct flash_message refusal;		/* of a device that matches and is no member */
};

static bool matches(const struct search *search, const struct flash_identity *identity)
{
	return search->uuid ? !memcmp(identity->uuid, search->uuid, FLASH_UUID_SIZE) :
			      !strcmp(identity->label, search->label);
}

/* A drive that was replaced may have left its slot to another. */
static bool is_same_drive(const struct flash_identity *identity, u32 slot, u64 drive_id)
{
	return identity->slot == slot &&
	       (identity->drive_id == drive_id || !identity->drive_id || !drive_id);
}

static bool is_given(const struct search *search, const struct flash_identity *identity)
{
	return search->given & BIT_ULL(identity->slot) &&
	       is_same_drive(identity, identity->slot, search->given_ids[identity->slot]);
}

static int consider(struct search *search, const char *path, struct flash_message *why)
{
	struct candidate *candidate;
	struct member member;
	int err = member_identify(path, &member, why);

	if ((err && err != -EMEDIUMTYPE) || !matches(search, &member.identity) ||
	    is_given(search, &member.identity))
		return 0;
	if (err) {
		search->refusal = *why;
		return 0;
	}
	candidate = malloc(sizeof(*candidate) + strlen(path) + 1);
	if (!candidate)
		return explain(why, -ENOMEM, "out of memory");
	candidate->member = member;
	memcpy(candidate->path, path, strlen(path) + 1);
	list_add_tail(&candidate->entry, &search->candidates);
	return 0;
}

static int find_candidates(struct search *search, struct flash_message *why)
{
	DIR *devices = opendir(BLOCK_CLASS);
	const struct dirent *entry;
	char path[PATH_MAX];
	int err = 0;

	if (!devices)
		return 0;
	while (!err && (entry = readdir(devices))) {
		/* Reading a leg or a path that is in use could hang, if that one has failed. */
		if (entry->d_name[0] == '.' || device_is_held(entry->d_name))
			continue;
		device_node(entry->d_name, path);
		err = consider(search, path, why);
	}
	closedir(devices);
	return err;
}

static bool same_pool(const struct member *a, const struct member *b)
{
	return !memcmp(a->identity.uuid, b->identity.uuid, FLASH_UUID_SIZE);
}

/*
 * A half-erased device is either a damaged member or a retired one. It counts as retired if a
 * sound device has taken its label, or its place in the pool.
 */
static bool is_superseded(const struct search *search, const struct member *member)
{
	const struct candidate *other;

	if (!member->is_doubtful)
		return false;
	list_for_each_entry(other, &search->candidates, entry) {
		if (other->member.is_doubtful)
			continue;
		if (!same_pool(&other->member, member) ||
		    (is_same_drive(&other->member.identity, member->identity.slot,
				   member->identity.drive_id) &&
		     other->member.generation >= member->generation))
			return true;
	}
	return false;
}

static int take_candidates(struct search *search, struct members *members,
			   struct flash_message *why)
{
	const struct candidate *taken[FLASH_DRIVE_SLOTS] = {}, *candidate;

	list_for_each_entry(candidate, &search->candidates, entry) {
		const struct flash_identity *identity = &candidate->member.identity;
		const struct candidate *rival = taken[identity->slot];
		int err;

		if (is_superseded(search, &candidate->member))
			continue;
		if (search->known_device && memcmp(identity->uuid, search->pool, FLASH_UUID_SIZE) !=
		    0)
			return explain(why, -ENOTUNIQ,
				       "%s and %s are in different pools with the label \"%s\"",
				       search->known_device, candidate->path, identity->label);
		if (rival &&
		    is_same_drive(identity, identity->slot, rival->member.identity.drive_id))
			return explain(why, -ENOTUNIQ,
				       "%s and %s are copies of one member; name each member",
				       rival->path, candidate->path);
		err = members_open(members, candidate->path, why);
		if (err)
			return err;
		taken[identity->slot] = candidate;
		search->known_device = members->devices[members->count - 1].name;
		memcpy(search->pool, identity->uuid, FLASH_UUID_SIZE);
	}
	return 0;
}

static int search_devices(struct search *search, struct members *members, struct flash_message *why)
{
	struct candidate *candidate, *next;
	int err;

	INIT_LIST_HEAD(&search->candidates);
	err = find_candidates(search, why) ?: take_candidates(search, members, why);
	list_for_each_entry_safe(candidate, next, &search->candidates, entry)
		free(candidate);
	return err;
}

/* A repair can give a named device new superblocks. */
static bool lacks_superblocks(int probe_error)
{
	return probe_error == -EINVAL || probe_error == -EUCLEAN;
}

/* Fills in the pool and the members given. Returns true if there are more to search for. */
static bool prepare_search(const struct members *members, struct search *search)
{
	struct flash_identity identity = {};
	struct flash_message why;

	for (unsigned int i = 0; i < members->count; i++) {
		int err = flash_probe(&members->devices[i], &identity, &why);

		if (lacks_superblocks(err))
			continue;
		/* If a named device is wrong, flash_open() has the best message for it. */
		if (err || (search->known_device &&
			    memcmp(identity.uuid, search->pool, FLASH_UUID_SIZE)))
			return false;
		search->known_device = members->devices[i].name;
		memcpy(search->pool, identity.uuid, FLASH_UUID_SIZE);
		search->given |= BIT_ULL(identity.slot);
		search->given_ids[identity.slot] = identity.drive_id;
		if (identity.epoch >= search->newest.epoch)
			search->newest = identity;
	}
	/* Only a pool without a roster can take a named device for a member that it has lost. */
	return search->newest.epoch ? search->newest.slots & ~search->given :
				      members->count < search->newest.drive_count;
}

int members_complete(struct members *members, struct flash_message *why)
{
	struct search search = { .uuid = search.pool };

	return prepare_search(members, &search) ? search_devices(&search, members, why) : 0;
}

bool members_are_missing(const struct members *members)
{
	struct search search = {};

	return prepare_search(members, &search) && search.newest.working_slots & ~search.given;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool members_is_tag(const char *text)
{
	return after_prefix(text, "UUID=") || after_prefix(text, "LABEL=");
}

static int check_tagged(struct search *search, const struct members *members, const char *tag,
			struct flash_message *why)
{
	for (unsigned int i = 0; i < members->count; i++) {
		struct flash_identity identity;
		int err = flash_probe(&members->devices[i], &identity, why);

		if (lacks_superblocks(err))
			continue;
		if (err)
			return err;
		if (!matches(search, &identity))
			return explain(why, -EINVAL, "%s: belongs to another pool than %s",
				       members->devices[i].name, tag);
		search->known_device = members->devices[i].name;
	}
	return 0;
}

int members_add_tagged(struct members *members, const char *tag, struct flash_message *why)
{
	struct search search = { .label = after_prefix(tag, "LABEL=") };
	uuid_t uuid;
	int err;

	if (search.label && !search.label[0])
		return explain(why, -EINVAL, "%s names no label", tag);
	if (!search.label) {
		if (uuid_parse(after_prefix(tag, "UUID="), uuid))
			return explain(why, -EINVAL, "%s is not a valid UUID", tag);
		search.uuid = uuid;
	}
	err = check_tagged(&search, members, tag, why);
	if (err || search.known_device)
		return err ?: members_complete(members, why);

	err = search_devices(&search, members, why);
	if (err || search.known_device)
		return err;
	return explain(why, -ENOENT, "no contigfs pool has %s%s%s", tag,
		       search.refusal.text[0] ? "; " : "", search.refusal.text);
}
