// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posts work requests to the send queue, and rations its slots. Requests are posted in groups, each
 * under a mark that owns their memory until the last of them completes.
 *
 * Pulls go through rdma_rw, since some adapters need a registration for them. RDMA WRITEs never
 * do, and are built here. With ib_core.force_mr on iWARP, rdma_rw would open their pages to the
 * client, and leave them open after they were freed.
 */
#include <linux/random.h>

#include "conn.h"

/* An IOMMU or its bounce buffers can be full for a moment, and nothing tells when that is over. */
#define MAP_RETRY_MS	10
#define LEAST_MTU	256

static struct adapter_mark *mark_at(struct adapter_queue *queue, u32 number)
{
	return &queue->marks[number % ADAPTER_MARKS];
}

static struct adapter_mark *open_mark(struct adapter_queue *queue)
{
	return mark_at(queue, queue->posted);
}

/* siw completes a SEND ahead of an earlier READ, so each mark has a state of its own. */
static void mark_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct adapter_mark *mark = container_of(wc->wr_cqe, struct adapter_mark, cqe);
	struct adapter_conn *conn = cq->cq_context;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		WRITE_ONCE(mark->state, ADAPTER_MARK_FAILED);
		adapter_signal(conn, ADAPTER_END);
		return;
	}
	WRITE_ONCE(conn->queue.progress, jiffies);
	/* Pairs with adapter_post_retire(). */
	smp_store_release(&mark->state, ADAPTER_MARK_DONE);
	/* Pairs with adapter_post_await(). */
	smp_mb();
	if (READ_ONCE(conn->queue.awaited))
		adapter_wake(conn);
}

void adapter_post_init(struct adapter_queue *queue)
{
	for (unsigned int i = 0; i < ADAPTER_MARKS; i++) {
		queue->marks[i].cqe.done = mark_completed;
		INIT_LIST_HEAD(&queue->marks[i].pieces);
	}
	queue->progress = jiffies;
}

/* One mark always stays free, to be the open one. */
bool adapter_post_has_room(const struct adapter_queue *queue, unsigned int nr_wrs)
{
	return queue->posted - queue->retired < ADAPTER_MARKS - 1 &&
	       queue->nr_wrs + nr_wrs <= ADAPTER_SEND_SLOTS;
}

static void take_slots(struct adapter_queue *queue, unsigned int nr_wrs)
{
	open_mark(queue)->nr_wrs += nr_wrs;
	queue->nr_wrs += nr_wrs;
}

/* Posts the open mark, whose last request asks for its completion. */
static void post(struct adapter_conn *conn, const struct ib_send_wr *first)
{
	struct adapter_queue *queue = &conn->queue;

	if (queue->posted == queue->retired)
		WRITE_ONCE(queue->progress, jiffies);
	open_mark(queue)->state = ADAPTER_MARK_POSTED;
	queue->posted++;
	if (unlikely(ib_post_send(queue->id->qp, first, NULL)))
		adapter_signal(conn, ADAPTER_END);
}

/* Appends a request to the open mark's chain, which must have room. */
static struct ib_rdma_wr *append(struct adapter_queue *queue, enum ib_wr_opcode opcode,
				 struct ib_sge *sges, unsigned int nr_sges)
{
	struct ib_rdma_wr *wr = &queue->chain[open_mark(queue)->nr_wrs];

	*wr = (struct ib_rdma_wr){
		.wr = { .next = &wr[1].wr, .sg_list = sges, .num_sge = nr_sges, .opcode = opcode },
	};
	take_slots(queue, 1);
	return wr;
}

/* Posts the chain, if there is one. */
void adapter_post_flush(struct adapter_conn *conn)
{
	struct adapter_queue *queue = &conn->queue;
	struct adapter_mark *mark = open_mark(queue);
	struct ib_send_wr *last;

	if (!mark->nr_wrs)
		return;
	last = &queue->chain[mark->nr_wrs - 1].wr;
	last->next = NULL;
	last->wr_cqe = &mark->cqe;
	last->send_flags = IB_SEND_SIGNALED;
	post(conn, &queue->chain[0].wr);
}

static void unmap_piece(struct ib_device *device, struct adapter_piece *piece)
{
	while (piece->nr_sges) {
		const struct ib_sge *sge = &piece->sges[--piece->nr_sges];

		ib_dma_unmap_page(device, sge->addr, sge->length, DMA_TO_DEVICE);
	}
}

/* Maps each run of adjacent pages as one. */
static bool map_piece(struct adapter_queue *queue, struct adapter_piece *piece)
{
	struct ib_device *device = queue->id->device;
	struct page **pages = piece->get.pages;
	u32 skip = piece->get.pos % REGION_BLOCK_SIZE, left = piece->len;

	for (unsigned int first = 0, end = 1; left; first = end++, skip = 0) {
		struct ib_sge *sge = &piece->sges[piece->nr_sges];

		while (end < piece->nr_pages &&
		       page_to_pfn(pages[end]) == page_to_pfn(pages[end - 1]) + 1)
			end++;
		sge->length = min((end - first) * REGION_BLOCK_SIZE - skip, left);
		sge->lkey = queue->pd->local_dma_lkey;
		sge->addr = ib_dma_map_page(device, pages[first], skip, sge->length, DMA_TO_DEVICE);
		if (unlikely(ib_dma_mapping_error(device, sge->addr))) {
			unmap_piece(device, piece);
			return false;
		}
		piece->nr_sges++;
		left -= sge->length;
	}
	return true;
}

/*
 * Chains the RDMA WRITEs of a fetched piece, and takes it off its list. It leaves room for an
 * answer. Returns false if the piece has to wait.
 */
bool adapter_post_piece(struct adapter_conn *conn, struct adapter_piece *piece)
{
	const struct bundle_item *item = &adapter_read_at(conn, piece->sequence)->item;
	struct adapter_queue *queue = &conn->queue;
	u64 buffer = item->buffer + piece->offset;

	if (open_mark(queue)->nr_wrs + piece->nr_pages >= ADAPTER_CHAIN)
		adapter_post_flush(conn);
	if (!adapter_post_has_room(queue, piece->nr_pages + 1))
		return false;
	if (unlikely(!map_piece(queue, piece))) {
		adapter_wake_in(conn, MAP_RETRY_MS);
		return false;
	}

	for (unsigned int i = 0; i < piece->nr_sges;) {
		unsigned int nr = min(piece->nr_sges - i, queue->max_sges);
		struct ib_rdma_wr *wr = append(queue, IB_WR_RDMA_WRITE, &piece->sges[i], nr);

		wr->remote_addr = buffer;
		wr->rkey = item->buffer_key;
		while (nr--)
			buffer += piece->sges[i++].length;
	}
	list_move_tail(&piece->link, &open_mark(queue)->pieces);
	return true;
}

/* Posts the chain with a SEND behind it. Takes over @answer, which comes from kmalloc(). */
void adapter_post_answer(struct adapter_conn *conn, void *answer, u32 len)
{
	struct adapter_queue *queue = &conn->queue;
	struct adapter_mark *mark = open_mark(queue);
	struct ib_sge *sge = &mark->answer_sge;

	sge->length = len;
	sge->lkey = queue->pd->local_dma_lkey;
	sge->addr = ib_dma_map_single(queue->id->device, answer, len, DMA_TO_DEVICE);
	if (unlikely(ib_dma_mapping_error(queue->id->device, sge->addr))) {
		kfree(answer);
		adapter_signal(conn, ADAPTER_END);
		return;
	}
	mark->answer = answer;
	queue->answer_bytes += len;
	append(queue, IB_WR_SEND, sge, 1);
	adapter_post_flush(conn);
}

/*
 * rxe can report a pull as done although its last packets are missing, if it gets an
 * acknowledgement or a late packet in their place. It fills the pages in order. So the last bytes
 * are first set to a random "canary", and the pull counts only if they have changed.
 */
static bool needs_canary(const struct rdma_cm_id *id)
{
	return id->device->ops.driver_id == RDMA_DRIVER_RXE;
}

/* Returns its length, which keeps it within the last packet. Only a lone block can be partial. */
static size_t find_canary(const struct adapter_job *job, void **place)
{
	struct scatterlist *last = &job->sg[job->nr - 1];
	size_t len = min_t(size_t, sizeof(job->canary), (last->length - 1) % LEAST_MTU + 1);

	*place = sg_virt(last) + last->length - len;
	return len;
}

static void set_canary(struct adapter_job *job)
{
	void *place;
	size_t len = find_canary(job, &place);

	job->canary = get_random_u64();
	memcpy(place, &job->canary, len);
}

/* If the client's bytes happen to equal it, that costs a reconnection. */
static bool has_canary(const struct adapter_job *job)
{
	void *place;
	size_t len = find_canary(job, &place);

	return !memcmp(place, &job->canary, len);
}

static void end_pull(struct adapter_conn *conn, struct adapter_mark *mark)
{
	struct rdma_cm_id *id = conn->queue.id;
	struct adapter_job *job = mark->job;

	rdma_rw_ctx_destroy(&job->pull, id->qp, id->port_num, job->sg, job->nr, DMA_FROM_DEVICE);
	conn->queue.nr_pulls--;
	if (!needs_canary(id) || mark->state != ADAPTER_MARK_DONE || !has_canary(job))
		return;
	pr_notice_ratelimited("dropping %pISpc: %s has lost bytes of a WRITE\n", &conn->peer.remote,
			      dev_name(&id->device->dev));
	mark->state = ADAPTER_MARK_FAILED;
	adapter_signal(conn, ADAPTER_END);
}

/* Has the job's pages filled from the client's @buffer. No chain is open. False to retry. */
bool adapter_post_pull(struct adapter_conn *conn, struct adapter_job *job, u64 buffer, u32 key)
{
	struct adapter_queue *queue = &conn->queue;
	struct adapter_mark *mark = open_mark(queue);
	struct rdma_cm_id *id = queue->id;
	int nr_wrs;

	if (needs_canary(id))
		set_canary(job);
	nr_wrs = rdma_rw_ctx_init(&job->pull, id->qp, id->port_num, job->sg, job->nr, 0, buffer,
				  key, DMA_FROM_DEVICE);
	if (unlikely(nr_wrs < 0)) {
		adapter_wake_in(conn, MAP_RETRY_MS);
		return false;
	}
	mark->job = job;
	queue->nr_pulls++;
	take_slots(queue, nr_wrs);
	post(conn, rdma_rw_ctx_wrs(&job->pull, id->qp, id->port_num, &mark->cqe, NULL));
	return true;
}

/*
 * A READ of no bytes needs no key, and completes only if the client's adapter is still there.
 * iWARP's drivers insist on one scatter-gather entry, whereas mlx4 would take an empty one for 2
 * GiB.
 */
void adapter_post_probe(struct adapter_conn *conn)
{
	struct adapter_queue *queue = &conn->queue;
	struct ib_sge nothing = { .lkey = queue->pd->local_dma_lkey };

	append(queue, IB_WR_RDMA_READ, &nothing,
	       rdma_protocol_iwarp(queue->id->device, queue->id->port_num));
	adapter_post_flush(conn);
}

/* Ends each turn. Marks that are not @awaited are left for whatever brings about the next one. */
void adapter_post_await(struct adapter_conn *conn, bool awaited)
{
	struct adapter_queue *queue = &conn->queue;

	WRITE_ONCE(queue->awaited, awaited);
	if (!awaited || queue->retired == queue->posted)
		return;
	/* Pairs with mark_completed(): either that sees the flag, or this sees its mark. */
	smp_mb();
	if (READ_ONCE(mark_at(queue, queue->retired)->state) == ADAPTER_MARK_DONE)
		adapter_wake(conn);
}

/*
 * Returns the oldest mark if it is done, with its pieces and its job unmapped for the caller to
 * take; or NULL. Once the queue is drained, @all takes marks in any state.
 */
struct adapter_mark *adapter_post_retire(struct adapter_conn *conn, bool all)
{
	struct adapter_queue *queue = &conn->queue;
	struct adapter_mark *mark = mark_at(queue, queue->retired);
	struct rdma_cm_id *id = queue->id;
	struct adapter_piece *piece;

	if (queue->retired == queue->posted)
		return NULL;
	/* Pairs with mark_completed(). */
	if (smp_load_acquire(&mark->state) != ADAPTER_MARK_DONE && !all)
		return NULL;
	list_for_each_entry(piece, &mark->pieces, link)
		unmap_piece(id->device, piece);
	if (mark->job)
		end_pull(conn, mark);
	if (mark->answer) {
		ib_dma_unmap_single(id->device, mark->answer_sge.addr, mark->answer_sge.length,
				    DMA_TO_DEVICE);
		queue->answer_bytes -= mark->answer_sge.length;
		kfree(mark->answer);
		mark->answer = NULL;
	}
	queue->nr_wrs -= mark->nr_wrs;
	mark->nr_wrs = 0;
	queue->retired++;
	return mark;
}
