/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks of POSIX behaviour. Each runs as root, in an empty directory of its own. */
#ifndef POSIX_TEST_H
#define POSIX_TEST_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK	4096L
#define MIB	(1L << 20)
#define TIB	(1L << 40)

__attribute__((noreturn)) void check_failed(const char *file, int line, const char *text);

#define check(test)		((test) ? (void)0 : check_failed(__FILE__, __LINE__, #test))
#define must(call)                                                                     \
	({                                                                             \
		long result_ = (call);                                                 \
		result_ >= 0 ? result_ : (check_failed(__FILE__, __LINE__, #call), 0); \
	})
#define refused(call, error)	check((call) == -1 && errno == (error))

/* Opens a new file for reading and writing. */
int create(const char *name);
void put_text(const char *name, const char *text);
bool holds_text(const char *name, const char *text);
struct stat stat_of(const char *name);
bool all_bytes(int fd, off_t offset, size_t len, char byte);
void fill(int fd, off_t offset, size_t len, char byte);
void *aligned_buffer(size_t len);
/* Makes the next look at anything come from the disk. */
void forget_caches(void);
/* Runs @action in a child, as the user and group @id. */
void as_user(uid_t id, void (*action)(void));

void test_links(void);
void test_special_files(void);
void test_names(void);
void test_rename(void);
void test_unnamed_files(void);
void test_readdir(void);

void test_permissions(void);
void test_times(void);
void test_xattrs(void);
void test_acls(void);
void test_generations(void);
void test_locks(void);

void test_sparse(void);
void test_fallocate(void);
void test_full(void);

void test_coherence(void);
void test_unstable_buffers(void);
void test_sync_flag(void);
void test_failing_writes(void);
void test_direct_under_mapping(void);
void test_private_mapping(void);
void test_freeze(void);

#endif /* POSIX_TEST_H */
