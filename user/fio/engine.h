/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An external fio engine on libflashnet. Each job has a session of its own, and each of fio's
 * requests becomes one of the library's (engine.c). fio assumes local files in many places, so the
 * rest of the engine does that work on the node instead: job.c checks and lists directories,
 * layout.c creates and fills files, and files.c opens and removes them.
 *
 * Functions return what fio expects of each, which is mostly 0, or 1 for a failure.
 */
#ifndef FIO_FLASHNET_ENGINE_H
#define FIO_FLASHNET_ENGINE_H

#include <flashnet.h>

#include "fio.h"

#define OPTION_ORDER	"give --ioengine before it on the command line, even with a job file"

struct engine_options {
	struct thread_data *parsed_job;	/* fio sets this while it parses */
	struct thread_data *started_job; /* offload threads find their job here */
	char *host;
	char *transport;
	char *key_file;
	unsigned int connections;
	unsigned int silence_ms;
	unsigned int reconnect_ms;
	unsigned int coalesce;
	unsigned int plaintext;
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
	unsigned int pre_read_files;
};

/* A path as libflashnet takes it. */
struct remote_path {
	char text[PATH_MAX];
};

/* options.c */
extern struct fio_option engine_options[];
int engine_refuse_unsupported(struct thread_data *td);

/*
 * fail.c. Each of these prints a message, marks the job as failed and returns 1, as fio expects.
 * engine_fail() takes its message from the library call that has just failed.
 */
int engine_fail(struct thread_data *td, int err, const char *action);
int engine_refuse(struct thread_data *td, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int engine_no_memory(struct thread_data *td);

/* host.c */
int engine_check_options(struct thread_data *td);
int engine_connect(struct thread_data *td, struct flashnet_session **session);
int remote_path(struct thread_data *td, const char *name, struct remote_path *path);

/* job.c */
void engine_review_later(struct thread_data *td);

/* layout.c */
int engine_setup(struct thread_data *td);

/* files.c */
int engine_open_file(struct thread_data *td, struct fio_file *f);
int engine_close_file(struct thread_data *td, struct fio_file *f);
int engine_unlink_file(struct thread_data *td, struct fio_file *f);
unsigned int masked_mode(unsigned int mode);
/* These two return what the library does. The first follows a symbolic link to a file. */
int stat_target(struct flashnet_session *session, const char *path, struct flashnet_stat *stat);
int open_or_create(struct flashnet_session *session, const char *path, bool write, bool create,
		   unsigned int mode, struct flashnet_file **file);

/* offload.c */
void offload_init(struct thread_data *td, struct thread_data *job);

/* engine.c: fio looks this name up. */
extern struct ioengine_ops ioengine;

#endif /* FIO_FLASHNET_ENGINE_H */
