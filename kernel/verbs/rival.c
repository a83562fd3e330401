// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rivals: other RDMA devices that serve the same interface as one of ours.
 *
 * When a program binds an address or connects from one, the connection manager gives it
 * the oldest device that serves the address's interface. Neither the program nor a driver
 * can choose another. So a device that would have an older rival is refused. A rivalry
 * that arises later, from a new device or a change to a bond, can only be logged.
 */
#include <linux/module.h>
#include <rdma/ib_addr.h>

#include "objects.h"

/**
 * struct known_device - an RDMA device of any driver
 * @ib: the device
 * @link: in known_devices
 * @reported: if it is ours, the rivals that have been logged, by their index
 */
struct known_device {
	struct ib_device *ib;
	struct list_head link;
	struct xarray reported;
};

enum rivalry {
	RIVAL_NONE,
	RIVAL_ROCE,
	RIVAL_IWARP,
};

/* Guards the list, which is oldest first, and its entries. */
static DEFINE_MUTEX(known_devices_lock);
static LIST_HEAD(known_devices);

static bool is_ours(const struct ib_device *ibdev)
{
	return ibdev->ops.owner == THIS_MODULE;
}

static bool is_leaving(struct ib_device *ibdev)
{
	return is_ours(ibdev) && atomic_read(&to_verbs_device(ibdev)->removing);
}

/* A RoCE port serves all that is stacked on it: VLANs, bonds, bridges and macvlans. */
static bool roce_serves(struct net_device *own, struct net_device *netdev)
{
	guard(rcu)();
	return own == netdev || netdev_has_upper_dev_all_rcu(own, netdev);
}

/* An iWARP port serves the VLANs of its interface, or the interface under its VLAN. */
static bool iwarp_serves(struct net_device *own, struct net_device *netdev)
{
	guard(rcu)();
	return own == netdev || own == rdma_vlan_dev_real_dev(netdev) ||
	       rdma_vlan_dev_real_dev(own) == netdev;
}

static enum rivalry port_rivalry(struct ib_device *ibdev, u32 port, struct net_device *netdev)
{
	struct net_device *own = ib_device_get_netdev(ibdev, port);
	enum rivalry rivalry = RIVAL_NONE;

	if (!own)
		return RIVAL_NONE;
	/* Even from another namespace, an iWARP device gets wildcard listeners, and TCP ports. */
	if (rdma_protocol_iwarp(ibdev, port) && iwarp_serves(own, netdev))
		rivalry = RIVAL_IWARP;
	else if (rdma_protocol_roce(ibdev, port) && roce_serves(own, netdev) &&
		 rdma_dev_access_netns(ibdev, dev_net(netdev)))
		rivalry = RIVAL_ROCE;
	dev_put(own);
	return rivalry;
}

static enum rivalry device_rivalry(struct ib_device *ibdev, struct net_device *netdev)
{
	enum rivalry rivalry = RIVAL_NONE;
	u32 port;

	lockdep_assert_held(&known_devices_lock);
	if (is_leaving(ibdev))
		return RIVAL_NONE;
	rdma_for_each_port(ibdev, port)
		rivalry = rivalry ?: port_rivalry(ibdev, port, netdev);
	return rivalry;
}

static void report_older_rival(const struct net_device *netdev, const struct ib_device *rival,
			       enum rivalry rivalry)
{
	if (rivalry == RIVAL_ROCE)
		pr_err("%s: the RoCE device %s takes this interface's RDMA connections; turn it off (devlink's enable_roce, or rdma link delete), or use an interface that is not on top of its port\n",
		       netdev->name, dev_name(&rival->dev));
	else
		pr_err("%s: already has an iWARP device, %s, which takes its RDMA connections; remove that, or use another interface\n",
		       netdev->name, dev_name(&rival->dev));
}

static void report_newer_rival(const struct verbs_device *dev, const struct ib_device *rival,
			       enum rivalry rivalry)
{
	if (rivalry == RIVAL_ROCE)
		pr_warn("%s: %s keeps this interface's RDMA connections from the newer RoCE device %s; delete it to use RoCE\n",
			dev->netdev->name, dev_name(&dev->ib.dev), dev_name(&rival->dev));
	else
		pr_warn("%s: %s keeps this interface's RDMA connections from the newer iWARP device %s, and listening on all addresses can fail; delete one of them\n",
			dev->netdev->name, dev_name(&dev->ib.dev), dev_name(&rival->dev));
}

/* For loopback addresses, the manager takes the oldest active device of any interface. */
static void report_loopback_rival(const struct net_device *netdev)
{
	struct known_device *other;
	u32 port;

	lockdep_assert_held(&known_devices_lock);
	list_for_each_entry(other, &known_devices, link) {
		rdma_for_each_port(other->ib, port) {
			if (!rdma_cap_ib_cm(other->ib, port))
				continue;
			pr_warn("%s: while the RoCE or InfiniBand device %s is the oldest active one, it takes RDMA connections to loopback addresses; connect to another address\n",
				netdev->name, dev_name(&other->ib->dev));
			return;
		}
	}
}

/* Whether a new device on @netdev would get that interface's connections. Logs why not. */
int verbs_rivals_check(struct net_device *netdev)
{
	struct known_device *other;

	guard(mutex)(&known_devices_lock);
	list_for_each_entry(other, &known_devices, link) {
		enum rivalry rivalry = device_rivalry(other->ib, netdev);

		if (rivalry) {
			report_older_rival(netdev, other->ib, rivalry);
			return rivalry == RIVAL_ROCE ? -EADDRINUSE : -EEXIST;
		}
	}
	if (netdev->flags & IFF_LOOPBACK)
		report_loopback_rival(netdev);
	return 0;
}

static void review_device(struct known_device *ours)
{
	struct verbs_device *dev = to_verbs_device(ours->ib);
	struct known_device *other;
	bool older = true;

	lockdep_assert_held(&known_devices_lock);
	list_for_each_entry(other, &known_devices, link) {
		enum rivalry rivalry;

		if (other == ours) {
			older = false;
			continue;
		}
		rivalry = device_rivalry(other->ib, dev->netdev);
		if (!rivalry)
			xa_erase(&ours->reported, other->ib->index);
		else if (xa_insert(&ours->reported, other->ib->index, other, GFP_KERNEL) == -EBUSY)
			continue;
		else if (older)
			report_older_rival(dev->netdev, other->ib, rivalry);
		else
			report_newer_rival(dev, other->ib, rivalry);
	}
}

static void review_devices(struct work_struct *work)
{
	struct known_device *known;

	guard(mutex)(&known_devices_lock);
	list_for_each_entry(known, &known_devices, link)
		if (is_ours(known->ib) && !is_leaving(known->ib))
			review_device(known);
}

static DECLARE_WORK(review_work, review_devices);

/* Logs new rivalries, soon. */
void verbs_rivals_review(void)
{
	queue_work(verbs_workqueue, &review_work);
}

static struct ib_client rival_watcher;

static int device_added(struct ib_device *ibdev)
{
	struct known_device *known = kzalloc(sizeof(*known), GFP_KERNEL);

	if (!known)
		return -ENOMEM;
	known->ib = ibdev;
	xa_init(&known->reported);
	ib_set_client_data(ibdev, &rival_watcher, known);

	guard(mutex)(&known_devices_lock);
	list_add_tail(&known->link, &known_devices);
	verbs_rivals_review();
	return 0;
}

static void device_removed(struct ib_device *ibdev, void *data)
{
	struct known_device *known = data, *other;

	guard(mutex)(&known_devices_lock);
	list_del(&known->link);
	list_for_each_entry(other, &known_devices, link)
		xa_erase(&other->reported, ibdev->index);
	xa_destroy(&known->reported);
	kfree(known);
}

/* The core tells us of devices in the same order as it tells the connection manager. */
static struct ib_client rival_watcher = {
	.name = "flashnet-rivals",
	.add = device_added,
	.remove = device_removed,
};

int verbs_rivals_init(void)
{
	return ib_register_client(&rival_watcher);
}

void verbs_rivals_exit(void)
{
	ib_unregister_client(&rival_watcher);
}
