// SPDX-License-Identifier: GPL-2.0-only
/* Bytes that travel in requests and replies, and not by READ and WRITE. */
#include <linux/uio.h>

#include "contigfs.h"
#include "ops.h"

static_assert(FLASHNET_MAX_FETCH <= CONTROL_BATCH_ROOM);

/*
 * Makes the reply describe a small file and hold all of one version of it. After false, the client
 * gets a handle instead, and its READ meets any error that this has met.
 */
bool export_fetch(struct export_call *call, struct file *file)
{
	struct control_attr *attr = &call->reply.file.attr;
	struct inode *inode = file_inode(file);
	loff_t pos = 0;

	if (export_has_range(&call->rights) || i_size_read(inode) > FLASHNET_MAX_FETCH ||
	    export_getattr(&call->rights, &file->f_path, attr) || attr->size > FLASHNET_MAX_FETCH)
		return false;
	/* A client that only reads causes no writes. Nobody else has the file yet. */
	file->f_flags |= O_NOATIME;
	if (kernel_read(file, call->batch, attr->size, &pos) != attr->size ||
	    contigfs_change_counter(inode) != attr->change)
		return false;
	call->reply.tail = (struct control_string){ call->batch, attr->size };
	export_count_bytes(call->export, false, attr->size);
	return true;
}

/* Replies with as much of @value as fits, from the request's cursor on. */
void export_reply_with_piece(struct export_call *call, const void *value, size_t size)
{
	size_t start = min_t(u64, call->request.cursor, size);
	size_t len = min(size - start, CONTROL_BATCH_ROOM);

	memcpy(call->batch, value + start, len);
	call->reply.tail = (struct control_string){ call->batch, len };
	call->reply.total = size;
	call->reply.checksum = crc32c(~0, value, size);
}

int export_op_stage(struct export_call *call)
{
	return conn_stage(call->conn, &call->request);
}

/* A write that stops short has run out of space. As with write(), its first part stays. */
int export_op_append(struct export_call *call)
{
	const struct control_string *data = &call->request.data;
	const struct kvec vector = { (void *)data->data, data->len };
	struct iov_iter iter;
	ssize_t written;
	loff_t pos = 0;

	iov_iter_kvec(&iter, ITER_SOURCE, &vector, 1, data->len);
	written = vfs_iter_write(call->handle->file, &iter, &pos, RWF_APPEND);
	if (written < 0)
		return written;
	export_count_bytes(call->export, true, written);
	return written < data->len ? -ENOSPC : export_describe(call);
}
