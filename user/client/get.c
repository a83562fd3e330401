// SPDX-License-Identifier: GPL-2.0-only
/* flashnet get and cat. */
#include "client.h"
#include "command.h"
#include "copy/copy.h"

struct get {
	struct copy copy;
	const char *destination;
	bool into;		/* it is a directory, in which the copies keep their names */
};

static int cat_one(struct worker *worker, const char *path, void *unused)
{
	struct flashnet_stat stat;
	int err = means_directory(path) ? node_stat(worker, path, &stat) : 0;

	return worker_report(worker, err ?: download_to_fd(worker, path, STDOUT_FILENO,
							    "standard output"));
}

int command_cat(int count, char **operands)
{
	const struct visitor visitor = { cat_one, .opens_files = true };

	if (settings.json)
		usage_error("--json cannot share standard output with a file's contents");
	return progress_finish(visit_remotes(count, operands, &visitor));
}

static int get_to_output(int count, char **operands)
{
	if (settings.no_clobber || settings.force || settings.keep_mode || option_given('j'))
		usage_error("get to standard output does not take --%s",
			    settings.no_clobber ? "no-clobber" : settings.force ? "force" :
			    settings.keep_mode ? "keep-mode" : "jobs");
	return command_cat(count, operands);
}

/*
 * Sets the owner's bits only. The umask, a default ACL or a setgid parent has decided the others.
 */
static int set_owner_bits(const struct place *place, mode_t bits)
{
	struct stat status;

	if (fstatat(place->dir, place->name, &status, 0))
		return -1;
	return fchmodat(place->dir, place->name, (status.st_mode & 07077) | bits, 0);
}

static int make_at(const struct place *place, struct item *item)
{
	struct stat existing;

	item->created = !mkdirat(place->dir, place->name, (item->stat.mode & 0777) | S_IRWXU);
	if (item->created)
		return settings.umask & S_IRWXU ? set_owner_bits(place, S_IRWXU) : 0;
	if (errno != EEXIST || fstatat(place->dir, place->name, &existing, AT_SYMLINK_NOFOLLOW))
		return -1;
	errno = ENOTDIR;
	return S_ISDIR(existing.st_mode) ? 0 : -1;
}

static int finish_at(const struct place *place, struct item *item)
{
	mode_t owner_bits = item->stat.mode & ~settings.umask & S_IRWXU;
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT },
		{ item->stat.mtime_sec, item->stat.mtime_nsec },
	};

	/* Not every file system keeps times. */
	utimensat(place->dir, place->name, times, AT_SYMLINK_NOFOLLOW);
	return owner_bits == S_IRWXU ? 0 : set_owner_bits(place, owner_bits);
}

static int act_at_place(struct worker *worker, struct item *item,
			int (*act)(const struct place *place, struct item *item))
{
	char *path = item_local_path(item);
	struct place place;
	int err = place_find(&place, path) || act(&place, item) ?
		  worker_fail_local(worker, path) : 0;

	place_release(&place);
	free(path);
	return err;
}

static int make_directory(struct worker *worker, struct item *item)
{
	return act_at_place(worker, item, make_at);
}

static int finish_directory(struct worker *worker, struct item *item)
{
	return act_at_place(worker, item, finish_at);
}

static const struct direction from_node = {
	.list = tree_list_remote,
	.make_directory = make_directory,
	.copy_file = download_file,
	.finish_directory = finish_directory,
};

static int get_one(struct worker *worker, const char *path, void *context)
{
	struct get *get = context;
	struct operand operand = { .remote = path };
	int err = node_stat(worker, path, &operand.stat);
	char *name, *shown, *local;

	if (!err && operand.stat.kind == FLASHNET_DIRECTORY && !settings.recursive)
		err = worker_fail_remote(worker, -EISDIR, path, "is a directory; use -r");
	if (err)
		return worker_report(worker, err);

	name = path_name(path);
	shown = path_join(worker->address, path);
	local = path_join(get->destination, !get->into ? "" : *name ? name : ".");
	operand.name = name;
	operand.shown = shown;
	operand.local = local;
	err = copy_add(worker, &get->copy, &operand);
	free(local);
	free(shown);
	free(name);
	return err;
}

static int get_batch(struct worker *worker, void *context)
{
	return copy_flush(worker, &((struct get *)context)->copy);
}

int command_get(int count, char **operands)
{
	struct get get = { .copy.direction = &from_node, .destination = "." };
	const struct visitor visitor = { get_one, get_batch, &get, .opens_files = true };
	struct stat existing;
	int err;

	if (count > 1)
		get.destination = operands[--count];
	if (!strcmp(get.destination, "-"))
		return get_to_output(count, operands);
	get.into = !stat_path(get.destination, &existing) && S_ISDIR(existing.st_mode);
	if (!get.into && (count > 1 || !*get.destination)) {
		report("'%s' is not a directory", get.destination);
		return -ENOTDIR;
	}
	progress_offer_bar();
	staging_init();
	err = visit_remotes(count, operands, &visitor);
	copy_free(&get.copy);
	return progress_finish(err);
}
