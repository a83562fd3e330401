// SPDX-License-Identifier: GPL-2.0-only
/*
 * Names, finds and removes partials. A partial is called NAME-TAG, where NAME is a hash of its final
 * name. A file's tag stands for the version of its source. A tree's tag is random, and whoever goes
 * on with a tree or removes it first renames it. A command that is still filling it then fails, and
 * does not publish what is left of it. A local tree is also locked while it is filled.
 */
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <sys/file.h>
#include <time.h>

#include "side.h"

#define LIFETIME_SECONDS	(7 * 24 * 60 * 60)
#define TREE_ATTEMPTS		16
#define HASH_DIGITS		16
#define NAME_SIZE		(2 * HASH_DIGITS + 2)

struct search {
	const char *directory;
	const char *own;		/* the name of the caller's partial, or NULL */
	bool all;
	struct paths found;		/* those of the same final name, and those that have expired */
	size_t others;
};

static bool is_partial_name(const char *name)
{
	return strlen(name) == NAME_SIZE - 1 && strspn(name, "0123456789abcdef-") == NAME_SIZE - 1;
}

static void sort_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct search *search = context;
	bool is_rival = search->own && !strncmp(name, search->own, HASH_DIGITS);

	if (!stat || !is_partial_name(name) || (is_rival && !strcmp(name, search->own)) ||
	    !(search->all || is_rival || stat->mtime_sec < time(NULL) - LIFETIME_SECONDS))
		search->others++;
	else
		paths_add(&search->found, path_join(search->directory, name));
}

/* Returns a descriptor, or -1. Where a file system has no locks, it holds none. */
static int lock_tree(const char *path)
{
	int fd = open_path(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

	if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return fd;
	close(fd);
	errno = EWOULDBLOCK;
	return -1;
}

/* A local writer holds directories open, and so would go on whatever they are called. */
static int claim_tree(struct worker *worker, const struct side *side, const char *from, const char *to)
{
	struct flashnet_task task = { .type = FLASHNET_TASK_RENAME, .path = to, .other = from };
	int lock, err;

	if (side->is_node)
		return side_do(worker, side, &task);
	lock = lock_tree(from);
	if (lock < 0)
		return -EBUSY;
	err = side_do(worker, side, &task);
	close(lock);
	return err;
}

static void remove_name(struct worker *worker, const struct side *side, const char *path,
			enum flashnet_task_type type)
{
	if (!worker->lost)
		side_do(worker, side, &(struct flashnet_task){ .type = type, .path = path });
}

/* What cannot be removed now is left to a later command. */
static void discard(struct worker *worker, const struct side *side, const char *path)
{
	struct flashnet_stat stat;
	char name[NAME_SIZE], *claimed;

	if (worker->lost || side_stat(worker, side, path, &stat))
		return;
	if (stat.kind != FLASHNET_DIRECTORY) {
		remove_name(worker, side, path, FLASHNET_TASK_UNLINK);
		return;
	}
	snprintf(name, sizeof(name), "%016llx-%016llx", random_number(), random_number());
	claimed = path_beside(path, name);
	if (!claim_tree(worker, side, path, claimed))
		purge_path(worker, side, claimed, &stat);
	free(claimed);
}

static void discard_found(struct worker *worker, const struct side *side, struct search *search)
{
	for (size_t i = 0; i < search->found.count; i++)
		discard(worker, side, search->found.each[i]);
	paths_clear(&search->found);
}

/* Another user could read what is in a directory of theirs, or put something else there. */
static bool is_private(const struct side *side, const struct flashnet_stat *stat)
{
	return stat->kind == FLASHNET_DIRECTORY && !(stat->mode & (S_IRWXG | S_IRWXO)) &&
	       (side->is_node ? stat->flags & FLASHNET_STAT_OWN : stat->uid == geteuid());
}

/* Makes the directory, names the partial, and searches for the others that concern it. */
static int prepare(struct worker *worker, struct partial *partial, const char *destination,
		   uint64_t tag, struct search *search)
{
	const struct side *side = partial->side;
	char *final = path_name(destination), name[NAME_SIZE];
	struct flashnet_stat stat;
	int made, err;

	snprintf(name, sizeof(name), "%016" PRIx64 "-%016" PRIx64,
		 crc64_ecma_refl(0, (unsigned char *)final, strlen(final)), tag);
	free(final);
	partial->directory = path_beside(destination, PARTIAL_DIRECTORY);
	partial->path = path_join(partial->directory, name);
	search->directory = partial->directory;
	search->own = strrchr(partial->path, '/') + 1;

	if (side->is_node && !strchr(partial->directory, '/'))
		return side_fail(worker, side, -EBUSY, destination, "is an export");
	made = side_do(worker, side, &(struct flashnet_task){
		.type = FLASHNET_TASK_MKDIR,
		.path = partial->directory,
		.attributes.mode = S_IRWXU,
	});
	err = made == -EEXIST ? 0 : made;
	err = err ?: side_stat(worker, side, partial->directory, &stat);
	if (!err && !(stat.flags & FLASHNET_STAT_DETAILS))
		return side_fail(worker, side, -EOPNOTSUPP, destination,
				 "the node's release of FlashNet cannot keep an unfinished copy");
	if (!err && !is_private(side, &stat))
		return side_fail(worker, side, -EPERM, partial->directory,
				 "is not a private directory of this user");
	return err || !made ? err : side->list(worker, partial->directory, false, sort_entry, search);
}

/*
 * Finds the place for a copy of one @version of a file, and removes those of other versions. The
 * caller has set @partial->side, and calls partial_release() even after a failure.
 */
int partial_prepare_file(struct worker *worker, struct partial *partial, const char *destination,
			 uint64_t version)
{
	struct search search = {};
	int err = prepare(worker, partial, destination, version, &search);

	discard_found(worker, partial->side, &search);
	return err;
}

static bool adopt_tree(struct worker *worker, struct partial *partial, const struct search *search)
{
	for (size_t i = 0; i < search->found.count; i++) {
		const char *earlier = search->found.each[i];
		struct flashnet_stat stat;

		if (!strncmp(strrchr(earlier, '/') + 1, search->own, HASH_DIGITS) &&
		    !side_stat(worker, partial->side, earlier, &stat) &&
		    stat.kind == FLASHNET_DIRECTORY &&
		    !claim_tree(worker, partial->side, earlier, partial->path))
			return true;
	}
	return false;
}

static int make_tree(struct worker *worker, struct partial *partial, const char *destination)
{
	struct flashnet_task task = { .type = FLASHNET_TASK_MKDIR, .attributes.mode = S_IRWXU };
	struct search search = {};
	int err = prepare(worker, partial, destination, random_number(), &search);

	if (!err && adopt_tree(worker, partial, &search)) {
		task.type = FLASHNET_TASK_SETATTR;
		task.attributes.set = FLASHNET_SET_MTIME;
		task.attributes.mtime.sec = time(NULL);
	}
	discard_found(worker, partial->side, &search);
	task.path = partial->path;
	err = err ?: side_do(worker, partial->side, &task);
	return err == -EEXIST ? 0 : err;
}

/*
 * The same for a tree. Its partial is then a directory, with all that an earlier command has left.
 * Another command may remove the directory of partials while it is still empty.
 */
int partial_prepare_tree(struct worker *worker, struct partial *partial, const char *destination)
{
	int attempts = 0, err;

	do {
		partial_release(worker, partial, false);
		err = make_tree(worker, partial, destination);
	} while (err == -ENOENT && ++attempts < TREE_ATTEMPTS);
	if (err || partial->side->is_node)
		return err;
	partial->lock = lock_tree(partial->path);
	partial->is_locked = partial->lock >= 0;
	return partial->is_locked ? 0 : worker_fail_local(worker, partial->path);
}

/* Removes the directory too, if that is empty then. Leaves the worker's reason as it is. */
void partial_release(struct worker *worker, struct partial *partial, bool remove)
{
	char *reason = worker->message;

	worker->message = NULL;
	if (partial->is_locked)
		close(partial->lock);
	partial->is_locked = false;
	if (partial->path && remove)
		discard(worker, partial->side, partial->path);
	if (partial->directory)
		remove_name(worker, partial->side, partial->directory, FLASHNET_TASK_RMDIR);
	free(partial->directory);
	free(partial->path);
	partial->directory = NULL;
	partial->path = NULL;
	if (reason) {
		free(worker->message);
		worker->message = reason;
	}
}

/*
 * Removes the partials in the directory @parent that have expired, or @all. Returns whether that
 * may have changed @parent itself.
 */
bool partials_expire(struct worker *worker, const struct side *side, const char *parent, bool all)
{
	char *directory = path_join(parent, PARTIAL_DIRECTORY);
	struct search search = { .directory = directory, .all = all };
	struct flashnet_stat stat;
	bool emptied = !side_stat(worker, side, directory, &stat) && is_private(side, &stat) &&
		       !side->list(worker, directory, false, sort_entry, &search) && !search.others;

	discard_found(worker, side, &search);
	if (emptied)
		remove_name(worker, side, directory, FLASHNET_TASK_RMDIR);
	free(directory);
	return emptied;
}

/* Removes those that have expired in the directory that holds @path. */
void partials_expire_beside(struct worker *worker, const struct side *side, const char *path)
{
	char *parent = path_beside(path, ".");

	if (!worker->lost && (!side->is_node || strchr(parent, '/')))
		partials_expire(worker, side, parent, false);
	free(parent);
}
