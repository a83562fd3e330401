// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists directories. The node's cursors serve as the kernel's offsets, so a position stays valid
 * whatever happens to the directory. An open directory only keeps the batch that it had last.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "ops.h"

/* The offsets after "." and "..". The node's cursors are larger. */
enum { AFTER_DOT = 1, AFTER_DOTS = 2 };

struct listing {
	char *buffer;			/* NULL if there is no batch */
	struct control_reply batch;
	u64 start;			/* the offset of its first entry */
	struct moment asked;
};

struct list_job {
	struct job job;
	struct listing *listing;
	size_t room;
	u64 offset;
};

struct output {
	fuse_req_t req;
	char *bytes;
	size_t used, room;
};

static struct listing *listing_of(const struct fuse_file_info *info)
{
	return (struct listing *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void answer_opendir(struct job *job, int result)
{
	struct fuse_file_info info = {};
	struct listing *listing;

	result = result ?: check_rights(job->inode, R_OK);
	if (!result && job->req) {
		listing = must(calloc(1, sizeof(*listing)));
		info.fh = (uintptr_t)listing;
		if (fuse_reply_open(job_take_request(job), &info))
			free(listing);
	}
	job_end(job, result); /* NOLINT(clang-analyzer-unix.Malloc): the kernel has the listing */
}

void op_opendir(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	struct job *job = job_new(sizeof(*job), req, number);

	if (job)
		stat_now(job, answer_opendir);
}

void op_releasedir(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	free(listing_of(info)->buffer);
	free(listing_of(info));
	fuse_reply_err(req, 0);
}

static bool has_room(const struct output *output, const char *name)
{
	return output->used + fuse_add_direntry_plus(output->req, NULL, 0, name, NULL, 0) <=
	       output->room;
}

static void add(struct output *output, const char *name, const struct fuse_entry_param *entry,
		u64 next)
{
	output->used += fuse_add_direntry_plus(output->req, output->bytes + output->used,
					       output->room - output->used, name, entry, (off_t)next);
}

static void add_dots(struct output *output, const struct inode *directory, u64 offset)
{
	const struct control_id *parent = &directory->name.parent;
	struct fuse_entry_param entry = {
		.attr = { .st_mode = S_IFDIR, .st_ino = directory->attr.id.inode },
	};

	if (offset < AFTER_DOT)
		add(output, ".", &entry, AFTER_DOT);
	entry.attr.st_ino = (control_id_given(parent) ? parent : &inode_find(FUSE_ROOT_ID)->attr.id)->inode;
	if (offset < AFTER_DOTS)
		add(output, "..", &entry, AFTER_DOTS);
}

/* The kernel takes an entry that has attributes for a lookup, so only a recent batch gives those. */
static bool is_current(const struct listing *listing, const struct inode *directory)
{
	return directory->version < listing->asked.event &&
	       state.now < listing->asked.ms + settings.cache_ms;
}

/* Returns false if there is no room for it. */
static bool add_entry(struct output *output, const struct list_job *list,
		      const struct control_entry *found)
{
	const struct listing *listing = list->listing;
	/* A mount point or a damaged file has no id, and programs skip an entry without a number. */
	struct fuse_entry_param entry = {
		.attr.st_mode = found->attr.details.format & S_IFMT,
		.attr.st_ino = found->attr.id.inode ?: U32_MAX,
	};
	char name[FLASHNET_MAX_NAME + 1];
	struct inode *child = NULL;

	*(char *)mempcpy(name, found->name.data, found->name.len) = '\0';
	if (!has_room(output, name))
		return false;
	if (found->attr.details.format && is_current(listing, list->job.inode))
		child = attributes_learn_name(list->job.inode, name, &found->attr, listing->asked);
	if (child) {
		attributes_tell_entry(child, listing->asked.ms + settings.cache_ms, &entry);
		child->lookups++;
		inode_put(child);
	}
	add(output, name, &entry, found->next);
	return true;
}

/* Finds the entries of the batch from @offset on. False if the batch does not have that offset. */
static bool seek(const struct listing *listing, u64 offset, struct control_string *rest)
{
	struct control_entry entry = { .next = listing->start };

	*rest = listing->batch.tail;
	while (entry.next != max_t(u64, offset, AFTER_DOTS))
		if (!control_next_entry(rest, FLASHNET_LONG, &entry))
			return false;
	return true;
}

static void reply_entries(struct list_job *list, struct control_string rest)
{
	struct output output = { list->job.req, must(malloc(list->room)), 0, list->room };
	struct control_entry entry;

	add_dots(&output, list->job.inode, list->offset);
	while (control_next_entry(&rest, FLASHNET_LONG, &entry) && add_entry(&output, list, &entry))
		;
	fuse_reply_buf(job_take_request(&list->job), output.bytes, output.used);
	free(output.bytes);
	job_end(&list->job, 0);
}

static bool has_sound_cursors(const struct job *job)
{
	struct control_string rest = job->reply.tail;
	struct control_entry entry;

	while (control_next_entry(&rest, FLASHNET_LONG, &entry))
		if (entry.next <= AFTER_DOTS || entry.next > S64_MAX)
			return false;
	return job->reply.flags & FLASHNET_BATCH_END || job->reply.cursor != job->request.cursor;
}

static void listed(struct job *job, int result)
{
	struct list_job *list = (struct list_job *)job;
	struct listing *listing = list->listing;

	if (result || !job->req || !has_sound_cursors(job)) {
		job_end(job, result ?: -EIO);
		return;
	}
	if (!job->reply.count && !(job->reply.flags & FLASHNET_BATCH_END)) {
		job->request.cursor = job->reply.cursor;
		job_call(job, listed);
		return;
	}
	free(listing->buffer);
	*listing = (struct listing){
		.buffer = job->tail,
		.batch = job->reply,
		.start = max_t(u64, list->offset, AFTER_DOTS),
		.asked = job->asked,
	};
	job->tail = NULL;
	reply_entries(list, listing->batch.tail);
}

void op_readdirplus(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
		    struct fuse_file_info *info)
{
	struct list_job *list = job_new(sizeof(*list), req, number);
	struct listing *listing = listing_of(info);
	struct control_string rest;
	bool in_batch;

	if (!list)
		return;
	list->listing = listing;
	list->room = size;
	list->offset = offset;
	in_batch = offset && listing->buffer && seek(listing, offset, &rest);
	if (in_batch && (rest.len || listing->batch.flags & FLASHNET_BATCH_END)) {
		reply_entries(list, rest);
		return;
	}

	job_aim_by_name(&list->job);
	list->job.request.op = FLASHNET_OP_LIST;
	list->job.request.cursor = in_batch ? listing->batch.cursor : offset > AFTER_DOTS ? offset : 0;
	list->job.tail = must(malloc(CONTROL_BATCH_ROOM));
	job_call(&list->job, listed);
}
