/* SPDX-License-Identifier: GPL-2.0-only */
/* An external fio engine on libflashnet. Its functions return what fio expects of each. */
#ifndef FIO_FLASHNET_ENGINE_H
#define FIO_FLASHNET_ENGINE_H

#include <flashnet.h>

#include "fio.h"

struct engine_options {
	void *owner;		/* fio's; an option at offset 0 would count as unset */
	char *host;
	char *transport;
	char *key_file;
	unsigned int connections;
	unsigned int silence_ms;
	unsigned int reconnect_ms;
	unsigned int coalesce;
};

struct engine {
	struct flashnet_session *session;
	struct flashnet_request *unsent;
	unsigned int unsent_count;
	unsigned int uncommitted;	/* requests queued since fio last committed */
	/* Reaped, and not yet given to fio: from @next_ready up to @ready_end. */
	struct flashnet_completion *ready;
	unsigned int next_ready, ready_end;
	struct io_u **events;		/* what getevents last counted */
};

/* options.c */
extern struct fio_option engine_options[];
int engine_connect(struct thread_data *td, const char *transport,
		   struct flashnet_session **session);
int engine_fail(struct thread_data *td, int err, const char *action);

/* files.c */
int engine_setup(struct thread_data *td);
int engine_open_file(struct thread_data *td, struct fio_file *f);
int engine_close_file(struct thread_data *td, struct fio_file *f);
int engine_unlink_file(struct thread_data *td, struct fio_file *f);

/* engine.c: fio looks this name up. */
extern struct ioengine_ops ioengine;

#endif /* FIO_FLASHNET_ENGINE_H */
