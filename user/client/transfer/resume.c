// SPDX-License-Identifier: GPL-2.0-only
/* Finds the ranges of a file that a copy has to send: its data, less what a partial has of it. */
#include <isa-l/crc64.h>

#include "transfer.h"

/* A partial is compared, and sent again, in pieces of this size. */
#define SEGMENT_SIZE	((uint64_t)2 << 20)

static int next_local_data(int fd, uint64_t size, uint64_t *offset, uint64_t *end)
{
	off_t data = lseek(fd, (off_t)*offset, SEEK_DATA), hole;

	if (data < 0 && errno == ENXIO)
		return 0;
	data = MAX(data, (off_t)*offset);
	hole = lseek(fd, data, SEEK_HOLE);
	*offset = data;
	*end = hole > data ? MIN(hole, size) : size;
	return *offset < size;
}

/* Finds the first range of data from *@offset on, and before @size. Returns 1, 0 or an error. */
int open_file_next_data(const struct open_file *file, uint64_t size, uint64_t *offset,
			uint64_t *end)
{
	struct flashnet_extent extent;
	int count;

	if (*offset >= size)
		return 0;
	if (!file->file)
		return next_local_data(file->fd, size, offset, end);
	count = flashnet_extents(file->file, *offset, &extent, 1);
	if (count <= 0)
		return worker_check(file->worker, count);
	*offset = extent.offset;
	*end = MIN(extent.offset + extent.length, size);
	return *offset < size;
}

bool node_can_resume(struct flashnet_file *file)
{
	return !flashnet_checksum(file, 0, 0, &(uint32_t){ 0 });
}

/* A local file has no change counter, but its change time serves. Its device may be renumbered. */
uint64_t version_of(const struct flashnet_stat *stat)
{
	const uint64_t fields[] = {
		stat->inode, stat->generation, stat->size, stat->mode, stat->change,
		stat->mtime_sec, stat->mtime_nsec,
		stat->change ? stat->volume : stat->ctime.sec, stat->change ? 0 : stat->ctime.nsec,
	};

	return crc64_ecma_refl(0, (const unsigned char *)fields, sizeof(fields));
}

/* Returns the length that the file has of the range. */
static int64_t sum_range(const struct open_file *file, uint64_t offset, uint64_t length,
			 uint32_t *crc)
{
	int64_t result;

	if (!file->file)
		return local_sum(file->worker, file->fd, file->name, (off_t)offset, length, crc);
	result = flashnet_checksum(file->file, offset, length, crc);
	return result < 0 ? worker_check(file->worker, (int)result) : result;
}

/* Returns 1 if the two differ, 0 if they do not, or an error. */
static int compare_range(const struct open_file *partial, const struct open_file *source,
			 uint64_t offset, uint64_t length)
{
	uint32_t wanted = 0, found = 0;
	int64_t result = sum_range(source, offset, length, &wanted);

	if (result < 0)
		return (int)result;
	result = sum_range(partial, offset, length, &found);
	if (result < 0 && result != -EIO)
		return (int)result;
	return result != length || found != wanted;
}

/* @size is that of the source. Call leftover_forget() even if this fails. */
int leftover_examine(struct leftover *leftover, const struct open_file *partial,
		     const struct open_file *source, uint64_t size)
{
	uint64_t offset = 0, end = 0;
	int result;

	while ((result = open_file_next_data(partial, size, &offset, &end)) > 0)
		offset = end;
	leftover->end = MIN(roundup(MIN(offset, end), SEGMENT_SIZE), size);
	leftover->differs = must(calloc(leftover->end / SEGMENT_SIZE + 1, sizeof(bool)));
	for (offset = 0; offset < leftover->end && result >= 0; offset += SEGMENT_SIZE) {
		result = interrupt_check(partial->worker) ?:
			 compare_range(partial, source, offset, MIN(SEGMENT_SIZE, size - offset));
		leftover->differs[offset / SEGMENT_SIZE] = result;
	}
	return MIN(result, 0);
}

void leftover_forget(struct leftover *leftover)
{
	free(leftover->differs);
	*leftover = (struct leftover){};
}

/*
 * Calls @send for what is missing, in order. A segment that differs is sent with its holes. To
 * punch those instead could destroy what another command is writing into the same partial.
 */
int send_missing(const struct leftover *leftover, const struct open_file *source,
		 const struct flashnet_stat *stat, range_sender *send, void *context)
{
	uint64_t offset, end;
	int result = 0;

	for (offset = 0; offset < leftover->end && !result; offset += SEGMENT_SIZE)
		if (leftover->differs[offset / SEGMENT_SIZE])
			result = send(context, offset, MIN(offset + SEGMENT_SIZE, leftover->end));
	if (result)
		return result;
	if (source->file && stat->allocated >= stat->size)
		return send(context, leftover->end, stat->size);

	for (offset = leftover->end; !result; offset = end) {
		result = open_file_next_data(source, stat->size, &offset, &end);
		if (result <= 0)
			break;
		result = send(context, offset, end);
	}
	return result;
}
