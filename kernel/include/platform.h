/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The outside world, for code that compiles both in the kernel and in user
 * space. In user space, user/platform/ supplies a subset of the kernel's API
 * under the kernel's names.
 */
#ifndef FLASHNET_PLATFORM_H
#define FLASHNET_PLATFORM_H

#ifdef __KERNEL__

#include <linux/atomic.h>
#include <linux/bio.h>
#include <linux/bitfield.h>
#include <linux/bitmap.h>
#include <linux/blk-cgroup.h>
#include <linux/blkdev.h>
#include <linux/completion.h>
#include <linux/crc32c.h>
#include <linux/delay.h>
#include <linux/errno.h>
#include <linux/hash.h>
#include <linux/ioprio.h>
#include <linux/jiffies.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/list_sort.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/overflow.h>
#include <linux/percpu-refcount.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <linux/rwsem.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/seqlock.h>
#include <linux/shrinker.h>
#include <linux/siphash.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/spinlock.h>
#include <linux/srcu.h>
#include <linux/stat.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/unaligned.h>
#include <linux/uuid.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <xen/xen.h>

/* Frees a bio from the IO priority and the cgroup of the task that submits it. */
static inline void bio_disown(struct bio *bio)
{
	bio->bi_ioprio = IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, IOPRIO_NORM);
	bio_associate_blkg_from_css(bio, blkcg_root_css);
}

/*
 * Adds a page to a bio that has some already, all of them whole. Pages that are adjacent in memory
 * share a vector, and so reach the drive as one segment. Under Xen they may only seem so.
 */
static __always_inline void bio_append_page(struct bio *bio, struct page *page)
{
	struct bio_vec *last = &bio->bi_io_vec[bio->bi_vcnt - 1];
	unsigned int pages = last->bv_len >> PAGE_SHIFT;

	if (page == last->bv_page + pages &&
	    page_to_pfn(page) == page_to_pfn(last->bv_page) + pages && !xen_domain()) {
		last->bv_len += PAGE_SIZE;
		bio->bi_iter.bi_size += PAGE_SIZE;
	} else {
		__bio_add_page(bio, page, PAGE_SIZE, 0);
	}
}

/* A disk that is pulled out is marked dead first; one that is removed in order is unlisted first. */
static inline bool bdev_is_gone(struct block_device *bdev)
{
	return test_bit(GD_DEAD, &bdev->bd_disk->state) || !disk_live(bdev->bd_disk);
}

/* It changes when a loop or nbd device is given another medium. */
static inline u64 bdev_medium(struct block_device *bdev)
{
	return READ_ONCE(bdev->bd_disk->diskseq);
}

#else

#include "platform_base.h"

/* The codecs need no more than the above, so programs opt in to the runtime. */
#ifdef PLATFORM_RUNTIME
#include <sys/stat.h>

#include "platform_block.h"
#include "platform_containers.h"
#include "platform_memory.h"
#include "platform_sched.h"
#include "platform_sync.h"
#endif

#endif /* __KERNEL__ */

#include "checksum.h"

#endif /* FLASHNET_PLATFORM_H */
