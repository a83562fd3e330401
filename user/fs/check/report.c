// SPDX-License-Identifier: GPL-2.0-only
/* Problems are told as they are found, and losses at the end, when paths are known. */
#include <stdarg.h>

#include "checker.h"

#define MAX_SHOWN_DEPTH	128

void problem(struct checker *checker, u64 ino, const char *format, ...)
{
	FILE *out = checker->options->report;
	va_list args;

	if (checker->error)
		return;
	checker->result->problems++;
	if (!out)
		return;
	if (ino)
		fprintf(out, "inode %llu: ", ino);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
}

void lost(struct checker *checker, u64 ino, const char *name, const char *format, ...)
{
	char text[FLASH_MESSAGE_SIZE];
	va_list args;

	if (checker->error)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	checker->result->losses++;
	*array_append(&checker->losses) = (struct loss){
		.ino = ino,
		.name = name ? kstrdup(name, GFP_KERNEL | __GFP_NOFAIL) : NULL,
		.text = kstrdup(text, GFP_KERNEL | __GFP_NOFAIL),
	};
}

/* A name can hold a newline or a terminal's escape codes. */
static void print_name(FILE *out, const char *name)
{
	fputc('/', out);
	for (const u8 *at = (const u8 *)name; *at; at++)
		fprintf(out, *at < ' ' || *at == 0x7f || *at == '\\' ? "\\%03o" : "%c", *at);
}

static void print_path(struct checker *checker, u64 ino, const char *entry)
{
	FILE *out = checker->options->report;
	char *names[MAX_SHOWN_DEPTH];
	unsigned int depth = 0;

	while (ino != CONTIGFS_ROOT_INO && depth < MAX_SHOWN_DEPTH) {
		const struct known_inode *inode = find_inode(checker, ino);

		names[depth] = inode && inode->parent ? name_in(checker, inode->parent, ino) : NULL;
		if (!names[depth])
			break;
		depth++;
		ino = inode->parent;
	}
	if (ino != CONTIGFS_ROOT_INO)
		fprintf(out, "inode %llu", ino);
	else if (!depth && !entry)
		fputc('/', out);
	while (depth--) {
		print_name(out, names[depth]);
		free(names[depth]);
	}
	if (entry)
		print_name(out, entry);
}

void report_losses(struct checker *checker)
{
	FILE *out = checker->options->report;

	array_for_each(loss, &checker->losses) {
		if (out) {
			fputs("Lost: ", out);
			print_path(checker, loss->ino, loss->name);
			fprintf(out, ": %s\n", loss->text);
		}
		free(loss->name);
		free(loss->text);
	}
	free(checker->losses.items);
}
