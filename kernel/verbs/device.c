// SPDX-License-Identifier: GPL-2.0-only
/*
 * The "flashnet" link type: one RDMA device on each netdev that is given one.
 *
 * libibverbs loads no outside providers, so the device takes siw's driver id
 * and user ABI. Two things follow. The core must not learn our netdev through
 * ib_device_set_netdev(), or siw would look it up and take the device for its
 * own. And siw unregisters our devices along with its own when it unloads.
 */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/iw_cm.h>
#include <rdma/rdma_netlink.h>

#include "verbs.h"
#include "objects.h"

struct workqueue_struct *verbs_workqueue;

/* Every device until its removal has finished. Guarded by the RTNL. */
static LIST_HEAD(devices);

static struct verbs_device *device_on_netdev(const struct net_device *netdev)
{
	struct verbs_device *dev;

	ASSERT_RTNL();
	list_for_each_entry(dev, &devices, link)
		if (dev->netdev == netdev && !atomic_read(&dev->removing))
			return dev;
	return NULL;
}

/*
 * Every removal ends here, whoever began it. ib_unregister_device() waits for
 * one that is under way elsewhere, so once the workqueue has drained the core
 * runs none of our code.
 */
static void device_removal_work(struct work_struct *work)
{
	struct verbs_device *dev = container_of(work, struct verbs_device, removal_work);

	wait_for_completion(&dev->registration_over);
	ib_unregister_device(&dev->ib);
	verbs_requests_destroy(dev);

	rtnl_lock();
	list_del(&dev->link);
	rtnl_unlock();

	xa_destroy(&dev->qps);
	netdev_put(dev->netdev, &dev->netdev_tracker);
	put_device(&dev->ib.dev);
}

static void device_remove(struct ib_device *ibdev)
{
	struct verbs_device *dev = to_verbs_device(ibdev);

	if (!atomic_xchg(&dev->removing, 1))
		queue_work(verbs_workqueue, &dev->removal_work);
}

static const struct ib_device_ops removal_ops = {
	.dealloc_driver = device_remove,
};

static void removal_begins(struct ib_device *ibdev, void *unused)
{
	if (ibdev->ops.owner == THIS_MODULE)
		verbs_qps_abandon(to_verbs_device(ibdev), NULL);
}

/*
 * When a device is removed, the core tells its newest client first and its driver last. As
 * a client we hear early enough to reset connections that would delay the removal.
 */
static struct ib_client removal_watcher = {
	.name = "flashnet",
	.remove = removal_begins,
};

static void device_report_port(struct verbs_device *dev)
{
	bool active = verbs_port_is_active(dev);
	struct ib_event event = {
		.device = &dev->ib,
		.element.port_num = VERBS_PORT,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (active == dev->reported_active)
		return;

	dev->reported_active = active;
	if (ib_device_try_get(&dev->ib)) {
		ib_dispatch_event(&event);
		ib_device_put(&dev->ib);
	}
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct verbs_device *dev = device_on_netdev(netdev_notifier_info_to_dev(info));

	/* Some drivers tell the core of their interface only after they have registered. */
	if (event == NETDEV_CHANGEUPPER || event == NETDEV_UP)
		verbs_rivals_review();
	if (!dev)
		return NOTIFY_DONE;

	/* A netdev that moves to another namespace is unregistered too. */
	if (event == NETDEV_UNREGISTER)
		device_remove(&dev->ib);
	else if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE)
		device_report_port(dev);
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_event,
};

static int netdev_check(struct net_device *netdev)
{
	if (netdev->reg_state != NETREG_REGISTERED)
		return -ENODEV;

	/* The connection manager never matches these to an iWARP device. */
	if (netdev->type == ARPHRD_INFINIBAND) {
		pr_err("%s: an InfiniBand interface cannot carry an iWARP device\n", netdev->name);
		return -EPROTONOSUPPORT;
	}

	/* verbs_rivals_check() cannot see a device that is still being registered. */
	if (device_on_netdev(netdev)) {
		pr_err("%s: already has an iWARP device\n", netdev->name);
		return -EEXIST;
	}
	return 0;
}

static void device_set_identity(struct verbs_device *dev, const struct net_device *netdev)
{
	/* The core ignores a GID of zeros, which is what loopback's address would give. */
	if (netdev->addr_len == ETH_ALEN && !is_zero_ether_addr(netdev->dev_addr))
		memcpy(dev->gid.raw, netdev->dev_addr, ETH_ALEN);
	else
		eth_random_addr(dev->gid.raw);

	addrconf_addr_eui48((u8 *)&dev->ib.node_guid, dev->gid.raw);
	strscpy(dev->ib.node_desc, "FlashNet iWARP");
	strscpy(dev->ib.iw_ifname, netdev->name);
}

static struct verbs_device *device_alloc(struct net_device *netdev)
{
	struct verbs_device *dev;
	int err;

	ASSERT_RTNL();
	err = netdev_check(netdev);
	if (err)
		return ERR_PTR(err);

	dev = ib_alloc_device(verbs_device, ib);
	if (!dev)
		return ERR_PTR(-ENOMEM);

	dev->ib.node_type = RDMA_NODE_RNIC;
	dev->ib.phys_port_cnt = 1;
	dev->ib.num_comp_vectors = num_possible_cpus();
	dev->ib.iw_driver_flags = IW_F_NO_PORT_MAP;
	dev->ib.uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND);
	ib_set_device_ops(&dev->ib, &verbs_device_ops);
	ib_set_device_ops(&dev->ib, &removal_ops);
	ib_mark_name_assigned_by_user(&dev->ib);
	device_set_identity(dev, netdev);

	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ | XA_FLAGS_ACCOUNT);
	init_completion(&dev->registration_over);
	INIT_WORK(&dev->removal_work, device_removal_work);
	verbs_requests_init(dev);

	/* The removal work drops both references. */
	dev->netdev = netdev;
	netdev_hold(netdev, &dev->netdev_tracker, GFP_KERNEL);
	get_device(&dev->ib.dev);

	dev->reported_active = verbs_port_is_active(dev);
	list_add(&dev->link, &devices);
	return dev;
}

static int link_add(const char *name, struct net_device *netdev)
{
	struct verbs_device *dev;
	int err;

	err = verbs_rivals_check(netdev);
	if (err)
		return err;

	rtnl_lock();
	dev = device_alloc(netdev);
	rtnl_unlock();
	if (IS_ERR(dev))
		return PTR_ERR(dev);

	err = ib_register_device(&dev->ib, name, NULL);
	if (err)
		ib_dealloc_device(&dev->ib);
	else if (!rdma_dev_access_netns(&dev->ib, dev_net(netdev)))
		pr_notice("%s: RDMA namespaces are exclusive, so move the device to that of %s: rdma dev set %s netns NAME\n",
			  name, netdev->name, name);
	complete(&dev->registration_over);
	return err;
}

static struct rdma_link_ops link_ops = {
	.type = "flashnet",
	.newlink = link_add,
};
MODULE_ALIAS_RDMA_LINK("flashnet");
MODULE_SOFTDEP("pre: ib_uverbs");

int verbs_init(void)
{
	int err;

	verbs_workqueue = alloc_workqueue("flashnet-verbs", WQ_UNBOUND, 0);
	if (!verbs_workqueue)
		return -ENOMEM;

	err = ib_register_client(&removal_watcher);
	if (err)
		goto destroy_queue;
	err = verbs_rivals_init();
	if (err)
		goto unregister_client;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto forget_rivals;

	rdma_link_register(&link_ops);
	return 0;

forget_rivals:
	verbs_rivals_exit();
unregister_client:
	ib_unregister_client(&removal_watcher);
destroy_queue:
	destroy_workqueue(verbs_workqueue);
	return err;
}

void verbs_exit(void)
{
	struct verbs_device *dev;

	rdma_link_unregister(&link_ops);
	unregister_netdevice_notifier(&netdev_notifier);
	verbs_rivals_exit();

	rtnl_lock();
	list_for_each_entry(dev, &devices, link)
		device_remove(&dev->ib);
	rtnl_unlock();

	/*
	 * Flush first: a removal makes other threads queue work, which a draining
	 * workqueue would refuse.
	 */
	flush_workqueue(verbs_workqueue);
	destroy_workqueue(verbs_workqueue);
	ib_unregister_client(&removal_watcher);
}
