// SPDX-License-Identifier: GPL-2.0-only
/* Attaching a block device to a drive of the pool, and letting go of it. */
#include "drive.h"

#define SPARE_BIOS	16
#define DETACH_WAITS	100

/*
 * Whether REQ_NOWAIT keeps the submitter from waiting, and does no harm. Of the stacked drivers,
 * only NVMe's multipath driver is sure to: it passes the bio on as it is, or parks it while there
 * is no path. In Linux 6.12, md's mirrors and parity arrays accept the flag, and then either wait
 * all the same or take a leg's refusal for a read error. A dm device can be given a new table at
 * any time, and so come to lie on such an array, or on a target that rejects the flag.
 */
static bool honours_nowait(struct block_device *bdev)
{
	return bdev_nowait(bdev) &&
	       (queue_is_mq(bdev_get_queue(bdev)) || strstarts(bdev->bd_disk->disk_name, "nvme"));
}

void flash_device_give_back(struct flash_pool *pool, const struct flash_device *device)
{
	if (pool->options.give_back)
		pool->options.give_back(pool->options.context, device->owner);
}

/* It may have been set up in part. */
static void link_free(struct flash_link *link)
{
	if (link->queue)
		destroy_workqueue(link->queue);
	if (link->meta_queue)
		destroy_workqueue(link->meta_queue);
	bioset_exit(&link->clones);
	percpu_ref_exit(&link->users);
	kfree(link);
}

static void close_link(struct work_struct *work)
{
	struct flash_link *link = container_of(work, struct flash_link, close_work);
	struct flash_pool *pool = link->pool;

	flash_device_give_back(pool, &link->device);
	mutex_lock(&pool->drives.links_lock);
	list_del(&link->entry);
	mutex_unlock(&pool->drives.links_lock);
	wake_up_all(&pool->drives.closed);
	link_free(link);
}

static void link_unused(struct percpu_ref *users)
{
	struct flash_link *link = container_of(users, struct flash_link, users);

	queue_work(link->pool->queues[FLASH_QUEUE_WATCH], &link->close_work);
}

/* Anything may be in a serial number, and it goes into logs. */
void flash_drive_set_serial(struct flash_drive *drive, const char *serial)
{
	char *text = drive->record.serial;

	memset(text, 0, FLASH_SERIAL_SIZE);
	for (u32 i = 0; i < FLASH_SERIAL_SIZE - 1 && serial[i]; i++)
		text[i] = (char)(serial[i] >= ' ' && serial[i] <= '~' ? serial[i] : '?');
}

static struct flash_link *link_alloc(struct flash_pool *pool, const struct flash_device *device)
{
	struct flash_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	link->queue = alloc_workqueue("flash-drive", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	link->meta_queue = alloc_workqueue("flash-drive-meta", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!link->queue || !link->meta_queue || bioset_init(&link->clones, SPARE_BIOS, 0, 0) ||
	    percpu_ref_init(&link->users, link_unused, 0, GFP_KERNEL)) {
		link_free(link);
		return NULL;
	}
	link->device = (struct flash_device){ .bdev = device->bdev, .owner = device->owner };
	link->pool = pool;
	link->medium = bdev_medium(device->bdev);
	link->nowait = honours_nowait(device->bdev);
	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->watched);
	INIT_WORK(&link->probe_work, flash_probe_work);
	INIT_WORK(&link->close_work, close_link);
	return link;
}

/* The slot has no device. Unless this fails, the pool will give @device back. */
int flash_drive_attach(struct flash_pool *pool, u32 slot, const struct flash_device *device)
{
	struct flash_drive *drive = &pool->drives.slots[slot];
	struct flash_link *link = link_alloc(pool, device);

	if (!link)
		return -ENOMEM;
	link->drive = drive;
	strscpy(drive->name, device->name, sizeof(drive->name));
	if (!pool->name[0])
		strscpy(pool->name, device->name, sizeof(pool->name));
	if (device->serial && device->serial[0])
		flash_drive_set_serial(drive, device->serial);
	WRITE_ONCE(drive->refuses_polling, !link->nowait);
	WRITE_ONCE(drive->latency_ns, 0);
	WRITE_ONCE(drive->timing_since, 0);
	drive->retries = 0;
	drive->may_overwrite = false;
	drive->retry_after = jiffies;
	flash_yield_adapt(drive, device->bdev);

	mutex_lock(&pool->drives.links_lock);
	list_add_tail(&link->entry, &pool->drives.links);
	rcu_assign_pointer(drive->link, link);
	mutex_unlock(&pool->drives.links_lock);
	return 0;
}

/* Lets @drives take writes, unless one of them has lost its device. Returns whether it has. */
bool flash_drives_admit(struct flash_pool *pool, unsigned long drives)
{
	unsigned long slot, flags;
	bool attached = true;

	mutex_lock(&pool->drives.links_lock);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		attached &= !!rcu_access_pointer(pool->drives.slots[slot].link);
	spin_lock_irqsave(&pool->drives.lock, flags);
	if (attached)
		WRITE_ONCE(pool->drives.writable, pool->drives.writable | drives);
	spin_unlock_irqrestore(&pool->drives.lock, flags);
	mutex_unlock(&pool->drives.links_lock);
	return attached;
}

static void detach(struct flash_pool *pool, u32 slot)
{
	struct flash_link *link = rcu_replace_pointer(pool->drives.slots[slot].link, NULL,
						      lockdep_is_held(&pool->drives.links_lock));

	if (link)
		percpu_ref_kill(&link->users);
}

/* Gives the drive's device back, if it has one, once the bios in flight have ended. */
void flash_drive_detach(struct flash_pool *pool, u32 slot)
{
	mutex_lock(&pool->drives.links_lock);
	detach(pool, slot);
	mutex_unlock(&pool->drives.links_lock);
}

static bool has_closing_links(struct flash_pool *pool)
{
	struct flash_link *link;
	bool any = false;

	mutex_lock(&pool->drives.links_lock);
	list_for_each_entry(link, &pool->drives.links, entry)
		any |= rcu_access_pointer(link->drive->link) != link;
	mutex_unlock(&pool->drives.links_lock);
	return any;
}

/* Gives detached devices a moment to be given back. One that hangs may take for ever. */
void flash_drives_await_detached(struct flash_pool *pool)
{
	for (int waits = 0; waits < DETACH_WAITS && has_closing_links(pool); waits++)
		msleep(20);
}

struct flash_drive_facts flash_drive_facts(struct flash_pool *pool, u32 slot)
{
	struct flash_drive_facts facts = {};
	struct flash_link *link;

	rcu_read_lock();
	link = flash_link_get(&pool->drives.slots[slot]);
	rcu_read_unlock();
	if (!link)
		return facts;
	facts = (struct flash_drive_facts){
		.attached = true,
		.gone = bdev_is_gone(link->device.bdev) ||
			bdev_medium(link->device.bdev) != link->medium,
		.read_only = bdev_read_only(link->device.bdev),
		.hangs = READ_ONCE(link->hangs),
		.idle = list_empty(&link->watched),
		.has_fua = bdev_fua(link->device.bdev),
		.discards = bdev_max_discard_sectors(link->device.bdev),
		.owner = link->device.owner,
		.blocks = flash_device_bytes(&link->device) >> FLASH_BLOCK_SHIFT,
	};
	flash_link_put(link);
	return facts;
}

int flash_drop_gone_drives(struct flash_pool *pool)
{
	int err = 0;

	mutex_lock(&pool->drives.links_lock);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		if (!flash_drive_facts(pool, slot).gone)
			continue;
		if (flash_drive_oust(pool, slot, "is gone")) {
			detach(pool, slot);
		} else {
			pr_err("%s: the device is gone\n", pool->drives.slots[slot].name);
			err = -ENODEV;
		}
	}
	mutex_unlock(&pool->drives.links_lock);
	return err;
}

int flash_drives_init(struct flash_pool *pool)
{
	struct flash_drives *drives = &pool->drives;
	unsigned int front = offsetof(struct flash_bio, bio);

	spin_lock_init(&drives->lock);
	mutex_init(&drives->links_lock);
	INIT_LIST_HEAD(&drives->links);
	init_waitqueue_head(&drives->closed);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		flash_yield_init(&drives->slots[slot]);
	return init_srcu_struct(&drives->writes) ?:
	       bioset_init(&pool->read_bios, SPARE_BIOS, front, BIOSET_NEED_BVECS) ?:
	       bioset_init(&pool->write_bios, SPARE_BIOS, front, BIOSET_NEED_BVECS);
}

/* Waits for every bio, even on a drive that hangs. The watchdog has been stopped. */
void flash_drives_exit(struct flash_pool *pool)
{
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		flash_drive_detach(pool, slot);
	wait_event(pool->drives.closed, list_empty(&pool->drives.links));
	if (pool->queues[FLASH_QUEUE_WATCH])
		flush_workqueue(pool->queues[FLASH_QUEUE_WATCH]);
	bioset_exit(&pool->read_bios);
	bioset_exit(&pool->write_bios);
	cleanup_srcu_struct(&pool->drives.writes);
	kvfree(flash_placement_of(pool));
}
