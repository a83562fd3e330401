// SPDX-License-Identifier: GPL-2.0-only
/* Tests an RDMA device through libibverbs and librdmacm, by connecting it to itself. */
#include <err.h>

#include "pair.h"

const char *test_address;
const char *test_directory;

static const struct {
	const char *name;
	int (*run)(void);
} groups[] = {
	{ "connections", run_connection_tests },
	{ "transfers", run_transfer_tests },
	{ "errors", run_error_tests },
	{ "rings", run_ring_tests },
	{ "files", run_file_tests },
};

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: verbs-test GROUP ADDRESS [DIRECTORY]");
	test_address = argv[2];
	test_directory = argv[3];
	for (size_t i = 0; i < sizeof(groups) / sizeof(*groups); i++)
		if (!strcmp(argv[1], groups[i].name))
			return groups[i].run();
	errx(2, "no group '%s'", argv[1]);
}
