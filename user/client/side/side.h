/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A side is where a copy reads or writes: this machine, or a node. Both take the tasks of
 * flashnet_batch(), so the code that is written against a side works in every direction. This part
 * has the two sides, and what is done on either: chores, the removal of trees, and the keeping of
 * unfinished copies.
 */
#ifndef CLIENT_SIDE_H
#define CLIENT_SIDE_H

#include "../local/local.h"
#include "../tree/tree.h"

struct side {
	bool is_node;
	/* Gives the path at which @path leads, which the caller frees even after a failure. */
	int (*follow)(struct worker *worker, const char *path, char **real,
		      struct flashnet_stat *stat);
	/* With @follow, a local @path may be a symbolic link. */
	int (*list)(struct worker *worker, const char *path, bool follow, entry_visitor *visit,
		    void *context);
	int (*batch)(struct worker *worker, struct flashnet_task *tasks, size_t count);
};

/* side.c */
extern const struct side local_side, node_side;

int side_do(struct worker *worker, const struct side *side, struct flashnet_task *task);
int side_stat(struct worker *worker, const struct side *side, const char *path,
	      struct flashnet_stat *stat);
int side_set_mode(struct worker *worker, const struct side *side, const char *path, mode_t mode);
int side_fail(struct worker *worker, const struct side *side, int err, const char *path,
	      const char *why);

/*
 * A chore is something to do for many items, with a few tasks for each. They travel in batches. An
 * item that fails there is tried again by itself, which also tells the reason.
 */
struct task_list {
	struct flashnet_task *tasks;
	size_t count;
	bool again;		/* the item has failed before */
	void *context;
};

struct chore {
	/* Adds up to four tasks for the item, or none to skip it. */
	void (*plan)(struct task_list *list, struct item *item);
	/* Takes in the results of the item's tasks. Returns 0, or the error that fails the item. */
	int (*judge)(struct worker *worker, const struct task_list *list, struct item *item);
	bool backwards;		/* from the last item to the first */
};

/* chores.c */
struct flashnet_task *task_add(struct task_list *list, enum flashnet_task_type type, char *path,
			       char *other);
int first_error(const struct task_list *list);
int run_chore(struct worker *worker, const struct side *side, const struct tree *tree,
	      const struct chore *chore, void *context);

/* What purge() asks and tells. Both functions may be NULL. */
struct purge_rules {
	bool (*spares)(struct item *item, void *context);
	void (*removed)(const struct item *item);
	void *context;
};

/* purge.c */
int purge(struct worker *worker, const struct side *side, struct tree *doomed,
	  const struct purge_rules *rules);
int purge_path(struct worker *worker, const struct side *side, const char *path,
	       const struct flashnet_stat *stat);

/*
 * A partial is an unfinished copy that a later command can go on with. It lies in this directory,
 * beside its final name. Only its owner may enter that.
 */
#define PARTIAL_DIRECTORY	".flashnet-partial"

struct partial {
	const struct side *side;
	char *directory;
	char *path;
	bool is_locked;		/* through @lock, as a local tree is */
	int lock;
};

/* partial.c */
int partial_prepare_file(struct worker *worker, struct partial *partial, const char *destination,
			 uint64_t version);
int partial_prepare_tree(struct worker *worker, struct partial *partial, const char *destination);
void partial_release(struct worker *worker, struct partial *partial, bool remove);
bool partials_expire(struct worker *worker, const struct side *side, const char *parent, bool all);
void partials_expire_beside(struct worker *worker, const struct side *side, const char *path);

#endif /* CLIENT_SIDE_H */
