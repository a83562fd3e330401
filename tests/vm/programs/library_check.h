/* SPDX-License-Identifier: GPL-2.0-only */
/* For the programs that check libflashnet. Each takes the arguments ADDRESS DIRECTORY CHECK. */
#ifndef LIBRARY_CHECK_H
#define LIBRARY_CHECK_H

#include <err.h>
#include <fcntl.h>
#include <flashnet.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform.h"

#define FRESH	(FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_TRUNCATE)

#define expect(expression, wanted)	expect_at(__LINE__, #expression, expression, wanted)

struct check {
	const char *name;
	void (*run)(void);
};

static inline void expect_at(int line, const char *text, long result, long wanted)
{
	if (result != wanted)
		errx(1, "line %d: %s gave %ld, not %ld (%s)", line, text, result, wanted,
		     flashnet_last_error());
}

/* Makes the file DIRECTORY/paused, and returns once the test has removed it. */
static inline void let_the_test_act(void)
{
	close(creat("paused", 0644));
	while (!access("paused", F_OK))
		usleep(50000);
}

/* Also changes to DIRECTORY. */
static inline const struct check *choose_check(int argc, char **argv, const struct check *checks,
					       size_t count)
{
	if (argc != 4 || chdir(argv[2]))
		errx(2, "usage: %s ADDRESS DIRECTORY CHECK", argv[0]);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(checks[i].name, argv[3]))
			return &checks[i];
	errx(2, "unknown check '%s'", argv[3]);
}

#endif /* LIBRARY_CHECK_H */
