/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tree is the list of files and directories that a command works on, in which a directory comes
 * before everything inside it. A command adds its operands, expands the directories among them,
 * and then has run_jobs() share the files out among the workers. progress.c counts what is done.
 */
#ifndef CLIENT_TREE_H
#define CLIENT_TREE_H

#include "../worker/worker.h"

struct item {
	struct item *parent;		/* NULL for an operand */
	struct flashnet_stat stat;	/* of the source */
	char *local;			/* an operand's local path, if it has one */
	bool failed;
	bool created;			/* a directory that the copy has made */
	char name[];			/* an operand's is its remote path */
};

struct tree {
	struct item **items;
	size_t count, room;
};

typedef int tree_lister(struct worker *worker, struct tree *tree, struct item *directory);
typedef int item_action(struct worker *worker, struct item *item);

static inline bool is_directory(const struct item *item)
{
	return item->stat.kind == FLASHNET_DIRECTORY;
}

/* tree.c */
struct item *tree_add(struct tree *tree, struct item *parent, const char *name,
		      const struct flashnet_stat *stat);
char *item_remote_path(const struct item *item);
char *item_local_path(const struct item *item);
tree_lister tree_list_remote;
int tree_expand(struct worker *worker, struct tree *tree, tree_lister *list);
void tree_clear(struct tree *tree);

/* jobs.c */
bool jobs_fit_descriptors(void);
int run_jobs(struct worker *worker, const struct tree *tree, item_action *job);

/* progress.c */
void progress_offer_bar(void);
void progress_start(void);
void progress_expect(const struct tree *tree);
void progress_advance(int64_t bytes);
void progress_count_file(uint64_t size);
void progress_count(const struct flashnet_stat *stat);
void progress_erase(void);
int progress_finish(int result);

#endif /* CLIENT_TREE_H */
