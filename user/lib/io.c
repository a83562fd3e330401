// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts reads, writes and syncs into works, and spreads those over the links. */
#include <stdlib.h>

#include "buffer.h"
#include "io.h"
#include "name_op.h"

/* Requests that travel together cost the node less, so a batch fills one link before the next. */
#define LINK_SHARE	SZ_256K
#define BLOCK_SIZE	SZ_4K
/* A sync must read a byte. One far past the end costs no flash read, and cannot be damaged. */
#define SYNC_OFFSET	BIT_ULL(62)

/* The operation of one request. */
struct io {
	struct operation operation;
	struct iovec buffer;	/* the vector of a request that has none */
	struct work works[];
};

/* The requests of one flashnet_submit(). */
struct batch {
	struct flashnet_session *session;
	struct link *link;
	size_t room;		/* bytes that @link takes before the next is picked */
	bool asynchronous;
};

static struct link *pick_link(struct batch *batch, size_t length)
{
	struct flashnet_session *session = batch->session;

	if (!batch->room) {
		batch->link = &session->links[0];
		for (unsigned int i = 1; i < session->link_count; i++)
			if (session->links[i].load < batch->link->load)
				batch->link = &session->links[i];
		batch->room = LINK_SHARE;
	}
	batch->room -= min(batch->room, length);
	return batch->link;
}

/* Returns the request's length in bytes. */
static s64 check_request(const struct flashnet_session *session,
			 const struct flashnet_request *request)
{
	bool write = request->opcode == FLASHNET_WRITE || request->opcode == FLASHNET_WRITEV;
	const struct iovec *iov = request->buffer;
	bool overflow = false;
	s64 length = 0, end;

	if (request->opcode < FLASHNET_READ || request->opcode > FLASHNET_SYNC)
		return fail(-EINVAL, "unknown opcode %u", request->opcode);
	if ((request->flags & ~(write ? FLASHNET_DURABLE : 0)) || request->reserved[0] ||
	    request->reserved[1])
		return fail(-EINVAL, "a request has unknown flags or reserved fields set");
	if (!request->file || request->file->session != session)
		return fail(-EBADF, "a request's file is not open in this session");
	if (request->opcode == FLASHNET_SYNC)
		return 0;
	if (write && !request->file->writable)
		return fail(-EBADF, "%s/%s: not open for writing", session->name,
			    request->file->path);
	if (!request->buffer && request->length)
		return fail(-EFAULT, "a request has no buffer");

	if (request->opcode == FLASHNET_READ || request->opcode == FLASHNET_WRITE)
		overflow = check_add_overflow(length, request->length, &length);
	else
		for (size_t i = 0; i < request->length; i++)
			overflow |= check_add_overflow(length, iov[i].iov_len, &length);
	if (overflow || check_add_overflow(length, request->offset, &end))
		return fail(-EINVAL, "%s/%s: a request ends beyond the largest offset",
			    session->name, request->file->path);
	return length;
}

/* Only an adapter can reach a dma-buf, and it takes one run of bytes. NULL for host memory. */
static const struct buffer *find_dmabuf(const struct flashnet_session *session,
					const struct flashnet_request *request)
{
	const struct iovec whole = { request->buffer, request->length }, *iov = request->buffer;
	const struct buffer *dmabuf = NULL;

	if (request->opcode == FLASHNET_READ || request->opcode == FLASHNET_WRITE) {
		dmabuf = buffer_find_dmabuf(session, whole);
		if (dmabuf && !run_is_within(whole, dmabuf->start, dmabuf->length))
			return ERR_PTR(fail(-EINVAL, "a request reaches out of its dma-buf"));
	} else if (request->opcode != FLASHNET_SYNC) {
		for (size_t i = 0; i < request->length; i++)
			if (buffer_refuse_dmabuf(session, iov[i].iov_base, iov[i].iov_len))
				return ERR_PTR(-EINVAL);
	}
	return dmabuf;
}

/* Cuts fall between blocks, because only what one WRITE puts into a block is atomic. */
static u64 piece_length(u64 offset, u64 left)
{
	return min(left, TRANSPORT_MAX_TRANSFER - offset % BLOCK_SIZE);
}

static size_t count_pieces(u64 offset, u64 length)
{
	return length ? DIV_ROUND_UP(offset % BLOCK_SIZE + length, TRANSPORT_MAX_TRANSFER) : 0;
}

static bool is_read(const struct flashnet_request *request)
{
	return request->opcode == FLASHNET_READ || request->opcode == FLASHNET_READV;
}

/* A read is also cut at the size last heard, so that the first part need not wait for a STAT. */
static u64 first_part(const struct flashnet_request *request, u64 length)
{
	u64 size = request->file->size;

	if (is_read(request) && request->offset < size)
		return min(length, size - request->offset);
	return length;
}

static struct link *link_for(struct batch *batch, const struct work *work)
{
	struct flashnet_session *session = batch->session;

	if (work_end(work) <= work->file->size)
		return pick_link(batch, work->transfer.length);
	/*
	 * WRITEs that grow a file share one link: if one overtook another, readers would see a
	 * hole. READs past the end share the first link, so that one STAT serves them all.
	 */
	if (work->type == WORK_WRITE)
		return &session->links[work->file->id.inode % session->link_count];
	return &session->links[0];
}

static void queue_pieces(struct batch *batch, const struct flashnet_request *request,
			 const struct buffer *dmabuf, struct io *io, u64 left)
{
	struct transfer next = {
		.memory.iov = request->buffer,
		.dmabuf = dmabuf,
		.offset = request->offset,
	};
	u64 part = first_part(request, left);

	next.is_scratch = request->opcode == FLASHNET_READ;
	if (request->opcode == FLASHNET_READ || request->opcode == FLASHNET_WRITE) {
		io->buffer = (struct iovec){ request->buffer, request->length };
		next.memory.iov = &io->buffer;
	}
	for (struct work *work = io->works; left; work++) {
		next.length = piece_length(next.offset, part);
		*work = (struct work){
			.operation = &io->operation,
			.file = request->file,
			.transfer = next,
			.type = is_read(request) ? WORK_READ : WORK_WRITE,
		};
		work_queue(link_for(batch, work), work);
		left -= next.length;
		part = part - next.length ?: left;
		next.offset += next.length;
		if (left)
			cursor_advance(&next.memory, next.length);
	}
}

static void queue_sync(struct batch *batch, struct flashnet_file *file, struct operation *operation,
		       struct work *work)
{
	u64 range_end = batch->session->keyring.range_end;
	struct link *link = pick_link(batch, 0);

	*work = (struct work){
		.operation = operation,
		.file = file,
		.transfer = {
			.memory.iov = &link->sync_buffer,
			.offset = range_end ? range_end - 1 : SYNC_OFFSET,
			.length = 1,
		},
		.type = WORK_SYNC,
	};
	work_queue(link, work);
}

static struct operation *queue_request(struct batch *batch, const struct flashnet_request *request)
{
	s64 length = check_request(batch->session, request);
	const struct buffer *dmabuf;
	struct io *io;
	size_t works;
	u64 part;
	bool sync;

	if (length < 0)
		return ERR_PTR(length);
	dmabuf = batch->session->dmabufs ? find_dmabuf(batch->session, request) : NULL;
	if (IS_ERR(dmabuf))
		return (void *)dmabuf;
	sync = (request->opcode == FLASHNET_SYNC || (request->flags & FLASHNET_DURABLE)) &&
	       request->file->writable;
	part = first_part(request, length);
	works = count_pieces(request->offset, part) +
		count_pieces(request->offset + part, length - part);
	io = malloc(struct_size(io, works, works + sync));
	if (!io)
		return ERR_PTR(fail_no_memory());
	io->operation = (struct operation){
		.context = request->context,
		.result = length,
		.offset = request->offset,
		.unfinished = works + sync,
		.asynchronous = batch->asynchronous,
	};
	operation_start(batch->session, &io->operation);

	queue_pieces(batch, request, dmabuf, io, length);
	if (sync)
		queue_sync(batch, request->file, &io->operation, &io->works[works]);
	return &io->operation;
}

int flashnet_submit(struct flashnet_session *session, const struct flashnet_request *requests,
		    unsigned int count)
{
	struct batch batch = { .session = session, .asynchronous = true };
	int taken = 0, err = session_enter(session);

	if (err)
		return err;
	while (taken < min_t(long, count, INT_MAX) && !err) {
		err = PTR_ERR_OR_ZERO(queue_request(&batch, &requests[taken]));
		taken += !err;
	}
	if (taken)
		session_kick(session);
	session_unlock(session);
	return taken ?: err;
}

struct operation *start_transfer(const struct flashnet_request *request)
{
	struct batch batch = { .session = request->file->session };
	struct operation *operation;
	int err = session_enter(batch.session);

	if (err)
		return ERR_PTR(err);
	operation = queue_request(&batch, request);
	if (!IS_ERR(operation))
		session_kick(batch.session);
	session_unlock(batch.session);
	return operation;
}

void io_queue_all(struct flashnet_session *session, const struct flashnet_request *requests,
		  size_t count, struct operation **operations)
{
	struct batch batch = { .session = session };

	for (size_t i = 0; i < count; i++)
		operations[i] = queue_request(&batch, &requests[i]);
}

static ssize_t run_blocking(struct flashnet_file *file, unsigned int opcode, const void *buffer,
			    size_t length, u64 offset)
{
	const struct flashnet_request request = {
		.opcode = opcode,
		.file = file,
		.offset = offset,
		.buffer = (void *)buffer,
		.length = length,
	};
	struct batch batch = { .session = file->session };
	struct operation *operation;
	s64 result = session_enter(batch.session);

	if (result)
		return result;
	operation = queue_request(&batch, &request);
	if (IS_ERR(operation)) {
		result = PTR_ERR(operation);
	} else {
		session_run(batch.session);
		result = session_await(batch.session, operation);
	}
	session_unlock(batch.session);
	return result;
}

ssize_t flashnet_pread(struct flashnet_file *file, void *buffer, size_t length, uint64_t offset)
{
	return run_blocking(file, FLASHNET_READ, buffer, length, offset);
}

ssize_t flashnet_pwrite(struct flashnet_file *file, const void *buffer, size_t length,
			uint64_t offset)
{
	return run_blocking(file, FLASHNET_WRITE, buffer, length, offset);
}

ssize_t flashnet_preadv(struct flashnet_file *file, const struct iovec *iov, unsigned int count,
			uint64_t offset)
{
	return run_blocking(file, FLASHNET_READV, iov, count, offset);
}

ssize_t flashnet_pwritev(struct flashnet_file *file, const struct iovec *iov, unsigned int count,
			 uint64_t offset)
{
	return run_blocking(file, FLASHNET_WRITEV, iov, count, offset);
}

int flashnet_sync(struct flashnet_file *file)
{
	return (int)run_blocking(file, FLASHNET_SYNC, NULL, 0, 0);
}
