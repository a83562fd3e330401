/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A position in an array of iovecs. It does not know the array's end: its user must stop there. */
#ifndef LIB_CURSOR_H
#define LIB_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

struct cursor {
	const struct iovec *iov;
	size_t skip;		/* bytes of *iov that have been passed */
};

static inline bool run_is_within(struct iovec run, const void *start, size_t length)
{
	uintptr_t offset = (uintptr_t)run.iov_base - (uintptr_t)start;

	return offset <= length && run.iov_len <= length - offset;
}

/* Steps over the next contiguous run, of 1 to @limit bytes, and returns it. */
static inline struct iovec cursor_next(struct cursor *cursor, size_t limit)
{
	struct iovec run;

	while (cursor->skip == cursor->iov->iov_len) {
		cursor->iov++;
		cursor->skip = 0;
	}
	run.iov_base = (char *)cursor->iov->iov_base + cursor->skip;
	run.iov_len = cursor->iov->iov_len - cursor->skip;
	if (run.iov_len > limit)
		run.iov_len = limit;
	cursor->skip += run.iov_len;
	return run;
}

static inline void cursor_advance(struct cursor *cursor, size_t length)
{
	while (length)
		length -= cursor_next(cursor, length).iov_len;
}

static inline void cursor_scatter(struct cursor *cursor, const void *source, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct iovec run = cursor_next(cursor, length - done);

		memcpy(run.iov_base, (const char *)source + done, run.iov_len);
		done += run.iov_len;
	}
}

static inline void cursor_gather(struct cursor *cursor, void *target, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct iovec run = cursor_next(cursor, length - done);

		memcpy((char *)target + done, run.iov_base, run.iov_len);
		done += run.iov_len;
	}
}

#endif /* LIB_CURSOR_H */
