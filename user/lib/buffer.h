/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the rest of the library needs of registered buffers. All but one need the session's lock. */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include "session/session.h"

/* Returns a registered dma-buf that has some of @run, or NULL. */
const struct buffer *buffer_find_dmabuf(const struct flashnet_session *session, struct iovec run);
/* Fails if a call that copies its bytes has been given some of a dma-buf. */
int buffer_refuse_dmabuf(const struct flashnet_session *session, const void *start, size_t length);
/* The same, and takes the lock. */
int buffer_check_copyable(struct flashnet_session *session, const void *start, size_t length);
/* Frees one that no link and no list needs any more. */
void buffer_free(struct flashnet_session *session, struct registered_buffer *buffer);

#endif /* LIB_BUFFER_H */
