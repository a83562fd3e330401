// SPDX-License-Identifier: GPL-2.0-only
/* Our own SENDs, WRITEs and READs: taken from the user, started and completed in order. */
#include "internal.h"

#define MAX_TAKEN	(2 * IWARP_MAX_READ_DEPTH)
#define KNOWN_FLAGS \
	(IWARP_WORK_FENCE | IWARP_WORK_SOLICITED | IWARP_WORK_INLINE | IWARP_WORK_BUFFER)

/* Some adapters refuse STag 0 even in an empty message. */
#define EMPTY_STAG	1

static void fail_locally(struct iwarp_stream *stream, int error)
{
	struct iwarp_fault fault = { .error = error, .code = IWARP_TERM_LOCAL };

	iwarp_stream_fail(stream, IWARP_BLAME_RECEIVE, &fault, NULL);
}

static struct iwarp_request *blank_request(struct iwarp_queue *queue)
{
	if (!queue->spare)
		queue->spare = kmalloc(sizeof(*queue->spare), GFP_KERNEL);
	if (queue->spare)
		memset(queue->spare, 0, offsetof(struct iwarp_request, work.sge));
	return queue->spare;
}

/* Inserts @request at @link, as the next to start: at the end, or before the one that waits. */
static void enqueue(struct iwarp_queue *queue, struct iwarp_request *request,
		    struct iwarp_request **link)
{
	if (request->work.opcode == IWARP_OP_READ && !request->work.nr_sge)
		request->work.sge[0] = (struct iwarp_sge) { .stag = EMPTY_STAG };
	request->next = *link;
	*link = request;
	if (!request->next)
		queue->newest = request;
	queue->waiting = request;
	queue->spare = NULL;
	queue->nr_taken++;
}

/* Queues the ready-to-receive message: an empty READ or WRITE, after which a responder may send. */
int iwarp_request_rtr(struct iwarp_stream *stream)
{
	struct iwarp_request *request = blank_request(&stream->queue);
	struct iwarp_request **link = &stream->queue.oldest;

	if (!request)
		return -ENOMEM;
	request->internal = true;
	request->work.opcode = stream->terms.rtr == IWARP_RTR_READ ? IWARP_OP_READ : IWARP_OP_WRITE;
	request->work.remote_stag = EMPTY_STAG;
	/* Go before a request that has not started, since that may be waiting for the peer. */
	while (*link != stream->queue.waiting)
		link = &(*link)->next;
	enqueue(&stream->queue, request, link);
	return 0;
}

/*
 * siw sends its MPA reply before it starts to watch its socket. It overlooks what arrives
 * in between until more follows, so send more. A failure to allocate is ignored.
 */
void iwarp_request_repeat_rtr(struct iwarp_stream *stream)
{
	if (stream->terms.rtr == IWARP_RTR_WRITE && !stream->ending)
		iwarp_request_rtr(stream);
}

static enum iwarp_status check(struct iwarp_stream *stream, struct iwarp_work *work)
{
	if (work->flags & ~KNOWN_FLAGS)
		return IWARP_LOCAL_OPERATION;

	switch (work->opcode) {
	case IWARP_OP_SEND:
	case IWARP_OP_SEND_INVALIDATE:
	case IWARP_OP_WRITE:
		return iwarp_work_check(stream, work, RKEY_LOCAL_READ);
	case IWARP_OP_READ:
		if (!stream->terms.ord)
			return IWARP_LOCAL_OPERATION;
		return iwarp_work_check(stream, work, RKEY_LOCAL_WRITE);
	default:
		return IWARP_LOCAL_OPERATION;
	}
}

static void take(struct iwarp_stream *stream)
{
	struct iwarp_queue *queue = &stream->queue;
	struct iwarp_request *request = blank_request(queue);

	if (!request) {
		fail_locally(stream, -ENOMEM);
		return;
	}
	queue->kicked = stream->ops->next_send(stream->context, &request->work);
	if (!queue->kicked)
		return;
	request->status = check(stream, &request->work);
	enqueue(queue, request, queue->oldest ? &queue->newest->next : &queue->oldest);
}

static bool may_start(struct iwarp_stream *stream, const struct iwarp_request *request)
{
	const struct iwarp_queue *queue = &stream->queue;

	/* A bad request lets those before it complete, and then ends the stream. */
	if (unlikely(request->status)) {
		if (request == queue->oldest)
			fail_locally(stream, -EINVAL);
		return false;
	}
	if ((request->work.flags & IWARP_WORK_FENCE) && queue->nr_reading)
		return false;
	return request->work.opcode != IWARP_OP_READ || queue->nr_reading < stream->terms.ord;
}

/* Starts the next request, if there is one that can start. */
struct iwarp_request *iwarp_request_next(struct iwarp_stream *stream)
{
	struct iwarp_queue *queue = &stream->queue;
	struct iwarp_request *request;

	if (!stream->taking)
		return NULL;
	if (!queue->waiting && queue->kicked && queue->nr_taken < MAX_TAKEN)
		take(stream);

	request = queue->waiting;
	if (!request || !may_start(stream, request)) {
		/* A closing stream receives nothing, so it cannot wait for a Read Response. */
		if (stream->ending && ((!request && !queue->kicked) || queue->nr_reading))
			stream->taking = false;
		return NULL;
	}

	queue->waiting = request->next;
	if (request->work.opcode == IWARP_OP_READ) {
		request->msn = ++queue->read_msn;
		queue->nr_reading++;
	}
	return request;
}

/* From here on, a Read Response may complete and free @request. */
void iwarp_request_read_framed(struct iwarp_stream *stream, struct iwarp_request *request)
{
	struct iwarp_queue *queue = &stream->queue;

	if (queue->oldest_read)
		queue->newest_read->next_read = request;
	else
		queue->oldest_read = request;
	queue->newest_read = request;
}

void iwarp_request_read_answered(struct iwarp_stream *stream)
{
	struct iwarp_queue *queue = &stream->queue;

	queue->oldest_read->done = true;
	queue->oldest_read = queue->oldest_read->next_read;
	queue->nr_reading--;
	iwarp_requests_complete(stream);
}

static enum iwarp_status remote_status(u16 code)
{
	switch (iwarp_term_errno(code)) {
	case -ENOKEY:
	case -EACCES:
	case -ERANGE:
		return IWARP_REMOTE_ACCESS;
	case -EREMOTEIO:
		return IWARP_REMOTE_OPERATION;
	default:
		return IWARP_REMOTE_INVALID;
	}
}

/*
 * Picks the request that fails for the peer's Terminate: the READ that it quotes. A SEND
 * or WRITE has usually completed by then, so the oldest incomplete request fails in its
 * place.
 */
void iwarp_request_blame(struct iwarp_stream *stream, const struct iwarp_terminate *terminate)
{
	struct iwarp_request *request = NULL;

	if (terminate->has_segment && terminate->segment.opcode == IWARP_RDMAP_READ_REQUEST) {
		request = stream->queue.oldest_read;
		while (request && request->msn != terminate->segment.msn)
			request = request->next_read;
	}
	if (!request) {
		request = stream->queue.oldest;
		while (request && request->done)
			request = request->next;
	}
	if (request && !request->status)
		request->status = remote_status(terminate->code);
}

static void complete_oldest(struct iwarp_stream *stream, enum iwarp_status status)
{
	struct iwarp_queue *queue = &stream->queue;
	struct iwarp_request *request = queue->oldest;

	queue->oldest = request->next;
	queue->nr_taken--;
	if (!request->internal)
		stream->ops->send_done(stream->context, &request->work, status);
	if (queue->spare)
		kfree(request);
	else
		queue->spare = request;
}

void iwarp_requests_complete(struct iwarp_stream *stream)
{
	struct iwarp_queue *queue = &stream->queue;
	bool was_full = queue->nr_taken >= MAX_TAKEN;

	if (!queue->oldest || !queue->oldest->done)
		return;
	do {
		complete_oldest(stream, IWARP_SUCCESS);
	} while (queue->oldest && queue->oldest->done);

	if (was_full || (queue->waiting && queue->waiting->status))
		iwarp_host_wake(stream);
}

void iwarp_requests_flush(struct iwarp_stream *stream)
{
	struct iwarp_queue *queue = &stream->queue;

	queue->waiting = NULL;
	queue->oldest_read = NULL;
	while (queue->oldest)
		complete_oldest(stream, queue->oldest->status ?: IWARP_FLUSHED);
	kfree(queue->spare);
	queue->spare = NULL;
}
