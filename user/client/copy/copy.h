/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copying trees, in any direction. First comes a plan: a tree of items, each with its action. For
 * get, put and cp, operands.c makes it from all that the sources hold. For sync, mirror.c makes it
 * from what differs, a part at a time. plan.c then carries it out: it makes the directories, has
 * files.c copy the files in parallel, and has links.c make the links. The directories get their
 * modes and times last.
 */
#ifndef CLIENT_COPY_H
#define CLIENT_COPY_H

#include "../transfer/transfer.h"

struct copy {
	const struct side *from, *to;
	struct tree plan;	/* what has yet to be carried out */
	void *leaders;		/* a tsearch() tree of the first item of each linked source file */
	bool compares;		/* the items know what their destinations hold */
	bool surprised;		/* a name was taken that no listing has shown */

	/* For operands.c. */
	void *targets;		/* a tsearch() tree of the names taken in the destination */
	struct target *pending;	/* the targets of the plan's operands */
};

struct operand {
	const char *name;	/* its last component; empty if only its contents are copied */
	const char *shown;	/* in messages */
	const char *source;	/* NULL for standard input */
	const char *destination;
	struct flashnet_stat stat;
	bool is_stream;		/* a pipe or device, which is read as if it were a file */
};

/* Unless it is said otherwise, the functions here report their failures. */

/* operands.c */
int copy_add(struct worker *worker, struct copy *copy, const struct operand *operand);
int copy_flush(struct worker *worker, struct copy *copy);
void copy_free(struct copy *copy);

/* entries.c. These do not report. */
int entry_admit(struct worker *worker, const struct copy *copy, struct item *item);
int entry_check_kind(struct worker *worker, const struct copy *copy, const struct item *item);
bool entry_is_reserved(const char *name);
void entry_join_group(struct copy *copy, struct item *item);
const struct item *leader_of(const struct item *item);
void entries_forget_groups(struct copy *copy);

/* plan.c */
int plan_carry_out(struct worker *worker, struct copy *copy);
int plan_finish_directories(struct worker *worker, struct copy *copy, const struct tree *tree);

/* files.c */
int copy_files(struct worker *worker, struct copy *copy);

/* links.c */
void plan_attributes(struct task_list *list, const struct item *item, char *path);
int read_targets(struct worker *worker, struct copy *copy, enum action action);
int make_nodes(struct worker *worker, struct copy *copy);
void choose_hard_links(struct copy *copy);
int make_hard_links(struct worker *worker, struct copy *copy);

/* verify.c */
int verify_contents(struct worker *worker, struct copy *copy);

/* filter.c. Paths are relative to the top of the tree. */
void filter_add(bool includes, const char *pattern);
bool filter_excludes(const struct item *item);

/* mirror.c */
int mirror(struct worker *worker, struct copy *copy, const struct operand *operand);

/* atomic.c */
int copy_atomically(struct worker *worker, struct copy *copy, const struct operand *operand);

#endif /* CLIENT_COPY_H */
