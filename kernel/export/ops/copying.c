// SPDX-License-Identifier: GPL-2.0-only
/* The operations that spare a copy its commits and its traffic: COMMIT, CHECKSUM and COPY. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/sizes.h>

#include "contigfs.h"
#include "ops.h"

/* The most that one COPY does, since the connection's other requests wait behind it. */
#define COPY_STEP	SZ_8M

int export_op_commit(struct export_call *call)
{
	const struct path *root = &call->view.root;
	int err = 0;

	if (!(call->request.flags & FLASHNET_DEFER)) {
		struct file *dir = export_open_directory(root);

		if (IS_ERR(dir))
			return PTR_ERR(dir);
		this_cpu_inc(call->export->counters->rkeys.syncs);
		err = vfs_fsync(dir, 0);
		__fput_sync(dir);
	}
	call->reply.file.verifier = contigfs_write_verifier(d_inode(root->dentry));
	return err;
}

int export_op_checksum(struct export_call *call)
{
	const struct control_request *request = &call->request;
	s64 length;

	if (call->handle->directory)
		return -EISDIR;
	call->reply.checksum = request->checksum;
	length = contigfs_checksum(call->handle->file, request->offset, request->length,
				   &call->reply.checksum);
	if (length < 0)
		return length;
	call->reply.length = length;
	return 0;
}

static ssize_t copy_range(struct file *from, struct file *to, const struct control_request *request)
{
	size_t length = min_t(u64, request->length, COPY_STEP);
	ssize_t copied;

	if (request->offset > S64_MAX || request->source_offset > S64_MAX)
		return -EFBIG;
	/* A client that only reads a file causes no writes to it. */
	scoped_guard(spinlock, &from->f_lock)
		from->f_flags |= O_NOATIME;
	copied = vfs_copy_file_range(from, request->source_offset, to, request->offset, length, 0);
	if (copied != -EXDEV)
		return copied;
	return vfs_copy_file_range(from, request->source_offset, to, request->offset, length,
				   COPY_FILE_SPLICE);
}

/* The source may be in another export: whoever holds its handle could read it just as well. */
int export_op_copy(struct export_call *call)
{
	struct export_handle *source = xa_load(&call->conn->handles, call->request.source);
	ssize_t copied;

	if (!source)
		return -EBADF;
	if (source->directory)
		return -EISDIR;
	if (!export_enter(source->export))
		return -ESTALE;
	copied = copy_range(source->file, call->handle->file, &call->request);
	export_leave(source->export);
	if (copied < 0)
		return copied;
	call->reply.length = copied;
	return export_describe(call);
}
