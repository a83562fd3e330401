// SPDX-License-Identifier: GPL-2.0-only
/*
 * With io_submit_mode=offload, fio gives each request to one of iodepth threads, and each thread an
 * engine of its own. The files are the job's, so these make blocking calls on the job's session.
 */
#include "engine.h"

static ssize_t perform(struct thread_data *td, struct io_u *io_u)
{
	struct flashnet_file *file = FILE_ENG_DATA(io_u->file);
	ssize_t result;

	switch (io_u->ddir) {
	case DDIR_READ:
		return flashnet_pread(file, io_u->xfer_buf, io_u->xfer_buflen, io_u->offset);
	case DDIR_WRITE:
		result = flashnet_pwrite(file, io_u->xfer_buf, io_u->xfer_buflen, io_u->offset);
		return result < 0 || !td->o.sync_io ? result : flashnet_sync(file) ?: result;
	case DDIR_TRIM:
		return flashnet_punch(file, io_u->offset, io_u->xfer_buflen) ?:
		       (ssize_t)io_u->xfer_buflen;
	default:
		return flashnet_sync(file);
	}
}

static enum fio_q_status offload_queue(struct thread_data *td, struct io_u *io_u)
{
	ssize_t result;

	fio_ro_check(td, io_u);
	result = perform(td, io_u);
	if (td->o.fill_device && (result == -ENOSPC || result == -EDQUOT)) {
		/*
		 * fio accepts a full device from only one thread, so end the job without an error.
		 */
		fio_mark_td_terminate(td->parent);
		io_u->xfer_buflen = 0;
	} else if (result < 0) {
		io_u->error = -result;
		engine_fail(td, (int)result, "offload");
	} else if (ddir_rw(io_u->ddir)) {
		io_u->resid = io_u->xfer_buflen - result;
	}
	return FIO_Q_COMPLETED;
}

/*
 * The job removes its files itself. Without this hook, fio would remove local files of the same
 * names.
 */
static int offload_unlink_file(struct thread_data *td, struct fio_file *f)
{
	return 0;
}

static struct ioengine_ops offload_engine = {
	.name			= "flashnet",
	.version		= FIO_IOOPS_VERSION,
	.flags			= FIO_SYNCIO | FIO_DISKLESSIO | FIO_NODISKUTIL,
	.queue			= offload_queue,
	.unlink_file		= offload_unlink_file,
	.options		= engine_options,
	.option_struct_size	= sizeof(struct engine_options),
};

/* fio 3.33 hangs if a thread reports for work before the job has given it its first flags. */
static void await_flags(struct submit_worker *worker)
{
	for (bool given = false; !given; usleep(1000)) {
		pthread_mutex_lock(&worker->lock);
		given = worker->flags;
		pthread_mutex_unlock(&worker->lock);
	}
}

/* @td is one of the threads of @job. */
void offload_init(struct thread_data *td, struct thread_data *job)
{
	struct submit_worker *worker = job->io_wq.workers;

	while (worker->priv != td)
		worker++;
	await_flags(worker);
	td->io_ops = &offload_engine;
	td_set_ioengine_flags(td);
}
