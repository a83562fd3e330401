// SPDX-License-Identifier: GPL-2.0-only
/* Reads configuration files, and replaces them atomically. "-" is standard input or output. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl.h"

#define MAX_FILE_SIZE	((size_t)64 << 20)

/* The caller frees the text. */
static char *read_text(const char *path, size_t *length)
{
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	char *text;
	int err = 0;

	if (!file) {
		fail_errno(path);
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

static int sync_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = fd < 0 || fsync(fd) ? fail_errno(directory) : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

static int replace(const char *path, const char *text, size_t length, mode_t mode)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")];
	int fd, err = 0;
	FILE *file;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return fail_errno(path);
	file = must(fdopen(fd, "w"));
	if (fwrite(text, 1, length, file) != length || fflush(file) || fchmod(fd, mode) || fsync(fd) ||
	    rename(temporary, path)) {
		err = fail_errno(path);
		unlink(temporary);
	}
	fclose(file);
	return err ?: sync_directory(dirname(temporary));
}

/* A link is followed, and stays. */
int config_write(const char *path, struct json_object *config)
{
	const char *text = json_object_to_json_string_ext(config, JSON_STYLE);
	struct stat old = { .st_mode = S_IFREG | 0644 };
	char target[PATH_MAX], *line;
	int err;

	if (!strcmp(path, "-"))
		return puts(text) < 0 ? fail_errno("standard output") : 0;
	if (!stat(path, &old) && !S_ISREG(old.st_mode))
		return fail(-EINVAL, "%s: not a regular file", path);
	must(asprintf(&line, "%s\n", text) < 0 ? NULL : line);
	err = replace(realpath(path, target) ?: path, line, strlen(line), old.st_mode & 0777);
	free(line);
	return err;
}

/* Byte for byte, since the file may not parse. */
int config_copy(const char *from, const char *to, mode_t mode)
{
	size_t length;
	char *text = read_text(from, &length);
	int err = text ? replace(to, text, length, mode) : -EIO;

	free(text);
	return err;
}
