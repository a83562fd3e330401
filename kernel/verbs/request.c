// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connection requests, from their arrival until a program answers them.
 *
 * The core refuses requests past a listener's backlog, so the rest of a burst waits here.
 * A place in the backlog is free again once the program has fetched a request, but we see
 * only its answer. Some programs fetch many requests before they answer any. For them, one
 * request past the backlog is offered now and then as a probe. If the core refuses a
 * probe, it returns to the queue.
 *
 * The core silently drops a request whose listener is closing, while one that it has
 * delivered outlives the listener. We cannot tell which happened. So the core gets a
 * ticket number instead of a reference, and requests that nobody takes expire.
 */
#include <linux/hash.h>

#include "objects.h"

/* Longer than the engine waits for an answer. */
#define REQUEST_LIFETIME	(60 * HZ)
#define PROBE_INTERVAL		msecs_to_jiffies(10)
#define PORT_HASH_BITS		8

/*
 * A program that listens on every address has a listener on each device, and
 * one backlog for them all. Ports that collide here only get more probes.
 */
static atomic_t wildcard_offers[1 << PORT_HASH_BITS];

/**
 * struct verbs_request - a request; the device's requests_lock guards it
 * @conn: a reference
 * @ticket: its index in the device's table
 * @expiry: in jiffies
 * @listener: NULL once that has stopped
 * @link: in one of the listener's lists
 * @offered: the core has it
 * @probe: it was offered past the backlog
 * @event: for the core
 * @private_data: what @event points to
 */
struct verbs_request {
	struct iwarp_conn *conn;
	u32 ticket;
	unsigned long expiry;
	struct verbs_listener *listener;
	struct list_head link;
	bool offered;
	bool probe;
	struct iw_cm_event event;
	u8 private_data[];
};

static struct verbs_device *device_of(const struct verbs_listener *listener)
{
	return to_verbs_device(listener->cm_id->device);
}

/* Takes it off its listener's lists, and lets the next one have its place. */
static void request_unlist(struct verbs_request *request)
{
	struct verbs_listener *listener = request->listener;

	lockdep_assert_held(&device_of(listener)->requests_lock);
	list_del(&request->link);
	if (!request->offered)
		return;
	request->offered = false;
	atomic_dec(listener->nr_offered);
	if (!list_empty(&listener->waiting))
		mod_delayed_work(verbs_workqueue, &listener->offer_work, 0);
}

/* Returns the reference to its connection. */
static struct iwarp_conn *request_free(struct verbs_device *dev, struct verbs_request *request)
{
	struct iwarp_conn *conn = request->conn;

	lockdep_assert_held(&dev->requests_lock);
	if (request->listener)
		request_unlist(request);
	xa_erase(&dev->requests, request->ticket);
	kfree(request);
	return conn;
}

static void requests_drop(struct verbs_device *dev, bool all)
{
	struct verbs_request *request;
	unsigned long ticket;

	guard(mutex)(&dev->requests_lock);
	xa_for_each(&dev->requests, ticket, request)
		if (all || !time_before(jiffies, request->expiry))
			iwarp_conn_put(request_free(dev, request));
}

static void requests_expire(struct work_struct *work)
{
	struct verbs_device *dev = container_of(work, struct verbs_device, request_expiry.work);

	requests_drop(dev, false);
	if (!xa_empty(&dev->requests))
		queue_delayed_work(verbs_workqueue, &dev->request_expiry, REQUEST_LIFETIME);
}

void verbs_requests_init(struct verbs_device *dev)
{
	mutex_init(&dev->requests_lock);
	xa_init_flags(&dev->requests, XA_FLAGS_ALLOC1);
	INIT_DELAYED_WORK(&dev->request_expiry, requests_expire);
}

/* The device is unregistered, so it has no listeners left. */
void verbs_requests_destroy(struct verbs_device *dev)
{
	cancel_delayed_work_sync(&dev->request_expiry);
	requests_drop(dev, true);
	xa_destroy(&dev->requests);
}

/* Passes a request to the core. Returns false if it has to wait. */
static bool request_offer(struct verbs_listener *listener, struct verbs_request *request)
{
	lockdep_assert_held(&device_of(listener)->requests_lock);
	request->probe = atomic_inc_return(listener->nr_offered) > listener->backlog;
	if ((request->probe && time_in_range_open(jiffies, listener->last_offer,
						  listener->last_offer + PROBE_INTERVAL)) ||
	    listener->cm_id->event_handler(listener->cm_id, &request->event)) {
		atomic_dec(listener->nr_offered);
		return false;
	}

	request->offered = true;
	list_move_tail(&request->link, &listener->offered);
	listener->last_offer = jiffies;
	return true;
}

static void requests_offer(struct work_struct *work)
{
	struct verbs_listener *listener =
		container_of(work, struct verbs_listener, offer_work.work);
	struct verbs_device *dev = device_of(listener);
	struct verbs_request *request, *next;

	guard(mutex)(&dev->requests_lock);
	list_for_each_entry_safe(request, next, &listener->waiting, link) {
		if (!iwarp_conn_awaits_answer(request->conn)) {
			iwarp_conn_put(request_free(dev, request));
		} else if (!request_offer(listener, request)) {
			queue_delayed_work(verbs_workqueue, &listener->offer_work, PROBE_INTERVAL);
			return;
		}
	}
}

void verbs_requests_open(struct verbs_listener *listener)
{
	const struct sockaddr_storage *address = &listener->cm_id->local_addr;
	/* The port has the same offset in IPv4 and IPv6 addresses. */
	u16 port = ntohs(((const struct sockaddr_in *)address)->sin_port);

	listener->nr_offered = verbs_address_is_any(address) ?
			       &wildcard_offers[hash_32(port, PORT_HASH_BITS)] :
			       &listener->own_offers;
	INIT_LIST_HEAD(&listener->waiting);
	INIT_LIST_HEAD(&listener->offered);
	INIT_DELAYED_WORK(&listener->offer_work, requests_offer);
}

/* The listener has stopped. Rejects the waiting requests; offered ones can still be answered. */
void verbs_requests_close(struct verbs_listener *listener)
{
	struct verbs_device *dev = device_of(listener);
	struct verbs_request *request, *next;

	disable_delayed_work_sync(&listener->offer_work);
	guard(mutex)(&dev->requests_lock);
	list_for_each_entry(request, &listener->offered, link) {
		request->listener = NULL;
		atomic_dec(listener->nr_offered);
	}
	list_for_each_entry_safe(request, next, &listener->waiting, link) {
		iwarp_reject(request->conn, NULL, 0);
		iwarp_conn_put(request_free(dev, request));
	}
}

/* Takes over the reference to @conn if it succeeds. */
int verbs_request_add(struct verbs_listener *listener, struct iwarp_conn *conn,
		      const struct iw_cm_event *event)
{
	struct verbs_device *dev = device_of(listener);
	struct verbs_request *request;

	request = kzalloc(struct_size(request, private_data, event->private_data_len), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	request->conn = conn;
	request->expiry = jiffies + REQUEST_LIFETIME;
	request->listener = listener;
	request->event = *event;
	if (event->private_data_len)
		request->event.private_data = memcpy(request->private_data, event->private_data,
						     event->private_data_len);

	guard(mutex)(&dev->requests_lock);
	if (xa_alloc_cyclic(&dev->requests, &request->ticket, request, xa_limit_31b,
			    &dev->next_ticket, GFP_KERNEL) < 0) {
		kfree(request);
		return -ENOMEM;
	}
	request->event.provider_data = (void *)(unsigned long)request->ticket;
	list_add_tail(&request->link, &listener->waiting);
	peer_conn_set_stake(iwarp_conn_peer(conn), PEER_STAKE_PROGRAM);
	queue_delayed_work(verbs_workqueue, &listener->offer_work, 0);
	queue_delayed_work(verbs_workqueue, &dev->request_expiry, REQUEST_LIFETIME);
	return 0;
}

/* Returns the reference to a request's connection, or NULL if the request has expired. */
struct iwarp_conn *verbs_request_take(struct iw_cm_id *cm_id)
{
	struct verbs_device *dev = to_verbs_device(cm_id->device);
	struct verbs_request *request;

	guard(mutex)(&dev->requests_lock);
	request = xa_load(&dev->requests, (unsigned long)cm_id->provider_data);
	return request ? request_free(dev, request) : NULL;
}

/* The core has refused a request. Returns true if that was a probe, which now waits again. */
bool verbs_request_retry(struct iw_cm_id *cm_id)
{
	struct verbs_device *dev = to_verbs_device(cm_id->device);
	struct verbs_request *request;

	guard(mutex)(&dev->requests_lock);
	request = xa_load(&dev->requests, (unsigned long)cm_id->provider_data);
	if (!request || !request->probe || !request->listener)
		return false;
	request_unlist(request);
	list_add(&request->link, &request->listener->waiting);
	queue_delayed_work(verbs_workqueue, &request->listener->offer_work, 0);
	return true;
}
