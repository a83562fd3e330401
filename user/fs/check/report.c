// SPDX-License-Identifier: GPL-2.0-only
/* Listing the losses at the end of a run, when their paths are known. */
#include <stdarg.h>

#include "checker.h"

struct line {
	char *path;
	char *text;
	size_t order;
};

struct listing {
	ARRAY_OF(struct line) lines;
	struct checker *checker;
	const struct known_inode *dir;	/* that is being listed */
	char *dir_path;			/* once it is needed; "" for the root */
};

static char *__printf(1, 2) new_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		platform_panic("out of memory");
	va_end(args);
	return text;
}

/* By now, every directory that has a name lies below the root. */
static char *path_of(struct checker *checker, const struct known_inode *dir)
{
	const struct known_inode *at;
	size_t len = 0;
	char *path;

	for (at = dir; at->parent; at = find_inode(checker, at->parent))
		len += 1 + strlen(at->name);
	path = platform_zalloc(len + 1);
	for (at = dir; at->parent; at = find_inode(checker, at->parent)) {
		len -= strlen(at->name);
		memcpy(path + len, at->name, strlen(at->name));
		path[--len] = '/';
	}
	return path;
}

/* Takes over @text. */
static void add_line(struct listing *listing, struct contigfs_name name, char *text)
{
	size_t order = listing->lines.count;

	if (!listing->dir_path)
		listing->dir_path = path_of(listing->checker, listing->dir);
	*array_append(&listing->lines) = (struct line){
		new_text("%s/%.*s", listing->dir_path, (int)name.len, name.bytes), text, order
	};
}

/* NULL if the blocks lie past the end of the file. */
static char *describe_blocks(struct checker *checker, const struct loss *loss)
{
	u64 first = loss->first << CONTIGFS_BLOCK_SHIFT, end;
	struct contigfs_disk_inode disk;

	read_record(checker, loss->ino, &disk);
	end = min(loss->end << CONTIGFS_BLOCK_SHIFT, le64_to_cpu(disk.size));
	if (!S_ISREG(le16_to_cpu(disk.mode)) || first >= end)
		return NULL;
	return new_text("%sbytes %llu to %llu, which read as errors until they are rewritten",
			loss->kind == LOSS_SOME_BLOCKS ? "some of " : "", first, end - 1);
}

/* NULL if the inode's own paths are not to be named for it. */
static char *describe(struct checker *checker, const struct loss *loss, u16 mode)
{
	switch (loss->kind) {
	case LOSS_BLOCKS:
	case LOSS_SOME_BLOCKS:
		return describe_blocks(checker, loss);
	case LOSS_RECORD:
		return new_text("its owner, mode, times%s",
				S_ISREG(mode) ? ", xattrs and exact size" : " and xattrs");
	case LOSS_XATTRS:
		return new_text("its xattrs and ACLs");
	case LOSS_ENTRIES:
		return new_text("a part of the directory; see /" LOST_AND_FOUND " for its files");
	case LOSS_NAME:
		return new_text("its name");
	case LOSS_OTHER_NAMES:
		return new_text("one or more of its other names");
	default:
		return NULL;
	}
}

#define for_each_loss(loss, checker, number) \
	for (const struct loss *loss = (checker)->losses.items + \
		     array_lower_bound(&(checker)->losses, &(u64){ number }, compare_first_u64); \
	     loss < (checker)->losses.items + (checker)->losses.count && \
	     loss->ino == (number); loss++)

static bool list_entry_losses(void *context, const struct contigfs_dirent *entry)
{
	struct listing *listing = context;
	struct checker *checker = listing->checker;

	for_each_loss(loss, checker, entry->ino) {
		char *text = describe(checker, loss, entry->type << 12);

		if (text)
			add_line(listing, entry->name, text);
	}
	if (checker->uncertain)
		add_line(listing, entry->name, new_text("possibly its latest changes"));
	return true;
}

static void list_directory(struct listing *listing, const struct known_inode *dir)
{
	struct checker *checker = listing->checker;
	u64 pos = 0;

	listing->dir = dir;
	if (dir->ino == CONTIGFS_ROOT_INO)
		list_entry_losses(listing, &(struct contigfs_dirent){
			.name = { "" }, .ino = dir->ino, .type = contigfs_mode_to_type(S_IFDIR) });
	for_each_loss(loss, checker, dir->ino)
		if (loss->kind == LOSS_FILE || loss->kind == LOSS_ENTRY)
			add_line(listing, (struct contigfs_name){ loss->name, strlen(loss->name) },
				 new_text(loss->kind == LOSS_FILE ? "the whole file" :
								    "this path to a directory"));
	succeeded(checker, contigfs_dir_iterate(&checker->fs, dir->ino, &pos, list_entry_losses,
						listing));
	free(xchg(&listing->dir_path, NULL));
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->path, b->path) ?: compare_numbers(a->order, b->order);
}

/* A name can hold a newline or a terminal's escape codes. */
static void print_line(FILE *out, const struct line *line)
{
	fputs("Lost: ", out);
	for (const u8 *at = (const u8 *)line->path; *at; at++) {
		if (*at < ' ' || *at == 0x7f || *at == '\\')
			fprintf(out, "\\%03o", *at);
		else
			fputc(*at, out);
	}
	fprintf(out, ": %s\n", line->text);
}

/*
 * The ledger is dropped only after this, so an interruption can repeat a loss but never hide one.
 */
static void tell(struct checker *checker, const struct listing *listing)
{
	const struct check_options *options = checker->options;
	char *text;
	size_t len;
	FILE *list = open_memstream(&text, &len);

	if (!list)
		platform_panic("out of memory");
	array_for_each(line, &listing->lines) {
		if (options->on_loss)
			options->on_loss(options->context, line->path, line->text);
		print_line(list, line);
	}
	if (fclose(list))
		platform_panic("out of memory");
	if (options->report) {
		fwrite(text, 1, len, options->report);
		fflush(options->report);
	}
	checker->result->losses = listing->lines.count;
	keep_list(checker, text, len);
	free(text);
}

void report_losses(struct checker *checker)
{
	struct listing listing = { .checker = checker };

	array_for_each(inode, &checker->inodes)
		if (checker->losses.count && !checker->error && S_ISDIR(inode->mode) &&
		    (inode->parent || inode->ino == CONTIGFS_ROOT_INO))
			list_directory(&listing, inode);
	array_sort(&listing.lines, compare_lines);
	if (listing.lines.count && !checker->error)
		tell(checker, &listing);
	drop_blocks(checker, LEDGER_RANGE, 0, FLASH_RANGE_BLOCKS);

	array_for_each(line, &listing.lines) {
		free(line->path);
		free(line->text);
	}
	free(listing.lines.items);
}
