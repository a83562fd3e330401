// SPDX-License-Identifier: GPL-2.0-only
/* The inodes, by number and by name. */
#include <search.h>

#include "inode.h"

/* The bits of contigfs's inode numbers. Part of the generation fills the rest of ours. */
#define INODE_BITS	40

static void *by_number, *by_name;	/* trees of pointers to the inodes' fields */
static TAILQ_HEAD(, inode) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static size_t aging_count;
static struct inode root = { .number = FUSE_ROOT_ID, .refs = 1, .is_directory = true };

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const fuse_ino_t *)a, *(const fuse_ino_t *)b);
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return COMPARE(a->parent.inode, b->parent.inode) ?:
	       COMPARE(a->parent.generation, b->parent.generation) ?: strcmp(a->text, b->text);
}

void inodes_init(const struct control_attr *attr)
{
	root.attr = *attr;
	root.version = ++state.events;
}

struct inode *inode_find(fuse_ino_t number)
{
	fuse_ino_t **found;

	if (number == FUSE_ROOT_ID)
		return &root;
	found = tfind(&number, &by_number, compare_numbers);
	return found ? container_of(*found, struct inode, number) : NULL;
}

void inode_drop_name(struct inode *inode)
{
	if (!inode->name.text)
		return;
	tdelete(&inode->name, &by_name, compare_names);
	free(inode->name.text);
	inode->name.text = NULL;
}

static void inode_free(struct inode *inode)
{
	inode_drop_name(inode);
	tdelete(&inode->number, &by_number, compare_numbers);
	if (!inode->is_directory) {
		TAILQ_REMOVE(&by_age, inode, by_age);
		aging_count--;
	}
	free(inode->link_text);
	free(inode);
}

static void make_youngest(struct inode *inode)
{
	TAILQ_REMOVE(&by_age, inode, by_age);
	TAILQ_INSERT_TAIL(&by_age, inode, by_age);
}

static void drop_oldest(void)
{
	for (size_t tries = aging_count; aging_count >= MAX_INODES && tries; tries--) {
		struct inode *oldest = TAILQ_FIRST(&by_age);

		if (oldest->refs)
			make_youngest(oldest);
		else
			inode_free(oldest);
	}
}

static struct inode *inode_new(fuse_ino_t number, const struct control_attr *attr)
{
	struct inode *inode = must(calloc(1, sizeof(*inode)));

	inode->number = number;
	inode->attr = *attr;
	inode->version = ++state.events;
	inode->untold = true;
	inode->is_directory = attr->type == FLASHNET_TYPE_DIRECTORY;
	must(tsearch(&inode->number, &by_number, compare_numbers));
	if (!inode->is_directory) {
		drop_oldest();
		TAILQ_INSERT_TAIL(&by_age, inode, by_age);
		aging_count++;
	}
	return inode;
}

struct inode *inode_for(const struct control_attr *attr)
{
	fuse_ino_t number = attr->id.inode ^ (u64)attr->id.generation << INODE_BITS;
	struct inode *inode;

	/* Two generations can share their low bits. */
	for (;; number += BIT_ULL(INODE_BITS)) {
		inode = number <= FUSE_ROOT_ID ? &root : inode_find(number);
		if (!inode)
			return inode_get(inode_new(number, attr));
		if (inode != &root && control_same_file(&inode->attr.id, &attr->id))
			break;
	}
	if (inode->attr.type != attr->type)
		return NULL;
	if (!inode->is_directory)
		make_youngest(inode);
	return inode_get(inode);
}

void inode_put(struct inode *inode)
{
	if (!--inode->refs && !inode->lookups)
		inode_free(inode);
}

/* The kernel counts more than we do, if the inode has been dropped and made anew. */
void inode_forget(struct inode *inode, u64 lookups)
{
	inode->lookups -= min(inode->lookups, lookups);
	inode_put(inode_get(inode));
}

struct control_id inode_as_start(const struct inode *directory)
{
	return directory == &root ? (struct control_id){} : directory->attr.id;
}

char *path_from(const struct control_id *start, const char *name)
{
	const char *top = control_id_given(start) ? state.export : settings.remote.path;
	char *path = must(malloc(strlen(top) + 1 + strlen(name) + 1));

	stpcpy(stpcpy(stpcpy(path, top), "/"), name);
	return path;
}

struct inode *inode_named(const struct inode *parent, const char *text)
{
	const struct name name = { inode_as_start(parent), (char *)text };
	struct name **found = tfind(&name, &by_name, compare_names);

	return found ? container_of(*found, struct inode, name) : NULL;
}

bool inode_set_name(struct inode *inode, const struct inode *parent, const char *text)
{
	struct inode *holder = inode_named(parent, text);

	if (holder == inode)
		return false;
	if (holder)
		inode_drop_name(holder);
	inode_drop_name(inode);
	inode->name = (struct name){ inode_as_start(parent), must(strdup(text)) };
	inode->name_version = 0;
	must(tsearch(&inode->name, &by_name, compare_names));
	return true;
}
