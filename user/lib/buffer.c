// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Registered buffers. The session remembers them, to register them with each new connection. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffer.h"

static bool link_registers(const struct link *link)
{
	return link->endpoint.transport->register_buffer && link->state >= LINK_GREETING;
}

static struct registered_buffer *find_buffer(struct flashnet_session *session, const void *start)
{
	struct registered_buffer *buffer = LIST_FIRST(&session->buffers);

	while (buffer && buffer->memory.start != start)
		buffer = LIST_NEXT(buffer, entry);
	return buffer;
}

static void unregister_from_links(struct flashnet_session *session, void *start)
{
	for (unsigned int i = 0; i < session->link_count; i++)
		if (link_registers(&session->links[i]))
			session->transport->unregister_buffer(&session->links[i].endpoint, start);
}

static bool overlaps(struct iovec run, const struct buffer *buffer)
{
	uintptr_t start = (uintptr_t)run.iov_base, other = (uintptr_t)buffer->start;

	return start < other ? other - start < run.iov_len :
			       run.iov_len && start - other < buffer->length;
}

const struct buffer *buffer_find_dmabuf(const struct flashnet_session *session, struct iovec run)
{
	const struct registered_buffer *buffer = LIST_FIRST(&session->buffers);

	while (buffer && (buffer->memory.dmabuf < 0 || !overlaps(run, &buffer->memory)))
		buffer = LIST_NEXT(buffer, entry);
	return buffer ? &buffer->memory : NULL;
}

int buffer_refuse_dmabuf(const struct flashnet_session *session, const void *start, size_t length)
{
	if (buffer_find_dmabuf(session, (struct iovec){ (void *)start, length }))
		return fail(-EINVAL, "only plain reads and writes can use a dma-buf");
	return 0;
}

int buffer_check_copyable(struct flashnet_session *session, const void *start, size_t length)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = buffer_refuse_dmabuf(session, start, length);
	session_unlock(session);
	return err;
}

static int check_buffer(struct flashnet_session *session, const struct buffer *memory)
{
	if (!memory->start || !memory->length)
		return fail(-EINVAL, "cannot register an empty buffer");
	if (find_buffer(session, memory->start))
		return fail(-EEXIST, "the buffer at %p is already registered", memory->start);
	if (buffer_find_dmabuf(session, (struct iovec){ memory->start, memory->length }))
		return fail(-EEXIST, "the buffer at %p overlaps a dma-buf", memory->start);
	if (memory->dmabuf >= 0 && !session->transport->takes_dmabufs)
		return fail(-EOPNOTSUPP, "transport %s cannot reach a dma-buf (use transport rdma)",
			    session->transport->name);
	return 0;
}

static int add_buffer(struct flashnet_session *session, const struct buffer *memory)
{
	int err = check_buffer(session, memory);
	struct registered_buffer *buffer;

	if (err)
		return err;
	buffer = malloc(sizeof(*buffer));
	if (!buffer)
		return fail_no_memory();

	for (unsigned int i = 0; i < session->link_count && !err; i++)
		if (link_registers(&session->links[i]))
			err = session->transport->register_buffer(&session->links[i].endpoint,
								  memory);
	if (err) {
		unregister_from_links(session, memory->start);
		free(buffer);
		return err;
	}
	buffer->memory = *memory;
	session->dmabufs += memory->dmabuf >= 0;
	LIST_INSERT_HEAD(&session->buffers, buffer, entry);
	return 0;
}

static int register_memory(struct flashnet_session *session, const struct buffer *memory)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = add_buffer(session, memory);
	session_unlock(session);
	return err;
}

void buffer_free(struct flashnet_session *session, struct registered_buffer *buffer)
{
	if (buffer->memory.dmabuf >= 0) {
		close(buffer->memory.dmabuf);
		session->dmabufs--;
	}
	free(buffer);
}

static int remove_buffer(struct flashnet_session *session, void *start)
{
	struct registered_buffer *buffer = find_buffer(session, start);

	if (!buffer)
		return fail(-ENOENT, "no buffer is registered at %p", start);
	if (session->unfinished)
		return fail(-EBUSY, "cannot unregister a buffer while requests are unfinished");
	unregister_from_links(session, start);
	LIST_REMOVE(buffer, entry);
	buffer_free(session, buffer);
	return 0;
}

int flashnet_register_buffer(struct flashnet_session *session, void *buffer, size_t length)
{
	return register_memory(session, &(struct buffer){ buffer, length, .dmabuf = -1 });
}

int flashnet_register_dmabuf(struct flashnet_session *session, void *buffer, size_t length, int fd,
			     uint64_t offset)
{
	const struct buffer memory = { buffer, length, fcntl(fd, F_DUPFD_CLOEXEC, 0), offset };
	int err;

	if (memory.dmabuf < 0)
		return fail_errno("cannot keep the dma-buf open");
	err = register_memory(session, &memory);
	if (err)
		close(memory.dmabuf);
	return err;
}

int flashnet_unregister_buffer(struct flashnet_session *session, void *buffer)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = remove_buffer(session, buffer);
	session_unlock(session);
	return err;
}
