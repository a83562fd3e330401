// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks what only the rdma transport of the library does.
 *
 * No software adapter takes a dma-buf, so a memory file stands in for one, and an ordinary
 * registration of it for the adapter's. The addresses by which requests name it are mapped without
 * any rights, so the CPU cannot touch them unnoticed.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "../programs/library_check.h"
#include "transport/cursor.h"
#include "windows.h"

#define SIZE		((size_t)3 * SZ_1M)
#define OFFSET		((size_t)3 * SZ_4K)
#define FILE_OFFSET	1000
#define REQUESTS	300

static const char *address;
static u8 *device, *names;
static int dmabuf;
static unsigned int registrations;
static struct iovec last_registered;
static typeof(ibv_dereg_mr) *real_dereg_mr;

static struct ibv_mr *register_stand_in(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access)
{
	struct ibv_mr *mr = ibv_reg_mr_iova2(pd, device + offset, length, iova, access);

	expect(lseek(fd, 0, SEEK_END), OFFSET + SIZE);
	registrations += !!mr;
	last_registered = (struct iovec){ names + offset - OFFSET, length };
	return mr;
}

static int count_deregistration(struct ibv_mr *mr)
{
	registrations -= run_is_within((struct iovec){ mr->addr, 1 }, device, OFFSET + SIZE);
	return real_dereg_mr(mr);
}

static struct flashnet_session *connect_by(const char *transport)
{
	const struct flashnet_options options = { sizeof(options), .transport = transport };
	struct flashnet_session *session;

	expect(flashnet_connect(address, &options, &session), 0);
	return session;
}

static void refusals(void)
{
	struct flashnet_session *session = connect_by("tcp");

	expect(flashnet_register_dmabuf(session, names, SIZE, dmabuf, OFFSET), -EOPNOTSUPP);
	expect(!strstr(flashnet_last_error(), "use transport rdma"), 0);
	flashnet_disconnect(session);

	session = connect_by("rdma");
	expect(flashnet_register_dmabuf(session, names, SIZE, -1, OFFSET), -EBADF);
	expect(flashnet_register_dmabuf(session, names, SIZE, dmabuf, OFFSET), -EOPNOTSUPP);
	expect(!strstr(flashnet_last_error(), "takes no dma-buf"), 0);
	flashnet_disconnect(session);
}

static void round_trip(struct flashnet_file *file, size_t start, size_t length)
{
	u8 *bytes = device + OFFSET, *copy = malloc(length);

	for (size_t i = 0; i < length; i++)
		bytes[start + i] = i % 251 + length;
	expect(flashnet_pwrite(file, names + start, length, FILE_OFFSET), length);
	expect(flashnet_pread(file, copy, length, FILE_OFFSET), length);
	expect(memcmp(copy, bytes + start, length), 0);

	memset(bytes, 0, SIZE);
	expect(flashnet_pread(file, names + SIZE - length, length, FILE_OFFSET), length);
	expect(memcmp(copy, bytes + SIZE - length, length), 0);
	expect(!memchr_inv(device, 0, OFFSET + SIZE - length), true);
	/* Only a request's own bytes are open to the node, and only while it is under way. */
	expect(last_registered.iov_base == names + SIZE - length, true);
	expect(last_registered.iov_len, length);
	expect(registrations, 0);
	free(copy);
}

static void device_memory(void)
{
	struct flashnet_session *session = connect_by("rdma");
	const struct iovec vector = { names, 1 };
	typeof(ibv_reg_dmabuf_mr) *refusing = rdma_core.ibv_reg_dmabuf_mr;
	struct flashnet_task load = { FLASHNET_TASK_LOAD, 0, "open/device", NULL, names, SIZE };
	struct flashnet_file *file;

	rdma_core.ibv_reg_dmabuf_mr = register_stand_in;
	real_dereg_mr = rdma_core.ibv_dereg_mr;
	rdma_core.ibv_dereg_mr = count_deregistration;
	expect(flashnet_register_dmabuf(session, names, SIZE, dmabuf, OFFSET), 0);
	close(dmabuf);
	expect(flashnet_register_buffer(session, names + 1, 1), -EEXIST);
	expect(flashnet_open(session, "open/device", FRESH, 0644, &file), 0);

	round_trip(file, 0, SIZE);
	round_trip(file, 77, 1);
	round_trip(file, SZ_1M - 1, SZ_64K);
	expect(flashnet_pread(file, names + 1, SIZE, 0), -EINVAL);
	expect(flashnet_pwrite(file, names - 1, 2, 0), -EINVAL);
	expect(flashnet_preadv(file, &vector, 1, 0), -EINVAL);
	expect(flashnet_append(file, names, 1), -EINVAL);
	expect(flashnet_batch(session, &load, 1), -EINVAL);

	rdma_core.ibv_reg_dmabuf_mr = refusing;
	expect(flashnet_pread(file, names, SIZE, 0), -EFAULT);
	rdma_core.ibv_reg_dmabuf_mr = register_stand_in;

	/* The test ends the connection here. */
	let_the_test_act();
	round_trip(file, 5, SZ_1M);
	expect(flashnet_unregister_buffer(session, names), 0);
	flashnet_disconnect(session);
}

/* More requests than a connection has loans, so that each window is bound again. */
static void move_blocks(struct flashnet_session *session, struct flashnet_file *file, u32 opcode)
{
	const size_t length = SIZE / REQUESTS;
	struct flashnet_completion done[REQUESTS];

	for (size_t i = 0; i < REQUESTS; i++) {
		const struct flashnet_request request = {
			opcode, 0, file, i * length, device + i * length, length,
		};

		expect(flashnet_submit(session, &request, 1), 1);
	}
	expect(flashnet_reap(session, done, REQUESTS, REQUESTS, -1), REQUESTS);
	for (size_t i = 0; i < REQUESTS; i++)
		expect(done[i].result, length);
}

static void host_memory(void)
{
	struct flashnet_session *session = connect_by("rdma");
	struct flashnet_file *file;

	expect(flashnet_register_buffer(session, device, SIZE), 0);
	expect(flashnet_open(session, "open/host", FRESH, 0644, &file), 0);
	for (size_t i = 0; i < SIZE; i++)
		device[i] = i % 251;
	move_blocks(session, file, FLASHNET_WRITE);
	memset(device, 0, SIZE);
	move_blocks(session, file, FLASHNET_READ);
	for (size_t i = 0; i < SIZE / REQUESTS * REQUESTS; i++)
		expect(device[i], i % 251);
	expect(flashnet_unregister_buffer(session, device), 0);
	flashnet_disconnect(session);
}

static void windows(void)
{
	allow_windows();
	host_memory();
}

/* As a data loader's workers do, beside a session of the parent's that stays usable. */
static void forks(void)
{
	struct flashnet_session *session = connect_by("rdma");
	struct flashnet_stat stat;
	int status;

	if (!fork()) {
		flashnet_disconnect(session);
		host_memory();
		exit(0);
	}
	wait(&status);
	expect(status, 0);
	expect(flashnet_stat(session, "open/host", &stat), 0);
	flashnet_disconnect(session);
}

/* Whatever has become of the connection meanwhile, a change is not left in doubt. */
static void idles(void)
{
	struct flashnet_session *session = connect_by("rdma");

	let_the_test_act();
	expect(flashnet_mkdir(session, "open/after", 0755), 0);
	expect(flashnet_rmdir(session, "open/after"), 0);
	flashnet_disconnect(session);
}

/*
 * The file "grant" allows bytes 4000 to 29999 of team/digits. Each refusal ends a connection, so
 * this also reconnects many times, in the middle of transfers.
 */
static void ranges(void)
{
	const struct flashnet_options options = { sizeof(options), 0, "rdma", "grant" };
	struct flashnet_session *session;
	struct flashnet_file *file;

	expect(flashnet_connect(address, &options, &session), 0);
	expect(flashnet_open(session, "team/digits", FLASHNET_O_WRITE, 0, &file), 0);
	for (int round = 0; round < 10; round++) {
		struct flashnet_request right = { FLASHNET_WRITE, 0, file, 4000, device, 26000 };
		struct flashnet_completion done;

		expect(flashnet_pwrite(file, device, 2, 3999), -EACCES);
		expect(flashnet_pwrite(file, device, 26001, 4000), -EACCES);
		expect(flashnet_pread(file, device + SZ_1M, 2, 3999), -EACCES);
		expect(flashnet_submit(session, &right, 1), 1);
		expect(flashnet_pread(file, device + SZ_1M, 2, 29999), -EACCES);
		expect(flashnet_reap(session, &done, 1, 1, -1), 1);
		expect(done.result, 26000);
	}
	expect(!memchr_inv(device + SZ_1M, 0, 2), true);
	expect(flashnet_sync(file), 0);
	flashnet_disconnect(session);
}

int main(int argc, char **argv)
{
	static const struct check checks[] = {
		{ "refusals", refusals }, { "device", device_memory }, { "windows", windows },
		{ "forks", forks }, { "idles", idles }, { "ranges", ranges },
	};
	const struct check *check = choose_check(argc, argv, checks, ARRAY_SIZE(checks));

	address = argv[1];
	dmabuf = memfd_create("device", 0);
	expect(ftruncate(dmabuf, OFFSET + SIZE), 0);
	device = mmap(NULL, OFFSET + SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, dmabuf, 0);
	names = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	expect(device != MAP_FAILED && names != MAP_FAILED, true);
	check->run();
	return 0;
}
