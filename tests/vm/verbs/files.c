// SPDX-License-Identifier: GPL-2.0-only
/* Regions on contigfs files, which are registered without being read or pinned. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pair.h"

#define FILE_SIZE	(64 * BLOCK)
#define READ_WRITE	(PROT_READ | PROT_WRITE)
#define NOBODY		65534

static uint8_t expected[FILE_SIZE], found[FILE_SIZE];

/* The file has no name, and holds @expected on flash only. */
static int make_file(uint32_t seed)
{
	char path[4096];
	int fd;

	snprintf(path, sizeof(path), "%s/region-XXXXXX", test_directory);
	fd = mkstemp(path);
	assert_true(fd >= 0 && !unlink(path));
	fill(expected, FILE_SIZE, seed);
	assert_int_equal(pwrite(fd, expected, FILE_SIZE, 0), FILE_SIZE);
	assert_int_equal(fsync(fd), 0);
	assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	return fd;
}

static struct ibv_mr *register_file(struct end *end, int fd, size_t size)
{
	void *bytes = mmap(NULL, size, READ_WRITE, MAP_SHARED, fd, 0);
	struct ibv_mr *mr;

	assert_ptr_not_equal(bytes, MAP_FAILED);
	mr = ibv_reg_mr(end->pd, bytes, size, ALL_RIGHTS);
	assert_non_null(mr);
	return mr;
}

static void release_file(struct ibv_mr *mr, int fd)
{
	munmap(mr->addr, mr->length);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	close(fd);
}

static void expect_remote_contents(struct pair *pair, const struct ibv_mr *mr)
{
	memset(pair->client.memory, 0xee, FILE_SIZE);
	transfer(&pair->client, IBV_WR_RDMA_READ, sge_at(pair->client.mr, 0, FILE_SIZE),
		 sge_at(mr, 0, FILE_SIZE));
	assert_true(!memcmp(pair->client.memory, expected, FILE_SIZE));
}

static void write_remotely(struct pair *pair, struct ibv_sge remote, size_t offset)
{
	fill(expected + offset, remote.length, offset);
	memcpy(pair->client.memory, expected + offset, remote.length);
	transfer(&pair->client, IBV_WR_RDMA_WRITE, sge_at(pair->client.mr, 0, remote.length), remote);
}

static void every_way_in_sees_the_same_bytes(void **state)
{
	struct pair *pair = *state;
	int fd = make_file(1);
	struct ibv_mr *mr = register_file(&pair->server, fd, FILE_SIZE);
	struct ibv_sge synced = sge_at(mr, 20 * BLOCK - 1, 2);

	expect_remote_contents(pair, mr);
	write_remotely(pair, sge_at(mr, 1000, 5 * BLOCK), 1000);
	synced.lkey |= 1;
	write_remotely(pair, synced, 20 * BLOCK - 1);
	assert_int_equal(pread(fd, found, FILE_SIZE, 0), FILE_SIZE);
	assert_true(!memcmp(found, expected, FILE_SIZE));
	assert_true(!memcmp(mr->addr, expected, FILE_SIZE));

	/* Now the blocks are mapped, and a whole one must not replace its folio unseen. */
	write_remotely(pair, sge_at(mr, 8 * BLOCK, BLOCK), 8 * BLOCK);
	assert_true(!memcmp(mr->addr, expected, FILE_SIZE));

	fill(expected + 3000, 9000, 2);
	memcpy((uint8_t *)mr->addr + 3000, expected + 3000, 9000);
	fill(expected + 90000, 9000, 3);
	assert_int_equal(pwrite(fd, expected + 90000, 9000, 90000), 9000);
	expect_remote_contents(pair, mr);
	release_file(mr, fd);
}

static void a_file_is_the_local_buffer_of_any_request(void **state)
{
	struct end *client = &((struct pair *)*state)->client;
	struct end *server = &((struct pair *)*state)->server;
	int fd = make_file(1);
	struct ibv_mr *mr = register_file(client, fd, FILE_SIZE);

	transfer(client, IBV_WR_RDMA_WRITE, sge_at(mr, 5, 70000), sge_at(server->mr, 5, 70000));
	send_across(client, sge_at(mr, 70005, 70000), server, sge_at(server->mr, 70005, 70000));
	assert_true(!memcmp(server->memory + 5, expected + 5, 140000));

	fill(server->memory + 9, 140000, 2);
	memcpy(expected + 9, server->memory + 9, 140000);
	transfer(client, IBV_WR_RDMA_READ, sge_at(mr, 9, 70000), sge_at(server->mr, 9, 70000));
	send_across(server, sge_at(server->mr, 70009, 70000), client, sge_at(mr, 70009, 70000));
	assert_int_equal(pread(fd, found, FILE_SIZE, 0), FILE_SIZE);
	assert_true(!memcmp(found, expected, FILE_SIZE));
	release_file(mr, fd);
}

static bool can_register(struct ibv_pd *pd, void *bytes, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, bytes, size, ALL_RIGHTS);

	return mr && !ibv_dereg_mr(mr);
}

static void a_file_is_neither_read_nor_charged(void **state)
{
	struct ibv_pd *pd = ((struct pair *)*state)->server.pd;
	unsigned char resident[FILE_SIZE / BLOCK];
	int fd = make_file(1), status;
	void *bytes = mmap(NULL, 1UL << 40, READ_WRITE, MAP_SHARED, fd, 0);

	/* A process whose credentials have changed cannot post work, so a child does this. */
	if (!fork())
		_exit(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ BLOCK, BLOCK }) || setuid(NOBODY) ||
		      !can_register(pd, bytes, 1UL << 40) || can_register(pd, found, FILE_SIZE));
	assert_true(wait(&status) > 0 && !status);

	assert_int_equal(mincore(bytes, FILE_SIZE, resident), 0);
	assert_true(is_zero(resident, sizeof(resident)));
	assert_int_equal(munmap(bytes, 1UL << 40) | close(fd), 0);
}

static void rights_never_exceed_the_mapping(void **state)
{
	struct pair *pair = *state;
	int fd = make_file(1);
	uint8_t *bytes = mmap(NULL, FILE_SIZE, READ_WRITE, MAP_SHARED, fd, 0);
	struct ibv_mr *mr;

	assert_int_equal(mprotect(bytes + 5 * BLOCK, BLOCK, PROT_READ), 0);
	assert_null(ibv_reg_mr(pair->server.pd, bytes, FILE_SIZE, ALL_RIGHTS));
	assert_int_equal(errno, EACCES);
	mr = ibv_reg_mr(pair->server.pd, bytes, FILE_SIZE, IBV_ACCESS_REMOTE_READ);
	assert_non_null(mr);
	expect_remote_contents(pair, mr);

	assert_int_equal(mprotect(bytes, BLOCK, PROT_NONE), 0);
	assert_null(ibv_reg_mr(pair->server.pd, bytes, FILE_SIZE, IBV_ACCESS_REMOTE_READ));
	assert_int_equal(errno, EACCES);
	release_file(mr, fd);
}

static void a_private_mapping_leaves_the_file_alone(void **state)
{
	struct pair *pair = *state;
	int fd = make_file(1);
	void *bytes = mmap(NULL, FILE_SIZE, READ_WRITE, MAP_PRIVATE, fd, 0);
	struct ibv_mr *mr = ibv_reg_mr(pair->server.pd, bytes, FILE_SIZE, ALL_RIGHTS);

	assert_non_null(mr);
	write_remotely(pair, sge_at(mr, BLOCK, BLOCK), BLOCK);
	assert_true(!memcmp(bytes, expected, FILE_SIZE));
	fill(expected, FILE_SIZE, 1);
	assert_int_equal(pread(fd, found, FILE_SIZE, 0), FILE_SIZE);
	assert_true(!memcmp(found, expected, FILE_SIZE));
	release_file(mr, fd);
}

/* Has other files take any block, folio or inode that has come free. */
static void churn(size_t bytes)
{
	static uint8_t saved[FILE_SIZE];

	memcpy(saved, expected, FILE_SIZE);
	for (size_t done = 0; done < bytes; done += FILE_SIZE)
		close(make_file(99));
	memcpy(expected, saved, FILE_SIZE);
}

static void a_key_reaches_its_own_file_only(void **state)
{
	struct pair *pair = *state;
	int fd = make_file(1);
	struct ibv_mr *mr = register_file(&pair->server, fd, FILE_SIZE);

	assert_int_equal(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 100, 9 * BLOCK), 0);
	memset(expected + 100, 0, 9 * BLOCK);
	churn(4 * FILE_SIZE);
	expect_remote_contents(pair, mr);

	assert_int_equal(ftruncate(fd, 20 * BLOCK + 7), 0);
	memset(expected + 20 * BLOCK + 7, 0, FILE_SIZE - 20 * BLOCK - 7);
	churn(4 * FILE_SIZE);
	expect_remote_contents(pair, mr);

	assert_int_equal(ftruncate(fd, 40 * BLOCK), 0);
	write_remotely(pair, sge_at(mr, 30 * BLOCK + 1, BLOCK), 30 * BLOCK + 1);

	/* The region is all that is left of the file. */
	assert_int_equal(munmap(mr->addr, FILE_SIZE) | close(fd), 0);
	churn(4 * FILE_SIZE);
	expect_remote_contents(pair, mr);

	post_rdma(&pair->client, IBV_WR_RDMA_WRITE, sge_at(pair->client.mr, 0, 1),
		  sge_at(mr, 40 * BLOCK, 1));
	expect_async_event(&pair->server, IBV_EVENT_QP_ACCESS_ERR);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

int run_file_tests(void)
{
	const struct CMUnitTest tests[] = {
		connected_test(every_way_in_sees_the_same_bytes),
		connected_test(a_file_is_the_local_buffer_of_any_request),
		connected_test(a_file_is_neither_read_nor_charged),
		connected_test(rights_never_exceed_the_mapping),
		connected_test(a_private_mapping_leaves_the_file_alone),
		connected_test(a_key_reaches_its_own_file_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
