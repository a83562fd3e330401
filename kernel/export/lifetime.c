// SPDX-License-Identifier: GPL-2.0-only
/*
 * An export's life. Its end can take as long as its pool stands still, so a work item sees to
 * that, and whoever asked for it is free to stop waiting.
 */
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/module.h>

#include "registry/registry.h"

#define THAW_POLL_TIME	msecs_to_jiffies(50)

static struct workqueue_struct *retire_queue;

static void export_free(struct kref *kref)
{
	struct export *export = container_of(kref, struct export, kref);

	percpu_ref_exit(&export->entered);
	export_access_destroy(&export->access);
	free_percpu(export->counters);
	kfree(export->name);
	kfree(export->user);
	kfree(export->key_file);
	kfree(export);
}

void export_put(struct export *export)
{
	kref_put(&export->kref, export_free);
}

/* Needs a reference, which may go before export_leave(). False if it is revoked. */
bool export_enter(struct export *export)
{
	return percpu_ref_tryget_live(&export->entered);
}

void export_leave(struct export *export)
{
	percpu_ref_put(&export->entered);
}

static void vacated(struct percpu_ref *entered)
{
	struct export *export = container_of(entered, struct export, entered);

	queue_delayed_work(retire_queue, &export->retirement, 0);
}

/* Gives up what only those who have entered may use. */
static void release(struct export *export)
{
	export_location_destroy(&export->location);
	mem_cgroup_put(export->memcg);
	module_put(THIS_MODULE);
}

static void retire(struct work_struct *work)
{
	struct export *export = container_of(to_delayed_work(work), struct export, retirement);

	if (!export_handles_release(export)) {
		complete(&export->quiet);
		queue_delayed_work(retire_queue, &export->retirement, THAW_POLL_TIME);
		return;
	}
	/* Files that work items have put would keep the mount busy for a moment more. */
	flush_delayed_fput();
	release(export);
	complete(&export->quiet);
	export_put(export);
}

/* Takes over the registry's reference. The export ends even if a fatal signal makes this fail. */
int export_revoke(struct export *export)
{
	int err;

	kref_get(&export->kref);
	scoped_guard(spinlock, &export->lock) {
		export_handles_revoke(export);
		percpu_ref_kill(&export->entered);
	}
	/* Storage may stand still for as long as its administrator likes: this is no hung task. */
	err = wait_for_completion_state(&export->quiet, TASK_KILLABLE | TASK_NOLOAD);
	/* Here, so that a lazy unmount which this completes is over when the ioctl returns. */
	export_location_unpin(&export->location);
	export_put(export);
	return err;
}

/* For an export that has never been in the registry. */
void export_discard(struct export *export)
{
	export_location_unpin(&export->location);
	release(export);
	export_put(export);
}

/* The caller sets up the access, the location and the memory cgroup. */
struct export *export_alloc(const char *name, u32 flags, const char *user, const char *key_file)
{
	struct export *export = kzalloc(sizeof(*export), GFP_KERNEL);

	if (!export)
		return NULL;
	__module_get(THIS_MODULE);
	kref_init(&export->kref);
	spin_lock_init(&export->lock);
	spin_lock_init(&export->location.lock);
	init_completion(&export->quiet);
	INIT_DELAYED_WORK(&export->retirement, retire);
	INIT_LIST_HEAD(&export->handles);
	export->flags = flags;
	export->name = kstrdup(name, GFP_KERNEL);
	export->user = kstrdup(user, GFP_KERNEL);
	export->key_file = kstrdup(key_file, GFP_KERNEL);
	export->counters = alloc_percpu(struct export_counters);
	if (export->name && export->user && export->key_file && export->counters &&
	    !percpu_ref_init(&export->entered, vacated, PERCPU_REF_INIT_ATOMIC, GFP_KERNEL))
		return export;
	export_discard(export);
	return NULL;
}

int export_lifetimes_init(void)
{
	retire_queue = alloc_workqueue("flashnet-retire", WQ_UNBOUND, 0);
	return retire_queue ? 0 : -ENOMEM;
}

/* No export is left, since each holds the module. The last one's work item may still run. */
void export_lifetimes_exit(void)
{
	destroy_workqueue(retire_queue);
}
