// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ranges that the node sums or copies, a part at a time, and the naming of a resumed copy. */
#include "job.h"

struct name_op *start_checksum(struct flashnet_file *file, u64 offset, u64 length, u32 crc,
			       struct control_reply *reply)
{
	const struct control_request request = {
		.op = FLASHNET_OP_CHECKSUM,
		.offset = offset,
		.length = length,
		.checksum = crc,
	};

	return start_request(file->session, file, &request, reply, NULL);
}

struct name_op *start_copy(struct flashnet_file *from, u64 from_offset, struct flashnet_file *to,
			   u64 offset, u64 length, struct control_reply *reply)
{
	const struct control_request request = {
		.op = FLASHNET_OP_COPY,
		.offset = offset,
		.length = length,
		.source_offset = from_offset,
	};

	return start_copy_request(from, to, &request, reply);
}

int check_part(const struct control_reply *reply, u64 length)
{
	return reply->length > length ? fail(-EPROTO, "the node went past the end of a range") : 0;
}

/* No file reaches past the largest offset. */
static u64 cut_to_fit(u64 offset, u64 length)
{
	return offset < S64_MAX ? min(length, S64_MAX - offset) : 0;
}

int64_t flashnet_checksum(struct flashnet_file *file, uint64_t offset, uint64_t length,
			  uint32_t *crc)
{
	struct control_reply reply = { .checksum = *crc };
	u64 done = 0;

	length = cut_to_fit(offset, length);
	do {
		int err = name_op_wait(start_checksum(file, offset + done, length - done,
						      reply.checksum, &reply)) ?:
			  check_part(&reply, length - done);

		if (err)
			return err;
		done += reply.length;
	} while (reply.length && done < length);
	*crc = reply.checksum;
	return (s64)done;
}

int64_t flashnet_copy_range(struct flashnet_file *from, uint64_t from_offset,
			    struct flashnet_file *to, uint64_t offset, uint64_t length)
{
	struct control_reply reply = {};
	u64 done = 0;
	int err = from->session == to->session ? file_check_writable(to) :
		  fail(-EXDEV, "the node copies only between the files of one session");

	if (err)
		return err;
	length = cut_to_fit(from_offset, length);
	do {
		err = name_op_wait(start_copy(from, from_offset + done, to, offset + done,
					      length - done, &reply)) ?:
		      check_part(&reply, length - done);
		if (err)
			return err;
		done += reply.length;
	} while (reply.length && done < length);
	return (s64)done;
}

int flashnet_publish_as(struct flashnet_file *file, const char *path,
			const struct flashnet_time *mtime, unsigned int flags)
{
	struct control_request request;
	int err = file_check_writable(file) ?: request_set_publish(&request, file, mtime, flags);

	if (err)
		return err;
	request.flags |= FLASHNET_PUBLISH_MOVE;
	request.path = path_string(path);
	err = name_op_wait(name_op_simple(file->session, file, &request));
	/* Without memory for the new path, the file is merely not found again after a reboot. */
	if (!err)
		file_moved(file, &(struct control_id){}, path);
	return err;
}
