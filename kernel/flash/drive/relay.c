// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading without waiting from a drive whose driver may make the submitter wait, as md and dm do.
 * The bios that a task makes under one plug gather in a relay, and a work item submits them under a
 * plug of its own. So they share one wake-up, and the drive still gets them as one batch.
 */
#include "drive.h"

struct relay {
	struct blk_plug_cb plugged;	/* must come first; its data is the link */
	struct workqueue_struct *queue;
	struct bio_list bios;
	struct work_struct work;
};

static void submit_relayed(struct work_struct *work)
{
	struct relay *relay = container_of(work, struct relay, work);
	struct blk_plug plug;
	struct bio *bio;

	blk_start_plug(&plug);
	while ((bio = bio_list_pop(&relay->bios)))
		submit_bio(bio);
	blk_finish_plug(&plug);
	kfree(relay);
}

static void start_relay(struct blk_plug_cb *plugged, bool from_schedule)
{
	struct relay *relay = container_of(plugged, struct relay, plugged);

	INIT_WORK(&relay->work, submit_relayed);
	queue_work(relay->queue, &relay->work);
}

/*
 * Takes a bio that has REQ_NOWAIT. Without a plug or without memory it refuses the bio, as a full
 * queue would. Each drive has its own relay, so that one that stalls holds up no other.
 */
void flash_bio_relay(struct flash_link *link, struct bio *bio)
{
	struct blk_plug_cb *plugged = blk_check_plugged(start_relay, link, sizeof(struct relay));
	struct relay *relay;

	if (!plugged) {
		bio_wouldblock_error(bio);
		return;
	}
	relay = container_of(plugged, struct relay, plugged);
	relay->queue = link->pool->queues[FLASH_QUEUE_RELAY];
	bio->bi_opf &= ~REQ_NOWAIT;
	bio_list_add(&relay->bios, bio);
}
