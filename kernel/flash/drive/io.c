// SPDX-License-Identifier: GPL-2.0-only
/* Batches of IO that the caller waits for. */
#include "drive.h"

/* A bio with up to this many vectors comes from a small slab. That suits scattered blocks. */
#define FEW_VECS	16

/* A drive that hangs may fill a page long after, so a read that can be abandoned has its own. */
struct bounce {
	struct list_head link;
	struct page *page;
	void *data;
};

static void io_end(struct bio *bio)
{
	struct flash_io *io = flash_bio_context(bio);

	if (io->uncounted ? flash_bio_end_uncounted(bio) : flash_bio_end(bio))
		WRITE_ONCE(io->error, -EIO);
	if (atomic_dec_and_test(&io->pending))
		complete(&io->done);
}

void flash_io_init(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf)
{
	io->bios = (struct flash_bios){
		.pool = pool,
		.opf = opf,
		.end_io = io_end,
		.context = io,
		.may_abandon = (opf & REQ_OP_MASK) == REQ_OP_READ && flash_has_copies(pool),
		.pending = &io->pending,
	};
	atomic_set(&io->pending, 1);
	io->error = 0;
	io->uncounted = false;
	INIT_LIST_HEAD(&io->bounces);
	init_completion(&io->done);
}

/* NULL if memory is short. */
static struct page *add_bounce(struct flash_io *io, void *data)
{
	gfp_t gfp = GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN;
	struct bounce *bounce = kmalloc(sizeof(*bounce), gfp);
	struct page *page = bounce ? alloc_page(gfp) : NULL;

	if (!page) {
		kfree(bounce);
		return NULL;
	}
	*bounce = (struct bounce){ .page = page, .data = data };
	list_add_tail(&bounce->link, &io->bounces);
	return page;
}

/* GC must work when memory is gone, even at the risk of waiting for a drive that hangs. */
static void read_in_place(struct flash_io *io, u64 address, void *data)
{
	flash_bios_submit(&io->bios);
	io->bios.may_abandon = false;
	flash_bios_add(&io->bios, address, virt_to_page(data), 0);
	flash_bios_submit(&io->bios);
	io->bios.may_abandon = true;
}

void flash_io_add(struct flash_io *io, u64 address, void *data)
{
	struct page *page = io->bios.may_abandon ? add_bounce(io, data) : virt_to_page(data);
	bool continues = address == io->bios.next;

	if (page)
		flash_bios_add(&io->bios, address, page, continues ? BIO_MAX_VECS : FEW_VECS - 1);
	else
		read_in_place(io, address, data);
}

/* The blocks that are added from now on use only their legs on @drives. A read names one drive. */
void flash_io_use_only(struct flash_io *io, unsigned long drives)
{
	if (io->bios.only != drives)
		flash_bios_submit(&io->bios);
	io->bios.only = drives;
}

/* After an error, none of the blocks that were to be read may be used. */
int flash_io_wait(struct flash_io *io)
{
	struct bounce *bounce, *next;
	int err;

	flash_bios_submit(&io->bios);
	if (!atomic_dec_and_test(&io->pending))
		wait_for_completion_io(&io->done);
	err = io->error;
	io->error = 0;
	atomic_set(&io->pending, 1);

	list_for_each_entry_safe(bounce, next, &io->bounces, link) {
		if (!err)
			copy_page(bounce->data, page_address(bounce->page));
		list_del(&bounce->link);
		__free_page(bounce->page);
		kfree(bounce);
	}
	return err;
}

/* Makes durable every write to @drives that has completed, unless the drive is out by the end. */
int flash_flush(struct flash_pool *pool, unsigned long drives)
{
	struct flash_io io;
	unsigned long slot;

	drives &= flash_writable_drives(pool);
	if (!drives)
		return 0;
	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_PREFLUSH);
	io.bios.by_drive = true;
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		flash_bios_send_bare(&io.bios, flash_address(slot, 0), 0);
		flash_count(pool, FLASH_COUNT_FLUSHES, 1);
	}
	return flash_io_wait(&io);
}

static unsigned long drives_that_discard(struct flash_pool *pool, unsigned long drives)
{
	unsigned long able = 0, slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (flash_drive_facts(pool, slot).discards)
			able |= BIT(slot);
	return able;
}

/* Tells the drives that these blocks are unused, and waits. Returns whether they took that. */
bool flash_discard(struct flash_pool *pool, u64 address, u32 blocks)
{
	int srcu_index = srcu_read_lock(&pool->drives.writes);
	struct flash_holders holders = flash_holders_of(pool, address);
	struct flash_io io;
	bool taken;

	flash_io_init(&io, pool, REQ_OP_DISCARD);
	io.bios.only = drives_that_discard(pool, holders.sound | holders.filling);
	if (io.bios.only)
		flash_bios_send_bare(&io.bios, address, blocks);
	taken = !flash_io_wait(&io) && io.bios.only;
	srcu_read_unlock(&pool->drives.writes, srcu_index);
	return taken;
}
