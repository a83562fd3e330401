// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads key files. Keys pass through editors, clipboards and other operating systems, so what those
 * add is dropped: a byte order mark, UTF-16, any line ending, blank lines, and spaces around the
 * secret. Lines that start with '#' are comments. All else is refused, because a misread secret
 * would show only as a failure to authenticate.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "key_file.h"

#define MAX_FILE_SIZE	65536
/* Any release's grants begin so. */
#define GRANT_MARK	"flashnet-grant-"
#define DOS_END_OF_FILE	0x1a
#define NOT_ASCII	0xff
#define HIDDEN		"<hidden in case it is a secret>"

struct text {
	unsigned char *at;
	unsigned char *end;
};

static bool is_secret_character(unsigned char c)
{
	return c > ' ' && c <= '~';
}

const char *unless_secret(const char *text)
{
	size_t run = 0;

	for (const char *at = text; *at; at++) {
		run = is_secret_character(*at) ? run + 1 : 0;
		if (run == FLASHNET_MIN_SECRET)
			return HIDDEN;
	}
	return text;
}

/* Returns the length of the longest part of @path that names something, in whole components. */
static size_t existing_length(const char *path)
{
	char part[PATH_MAX];
	struct stat status;

	snprintf(part, sizeof(part), "%s", path);
	while (*part && lstat(part, &status))
		*(strrchr(part, '/') ?: part) = '\0';
	return strlen(part);
}

static bool is_typical_path(const char *path)
{
	return *path == '/' && !strcmp(strrchr(path, '.') ?: "", ".key");
}

const char *key_file_name(const char *path, char *buf, size_t size)
{
	size_t known = existing_length(path);
	const char *rest = path + known;

	if (is_typical_path(path) || unless_secret(rest) == rest)
		return path;
	snprintf(buf, size, "%.*s%s", (int)(known ? known + 1 : 0), path, HIDDEN);
	return buf;
}

static bool skip_prefix(struct text *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if ((size_t)(text->end - text->at) < len || memcmp(text->at, prefix, len) != 0)
		return false;
	text->at += len;
	return true;
}

/* @low is the index of the less significant byte in each pair. */
static void narrow_utf16(struct text *text, int low)
{
	unsigned char *to = text->at;

	for (const unsigned char *from = text->at; text->end - from >= 2; from += 2)
		*to++ = from[!low] ? NOT_ASCII : from[low];
	text->end = to;
}

static void undo_encoding(struct text *text)
{
	if (skip_prefix(text, "\xff\xfe"))
		narrow_utf16(text, 0);
	else if (skip_prefix(text, "\xfe\xff"))
		narrow_utf16(text, 1);
	else
		skip_prefix(text, "\xef\xbb\xbf");
}

static bool is_blank(unsigned char c)
{
	return c == ' ' || c == '\t' || c == DOS_END_OF_FILE;
}

static struct text next_line(struct text *text)
{
	struct text line = { text->at, text->at };

	while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
		line.end++;
	text->at = line.end;
	skip_prefix(text, "\r");
	skip_prefix(text, "\n");

	while (line.at < line.end && is_blank(*line.at))
		line.at++;
	while (line.at < line.end && is_blank(line.end[-1]))
		line.end--;
	return line;
}

/* Returns what is wrong with the line, or NULL. */
static const char *take_secret(struct text line, struct key_file *key)
{
	size_t len = (size_t)(line.end - line.at);

	for (size_t i = 0; i < len; i++)
		if (!is_secret_character(line.at[i]))
			return "a secret is printable ASCII without spaces";
	if (key->len)
		return key->is_grant ? "a grant is one line, and a key file holds nothing else" :
				       "a second secret; a key file holds one";
	key->is_grant = len > strlen(GRANT_PREFIX) &&
			!memcmp(line.at, GRANT_MARK, strlen(GRANT_MARK));
	if (key->is_grant && len >= sizeof(key->line))
		return "a grant is not that long";
	if (!key->is_grant && (len < FLASHNET_MIN_SECRET || len > FLASHNET_MAX_SECRET))
		return "a secret has 16 to 256 characters";
	memcpy(key->line, line.at, len);
	key->len = len;
	return NULL;
}

static int parse(struct text text, const char *path, struct key_file *key, char *why,
		 size_t why_size)
{
	undo_encoding(&text);
	for (unsigned int number = 1; text.at < text.end; number++) {
		struct text line = next_line(&text);
		const char *fault;

		if (line.at == line.end || *line.at == '#')
			continue;
		fault = take_secret(line, key);
		if (fault) {
			snprintf(why, why_size, "key file %s, line %u: %s (%s makes one)", path, number,
				 fault, key->is_grant ? "flashnet grant" : "flashnet-ctl genkey");
			return -EINVAL;
		}
	}
	if (key->len)
		return 0;
	snprintf(why, why_size, "key file %s holds no secret (flashnet-ctl genkey makes one)",
		 path);
	return -EINVAL;
}

static long read_whole(int directory, const char *name, unsigned char *buf, size_t size)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	long len = 0, more = 1;

	if (fd < 0)
		return -errno;
	while (more > 0 && len < size) {
		more = TEMP_FAILURE_RETRY(read(fd, buf + len, size - len));
		len = more < 0 ? -errno : len + more;
	}
	close(fd);
	return len;
}

int key_file_read(const char *path, struct key_file *key, char *why, size_t why_size)
{
	return key_file_read_at(AT_FDCWD, path, path, key, why, why_size);
}

int key_file_read_at(int directory, const char *name, const char *path, struct key_file *key,
		     char *why, size_t why_size)
{
	unsigned char *buf = malloc(MAX_FILE_SIZE + 1);
	long len = buf ? read_whole(directory, name, buf, MAX_FILE_SIZE + 1) : -ENOMEM;
	int err;

	memset(key, 0, sizeof(*key));
	if (len < 0) {
		char shown[PATH_MAX];
		const char *quoted = key_file_name(path, shown, sizeof(shown));

		err = (int)len;
		snprintf(why, why_size, "cannot read key file %s: %s%s", quoted, strerror(-err),
			 quoted == path ? "" : "; give the name of a file that holds the secret");
	} else if (len > MAX_FILE_SIZE) {
		err = -EINVAL;
		snprintf(why, why_size, "%s is too large to be a key file", path);
	} else {
		err = parse((struct text){ buf, buf + len }, path, key, why, why_size);
	}
	if (buf)
		explicit_bzero(buf, MAX_FILE_SIZE + 1);
	free(buf);
	if (err)
		explicit_bzero(key, sizeof(*key));
	return err;
}
