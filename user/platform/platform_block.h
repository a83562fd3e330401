/* SPDX-License-Identifier: GPL-2.0-only */
/* Block devices and bios. The device's @submit does the IO, on a file or on a simulated disk. */
#ifndef FLASHNET_PLATFORM_BLOCK_H
#define FLASHNET_PLATFORM_BLOCK_H

#include "platform_memory.h"

#define SECTOR_SHIFT	9
#define SECTOR_SIZE	512
#define BIO_MAX_VECS	256U

typedef u64 sector_t;
typedef u32 blk_opf_t;
typedef int blk_status_t;	/* an errno, positive */

#define BLK_STS_OK			0
#define BLK_STS_IOERR			EIO
#define BLK_STS_AGAIN			EAGAIN
#define BLK_STS_NOTSUPP			EOPNOTSUPP
#define blk_status_to_errno(status)	(-(status))

#define REQ_OP_READ	0U
#define REQ_OP_WRITE	1U
#define REQ_OP_DISCARD	3U
#define REQ_OP_MASK	0xffU
#define REQ_PREFLUSH	0x100U
#define REQ_FUA		0x200U
#define REQ_NOWAIT	0x400U
#define REQ_SYNC	0x800U
#define REQ_META	0x1000U
#define REQ_NOMERGE	0x4000U
#define REQ_POLLED	0x8000U
#define REQ_IDLE	0x2000U
#define REQ_BACKGROUND	0x10000U

#define IOPRIO_CLASS_BE			2
#define IOPRIO_NR_LEVELS		8
#define IOPRIO_PRIO_VALUE(class, level)	((class) << 13 | (level))
#define get_current_ioprio()		0

struct bio;

struct gendisk {
	const char *disk_name;
};

struct block_device {
	u64 bytes;
	unsigned int sector_size;
	bool read_only;
	bool can_discard;
	bool zoned;
	struct gendisk *bd_disk;	/* only a stacked device has one */
	/* Ends the bio with bio_endio(), now or later. */
	void (*submit)(struct bio *bio);
};

#define bdev_nr_bytes(bdev)		((loff_t)(bdev)->bytes)
#define bdev_logical_block_size(bdev)	((bdev)->sector_size)
#define bdev_read_only(bdev)		((bdev)->read_only)
#define bdev_max_discard_sectors(bdev)	((bdev)->can_discard ? U32_MAX >> SECTOR_SHIFT : 0)
#define bdev_io_opt(bdev)		0U
#define bdev_fua(bdev)			true
#define bdev_nowait(bdev)		true
#define bdev_get_queue(bdev)		(bdev)
#define queue_is_mq(queue)		(!(queue)->bd_disk)
#define bdev_is_zoned(bdev)		((bdev)->zoned)
#define bdev_is_gone(bdev)		false
#define bdev_medium(bdev)		0

struct bio_vec {
	struct page *bv_page;
	unsigned int bv_len;
	unsigned int bv_offset;
};

static inline void bvec_set_page(struct bio_vec *vec, struct page *page, unsigned int len,
				 unsigned int offset)
{
	*vec = (struct bio_vec){ page, len, offset };
}

typedef void bio_end_io_t(struct bio *bio);

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	blk_opf_t bi_opf;
	unsigned short bi_ioprio;
	blk_status_t bi_status;
	unsigned int bi_cookie;
	struct {
		sector_t bi_sector;
		unsigned int bi_size;
	} bi_iter;
	bio_end_io_t *bi_end_io;
	void *bi_private;
	unsigned short bi_vcnt;
	unsigned short bi_max_vecs;
	struct bio_vec *bi_io_vec;
	struct bio_set *bi_pool;
	unsigned int extra_references;
};

struct bio_set {
	unsigned int front_pad;
};

struct bio_list {
	struct bio *head, *tail;
};

struct blk_plug_cb;
typedef void (*blk_plug_cb_fn)(struct blk_plug_cb *cb, bool from_schedule);

struct blk_plug_cb {
	struct list_head list;
	blk_plug_cb_fn callback;
	void *data;
};

/* It holds back no bios, only callbacks. Sleeping does not flush it. */
struct blk_plug {
	struct list_head cb_list;
};

#define BIOSET_NEED_BVECS			0
#define bioset_init(set, size, pad, flags)	({ (set)->front_pad = (pad); 0; })
#define bioset_exit(set)			((void)(set))
#define bio_get(bio)				((void)(bio)->extra_references++)
#define bio_op(bio)				((bio)->bi_opf & REQ_OP_MASK)
#define bio_poll(bio, batch, flags)		((void)(bio))
#define bdev_kobj(bdev)				(bdev)
#define kobject_get_unless_zero(kobj)		((void)(kobj), true)
#define kobject_put(kobj)			((void)(kobj))
#define bio_associate_blkg_from_css(bio, css)	((void)(bio))
#define bio_append_page(bio, page)		__bio_add_page(bio, page, PAGE_SIZE, 0)
#define bio_disown(bio)				((void)(bio))
#define bio_uninit(bio)				((void)(bio))

void bio_init(struct bio *bio, struct block_device *bdev, struct bio_vec *vecs,
	      unsigned short max_vecs, blk_opf_t opf);
struct bio *bio_alloc_bioset(struct block_device *bdev, unsigned short max_vecs, blk_opf_t opf,
			     gfp_t gfp, struct bio_set *set);
struct bio *bio_alloc_clone(struct block_device *bdev, struct bio *source, gfp_t gfp,
			    struct bio_set *set);
void bio_put(struct bio *bio);
void __bio_add_page(struct bio *bio, struct page *page, unsigned int len, unsigned int offset);
void submit_bio(struct bio *bio);
int submit_bio_wait(struct bio *bio);
void bio_endio(struct bio *bio);
void bio_wouldblock_error(struct bio *bio);
int blkdev_issue_discard(struct block_device *bdev, sector_t sector, sector_t count, gfp_t gfp);

void bio_list_add(struct bio_list *list, struct bio *bio);
struct bio *bio_list_pop(struct bio_list *list);

void blk_start_plug(struct blk_plug *plug);
void blk_finish_plug(struct blk_plug *plug);
struct blk_plug_cb *blk_check_plugged(blk_plug_cb_fn unplug, void *data, int size);

/* A device on an open block device or regular file. The caller closes @fd afterwards. */
struct file_device {
	struct block_device bdev;
	int fd;
};

/* -ENOTBLK for any other kind of file. */
int file_device_init(struct file_device *device, int fd);

#endif /* FLASHNET_PLATFORM_BLOCK_H */
