// SPDX-License-Identifier: GPL-2.0-only
/*
 * The iWARP state machine. The input is a script: what the peer says, how TCP cuts that up, when
 * storage answers or fails, and what the user does. A stream gets a turn only when the kernel
 * would give it one, so a lost wakeup shows as work that never ends.
 */
#include "iwarp/model.h"

#define MAX_STEPS	200

struct model model;

static const u8 *script, *script_end;
static u8 wire[SZ_1M], ink[SZ_64K], buffer[SZ_128K];
static size_t wire_queued, wire_arrived, wire_taken;
static u32 send_msn, send_offset, response_msn, response_offset;
static bool over;

static u32 draw(unsigned int bytes)
{
	u32 value = 0;

	while (bytes-- && script < script_end)
		value = value << 8 | *script++;
	return value;
}

static u32 draw_length(void)
{
	u32 kind = draw(1);

	return kind < 64 ? kind : kind < 128 ? (kind - 64) * 2048 : draw(2);
}

static struct iwarp_sge draw_sge(void)
{
	struct iwarp_sge sge = { .stag = draw(1) % 32 };
	u32 choice = draw(1);

	sge.addr = choice == 0xff ? -(u64)draw(1) :
				    RKEY_BASE + draw_length() * 2ULL - (choice == 0xfe);
	sge.length = draw_length();
	return sge;
}

static void turn(void)
{
	struct iwarp_stream *stream = model.stream;

	model.woken = false;
	if (over)
		return;
	if (stream->rx.parked)
		iwarp_receive(stream, NULL, 0);
	if (!stream->rx.parked && wire_taken < wire_arrived)
		wire_taken += iwarp_receive(stream, wire + wire_taken, wire_arrived - wire_taken);
	require(stream->rx.parked || wire_taken == wire_arrived);
	iwarp_stream_start_io(stream);
	require(stream->fetch.held <= PEER_FREE_PAGES + model.charged[PEER_OUT]);
	require(stream->stage.nr_staged + stream->place.nr_blocks <=
		PEER_FREE_PAGES + model.charged[PEER_IN] + 2 * IWARP_MAX_SGE);
	iwarp_stream_transmit(stream);
	over = iwarp_stream_finished(stream);
	require(model.review_wanted || !(model.charged[PEER_IN] + model.charged[PEER_OUT]));
}

static void review(void)
{
	if (!model.review_wanted || over)
		return;
	model.review_wanted = false;
	model.stream->allowance.review_due = true;
	turn();
}

static void say(struct iwarp_segment segment, u32 len)
{
	segment.payload_len = min(len, 65000U);
	if (wire_queued + SZ_64K < sizeof(wire))
		wire_queued += iwarp_fpdu_encode(wire + wire_queued, &segment, ink, true);
	else
		model.tainted = true;
}

static void say_read(struct iwarp_sge source)
{
	struct iwarp_read_request *read = &model.asked[model.nr_asked];

	*read = (struct iwarp_read_request) { 7, source.addr, 9, source.stag, source.length };
	model.written_when_asked[model.nr_asked] = model.bytes_written;
	model.syncs_when_asked[model.nr_asked++] = model.nr_syncs;
	say((struct iwarp_segment) { IWARP_RDMAP_READ_REQUEST, true, .msn = model.nr_asked,
				     .read = *read }, 0);
}

static void say_write(struct iwarp_sge sink, bool last)
{
	say((struct iwarp_segment) { IWARP_RDMAP_WRITE, last, .stag = sink.stag,
				     .offset = sink.addr }, sink.length);
	model.bytes_written += last ? min(sink.length, 65000U) : 0;
}

/* Random lengths and addresses would seldom make whole blocks. */
static void say_blocks(u32 choice)
{
	struct iwarp_sge sink = {
		.stag = stag_of(choice / 16 % 2 * 2) | choice / 32 % 2,
		.addr = RKEY_BASE + draw(1) % 32 * (u64)REGION_BLOCK_SIZE,
		.length = (choice % 16 ?: 1) * REGION_BLOCK_SIZE,
	};

	say_write(sink, true);
	if (choice & 0x40)
		say_read((struct iwarp_sge){ .stag = sink.stag | !!(choice & 0x80), .addr = sink.addr,
					     .length = choice % 2 ? REGION_BLOCK_SIZE : 1 });
}

static void say_send(u32 len, bool last)
{
	say((struct iwarp_segment) { IWARP_RDMAP_SEND, last, .msn = send_msn + 1,
				     .offset = send_offset }, len);
	send_offset = last ? 0 : send_offset + len;
	send_msn += last;
}

static void say_response(u32 len)
{
	const struct iwarp_request *read = model.stream->queue.oldest_read;
	bool last;

	while (read && read->msn <= response_msn)
		read = read->next_read;
	if (!read)
		return;
	len = min(len, read->work.length - response_offset);
	last = response_offset + len == read->work.length;
	say((struct iwarp_segment) { IWARP_RDMAP_READ_RESPONSE, last, .stag = read->work.sge[0].stag,
				     .offset = read->work.sge[0].addr + response_offset }, len);
	response_offset = last ? 0 : response_offset + len;
	response_msn += last;
}

static void say_anything(size_t len)
{
	model.tainted = true;
	while (len-- && wire_queued < sizeof(wire))
		wire[wire_queued++] = draw(1);
}

static void draw_work(struct iwarp_work *work)
{
	u32 shape = draw(1);

	*work = (struct iwarp_work) { .opcode = shape % 6, .nr_sge = shape / 6 % 8 };
	work->flags = draw(1) % 17;
	if (work->flags & (IWARP_WORK_INLINE | IWARP_WORK_BUFFER)) {
		work->length = draw_length();
		work->buffer = buffer;
		return;
	}
	for (unsigned int i = 0; i < min_t(u8, work->nr_sge, IWARP_MAX_SGE); i++)
		work->sge[i] = draw_sge();
}

static void kick(void)
{
	iwarp_stream_kick(model.stream);
	model.woken = true;
}

/* Only the pause that a stream has asked for gets it going again. */
static void set_pacing(bool paced, bool holds_back)
{
	model.share.paced = paced;
	model.holds_back = holds_back;
	model.woken |= model.pause_wanted && !over;
	model.pause_wanted = false;
}

static void change_world(u32 what)
{
	bool on = what & 0x80;
	int *errors[] = { &model.get_error, &model.finish_error, &model.put_error, &model.sync_error };
	bool *moods[] = { &model.gets_wait, &model.puts_wait, &model.tight };

	what %= 16;
	if (what < 4)
		*errors[what] = on ? -EIO : 0;
	else if (what < 7)
		*moods[what - 4] = on;
	else if (what == 7)
		model.recv_error = on ? -EAGAIN : -ENOBUFS;
	else if (what == 8)
		model.allocations_left = draw(1);
	else if (what == 9)
		model.targets[draw(1) % NR_RKEYS].rkey.revoked = true;
	else if (what == 10)
		model.store.frozen = on;
	else if (what == 13)
		set_pacing(on, draw(1) % 2);
	else if (what < 13)
		model.file_size = on ? draw_length() * 2L - 1 : S64_MAX;
	else if (what == 14)
		model.recv_error = 0;
	else
		*(draw(1) % 2 ? &model.refuses_writes : &model.bounces_writes) = on;
}

static void run_place_job(void)
{
	if (!model.deferred)
		return;
	iwarp_place_run(model.stream);
	model.deferred = false;
	require(model.woken);
	turn();
}

static void complete_sync(void)
{
	if (!model.nr_syncing)
		return;
	storage_complete_sync();
	turn();
}

static void make_room(size_t room)
{
	model.socket_room = room;
	model.woken |= model.stream->tx.blocked;
	model.stream->tx.blocked = false;
}

static void arrive(size_t len)
{
	wire_arrived = min(wire_arrived + len, wire_queued);
	turn();
}

static void end_stream(u32 how)
{
	if (how % 3 == 0)
		iwarp_stream_close(model.stream);
	else if (how % 3 == 1)
		iwarp_stream_abort(model.stream, IWARP_END_LOST, -ETIMEDOUT);
	else if (!model.stream->rx.parked && wire_taken == wire_arrived)
		iwarp_receive_eof(model.stream);
	turn();
}

static void step(u32 choice)
{
	bool flag = choice & 0x80;

	switch (choice % 16) {
	case 0:
		say_read(draw_sge());
		break;
	case 1:
		say_write(draw_sge(), flag);
		break;
	case 2:
		say_send(draw_length(), flag);
		break;
	case 3:
		say_response(draw_length());
		break;
	case 4:
		say_anything(draw(1));
		break;
	case 5:
		arrive(flag ? sizeof(wire) : draw_length());
		break;
	case 6:
		if (model.nr_pending)
			storage_complete_get(draw(1) % model.nr_pending);
		break;
	case 7:
		if (flag)
			complete_sync();
		else
			run_place_job();
		break;
	case 8:
		make_room(flag ? SIZE_MAX : draw_length());
		break;
	case 9:
		if (model.nr_posted < MAX_POSTED)
			draw_work(&model.posted[model.nr_posted++]);
		kick();
		break;
	case 10:
		draw_work(&model.receive);
		break;
	case 11:
		change_world(draw(1));
		break;
	case 12:
		end_stream(draw(1));
		break;
	case 14:
		if (flag)
			say_blocks(draw(1));
		else if (model.nr_writing)
			storage_complete_write();
		break;
	case 13:
		review();
		fallthrough;
	default:
		if (model.woken)
			turn();
	}
}

/* Lets everything that is under way come to its end. */
static void settle(void)
{
	set_pacing(model.share.paced, false);
	make_room(SIZE_MAX);
	model.store.frozen = false;
	/* Only receiving may wait for buffers. */
	model.tight &= wire_taken == wire_queued && !model.stream->rx.parked;
	review();
	while (model.woken || model.nr_pending || model.deferred || model.nr_syncing ||
	       model.nr_writing) {
		if (model.nr_writing)
			storage_complete_write();
		if (model.nr_pending)
			storage_complete_get(0);
		run_place_job();
		complete_sync();
		if (model.woken)
			turn();
	}
}

static void begin(u32 choice)
{
	const struct iwarp_conn_attr attr = { .ops = &model_ops, .domain = &model };
	const struct iwarp_terms terms = {
		.crc = choice & 1,
		.large_fpdus = choice & 2,
		.initiator = choice & 4,
		.rtr = (choice & 12) != 12 ? 0 : choice & 16 ? IWARP_RTR_READ : IWARP_RTR_WRITE,
		.ird = choice & 32 ? 3 : 128,
		.ord = 2,
	};
	static const u32 segment_sizes[] = { 8948, 1448, 536, 65483 };

	model = (struct model) { .socket_room = SIZE_MAX, .mss = segment_sizes[choice >> 6] };
	model.file_size = S64_MAX;
	wire_queued = 0, wire_arrived = 0, wire_taken = 0;
	send_msn = 0, send_offset = 0, response_msn = 0, response_offset = 0;
	over = false;
	memset(ink, INK, sizeof(ink));
	storage_reset();
	socket_reset();
	model.stream = iwarp_stream_create(NULL, &model.peer, NULL, &attr, &terms);
	require(model.stream);
	turn();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	script = data;
	script_end = data + size;
	begin(draw(1));
	for (int i = 0; i < MAX_STEPS && script < script_end && !over; i++)
		step(draw(1));

	if (model.recv_error == -EAGAIN || model.stream->rx.awaits_kick) {
		model.recv_error = 0;
		kick();
	}
	if (wire_arrived < wire_queued)
		arrive(sizeof(wire));
	settle();
	if (!model.stream->ending) {
		require(wire_taken == wire_queued && !model.stream->rx.parked);
		require(model.tainted || model.nr_answered == model.nr_asked);
		for (unsigned int i = 0; i < NR_RKEYS; i++)
			require(!model.targets[i].holds);
		end_stream(0);
		settle();
	}

	require(over && !model.nr_buffers && !model.nr_open_gets && !model.receive_taken);
	require(model.nr_completed == model.nr_taken);
	require(!model.charged[PEER_IN] && !model.charged[PEER_OUT]);
	for (unsigned int i = 0; i < NR_RKEYS; i++)
		require(!model.targets[i].holds);
	iwarp_stream_free(model.stream);
	return 0;
}
