// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A link's connections: when to make one, what to do when it is lost, and when to give up. */
#include "link_parts.h"

#define FIRST_BACKOFF_MS	10U
#define MAX_BACKOFF_MS		500U
/* A node that is at its limit drops idle connections, and must not get them back at once. */
#define IDLE_PAUSE_MS		100U
/* A node that is starting may never answer an attempt. Leave time for further ones. */
#define MAX_RECONNECT_WAIT_MS	10000U
/* Even the last attempt needs time to succeed. */
#define MIN_RECONNECT_WAIT_MS	500U
/* A link that has not run for this long checks its connection before it sends anything. */
#define UNWATCHED_MS		100U
/* A link that is reconnecting runs this often, as long as some thread waits on the session. */
#define TICK_MS			500U
/* A transport that has no keepalive of its own is nudged after each such silence. */
#define NUDGE_MS		2000U

void link_init(struct link *link, struct flashnet_session *session, unsigned int index)
{
	link->endpoint.transport = session->transport;
	link->endpoint.events = &link_events;
	link->endpoint.owner = link;
	link->endpoint.epoll_fd = session->epoll_fd;
	link->session = session;
	link->index = index;
	TAILQ_INIT(&link->pending);
	TAILQ_INIT(&link->errands);
	TAILQ_INIT(&link->sent);
	TAILQ_INIT(&link->in_doubt);
	link->sync_buffer = (struct iovec){ &link->sync_byte, 1 };
	link->deadline = NEVER;
	link->nudge_at = NEVER;
	link->give_up_at = NEVER;
}

/*
 * The next RECOVER closes all of a lost connection's handles, so its CLOSEs count as done. A WRITE
 * that has arrived must not be sent again either: it would undo a truncation that followed it.
 */
static void finish_settled(struct link *link, struct work_list *list)
{
	struct work *work, *next;

	for (work = TAILQ_FIRST(list); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->arrived ||
		    (work->type == WORK_CALL && work->call->request.op == FLASHNET_OP_CLOSE))
			work_finish(link, list, work, 0);
	}
}

/* Whether the node may have made a handle that we have not heard of. */
static bool awaits_handle(const struct link *link)
{
	const struct work *work;

	for (work = TAILQ_FIRST(&link->sent); work; work = TAILQ_NEXT(work, entry)) {
		u16 op = work->type == WORK_CALL ? work->call->request.op : 0;

		if (op == FLASHNET_OP_OPEN || op == FLASHNET_OP_CREATE || op == FLASHNET_OP_REOPEN)
			return true;
	}
	return false;
}

static void disconnect(struct link *link)
{
	struct flashnet_file *file;
	struct work *work, *next;

	if (link->endpoint.state)
		link->endpoint.transport->close(&link->endpoint);
	if (link->state == LINK_CONNECTING)
		dial_stop(link, link->endpoint.transport->close);
	else if (link->state == LINK_READY)
		link->doubt_serial = link->serial;
	else if (link->state == LINK_GREETING && link->doubt_serial)
		link->stray_serial = link->serial;
	link->state = LINK_DOWN;
	link->left_files |= awaits_handle(link);
	trails_forget(link);

	TAILQ_CONCAT(&link->sent, &link->errands, entry);
	for (work = TAILQ_FIRST(&link->sent); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		/* A CRC in place fails each time if something else writes to that memory. */
		if (work->type == WORK_READ)
			work->transfer.is_scratch = false;
		if (work->operation)
			TAILQ_INSERT_TAIL(&link->in_doubt, work, entry);
		else if (work->type == WORK_CALL)
			errand_free(work);
	}
	TAILQ_INIT(&link->sent);
	finish_settled(link, &link->in_doubt);
	finish_settled(link, &link->pending);

	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry)) {
		struct link_file *here = file_on(file, link);

		link->left_files |= here->handle != 0;
		here->handle = 0;
		here->needs_trail = false;
	}
}

static void free_works(struct work_list *list)
{
	struct work *work, *next;

	for (work = TAILQ_FIRST(list); work; work = next) {
		struct operation *operation = work->operation;

		next = TAILQ_NEXT(work, entry);
		if (operation && !--operation->unfinished)
			operation_free(operation);
		else if (!operation && work->type == WORK_CALL)
			errand_free(work);
	}
}

void link_disown(struct link *link)
{
	if (link->endpoint.state)
		link->endpoint.transport->disown(&link->endpoint);
	dial_stop(link, link->endpoint.transport->disown);
	trails_forget(link);
	free_works(&link->pending);
	free_works(&link->errands);
	free_works(&link->sent);
	free_works(&link->in_doubt);
}

void link_abandon(struct link *link, int err)
{
	disconnect(link);
	TAILQ_CONCAT(&link->in_doubt, &link->pending, entry);
	while (!TAILQ_EMPTY(&link->in_doubt)) {
		error_set("lost the connection to the node: %s", link->why);
		work_finish(link, &link->in_doubt, TAILQ_FIRST(&link->in_doubt), err);
	}
	link->deadline = NEVER;
	link->give_up_at = NEVER;
}

static bool is_interrupted(const struct work *work)
{
	return work->operation && work->operation->result == -EINTR;
}

static bool holds_interrupted(const struct work_list *list)
{
	const struct work *work = TAILQ_FIRST(list);

	while (work && !is_interrupted(work))
		work = TAILQ_NEXT(work, entry);
	return work;
}

static void finish_interrupted(struct link *link, struct work_list *list)
{
	struct work *work, *next;

	for (work = TAILQ_FIRST(list); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (is_interrupted(work))
			work_finish(link, list, work, -EINTR);
	}
}

/* A request cannot be called back. Only the end of its connection keeps it from its buffer. */
void link_drop_interrupted(struct link *link)
{
	if (!holds_interrupted(&link->sent) && !holds_interrupted(&link->in_doubt) &&
	    !holds_interrupted(&link->pending))
		return;
	disconnect(link);
	finish_interrupted(link, &link->in_doubt);
	finish_interrupted(link, &link->pending);
	link->deadline = NEVER;
	link->give_up_at = NEVER;
}

static bool has_work(const struct link *link)
{
	return !TAILQ_EMPTY(&link->pending) || !TAILQ_EMPTY(&link->in_doubt);
}

/* The node keeps locks and files only for a while, so a link that holds some does not await work. */
static bool needs_connection(const struct link *link)
{
	const struct flashnet_session *session = link->session;

	return has_work(link) || (!link->gave_up && session->linger_ms &&
				  (session->locked_files ||
				   (session->attended && !LIST_EMPTY(&session->files))));
}

static void start_reconnecting(struct link *link, u64 now)
{
	link->give_up_at = now + link->session->reconnect_ms;
	link->backoff_ms = FIRST_BACKOFF_MS;
	link->deadline = has_work(link) ? now : now + IDLE_PAUSE_MS;
}

static void give_up(struct link *link, int err)
{
	link_abandon(link, err);
	link->gave_up = true;
	link->last_export[0] = '\0';
}

/* Ends the connection for the reason in the thread's message, and decides when to try again. */
static void link_fail(struct link *link, int err)
{
	u64 now = clock_now();

	link->error = err;
	snprintf(link->why, sizeof(link->why), "%s", flashnet_last_error());
	disconnect(link);

	if (is_final_error(err)) {
		give_up(link, err);
	} else if (!needs_connection(link)) {
		link_abandon(link, err);
	} else if (link->give_up_at == NEVER) {
		start_reconnecting(link, now);
	} else if (now < link->give_up_at) {
		link->deadline = min(now + link->backoff_ms, link->give_up_at);
		link->backoff_ms = min(2 * link->backoff_ms, MAX_BACKOFF_MS);
	} else {
		give_up(link, err == -EPROTO || err == -ESTALE ? err : -ETIMEDOUT);
	}
}

static u64 silence_deadline(const struct link *link, u64 now)
{
	const struct flashnet_session *session = link->session;
	u32 wait_ms = session->timeout_ms;

	if (link->state == LINK_READY || link->give_up_at == NEVER)
		return now + wait_ms;
	if (link->state == LINK_CONNECTING)
		wait_ms = min(wait_ms, MAX_RECONNECT_WAIT_MS);
	return min(now + wait_ms, max(link->give_up_at, now + MIN_RECONNECT_WAIT_MS));
}

void link_connect(struct link *link)
{
	u64 now = clock_now();

	link->state = LINK_CONNECTING;
	link->credits = 0;
	link->errands_unanswered = 0;
	link->calls_sent = 0;
	link->calls_answered = 0;
	link->reads_sent = 0;
	link->reads_answered = 0;
	link->unproven = 0;
	link->unfenced = NULL;
	link->secret_refused = false;
	link->export_missing = false;
	link->linger_renewed = false;
	link->endpoint.heard = false;
	link->deadline = silence_deadline(link, now);
	link->last_run = now;
	dial_start(link, now);
}

void link_progress(struct link *link)
{
	int err;

	/* Another thread may have closed the connection since the event was reported. */
	if (link->state == LINK_DOWN)
		return;
	if (link->state == LINK_CONNECTING) {
		/* Some RDMA drivers block here. catch_up() must not take that for idle time. */
		u64 before = clock_now();

		err = dial_progress(link);
		link->last_run += clock_now() - before;
	} else {
		err = link->endpoint.transport->progress(&link->endpoint);
	}
	if (err)
		link_fail(link, err);
}

/* The link has not run for @absence, because the caller made no call or no event came. */
static void catch_up(struct link *link, u64 absence)
{
	/* Time in which no attempt could be made does not count against the node. */
	if (link->give_up_at != NEVER && absence > 2 * TICK_MS) {
		link->give_up_at += absence - 2 * TICK_MS;
		if (link->state == LINK_CONNECTING)
			link->deadline += absence - 2 * TICK_MS;
	}

	/*
	 * Find out whether the connection has ended. A change that is sent on it would be in
	 * doubt for good if the node has forgotten the connection by now. If a last reply is
	 * waiting, only a second look sees the end.
	 */
	link_progress(link);
	if (link->endpoint.heard)
		link_progress(link);
}

static void check_silence(struct link *link, u64 now)
{
	/* Answers may have been waiting all along, while the caller made no call. */
	link_progress(link);
	if (link->state == LINK_DOWN || link->endpoint.heard || now < link->deadline)
		return;
	link_fail(link, link->state == LINK_CONNECTING ? fail_silence(link->endpoint.transport) :
			fail(-ETIMEDOUT, "the node does not answer"));
}

static void nudge_if_silent(struct link *link, u64 now)
{
	struct endpoint *endpoint = &link->endpoint;
	bool is_due = now >= link->nudge_at && !endpoint->heard;
	int err;

	if (link->state < LINK_GREETING || (TAILQ_EMPTY(&link->sent) && !endpoint->probing)) {
		link->nudge_at = NEVER;
		return;
	}
	if (is_due || endpoint->heard || link->nudge_at == NEVER)
		link->nudge_at = now + NUDGE_MS;
	err = is_due ? endpoint->transport->nudge(endpoint) : 0;
	if (err)
		link_fail(link, err);
}

u64 link_run(struct link *link, u64 now)
{
	u64 again = NEVER;

	if (now >= link->last_run + UNWATCHED_MS)
		catch_up(link, now - link->last_run);
	link->last_run = max(link->last_run, now);
	if (link->state != LINK_DOWN && !link->endpoint.heard && now >= link->deadline)
		check_silence(link, now);

	if (link->state >= LINK_GREETING) {
		int err = link_dispatch(link);

		if (err)
			link_fail(link, err);
	}

	if (link->endpoint.transport->nudge)
		nudge_if_silent(link, now);

	if (link->state == LINK_DOWN && needs_connection(link)) {
		if (link->give_up_at == NEVER)
			start_reconnecting(link, now);
		if (now >= link->deadline)
			link_connect(link);
	}
	if (link->state == LINK_CONNECTING) {
		int err = dial_run(link, now, &again);

		if (err)
			link_fail(link, err);
	} else if (link->state == LINK_READY && TAILQ_EMPTY(&link->sent) &&
		   !link->endpoint.probing) {
		link->deadline = NEVER;
	} else if (link->state != LINK_DOWN && (link->endpoint.heard || link->deadline == NEVER)) {
		link->deadline = silence_deadline(link, now);
	}
	link->endpoint.heard = false;
	again = min(again, link->nudge_at);
	return min3(again, link->deadline, link->give_up_at == NEVER ? NEVER : now + TICK_MS);
}
