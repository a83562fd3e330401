// SPDX-License-Identifier: GPL-2.0-only
/* Follows symbolic links on a node, which itself follows none. No link leads out of its export. */
#include "worker.h"

#define MAX_LINKS	40

struct walk {
	struct worker *worker;
	const char *given;
	char *real;		/* how far it has got, without links */
	char *text;		/* holds @rest */
	const char *rest;
	unsigned int links;
};

static int refuse(struct walk *walk, int err, const char *why)
{
	return worker_fail_remote(walk->worker, err, walk->given, why);
}

static int go_up(struct walk *walk)
{
	char *slash = strrchr(walk->real, '/');

	if (!slash)
		return refuse(walk, -EXDEV, "a symbolic link leads out of the export");
	*slash = '\0';
	return 0;
}

/* Puts the target of the link at @walk->real in place of its name. */
static int take_target(struct walk *walk)
{
	char target[PATH_MAX], *text;
	int length;

	if (++walk->links > MAX_LINKS)
		return refuse(walk, -ELOOP, "too many levels of symbolic links");
	length = flashnet_readlink(walk->worker->session, walk->real, target, sizeof(target));
	if (length < 0)
		return worker_check(walk->worker, length);
	if (*target == '/')
		return refuse(walk, -EXDEV, "a symbolic link leads out of the export");
	if (asprintf(&text, "%s%s", target, walk->rest) < 0)
		must(NULL);
	free(walk->text);
	walk->text = text;
	walk->rest = text;
	return go_up(walk);
}

static int go_down(struct walk *walk, const char *name)
{
	char *path = path_join(walk->real, name);
	struct flashnet_stat stat;
	int err = node_stat(walk->worker, path, &stat);

	free(walk->real);
	walk->real = path;
	if (err == -ENOENT && walk->links)
		return refuse(walk, err, "a symbolic link leads nowhere");
	if (err || stat.kind == FLASHNET_DIRECTORY)
		return err;
	if (stat.kind == FLASHNET_SYMLINK)
		return take_target(walk);
	return *walk->rest ? refuse(walk, -ENOTDIR, "not a directory") : 0;
}

/* Gives the path without links, which the caller frees even after a failure, and what is there. */
int node_follow(struct worker *worker, const char *path, char **real, struct flashnet_stat *stat)
{
	struct walk walk = { worker, path, must(strdup("")), .rest = path };
	int err = 0;

	while (!err && *walk.rest) {
		const char *start = walk.rest + strspn(walk.rest, "/");
		char *name = must(strndup(start, strcspn(start, "/")));

		walk.rest = start + strlen(name);
		if (!strcmp(name, ".."))
			err = go_up(&walk);
		else if (*name && strcmp(name, ".") != 0)
			err = go_down(&walk, name);
		free(name);
	}
	free(walk.text);
	*real = walk.real;
	return err ?: node_stat(worker, walk.real, stat);
}

/* As node_follow() with --dereference, and otherwise as node_stat(). */
int node_examine_source(struct worker *worker, const char *path, char **real,
			struct flashnet_stat *stat)
{
	if (settings.dereference)
		return node_follow(worker, path, real, stat);
	*real = must(strdup(path));
	return node_stat(worker, path, stat);
}
