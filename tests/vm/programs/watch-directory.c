// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: watch-directory DIRECTORY
 *
 * Prints "watching", and then each change that inotify reports, until the name "end" comes up.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

static const struct {
	uint32_t bit;
	const char *name;
} kinds[] = {
	{ IN_CREATE, "create" }, { IN_MODIFY, "modify" }, { IN_ATTRIB, "attrib" },
	{ IN_CLOSE_WRITE, "close" }, { IN_MOVED_FROM, "from" }, { IN_MOVED_TO, "to" },
	{ IN_DELETE, "delete" },
};

static void print_event(const struct inotify_event *event)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (event->mask & kinds[i].bit)
			printf("%s:%s\n", kinds[i].name, event->name);
}

int main(int argc, char **argv)
{
	_Alignas(struct inotify_event) char buffer[sizeof(struct inotify_event) + NAME_MAX + 1];
	int queue = inotify_init();
	ssize_t length;

	if (argc != 2)
		errx(2, "usage: watch-directory DIRECTORY");
	if (inotify_add_watch(queue, argv[1], IN_ALL_EVENTS) < 0)
		err(1, "%s", argv[1]);
	puts("watching");
	fflush(stdout);

	while ((length = read(queue, buffer, sizeof(buffer))) > 0) {
		const struct inotify_event *event;

		for (char *at = buffer; at < buffer + length; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			if (!event->len)
				continue;
			if (!strcmp(event->name, "end"))
				return 0;
			print_event(event);
		}
	}
	err(1, "cannot read events");
}
