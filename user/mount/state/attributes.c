// SPDX-License-Identifier: GPL-2.0-only
/* Takes in the node's attributes, and tells them to the kernel. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "attributes.h"

/* Whom a stranger appears as, if its number on the node is that of the mounting user. */
#define NOBODY		65534
/* Programs size their buffers by this. */
#define PREFERRED_IO	SZ_128K
#define NSEC_PER_SECOND	1000000000
#define MAX_SKEW	1000

void contents_written(struct inode *inode)
{
	inode->version = ++state.events;
	if (inode->shared)
		extents_drop(&inode->shared->extents);
}

void contents_changed(struct inode *inode)
{
	contents_written(inode);
	inode->untold = true;
	if (inode->shared && inode->shared->cached_readers)
		inode->shared->pages_are_stale = true;
}

void attributes_expire(struct inode *inode)
{
	inode->as_of = ++state.events;
	inode->fresh_until = 0;
}

static bool looks_the_same(const struct control_attr *a, const struct control_attr *b)
{
	return a->size == b->size && a->details.ctime_sec == b->details.ctime_sec &&
	       a->details.ctime_nsec == b->details.ctime_nsec && a->mtime_sec == b->mtime_sec &&
	       a->mtime_nsec == b->mtime_nsec && a->mode == b->mode &&
	       a->details.links == b->details.links;
}

bool attributes_learn(struct inode *inode, const struct control_attr *attr, struct moment asked)
{
	bool same_file = control_same_file(&inode->attr.id, &attr->id);
	struct shared *shared = inode->shared;

	if (asked.event < inode->as_of || (shared && shared->backlog.unsent))
		return false;
	if (attr->type != inode->attr.type || (!same_file && inode->number != FUSE_ROOT_ID))
		return false;

	if (attr->change != inode->attr.change && inode->written && shared) {
		contents_written(inode);
		shared->has_own_change = true;
	} else if (attr->change != inode->attr.change || !same_file) {
		contents_changed(inode);
	}
	if (shared && (attr->mtime_sec != inode->attr.mtime_sec ||
		       attr->mtime_nsec != inode->attr.mtime_nsec))
		shared->mtime_skew = 0;
	inode->untold |= !looks_the_same(attr, &inode->attr);
	inode->attr = *attr;
	/* A node that has rebooted lacks some writes until they have been sent again. */
	if (shared)
		inode->attr.size = max(attr->size, shared->backlog.end);
	inode->as_of = asked.event;
	inode->fresh_until = asked.ms + settings.cache_ms;
	inode->written = false;
	return true;
}

struct inode *attributes_learn_name(const struct inode *parent, const char *name,
				    const struct control_attr *attr, struct moment asked)
{
	struct inode *inode = inode_for(attr);

	if (!inode)
		return NULL;
	attributes_learn(inode, attr, asked);
	if (inode_set_name(inode, parent, name)) {
		inode->ambiguous_until = inode->entry_until;
		if (inode->shared)
			shared_follow_name(inode->shared);
	}
	/* A version is an event, so this tells whether the parent has changed since. */
	inode->name_version = parent->version < asked.event ? parent->version : 0;
	return inode;
}

/* With a negative offset the kernel leaves its pages alone, and so does not wait. */
void attributes_push(struct inode *inode)
{
	if (inode->untold)
		fuse_lowlevel_notify_inval_inode(state.fuse, inode->number, -1, 0);
}

uid_t shown_uid(const struct inode *inode)
{
	const struct control_details *details = &inode->attr.details;

	if (details->facts & FLASHNET_DETAIL_OWN_USER)
		return settings.uid;
	return details->uid == settings.uid ? NOBODY : details->uid;
}

gid_t shown_gid(const struct inode *inode)
{
	const struct control_details *details = &inode->attr.details;

	if (details->facts & FLASHNET_DETAIL_OWN_GROUP)
		return settings.gid;
	return details->gid == settings.gid ? NOBODY : details->gid;
}

static struct timespec tell_mtime(struct inode *inode)
{
	struct timespec mtime = { inode->attr.mtime_sec, inode->attr.mtime_nsec };
	struct shared *shared = inode->shared;

	if (shared && shared->pages_are_stale) {
		long ahead = (inode->told_mtime.tv_nsec - mtime.tv_nsec) % NSEC_PER_SECOND;
		bool was_told;

		ahead += ahead < 0 ? NSEC_PER_SECOND : 0;
		was_told = inode->told_mtime.tv_sec == mtime.tv_sec && ahead < MAX_SKEW;
		shared->mtime_skew = was_told ? ahead + 1 : 0;
		shared->pages_are_stale = false;
	}
	if (shared)
		mtime.tv_nsec = (mtime.tv_nsec + shared->mtime_skew) % NSEC_PER_SECOND;
	inode->told_mtime = mtime;
	return mtime;
}

static double seconds_until(u64 ms)
{
	return ms > state.now ? (double)(ms - state.now) / 1000 : 0;
}

double attributes_tell(struct inode *inode, struct stat *stat)
{
	const struct control_attr *attr = &inode->attr;
	const struct control_details *details = &attr->details;

	*stat = (struct stat){
		.st_ino = attr->id.inode,
		.st_mode = (details->format & S_IFMT) | (attr->mode & ~S_IFMT),
		.st_nlink = details->links,
		.st_uid = shown_uid(inode),
		.st_gid = shown_gid(inode),
		.st_rdev = makedev(details->device_major, details->device_minor),
		.st_size = (off_t)attr->size,
		.st_blksize = PREFERRED_IO,
		.st_blocks = (blkcnt_t)(attr->allocated / S_BLKSIZE),
		.st_atim = { details->atime_sec, details->atime_nsec },
		.st_mtim = tell_mtime(inode),
		.st_ctim = { details->ctime_sec, details->ctime_nsec },
	};
	inode->untold = false;
	inode->told_size = attr->size;
	return inode->written ? 0 : seconds_until(inode->fresh_until);
}

void attributes_tell_entry(struct inode *inode, u64 valid_until, struct fuse_entry_param *entry)
{
	/* Only one name of a file is checked with the node, so it must be the one just used. */
	bool has_other_names = !inode->is_directory && inode->attr.details.links > 1;

	entry->ino = inode->number;
	entry->generation = inode->attr.id.generation;
	entry->attr_timeout = attributes_tell(inode, &entry->attr);
	entry->entry_timeout = has_other_names ? 0 : seconds_until(valid_until);
	/* The kernel counts from when it gets the reply, and in whole ticks. */
	if (entry->entry_timeout > 0)
		inode->entry_until = max(inode->entry_until, valid_until + TICK_MS);
}
