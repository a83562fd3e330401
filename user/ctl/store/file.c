// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes configuration files. "-" is standard input or output. */
#include "store.h"

#define MAX_FILE_SIZE	((size_t)64 << 20)

/* The caller frees the text. */
static char *read_text(const char *path, size_t *length)
{
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	char *text;
	int err = 0;

	if (!file) {
		fail_path(path);
		return NULL;
	}
	text = must(malloc(MAX_FILE_SIZE));
	*length = fread(text, 1, MAX_FILE_SIZE, file);
	if (ferror(file))
		err = fail_errno(path);
	else if (*length == MAX_FILE_SIZE)
		err = fail(-EFBIG, "%s: too large to be a configuration", path);
	fclose(file);
	if (!err)
		return text;
	free(text);
	return NULL;
}

struct json_object *config_read(const char *path)
{
	struct json_object *config;
	size_t length;
	char *text = read_text(path, &length);

	if (!text)
		return NULL;
	config = config_parse(text, length);
	if (!config)
		fail_within(-EINVAL, "%s", path);
	free(text);
	return config;
}

/* If @path is a symbolic link, this replaces the file that it leads to, and keeps the link. */
int config_write(const char *path, struct json_object *config, mode_t new_mode)
{
	const char *text = json_object_to_json_string_ext(config, JSON_STYLE);
	char target[PATH_MAX], *line;
	struct stat old;
	int err;

	if (!strcmp(path, "-"))
		return puts(text) < 0 ? fail_errno("standard output") : 0;
	if (!stat(path, &old) && !S_ISREG(old.st_mode))
		return fail(-EINVAL, "%s: not a regular file", path);
	if (strlen(text) + 1 >= MAX_FILE_SIZE)
		return fail(-EFBIG, "%s: a configuration must stay under %zu MiB", path,
			    MAX_FILE_SIZE >> 20);
	must(asprintf(&line, "%s\n", text) < 0 ? NULL : line);
	err = replace_file(realpath(path, target) ?: path, line, strlen(line), NULL, new_mode);
	free(line);
	return err;
}

/* Copies byte for byte, because the file may not parse. */
int config_copy(const char *from, const char *to)
{
	size_t length;
	char *text = read_text(from, &length);
	int err = text ? replace_file(to, text, length, from, 0) : -EIO;

	free(text);
	return err;
}
