// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The blocking calls for links, xattrs, space and locks, each of which is one request. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "buffer.h"
#include "name_op.h"

static int call_on_path(struct flashnet_session *session, const char *path,
			struct control_request *request, struct control_reply *reply)
{
	request->path = path_string(path);
	return name_op_wait(start_request(session, NULL, request, reply, NULL));
}

static int call_on_file(struct flashnet_file *file, const struct control_request *request,
			struct control_reply *reply)
{
	return name_op_wait(start_request(file->session, file, request, reply, NULL));
}

/* Returns the value's length. With a @size of 0 it copies nothing. */
static int get_value(struct flashnet_session *session, const struct control_request *request,
		     void *buffer, size_t size)
{
	char *value = malloc(FLASHNET_MAX_DATA);
	int length = value ? name_op_wait(start_value_request(session, NULL, request, NULL, value)) :
			     fail_no_memory();

	if (length > 0 && size && length > size)
		length = fail(-ERANGE, "%s/%s: the value needs %d bytes", session->name,
			      request->path.data, length);
	else if (length > 0 && size)
		memcpy(buffer, value, length);
	free(value);
	return length;
}

int flashnet_symlink(struct flashnet_session *session, const char *target, const char *path)
{
	struct control_request request = {
		.op = FLASHNET_OP_MKNODE,
		.mode = S_IFLNK,
		.text = path_string(target),
	};

	return call_on_path(session, path, &request, NULL);
}

int flashnet_readlink(struct flashnet_session *session, const char *path, char *target, size_t size)
{
	const struct control_request request = {
		.op = FLASHNET_OP_READLINK,
		.path = path_string(path),
	};
	int length = get_value(session, &request, target, size);

	if (length < 0)
		return length;
	if (length >= size)
		return fail(-ERANGE, "%s/%s: the target needs %d bytes", session->name, path,
			    length + 1);
	target[length] = '\0';
	return length;
}

int flashnet_link(struct flashnet_session *session, const char *existing, const char *path)
{
	struct control_request request = { .op = FLASHNET_OP_LINK, .new_path = path_string(existing) };

	return call_on_path(session, path, &request, NULL);
}

int flashnet_mknod(struct flashnet_session *session, const char *path, unsigned int mode)
{
	struct control_request request = { .op = FLASHNET_OP_MKNODE, .mode = mode };

	return call_on_path(session, path, &request, NULL);
}

static int get_xattr(struct flashnet_session *session, const char *path, const char *name,
		     void *value, size_t size)
{
	const struct control_request request = {
		.op = FLASHNET_OP_GETXATTR,
		.path = path_string(path),
		.text = path_string(name),
	};

	return get_value(session, &request, value, size);
}

int flashnet_getxattr(struct flashnet_session *session, const char *path, const char *name,
		      void *value, size_t size)
{
	return *name ? get_xattr(session, path, name, value, size) :
		       fail(-EINVAL, "an extended attribute needs a name");
}

int flashnet_listxattr(struct flashnet_session *session, const char *path, char *names, size_t size)
{
	return get_xattr(session, path, "", names, size);
}

int flashnet_setxattr(struct flashnet_session *session, const char *path, const char *name,
		      const void *value, size_t size, unsigned int flags)
{
	struct control_request request = {
		.op = FLASHNET_OP_SETXATTR,
		.flags = (flags & FLASHNET_XATTR_CREATE ? FLASHNET_SETXATTR_CREATE : 0) |
			 (flags & FLASHNET_XATTR_REPLACE ? FLASHNET_SETXATTR_REPLACE : 0),
		.text = path_string(name),
		.data = { value, size },
	};

	if (flags & ~(FLASHNET_XATTR_CREATE | FLASHNET_XATTR_REPLACE))
		return fail(-EINVAL, "unknown xattr flags %#x", flags);
	return call_on_path(session, path, &request, NULL);
}

int flashnet_removexattr(struct flashnet_session *session, const char *path, const char *name)
{
	struct control_request request = {
		.op = FLASHNET_OP_SETXATTR,
		.flags = FLASHNET_SETXATTR_REMOVE,
		.text = path_string(name),
	};

	return call_on_path(session, path, &request, NULL);
}

int flashnet_statfs(struct flashnet_session *session, const char *path,
		    struct flashnet_statfs *statfs)
{
	struct control_request request = { .op = FLASHNET_OP_STATFS };
	struct control_reply reply;
	int err = call_on_path(session, path, &request, &reply);

	if (!err)
		*statfs = (struct flashnet_statfs){ reply.space.bytes, reply.space.free_bytes,
						    reply.space.files, reply.space.free_files };
	return err;
}

int flashnet_allocate(struct flashnet_file *file, uint64_t offset, uint64_t length,
		      unsigned int flags)
{
	const struct control_request request = {
		.op = FLASHNET_OP_ALLOCATE,
		.flags = (flags & FLASHNET_KEEP_SIZE ? FLASHNET_ALLOCATE_KEEP_SIZE : 0) |
			 (flags & FLASHNET_ZERO_RANGE ? FLASHNET_ALLOCATE_ZERO : 0),
		.offset = offset,
		.length = length,
	};

	if (flags & ~(FLASHNET_KEEP_SIZE | FLASHNET_ZERO_RANGE))
		return fail(-EINVAL, "unknown allocation flags %#x", flags);
	return file_check_writable(file) ?: call_on_file(file, &request, NULL);
}

int flashnet_append(struct flashnet_file *file, const void *buffer, size_t length)
{
	const struct control_request request = {
		.op = FLASHNET_OP_APPEND,
		.data = { buffer, length },
	};

	return file_check_writable(file) ?: buffer_check_copyable(file->session, buffer, length) ?:
	       call_on_file(file, &request, NULL);
}

static int request_lock(struct control_request *request, const struct flashnet_lock *lock)
{
	static_assert(FLASHNET_SHARED == (int)FLASHNET_LOCKING_SHARED &&
		      FLASHNET_EXCLUSIVE == (int)FLASHNET_LOCKING_EXCLUSIVE);

	if (lock->type > FLASHNET_EXCLUSIVE || lock->reserved[0] || lock->reserved[1] ||
	    (lock->flags & ~(FLASHNET_LOCK_FLOCK | FLASHNET_LOCK_WAIT)))
		return fail(-EINVAL, "a lock has an unknown type, flags or reserved fields");
	if (lock->offset > S64_MAX || (lock->length && lock->length - 1 > S64_MAX - lock->offset))
		return fail(-EINVAL, "a lock ends beyond the largest offset");
	request->op = FLASHNET_OP_LOCK;
	request->flags |= lock->flags & FLASHNET_LOCK_FLOCK ? FLASHNET_LOCKING_FLOCK : 0;
	request->lock = (struct control_lock){
		.first = lock->offset,
		.last = lock->length ? lock->offset + lock->length - 1 : S64_MAX,
		.type = lock->type,
	};
	return 0;
}

int flashnet_lock(struct flashnet_file *file, const struct flashnet_lock *lock)
{
	struct control_request request = {};
	int err = request_lock(&request, lock);

	if (err)
		return err;
	/* Another connection could write before this one learns that a lock is lost. */
	if (file->session->link_count > 1)
		return fail(-EOPNOTSUPP, "locks need a session of one connection");
	for (unsigned int attempt = 0;; attempt++) {
		err = call_on_file(file, &request, NULL);
		if (err != -EAGAIN || !(lock->flags & FLASHNET_LOCK_WAIT))
			return err;
		usleep(lock_pause_ms(attempt) * 1000);
	}
}

int flashnet_test_lock(struct flashnet_file *file, struct flashnet_lock *lock)
{
	struct control_request request = { .flags = FLASHNET_LOCKING_TEST };
	struct control_reply reply;
	int err = request_lock(&request, lock) ?: call_on_file(file, &request, &reply);

	if (err)
		return err;
	lock->type = reply.lock.type;
	if (lock->type) {
		lock->offset = reply.lock.first;
		lock->length = reply.lock.last < S64_MAX ? reply.lock.last - reply.lock.first + 1 : 0;
	}
	return 0;
}
