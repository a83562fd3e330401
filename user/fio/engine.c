// SPDX-License-Identifier: GPL-2.0-only
/*
 * The engine's queue. Requests cost the node less when they arrive together. So while fio is taking
 * completions that have already arrived, the new requests that it makes are held back. They are
 * sent when the engine would have to wait for the network, or when they fill half the queue.
 */
#include "engine.h"

static void engine_cleanup(struct thread_data *td)
{
	struct engine *engine = td->io_ops_data;

	if (!engine)
		return;
	flashnet_disconnect(engine->session);
	free(engine->unsent);
	free(engine->ready);
	free(engine->events);
	free(engine);
	td->io_ops_data = NULL;
}

static int engine_init(struct thread_data *td)
{
	struct engine_options *options = td->eo;
	struct engine *engine;

	if (options->started_job) {
		offload_init(td, options->started_job);
		return 0;
	}
	options->started_job = td;
	engine = calloc(1, sizeof(*engine));
	td->io_ops_data = engine;
	if (engine) {
		engine->unsent = calloc(td->o.iodepth, sizeof(*engine->unsent));
		engine->ready = calloc(td->o.iodepth, sizeof(*engine->ready));
		engine->events = calloc(td->o.iodepth, sizeof(struct io_u *));
	}
	if (!engine || !engine->unsent || !engine->ready || !engine->events)
		return engine_no_memory(td);
	return engine_connect(td, &engine->session);
}

/* Memory that cannot be registered is copied instead. */
static int engine_post_init(struct thread_data *td)
{
	struct engine *engine = td->io_ops_data;

	/* To replay a log in chunks, fio may replace the memory, and does not say so. */
	if (td->orig_buffer && !td->o.read_iolog_chunked &&
	    flashnet_register_buffer(engine->session, td->orig_buffer, td->orig_buffer_size))
		log_info("flashnet: %s; going on with copies\n", flashnet_last_error());
	return 0;
}

/*
 * A trim is a blocking call. It must not overtake earlier requests, so it waits for an empty queue.
 */
static enum fio_q_status trim(struct thread_data *td, struct io_u *io_u)
{
	if (td->cur_depth > 1)
		return FIO_Q_BUSY;
	io_u->error = -flashnet_punch(FILE_ENG_DATA(io_u->file), io_u->offset, io_u->xfer_buflen);
	if (io_u->error)
		engine_fail(td, -(int)io_u->error, "trim");
	io_u_mark_submit(td, 1);
	io_u_mark_complete(td, 1);
	return FIO_Q_COMPLETED;
}

static enum fio_q_status engine_queue(struct thread_data *td, struct io_u *io_u)
{
	struct engine *engine = td->io_ops_data;
	struct flashnet_request request = { .file = FILE_ENG_DATA(io_u->file), .context = io_u };

	fio_ro_check(td, io_u);
	if (ddir_sync(io_u->ddir)) {
		request.opcode = FLASHNET_SYNC;
	} else if (io_u->ddir == DDIR_READ || io_u->ddir == DDIR_WRITE) {
		request.opcode = io_u->ddir == DDIR_READ ? FLASHNET_READ : FLASHNET_WRITE;
		request.offset = io_u->offset;
		request.buffer = io_u->xfer_buf;
		request.length = io_u->xfer_buflen;
		if (io_u->ddir == DDIR_WRITE && td->o.sync_io)
			request.flags = FLASHNET_DURABLE;
	} else {
		return trim(td, io_u);
	}
	engine->unsent[engine->unsent_count++] = request;
	engine->uncommitted++;
	return FIO_Q_QUEUED;
}

static int submit(struct engine *engine)
{
	unsigned int sent = 0;
	int taken = 0;

	while (sent < engine->unsent_count && taken >= 0) {
		taken = flashnet_submit(engine->session, engine->unsent + sent,
					engine->unsent_count - sent);
		if (taken < 0)
			log_err("flashnet: %s\n", flashnet_last_error());
		else
			sent += taken;
	}
	engine->unsent_count = 0;
	return taken < 0 ? taken : 0;
}

static int engine_commit(struct thread_data *td)
{
	const struct engine_options *options = td->eo;
	struct engine *engine = td->io_ops_data;

	if (engine->uncommitted)
		io_u_mark_submit(td, engine->uncommitted);
	engine->uncommitted = 0;
	if (options->coalesce && 2 * engine->unsent_count < td->o.iodepth)
		return 0;
	return submit(engine);
}

/* Waits until @least more completions are ready, or for @timeout_ms. */
static void reap(struct thread_data *td, unsigned int least, int timeout_ms)
{
	struct engine *engine = td->io_ops_data;
	unsigned int held = engine->ready_end - engine->next_ready;
	bool failed = false;
	int count;

	memmove(engine->ready, engine->ready + engine->next_ready, held * sizeof(*engine->ready));
	count = flashnet_reap(engine->session, engine->ready + held, least, td->o.iodepth - held,
			      timeout_ms);
	for (int i = 0; i < count; i++)
		failed |= engine->ready[held + i].result < 0;
	if (failed)
		log_err("flashnet: %s\n", flashnet_last_error());
	count = max(count, 0);
	engine->next_ready = 0;
	engine->ready_end = held + count;
}

static int engine_getevents(struct thread_data *td, unsigned int least, unsigned int most,
			    const struct timespec *timeout)
{
	int timeout_ms = timeout ? (int)(timeout->tv_sec * 1000 + timeout->tv_nsec / 1000000) : -1;
	struct engine *engine = td->io_ops_data;
	unsigned int held = engine->ready_end - engine->next_ready, count;

	if (held < max(least, 1U)) {
		int err = submit(engine);

		if (err)
			return err;
		reap(td, least > held ? least - held : 0, timeout_ms);
	}

	count = min(engine->ready_end - engine->next_ready, most);
	for (unsigned int i = 0; i < count; i++) {
		const struct flashnet_completion *completion = &engine->ready[engine->next_ready++];
		struct io_u *io_u = completion->context;

		if (completion->result < 0)
			io_u->error = -completion->result;
		else if (ddir_rw(io_u->ddir))
			io_u->resid = io_u->xfer_buflen - completion->result;
		engine->events[i] = io_u;
	}
	return (int)count;
}

static struct io_u *engine_event(struct thread_data *td, int index)
{
	struct engine *engine = td->io_ops_data;

	return engine->events[index];
}

struct ioengine_ops ioengine = {
	.name			= "flashnet",
	.version		= FIO_IOOPS_VERSION,
	.flags			= FIO_DISKLESSIO | FIO_NODISKUTIL,
	.setup			= engine_setup,
	.init			= engine_init,
	.post_init		= engine_post_init,
	.cleanup		= engine_cleanup,
	.open_file		= engine_open_file,
	.close_file		= engine_close_file,
	.unlink_file		= engine_unlink_file,
	.queue			= engine_queue,
	.commit			= engine_commit,
	.getevents		= engine_getevents,
	.event			= engine_event,
	.options		= engine_options,
	.option_struct_size	= sizeof(struct engine_options),
};
