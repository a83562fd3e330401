// SPDX-License-Identifier: GPL-2.0-only
/* Usage: posix-test DIRECTORY TEST... */
#include <grp.h>
#include <sys/wait.h>
#include <time.h>

#include "posix.h"

static const struct {
	const char *name;
	void (*run)(void);
} tests[] = {
	{ "links", test_links },
	{ "special-files", test_special_files },
	{ "names", test_names },
	{ "rename", test_rename },
	{ "unnamed-files", test_unnamed_files },
	{ "readdir", test_readdir },
	{ "permissions", test_permissions },
	{ "times", test_times },
	{ "xattrs", test_xattrs },
	{ "acls", test_acls },
	{ "generations", test_generations },
	{ "locks", test_locks },
	{ "sparse", test_sparse },
	{ "fallocate", test_fallocate },
	{ "full", test_full },
	{ "coherence", test_coherence },
	{ "unstable-buffers", test_unstable_buffers },
	{ "sync-flag", test_sync_flag },
	{ "failing-writes", test_failing_writes },
	{ "direct-under-mapping", test_direct_under_mapping },
	{ "private-mapping", test_private_mapping },
	{ "freeze", test_freeze },
	{}
};

void check_failed(const char *file, int line, const char *text)
{
	fprintf(stderr, "%s:%d: %s (errno: %s)\n", file, line, text, strerror(errno));
	exit(EXIT_FAILURE);
}

int create(const char *name)
{
	return must(open(name, O_RDWR | O_CREAT | O_EXCL, 0644));
}

void put_text(const char *name, const char *text)
{
	int fd = must(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644));

	check(write(fd, text, strlen(text)) == strlen(text));
	must(close(fd));
}

bool holds_text(const char *name, const char *text)
{
	int fd = must(open(name, O_RDONLY));
	char found[64] = "";

	must(read(fd, found, sizeof(found) - 1));
	close(fd);
	return !strcmp(found, text);
}

struct stat stat_of(const char *name)
{
	struct stat status;

	must(lstat(name, &status));
	return status;
}

void *aligned_buffer(size_t len)
{
	void *buffer;

	check(!posix_memalign(&buffer, BLOCK, len));
	return buffer;
}

bool all_bytes(int fd, off_t offset, size_t len, char byte)
{
	char *bytes = aligned_buffer(len);
	bool same = pread(fd, bytes, len, offset) == len && bytes[0] == byte &&
		    !memcmp(bytes, bytes + 1, len - 1);

	free(bytes);
	return same;
}

void fill(int fd, off_t offset, size_t len, char byte)
{
	char *bytes = memset(aligned_buffer(len), byte, len);

	check(pwrite(fd, bytes, len, offset) == len);
	free(bytes);
}

void forget_caches(void)
{
	sync();
	put_text("/proc/sys/vm/drop_caches", "3");
}

void as_user(uid_t id, void (*action)(void))
{
	int status;

	if (!must(fork())) {
		check(!setgroups(0, NULL) && !setgid(id) && !setuid(id));
		action();
		_exit(EXIT_SUCCESS);
	}
	check(wait(&status) > 0 && !status);
}

int main(int argc, char **argv)
{
	const char *given = getenv("SEED");
	unsigned int seed = given ? strtoul(given, NULL, 0) : time(NULL);

	check(argc > 2);
	printf("SEED=%u\n", seed);
	fflush(stdout);
	srandom(seed);
	umask(022);
	for (int i = 2; i < argc; i++) {
		int index = 0;

		while (tests[index].name && strcmp(tests[index].name, argv[i]) != 0)
			index++;
		check(tests[index].name);
		check(!chdir(argv[1]) && !mkdir(argv[i], 0755) && !chdir(argv[i]));
		tests[index].run();
	}
	return EXIT_SUCCESS;
}
