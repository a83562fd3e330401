// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The memory that a connection has registered with its adapter: its own, and the caller's. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adapter.h"

/* Fails with errno. Queues and registrations both count against the limit on locked memory. */
int adapter_fail_to(const char *action)
{
	int number = errno;
	struct rlimit limit;

	if ((number == ENOMEM || number == EPERM) && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		return fail(-number,
			    "the RDMA device cannot %s with %llu KiB of locked memory (%s)",
			    action, (unsigned long long)limit.rlim_cur / SZ_1K,
			    "raise 'ulimit -l', or a service's LimitMEMLOCK");
	return fail(-number, "the RDMA device cannot %s: %s", action, strerror(number));
}

/* Under the usual limit on locked memory, keep the ring small enough for several connections. */
static size_t choose_bounce_size(void)
{
	struct rlimit limit;

	if (!geteuid() || (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur >= SZ_256M))
		return (size_t)4 * TRANSPORT_MAX_TRANSFER;
	return TRANSPORT_MAX_TRANSFER;
}

static size_t local_size(const struct adapter_kind *kind)
{
	return kind->outbox_size + kind->receives * kind->receive_size;
}

/* Call adapter_memory_destroy() even if this fails. */
int adapter_memory_create(struct adapter *adapter)
{
	const struct adapter_kind *kind = adapter->kind;
	size_t size;
	u8 *memory;

	adapter->bounce_size = choose_bounce_size();
	size = adapter->bounce_size + local_size(kind);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return fail_no_memory();
	adapter->memory = memory;
	adapter->outbox = memory + adapter->bounce_size;
	/* After a fork, copy-on-write would give us other pages than those that the device uses. */
	madvise(memory, size, MADV_DONTFORK);
	/* With remote access, the node could change a reply after it was checked. */
	adapter->local_mr = rdma_core.ibv_reg_mr(adapter->pd, adapter->outbox, local_size(kind),
						 IBV_ACCESS_LOCAL_WRITE);
	if (adapter->local_mr)
		adapter->bounce_mr = rdma_core.ibv_reg_mr(adapter->pd, memory, adapter->bounce_size,
							  kind->bounce_access);
	return adapter->bounce_mr ? 0 : adapter_fail_to("register a connection's buffers");
}

static void drop_buffer(struct adapter_buffer *buffer)
{
	rdma_core.ibv_dereg_mr(buffer->mr);
	free(buffer);
}

void adapter_memory_destroy(struct adapter *adapter)
{
	struct adapter_buffer *buffer, *next;

	for (buffer = LIST_FIRST(&adapter->buffers); buffer; buffer = next) {
		next = LIST_NEXT(buffer, entry);
		drop_buffer(buffer);
	}
	if (adapter->bounce_mr)
		rdma_core.ibv_dereg_mr(adapter->bounce_mr);
	if (adapter->local_mr)
		rdma_core.ibv_dereg_mr(adapter->local_mr);
	if (adapter->memory)
		munmap(adapter->memory, adapter->bounce_size + local_size(adapter->kind));
}

int adapter_register(struct adapter *adapter, const struct buffer *buffer, unsigned int access)
{
	struct adapter_buffer *registered;
	struct ibv_mr *mr;

	mr = rdma_core.ibv_reg_mr(adapter->pd, buffer->start, buffer->length, (int)access);
	if (!mr)
		return adapter_fail_to("register the buffer");
	registered = malloc(sizeof(*registered));
	if (!registered) {
		rdma_core.ibv_dereg_mr(mr);
		return fail_no_memory();
	}
	registered->mr = mr;
	LIST_INSERT_HEAD(&adapter->buffers, registered, entry);
	return 0;
}

void adapter_unregister(struct endpoint *endpoint, void *start)
{
	struct adapter *adapter = endpoint->state;
	struct adapter_buffer *buffer = LIST_FIRST(&adapter->buffers);

	while (buffer && buffer->mr->addr != start)
		buffer = LIST_NEXT(buffer, entry);
	if (buffer) {
		LIST_REMOVE(buffer, entry);
		drop_buffer(buffer);
	}
}

/* Returns the registration that has the transfer's memory in one piece, at *@start; or NULL. */
struct ibv_mr *adapter_find_registered(struct adapter *adapter, const struct transfer *transfer,
				       void **start)
{
	struct cursor memory = transfer->memory;
	struct iovec run = cursor_next(&memory, transfer->length);
	const struct adapter_buffer *buffer;

	if (run.iov_len != transfer->length)
		return NULL;
	*start = run.iov_base;
	for (buffer = LIST_FIRST(&adapter->buffers); buffer; buffer = LIST_NEXT(buffer, entry))
		if (run_is_within(run, buffer->mr->addr, buffer->mr->length))
			return buffer->mr;
	return NULL;
}

/* Takes @length contiguous bytes of the ring, or returns NULL. */
u8 *adapter_take_bounce(struct adapter *adapter, size_t length)
{
	size_t size = adapter->bounce_size;
	u64 start = adapter->bounce_head;

	if (start % size + length > size)
		start = round_up(start, size);
	if (adapter->bounce_tail == adapter->bounce_head)
		adapter->bounce_tail = start;
	if (start + length - adapter->bounce_tail > size)
		return NULL;
	adapter->bounce_head = start + length;
	return adapter->memory + start % size;
}
