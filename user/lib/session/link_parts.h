/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The parts of a link, for this folder only. Each calls only those that are listed after it, and
 * link.c stands above them all.
 */
#ifndef LIB_LINK_PARTS_H
#define LIB_LINK_PARTS_H

#include "file.h"
#include "session.h"

/* dial.c */
void dial_start(struct link *link, u64 now);
void dial_stop(struct link *link, void (*end)(struct endpoint *endpoint));
int dial_run(struct link *link, u64 now, u64 *again);
int dial_progress(struct link *link);

/* dispatch.c */
int link_dispatch(struct link *link);

/* receive.c */
extern const struct endpoint_events link_events;

/* greeting.c */
int link_greet(struct link *link);

/* replay.c */
void link_replay(struct link *link, const struct control_outcome *outcome);

/* reopen.c */
void reopen_fill_request(struct link *link, struct flashnet_file *file,
			 struct control_request *request);
int link_reopen(struct link *link, struct flashnet_file *file);
int link_reopen_for(struct link *link, const struct work *work);

/* size.c */
#define SIZE_HANDLED	1
int size_prepare(struct link *link, struct work *work);
void size_take_notice(struct link *link, const struct control_notice *notice);

/* linger.c */
void link_renew_linger(struct link *link);

/* errand.c */
struct call *errand_add(struct link *link, struct flashnet_file *file, unsigned int op);
void errand_finish(struct link *link, struct work *work);
void errand_free(struct work *work);

#endif /* LIB_LINK_PARTS_H */
