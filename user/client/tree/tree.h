/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tree is the list of files and directories that a command works on, in which a directory comes
 * before everything inside it. A command adds its operands, expands the directories among them,
 * and then has run_jobs() share the files out among the workers. progress.c counts what is done.
 */
#ifndef CLIENT_TREE_H
#define CLIENT_TREE_H

#include <sys/stat.h>

#include "../worker/worker.h"

#define NSEC_DIGITS	9

/* The part of a struct flashnet_stat that is worth keeping for a million files. */
struct facts {
	uint64_t size;
	uint64_t volume, inode;
	int64_t mtime_sec;
	uint32_t mtime_nsec;
	uint32_t generation;
	uint16_t mode;			/* with S_IFMT, which is 0 for a damaged file */
	bool linked;			/* it has other names */
	bool sparse;
	uint8_t ctime_zeros;		/* decimal ones, at the end of its nanoseconds */
};

/* What a copy does at an item's destination. */
enum action {
	ACTION_MAKE,
	ACTION_LINK,			/* to the destination of its leader */
	ACTION_VERIFY,			/* compare the contents, and then make or keep it */
	ACTION_KEEP,
};

/* What only some items have. The item owns the strings. */
struct extra {
	char *source, *destination;	/* whole paths, in place of those below its parent's */
	char *target;			/* of a symbolic link */
	struct item *leader;		/* the first item that is the same source file */
	uint32_t checksum;
};

struct item {
	struct item *parent;		/* NULL for an operand */
	struct extra *extra;
	struct facts facts;		/* of the source, or of what is to be removed */
	/* What the destination held before. A mode of 0 is nothing, and S_IFMT is unknown. */
	uint64_t old_inode;
	uint16_t old_mode;
	uint8_t action;			/* enum action */
	bool old_linked:1;
	bool is_stream:1;
	bool failed:1;
	bool done:1;
	bool doubted:1;			/* an attempt to make it may have succeeded */
	bool created:1;			/* a directory that the copy has made */
	bool stale:1;			/* its mode or time has yet to be set */
	bool leads:1;			/* other items may have it as their leader */
	bool spared:1;			/* a directory that cannot be emptied */
	bool has_partials:1;		/* a directory that holds PARTIAL_DIRECTORY */
	char name[];
};

struct tree {
	struct item **items;
	size_t count, room;
};

typedef int tree_lister(struct worker *worker, struct tree *tree, struct item *directory);
typedef int job_action(struct worker *worker, size_t number, void *context);

static inline bool is_directory(const struct item *item)
{
	return S_ISDIR(item->facts.mode);
}

static inline struct flashnet_time mtime_of(const struct facts *facts)
{
	return (struct flashnet_time){ facts->mtime_sec, facts->mtime_nsec };
}

/* item.c. The caller frees each path. */
struct facts facts_of(const struct flashnet_stat *stat);
int compare_ids(const struct facts *a, const struct facts *b);
struct item *item_new(struct item *parent, const char *name, struct facts facts);
struct item *item_new_operand(const char *source, const char *destination,
			      const struct flashnet_stat *stat);
struct extra *item_extra(struct item *item);
char *item_source(const struct item *item);
char *item_destination(const struct item *item);
char *item_relative(const struct item *item);
void item_free(struct item *item);

/* tree.c */
struct item *tree_add(struct tree *tree, struct item *item);
tree_lister tree_list_remote;
int tree_expand(struct worker *worker, struct tree *tree, tree_lister *list);
void tree_forget(struct tree *tree);
void tree_clear(struct tree *tree);

/* jobs.c */
bool jobs_fit_descriptors(unsigned int sessions);
int run_jobs(struct worker *worker, const char *path, size_t count, job_action *job, void *context);

/* progress.c */
void progress_offer_bar(void);
void progress_start(void);
void progress_expect(uint64_t bytes);
void progress_advance(int64_t bytes);
void progress_count_file(uint64_t size);
void progress_count(const struct facts *facts);
void progress_count_deleted(void);
void progress_count_unchanged(void);
void progress_announce(const char *change, const struct item *item);
const char *format_size(char *text, uint64_t bytes);
void progress_erase(void);
int progress_finish(int result);

#endif /* CLIENT_TREE_H */
