// SPDX-License-Identifier: GPL-2.0-only
/* --include and --exclude, whose patterns mean what they do to rsync. */
#include <fnmatch.h>

#include "copy.h"

struct rule {
	struct rule *next;
	char *pattern;		/* without a slash at either end */
	bool includes;
	bool anchored;		/* it starts at the top of the tree */
	bool directories_only;
};

static struct rule *rules, **last_rule = &rules;

static void add_rule(bool includes, const char *pattern, size_t length)
{
	struct rule *rule = must(calloc(1, sizeof(*rule)));

	rule->includes = includes;
	rule->anchored = *pattern == '/';
	rule->directories_only = length > rule->anchored && pattern[length - 1] == '/';
	rule->pattern = must(strndup(pattern + rule->anchored,
				     length - rule->anchored - rule->directories_only));
	*last_rule = rule;
	last_rule = &rule->next;
}

/* A pattern that ends in a slash and three stars is a directory, and all that is in it. */
void filter_add(bool includes, const char *pattern)
{
	size_t length = strlen(pattern), stars = strlen("***");

	if (length > stars && pattern[length - stars - 1] == '/' &&
	    !strcmp(pattern + length - stars, "***"))
		add_rule(includes, pattern, length - stars);
	add_rule(includes, pattern, length);
}

/*
 * Two stars match slashes too. Between them, the match of a piece that ends first leaves the most
 * for the later ones, so there is no need to try any other.
 */
static const char *match_piece(const char *piece, char *text, bool at_start, bool at_end)
{
	char *limit = strchr(text, '\0');

	for (char *end = at_end ? limit : text; end <= limit; end++) {
		char saved = *end;
		bool found = false;

		*end = '\0';
		for (const char *start = text; !found && start <= (at_start ? text : end); start++)
			found = !fnmatch(piece, start, FNM_PATHNAME);
		*end = saved;
		if (found)
			return end;
	}
	return NULL;
}

static bool matches_whole(const char *pattern, char *text)
{
	for (bool first = true;; first = false) {
		const char *stars = strstr(pattern, "**"), *end;
		char *piece = must(strndup(pattern, stars ? stars - pattern : strlen(pattern)));

		end = match_piece(piece, text, first, !stars);
		free(piece);
		if (!end || !stars)
			return end;
		text += end - text;
		pattern = stars + strspn(stars, "*");
	}
}

/* Unless it is anchored, a pattern may start at any name of the path. */
static bool matches(const struct rule *rule, char *path)
{
	const char *pattern = rule->pattern;

	/* The top counts as a directory, whose name is empty. */
	if (!rule->anchored && !strncmp(pattern, "**/", 3) && matches_whole(pattern + 3, path))
		return true;
	for (char *start = path; start; start = rule->anchored ? NULL : strchr(start, '/')) {
		start += *start == '/';
		if (matches_whole(pattern, start))
			return true;
	}
	return false;
}

/* The first rule that matches decides. */
bool filter_excludes(const struct item *item)
{
	const struct rule *rule = rules;
	char *path;

	if (!rules)
		return false;
	path = item_relative(item);
	while (rule && ((rule->directories_only && !is_directory(item)) || !matches(rule, path)))
		rule = rule->next;
	free(path);
	return rule && !rule->includes;
}
