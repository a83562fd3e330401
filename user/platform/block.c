// SPDX-License-Identifier: GPL-2.0-only
/* Bios: building them, submitting them and waiting for them. */
#include "platform.h"

#define DISCARD_SECTORS	(SZ_1G >> SECTOR_SHIFT)

void bio_init(struct bio *bio, struct block_device *bdev, struct bio_vec *vecs,
	      unsigned short max_vecs, blk_opf_t opf)
{
	*bio = (struct bio){
		.bi_bdev = bdev,
		.bi_opf = opf,
		.bi_max_vecs = max_vecs,
		.bi_io_vec = vecs,
	};
}

struct bio *bio_alloc_bioset(struct block_device *bdev, unsigned short max_vecs, blk_opf_t opf,
			     gfp_t gfp, struct bio_set *set)
{
	size_t size = set->front_pad + sizeof(struct bio) + max_vecs * sizeof(struct bio_vec);
	void *memory = kmalloc(size, gfp & __GFP_DIRECT_RECLAIM ? gfp | __GFP_NOFAIL : gfp);
	struct bio *bio;

	platform_assert(max_vecs <= BIO_MAX_VECS);
	if (!memory)
		return NULL;
	bio = memory + set->front_pad;
	bio_init(bio, bdev, (struct bio_vec *)(bio + 1), max_vecs, opf);
	bio->bi_pool = set;
	return bio;
}

struct bio *bio_alloc_clone(struct block_device *bdev, struct bio *source, gfp_t gfp,
			    struct bio_set *set)
{
	struct bio *clone = bio_alloc_bioset(bdev, 0, source->bi_opf, gfp, set);

	if (!clone)
		return NULL;
	clone->bi_ioprio = source->bi_ioprio;
	clone->bi_iter = source->bi_iter;
	clone->bi_vcnt = source->bi_vcnt;
	clone->bi_io_vec = source->bi_io_vec;
	return clone;
}

void bio_put(struct bio *bio)
{
	if (bio->extra_references)
		bio->extra_references--;
	else
		kfree((void *)bio - bio->bi_pool->front_pad);
}

void __bio_add_page(struct bio *bio, struct page *page, unsigned int len, unsigned int offset)
{
	platform_assert(bio->bi_vcnt < bio->bi_max_vecs);
	bio->bi_io_vec[bio->bi_vcnt++] = (struct bio_vec){ page, len, offset };
	bio->bi_iter.bi_size += len;
}

void bio_endio(struct bio *bio)
{
	preempt_disable();
	bio->bi_end_io(bio);
	preempt_enable();
}

void bio_wouldblock_error(struct bio *bio)
{
	bio->bi_status = BLK_STS_AGAIN;
	bio_endio(bio);
}

void submit_bio(struct bio *bio)
{
	const struct block_device *bdev = bio->bi_bdev;
	sector_t sectors = bdev->bytes >> SECTOR_SHIFT;
	sector_t first = bio->bi_iter.bi_sector;

	cond_resched();
	if (first > sectors || bio->bi_iter.bi_size >> SECTOR_SHIFT > sectors - first ||
	    (bdev->read_only && bio_op(bio) != REQ_OP_READ))
		bio->bi_status = BLK_STS_IOERR;
	else if (bio_op(bio) == REQ_OP_DISCARD && !bdev->can_discard)
		bio->bi_status = BLK_STS_NOTSUPP;

	if (bio->bi_status)
		bio_endio(bio);
	else
		bdev->submit(bio);
}

static void wake_submitter(struct bio *bio)
{
	complete(bio->bi_private);
}

int submit_bio_wait(struct bio *bio)
{
	DECLARE_COMPLETION_ONSTACK(ended);

	bio->bi_private = &ended;
	bio->bi_end_io = wake_submitter;
	submit_bio(bio);
	wait_for_completion(&ended);
	bio->bi_private = NULL;
	return blk_status_to_errno(bio->bi_status);
}

int blkdev_issue_discard(struct block_device *bdev, sector_t sector, sector_t count, gfp_t gfp)
{
	int err = 0;

	while (count && !err) {
		sector_t step = min_t(sector_t, count, DISCARD_SECTORS);
		struct bio bio;

		bio_init(&bio, bdev, NULL, 0, REQ_OP_DISCARD);
		bio.bi_iter.bi_sector = sector;
		bio.bi_iter.bi_size = step << SECTOR_SHIFT;
		err = submit_bio_wait(&bio);
		sector += step;
		count -= step;
	}
	return err;
}

void bio_list_add(struct bio_list *list, struct bio *bio)
{
	bio->bi_next = NULL;
	*(list->head ? &list->tail->bi_next : &list->head) = bio;
	list->tail = bio;
}

struct bio *bio_list_pop(struct bio_list *list)
{
	struct bio *first = list->head;

	if (first)
		list->head = xchg(&first->bi_next, NULL);
	return first;
}

void blk_start_plug(struct blk_plug *plug)
{
	INIT_LIST_HEAD(&plug->cb_list);
	current->plug = current->plug ?: plug;
}

void blk_finish_plug(struct blk_plug *plug)
{
	struct blk_plug_cb *cb, *next;

	list_for_each_entry_safe(cb, next, &plug->cb_list, list) {
		list_del(&cb->list);
		cb->callback(cb, false);
	}
	if (current->plug == plug)
		current->plug = NULL;
}

struct blk_plug_cb *blk_check_plugged(blk_plug_cb_fn unplug, void *data, int size)
{
	struct blk_plug_cb *cb;

	if (!current->plug)
		return NULL;
	list_for_each_entry(cb, &current->plug->cb_list, list)
		if (cb->callback == unplug && cb->data == data)
			return cb;
	cb = kzalloc(size, GFP_NOWAIT);
	if (!cb)
		return NULL;
	*cb = (struct blk_plug_cb){ .callback = unplug, .data = data };
	list_add(&cb->list, &current->plug->cb_list);
	return cb;
}
