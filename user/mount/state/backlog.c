// SPDX-License-Identifier: GPL-2.0-only
/* Gathers writes, sends them, syncs them, and sends them again if the node has lost them. */
#include "backlog.h"

/* So much is gathered before it is sent. A write counts as a block at least. */
#define GATHER_BYTES	SZ_1M
#define PIECE_PARTS	256
/* A sync starts unasked after this much, or this long. */
#define SYNC_BYTES	SZ_16M
#define SYNC_DELAY_MS	2000
#define MAX_ATTEMPTS	4

/* Adjacent writes, or appends in a row, that travel as one. They all lie in one slab. */
struct piece {
	TAILQ_ENTRY(piece) entry;
	struct task task;
	struct shared *shared;
	struct slab *slab;
	u64 change;			/* the latest that it holds */
	u64 offset;
	size_t length;
	bool is_append;
	unsigned int part_count;
	struct iovec *parts;
};

static LIST_HEAD(, shared) listed = LIST_HEAD_INITIALIZER(listed);
static struct job_queue throttled = TAILQ_HEAD_INITIALIZER(throttled);

static void piece_done(struct task *task, s64 result);
static void sync_done(struct task *task, s64 result);

static void note_trouble(struct backlog *backlog, int err)
{
	/* A loss can be mended, so it must not hide a failure that cannot. */
	if (!backlog->trouble || backlog->trouble == -EIO)
		backlog->trouble = err;
}

static int send_append(struct piece *piece)
{
	static char bytes[FLASHNET_MAX_DATA];
	const struct control_request request = {
		.op = FLASHNET_OP_APPEND,
		.data = { bytes, piece->length },
	};
	char *end = bytes;

	for (unsigned int i = 0; i < piece->part_count; i++)
		end = mempcpy(end, piece->parts[i].iov_base, piece->parts[i].iov_len);
	return task_await(&piece->task,
			  start_request(state.session, piece->shared->writer, &request, NULL, NULL));
}

static int send_write(struct piece *piece)
{
	return task_submit(&piece->task, (struct flashnet_request){
		.opcode = FLASHNET_WRITEV,
		.file = piece->shared->writer,
		.offset = piece->offset,
		.buffer = piece->parts,
		.length = piece->part_count,
	});
}

static void send_pieces(struct shared *shared)
{
	struct backlog *backlog = &shared->backlog;

	while (backlog->unsent && !backlog->trouble) {
		struct piece *piece = backlog->unsent;
		int err = piece->is_append ? send_append(piece) : send_write(piece);

		if (err)
			note_trouble(backlog, err);
		else
			backlog->in_flight++;
		backlog->unsent = TAILQ_NEXT(piece, entry);
		backlog->unsent_bytes = 0;
		/* The node has answered earlier requests without these bytes. */
		shared->inode->as_of = ++state.events;
	}
}

/* Its result counts for the changes up to @covered. */
static void start_sync(struct shared *shared, u64 covered)
{
	struct backlog *backlog = &shared->backlog;
	int err;

	backlog->sync.done = sync_done;
	err = task_submit(&backlog->sync, (struct flashnet_request){
		.opcode = FLASHNET_SYNC,
		.file = shared->writer,
	});
	if (err) {
		note_trouble(backlog, err);
		return;
	}
	backlog->in_flight++;
	backlog->is_syncing = true;
	backlog->syncing = covered;
	backlog->bytes_since_sync = 0;
	backlog->due_at = state.now + SYNC_DELAY_MS;
}

static void free_pieces(struct backlog *backlog, u64 up_to)
{
	struct piece *piece, *next;

	backlog->end = 0;
	for (piece = TAILQ_FIRST(&backlog->pieces); piece && piece->change <= up_to; piece = next) {
		next = TAILQ_NEXT(piece, entry);
		TAILQ_REMOVE(&backlog->pieces, piece, entry);
		slab_put(piece->slab);
		free(piece->parts);
		free(piece);
	}
	for (; piece; piece = TAILQ_NEXT(piece, entry))
		if (!piece->is_append && piece->change > backlog->unrepeatable)
			backlog->end = max(backlog->end, piece->offset + piece->length);
	backlog->synced = max(backlog->synced, up_to);
	backlog->arrived = max(backlog->arrived, up_to);
	if (inbox_bytes() < INBOX_FULL)
		jobs_wake_all(&throttled);
}

static void report_failure(struct shared *shared, int err)
{
	struct inode *inode = shared->inode;
	struct opening *opening;
	bool has_writer = false;
	struct job *job;

	report("%s: writes to '%s' (inode %llu) have failed: %s", settings.directory,
	       inode->name.text ?: "", (unsigned long long)inode->attr.id.inode,
	       err == -ENOLCK ? "the node has lost a lock on it" : strerror(errno_for_programs(err)));
	for (opening = LIST_FIRST(&shared->openings); opening; opening = LIST_NEXT(opening, entry)) {
		opening->error = err;
		opening->write_was_refused = false;
		opening->error_was_told = !opening->syncs_on_close;
		has_writer |= opening->syncs_on_close;
	}
	for (job = TAILQ_FIRST(&shared->backlog.waiters); job; job = TAILQ_NEXT(job, in_queue))
		job->failure = err;
	state.failed_files++;
	if (!has_writer)
		inode->write_error = err;
	if (shared->backlog.creation > shared->backlog.synced)
		shared->backlog.creation_error = err;
}

static void give_up(struct shared *shared, int err)
{
	struct backlog *backlog = &shared->backlog;

	report_failure(shared, err);
	backlog->unsent = NULL;
	backlog->unsent_bytes = 0;
	backlog->attempts = 0;
	free_pieces(backlog, backlog->latest);
	attributes_expire(shared->inode);
	contents_changed(shared->inode);
	attributes_push(shared->inode);
	/* A loss that the library has yet to report is part of this failure, and not of the next. */
	start_sync(shared, 0);
	backlog->trouble = 0;
}

static void mend(struct shared *shared)
{
	struct backlog *backlog = &shared->backlog;
	int err = backlog->trouble;

	backlog->trouble = 0;
	backlog->resends++;
	extents_drop(&shared->extents);
	if (err != -EIO || backlog->unrepeatable > backlog->synced ||
	    ++backlog->attempts > MAX_ATTEMPTS) {
		give_up(shared, err);
		return;
	}
	backlog->unsent = TAILQ_FIRST(&backlog->pieces);
	backlog->arrived = backlog->synced;
	backlog->sync_wanted = ++backlog->latest;
}

static bool is_satisfied(const struct backlog *backlog, const struct job *job)
{
	if (job->wait == UNTIL_SENT)
		return !backlog->trouble;
	return job->awaited_change <= (job->wait == UNTIL_ARRIVED ? backlog->arrived :
								    backlog->synced);
}

static void wake_waiters(struct shared *shared)
{
	struct backlog *backlog = &shared->backlog;
	struct job *job, *next;

	for (job = TAILQ_FIRST(&backlog->waiters); job; job = next) {
		next = TAILQ_NEXT(job, in_queue);
		if (is_satisfied(backlog, job))
			job_wake(&backlog->waiters, job);
	}
}

/* Starts what is due. @shared may be freed, unless the caller has a reference. */
static void advance(struct shared *shared)
{
	struct backlog *backlog = &shared->backlog;

	do {
		if (backlog->trouble && !backlog->in_flight)
			mend(shared);
		if (backlog->sync_wanted > backlog->synced && !backlog->is_syncing) {
			send_pieces(shared);
			if (!backlog->trouble)
				start_sync(shared, backlog->latest);
		}
	} while (backlog->trouble && !backlog->in_flight);
	wake_waiters(shared);

	if (backlog->is_listed && backlog->synced == backlog->latest && !backlog->in_flight) {
		backlog->is_listed = false;
		LIST_REMOVE(shared, backlog.entry);
		shared_put(shared);
	}
}

static void piece_done(struct task *task, s64 result)
{
	struct piece *piece = container_of(task, struct piece, task);
	struct backlog *backlog = &piece->shared->backlog;

	backlog->in_flight--;
	if (result < 0)
		note_trouble(backlog, (int)result);
	else if (!backlog->trouble)
		backlog->arrived = max(backlog->arrived, piece->change);
	advance(piece->shared);
}

/* The library answers a file's sync after all that was sent before it, so no piece is in flight. */
static void sync_done(struct task *task, s64 result)
{
	struct shared *shared = container_of(task, struct shared, backlog.sync);
	struct backlog *backlog = &shared->backlog;

	backlog->in_flight--;
	backlog->is_syncing = false;
	if (backlog->syncing && result < 0) {
		note_trouble(backlog, (int)result);
	} else if (backlog->syncing && !backlog->trouble) {
		backlog->attempts = 0;
		free_pieces(backlog, backlog->syncing);
	}
	advance(shared);
}

static u64 add_change(struct shared *shared)
{
	struct backlog *backlog = &shared->backlog;

	if (!backlog->is_listed) {
		backlog->is_listed = true;
		backlog->due_at = state.now + SYNC_DELAY_MS;
		shared_get(shared);
		LIST_INSERT_HEAD(&listed, shared, backlog.entry);
	}
	tick_within(TICK_MS);
	return ++backlog->latest;
}

static void want_sync(struct shared *shared)
{
	shared->backlog.sync_wanted = shared->backlog.latest;
	advance(shared);
}

bool backlogs_sync(void)
{
	struct shared *shared, *next;

	for (shared = LIST_FIRST(&listed); shared; shared = next) {
		next = LIST_NEXT(shared, backlog.entry);
		want_sync(shared);
	}
	return !LIST_EMPTY(&listed);
}

static bool continues(const struct piece *last, const struct piece *new)
{
	if (last->slab != new->slab || last->is_append != new->is_append ||
	    last->part_count == PIECE_PARTS)
		return false;
	return new->is_append ? last->length + new->length <= FLASHNET_MAX_DATA :
				last->offset + last->length == new->offset;
}

static void add_piece(struct shared *shared, const struct piece *new, const char *bytes)
{
	struct backlog *backlog = &shared->backlog;
	struct piece *piece = TAILQ_LAST(&backlog->pieces, piece_list);

	if (!backlog->unsent || !continues(piece, new)) {
		piece = must(malloc(sizeof(*piece)));
		*piece = (struct piece){
			.task.done = piece_done,
			.shared = shared,
			.slab = slab_get(new->slab),
			.offset = new->offset,
			.is_append = new->is_append,
		};
		TAILQ_INSERT_TAIL(&backlog->pieces, piece, entry);
		backlog->unsent = backlog->unsent ?: piece;
	}
	piece->parts = must(reallocarray(piece->parts, piece->part_count + 1, sizeof(struct iovec)));
	piece->parts[piece->part_count++] = (struct iovec){ (void *)bytes, new->length };
	piece->length += new->length;
	piece->change = add_change(shared);
	backlog->unsent_bytes += max_t(size_t, new->length, SZ_4K);
	backlog->bytes_since_sync += new->length;
}

static void after_write(struct shared *shared, struct slab *slab)
{
	struct backlog *backlog = &shared->backlog;

	slab_put(slab);
	contents_written(shared->inode);
	shared->inode->written = true;
	if (backlog->unsent_bytes >= GATHER_BYTES)
		send_pieces(shared);
	if (inbox_bytes() >= INBOX_FULL ||
	    (inbox_bytes() >= INBOX_PRESSED && !backlog->is_syncing))
		backlogs_sync();
	else if (backlog->bytes_since_sync >= SYNC_BYTES)
		want_sync(shared);
	else
		advance(shared);
}

void backlog_write(struct shared *shared, const char *bytes, size_t length, u64 offset)
{
	const struct piece new = {
		.slab = inbox_keep(bytes + length),
		.offset = offset,
		.length = length,
	};
	struct control_attr *attr = &shared->inode->attr;

	add_piece(shared, &new, bytes);
	shared->backlog.end = max(shared->backlog.end, offset + length);
	attr->size = max(attr->size, offset + length);
	shared->inode->told_size = max(shared->inode->told_size, offset + length);
	after_write(shared, new.slab);
}

void backlog_append(struct shared *shared, const char *bytes, size_t length)
{
	struct piece new = { .slab = inbox_keep(bytes + length), .is_append = true };

	for (size_t at = 0; at < length; at += new.length) {
		new.length = min_t(size_t, length - at, FLASHNET_MAX_DATA);
		add_piece(shared, &new, bytes + at);
	}
	shared->backlog.unrepeatable = shared->backlog.latest;
	/* Only the node knows where the bytes go. */
	shared->inode->attr.size += length;
	shared->inode->told_size += length;
	attributes_expire(shared->inode);
	after_write(shared, new.slab);
}

void backlog_note_change(struct shared *shared)
{
	shared->backlog.unrepeatable = add_change(shared);
	shared->backlog.end = 0;
}

void backlog_note_creation(struct shared *shared)
{
	shared->backlog.creation = add_change(shared);
}

/* More may have been written while the job waited its turn. */
static void send_first(struct job *job, int result)
{
	backlog_then(job, UNTIL_SENT, job->after_sending);
}

void backlog_then(struct job *job, enum job_wait wait, job_step *next)
{
	struct shared *shared = job->shared;

	if (!shared || !shared->backlog.is_listed) {
		next(job, 0);
		return;
	}
	job->wait = wait;
	job->awaited_change = shared->backlog.latest;
	send_pieces(shared);
	if (wait == UNTIL_SYNCED)
		shared->backlog.sync_wanted = job->awaited_change;
	advance(shared);

	job->after_sending = next;
	if (is_satisfied(&shared->backlog, job))
		next(job, 0);
	else
		job_wait_on(&shared->backlog.waiters, job, wait == UNTIL_SENT ? send_first : next);
}

void backlog_throttle(struct job *job, job_step *next)
{
	if (inbox_bytes() < INBOX_FULL)
		next(job, 0);
	else
		job_wait_on(&throttled, job, next);
}

bool backlog_was_missing(struct shared *shared, unsigned int resends)
{
	struct backlog *backlog = &shared->backlog;

	if (backlog->synced < backlog->latest && !backlog->trouble && !backlog->attempts &&
	    file_has_lost_writes(shared->writer)) {
		note_trouble(backlog, -EIO);
		advance(shared);
	}
	return backlog->trouble || backlog->resends != resends;
}

struct shared *backlog_find_creation(u64 opened_by)
{
	struct shared *shared = LIST_FIRST(&listed);

	while (shared && (shared->backlog.creation <= shared->backlog.synced ||
			  shared->opened_at > opened_by))
		shared = LIST_NEXT(shared, backlog.entry);
	return shared;
}

void backlogs_tick(void)
{
	struct shared *shared, *next;

	for (shared = LIST_FIRST(&listed); shared; shared = next) {
		next = LIST_NEXT(shared, backlog.entry);
		send_pieces(shared);
		if (state.now >= shared->backlog.due_at || LIST_EMPTY(&shared->openings))
			want_sync(shared);
		else
			advance(shared);
	}
	if (!LIST_EMPTY(&listed))
		tick_within(TICK_MS);
}
