// SPDX-License-Identifier: GPL-2.0-only
/* The operations that spare a copy its commits and its traffic: COMMIT, CHECKSUM and COPY. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/splice.h>

#include "contigfs.h"
#include "ops.h"

/* The most that one COPY does, since the connection's other requests wait behind it. */
#define COPY_STEP	SZ_8M
#define COPY_PIECE	((size_t)SZ_1M)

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
	/* The sum of one byte tells that byte. */
	if (!export_covers_bytes(&call->rights, request->offset, request->length))
		return FLASHNET_ERR_NOT_GRANTED;
	call->reply.checksum = request->checksum;
	length = contigfs_checksum(call->handle->file, request->offset, request->length,
				   &call->reply.checksum);
	if (length < 0)
		return length;
	call->reply.length = length;
	return 0;
}

/* Goes by the whole of the request, since its later steps would read what this one writes. */
static int check_copy(struct file *from, struct file *to, const struct control_request *request)
{
	u64 size = i_size_read(file_inode(from));
	u64 length = min(request->length, size - min(size, request->source_offset));

	if (request->offset > S64_MAX - COPY_STEP || request->source_offset > S64_MAX - COPY_STEP)
		return -EFBIG;
	if (IS_APPEND(file_inode(to)))
		return -EPERM;
	return file_inode(from) == file_inode(to) &&
	       abs_diff(request->offset, request->source_offset) < length ? -EINVAL : 0;
}

/* Starts to write each piece out at once, so that the export's memory can always be reclaimed. */
static ssize_t copy_pieces(struct file *from, loff_t in, struct file *to, loff_t out, size_t length)
{
	size_t copied = 0;

	while (copied < length) {
		ssize_t more = splice_file_range(from, &in, to, &out, min(length - copied, COPY_PIECE));

		if (more <= 0)
			return copied ?: more;
		filemap_fdatawrite_range(to->f_mapping, out - more, out - 1);
		copied += more;
	}
	return copied;
}

static ssize_t copy_range(struct file *from, struct file *to, const struct control_request *request)
{
	ssize_t result = check_copy(from, to, request);

	if (result)
		return result;
	/* A client that only reads a file causes no writes to it. */
	scoped_guard(spinlock, &from->f_lock)
		from->f_flags |= O_NOATIME;
	/* vfs_copy_file_range() would let a freeze in between its pieces, and sleep until the thaw. */
	if (!file_start_write_trylock(to))
		return CALL_LATER;
	result = copy_pieces(from, request->source_offset, to, request->offset,
			     min_t(u64, request->length, COPY_STEP));
	file_end_write(to);
	if (result > 0)
		fsnotify_modify(to);
	return result;
}

static bool is_granted(const struct export_call *call, const struct export_handle *source)
{
	const struct control_request *request = &call->request;
	const struct export_rights from = { .grant = source->grant };

	return export_covers_bytes(&from, request->source_offset, request->length) &&
	       export_covers_bytes(&call->rights, request->offset, request->length) &&
	       !export_grows_past_grant(call);
}

/* The source may be in another export: whoever holds its handle could read it just as well. */
int export_op_copy(struct export_call *call)
{
	struct export_handle *source = xa_load(&call->conn->handles, call->request.source);
	ssize_t copied = CALL_LATER;

	if (!source)
		return -EBADF;
	if (source->directory)
		return -EISDIR;
	if (!is_granted(call, source))
		return FLASHNET_ERR_NOT_GRANTED;
	if (!export_enter(source->export))
		return -ESTALE;
	if (source->export == call->export || !export_share_holds_back(call, source->export))
		copied = copy_range(source->file, call->handle->file, &call->request);
	export_charge(source->export, max(copied, 0L));
	export_leave(source->export);
	if (copied < 0)
		return copied;
	export_charge(call->export, copied);
	call->reply.length = copied;
	return export_describe(call);
}
