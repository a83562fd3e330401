// SPDX-License-Identifier: GPL-2.0-only
/* Problems are told as they are found, and losses at the end, when paths are known. */
#include <stdarg.h>

#include "checker.h"

#define MAX_SHOWN_DEPTH	128

void problem(struct checker *checker, u64 ino, const char *format, ...)
{
	const struct check_options *options = checker->options;
	char text[2 * FLASH_MESSAGE_SIZE];
	va_list args;

	if (checker->error)
		return;
	checker->result->problems++;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (options->on_problem)
		options->on_problem(options->context, ino, text);
	if (!options->report)
		return;
	if (ino)
		fprintf(options->report, "inode %llu: ", ino);
	fprintf(options->report, "%s\n", text);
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
static void print_path(FILE *out, const char *path)
{
	for (const u8 *at = (const u8 *)path; *at; at++)
		fprintf(out, *at < ' ' || *at == 0x7f || *at == '\\' ? "\\%03o" : "%c", *at);
}

/* The caller frees it. */
static char *path_of(struct checker *checker, u64 ino, const char *entry)
{
	char *names[MAX_SHOWN_DEPTH], *path;
	unsigned int depth = 0;
	size_t len;
	FILE *out = open_memstream(&path, &len);

	if (!out)
		platform_panic("out of memory");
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
		fprintf(out, "/%s", names[depth]);
		free(names[depth]);
	}
	if (entry)
		fprintf(out, "/%s", entry);
	if (fclose(out))
		platform_panic("out of memory");
	return path;
}

static void report_loss(struct checker *checker, const struct loss *loss)
{
	const struct check_options *options = checker->options;
	char *path = path_of(checker, loss->ino, loss->name);

	if (options->on_loss)
		options->on_loss(options->context, path, loss->text);
	if (options->report) {
		fputs("Lost: ", options->report);
		print_path(options->report, path);
		fprintf(options->report, ": %s\n", loss->text);
	}
	free(path);
}

void report_losses(struct checker *checker)
{
	array_for_each(loss, &checker->losses) {
		if (checker->options->report || checker->options->on_loss)
			report_loss(checker, loss);
		free(loss->name);
		free(loss->text);
	}
	free(checker->losses.items);
}
