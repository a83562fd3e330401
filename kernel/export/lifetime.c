// SPDX-License-Identifier: GPL-2.0-only
/*
 * An export's beginning and end. It ends in these steps:
 *
 * 1. It is taken out of the registry, so that no request finds it by name.
 * 2. export_revoke() revokes its rkeys, so that READs and WRITEs fail, and kills export->entered,
 *    so that export_enter() fails. It does both under export->lock, under which a handle also
 *    joins the export. So each handle either has its rkey revoked here, or is refused.
 * 3. The last to leave queues retire(). Nobody is inside by then and nobody can enter, so that work
 *    item has the handles to itself. It waits for their rkeys to fall idle, closes their files, and
 *    lets go of the location and the module.
 * 4. The structure is freed with its last reference, which a connection's handle may hold for long.
 *
 * Step 3 takes as long as the pool stands still. That is why a work item does it: the
 * administrator can be killed while waiting, and the export ends all the same.
 */
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/module.h>

#include "conn/handle.h"
#include "service.h"

#define THAW_POLL_TIME	msecs_to_jiffies(50)

static struct workqueue_struct *retire_queue;

/* Drops what only those inside the export may use, and the module. Nobody may be inside. */
static void release(struct export *export)
{
	export_location_destroy(&export->location);
	share_destroy(export->share);
	mem_cgroup_put(export->memcg);
	module_put(THIS_MODULE);
}

static void retire(struct work_struct *work)
{
	struct export *export = container_of(to_delayed_work(work), struct export, retirement);

	/* A frozen pool keeps some files open, but the administrator need not wait for those. */
	if (!export_handles_release(export)) {
		complete(&export->quiet);
		queue_delayed_work(retire_queue, &export->retirement, THAW_POLL_TIME);
		return;
	}
	/* An fput() from a work item is deferred, and would keep the mount busy for a moment. */
	flush_delayed_fput();
	release(export);
	complete(&export->quiet);
	export_put(export);
}

/* Called by whoever leaves last, or by percpu_ref_kill() if nobody is inside. Must not sleep. */
static void last_has_left(struct percpu_ref *entered)
{
	struct export *export = container_of(entered, struct export, entered);

	queue_delayed_work(retire_queue, &export->retirement, 0);
}

/* Takes over the registry's reference. The export ends even if a fatal signal makes this fail. */
int export_revoke(struct export *export)
{
	int err;

	/* This reference is retire()'s, so it also covers all who are still inside. */
	kref_get(&export->kref);
	spin_lock(&export->lock);
	export_handles_revoke(export);
	/* This comes second, because retire() may start at once, and walks the list unlocked. */
	percpu_ref_kill(&export->entered);
	spin_unlock(&export->lock);

	/* Storage may stand still for any time. TASK_NOLOAD keeps the hung task detector quiet. */
	err = wait_for_completion_state(&export->quiet, TASK_KILLABLE | TASK_NOLOAD);
	/*
	 * If this is the last reference to a lazily unmounted pool, the unmount finishes before the
	 * ioctl returns. From a work item it would finish some time later.
	 */
	export_location_unpin(&export->location);
	export_put(export);
	return err;
}

/* Ends an export that has never been in the registry, so that nobody else knows of it. */
void export_discard(struct export *export)
{
	export_location_unpin(&export->location);
	release(export);
	export_put(export);
}

/* The caller sets up the location, the share and the memory cgroup. */
struct export *export_create(const char *name, struct export_access *access)
{
	struct export *export = export_alloc(name, access);

	if (!export)
		return NULL;
	/*
	 * The count stays in atomic mode. Killing a count in per-CPU mode takes an RCU grace
	 * period, which each unregistering would wait for in turn. An export is entered for control
	 * requests only, never for a READ or WRITE, so one shared counter is fast enough.
	 */
	if (percpu_ref_init(&export->entered, last_has_left, PERCPU_REF_INIT_ATOMIC, GFP_KERNEL)) {
		export_put(export);
		return NULL;
	}
	INIT_DELAYED_WORK(&export->retirement, retire);
	init_completion(&export->quiet);
	__module_get(THIS_MODULE);
	return export;
}

int export_lifetimes_init(void)
{
	retire_queue = alloc_workqueue("flashnet-retire", WQ_UNBOUND, 0);
	return retire_queue ? 0 : -ENOMEM;
}

/*
 * The last retire() may still run, although it has let go of the module, and this waits for it. No
 * RCU callback can be pending, since no export's count was ever in per-CPU mode.
 */
void export_lifetimes_exit(void)
{
	destroy_workqueue(retire_queue);
}
