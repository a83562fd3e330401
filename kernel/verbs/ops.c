// SPDX-License-Identifier: GPL-2.0-only
/* What the device can do: its attributes, its limits and its table of verbs. */
#include <linux/ethtool.h>
#include <linux/module.h>

#include "objects.h"

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	if (udata && (udata->inlen || udata->outlen))
		return -EINVAL;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.atomic_cap = IB_ATOMIC_NONE,
		.page_size_cap = PAGE_SIZE,
		.max_mr_size = S64_MAX,
		.max_pd = verbs_resource_limits[VERBS_PD],
		.max_mr = verbs_resource_limits[VERBS_MR],
		.max_cq = verbs_resource_limits[VERBS_CQ],
		.max_cqe = VERBS_MAX_CQE,
		.max_qp = VERBS_MAX_QP,
		.max_qp_wr = VERBS_MAX_WR,
		.max_send_sge = SIW_MAX_SGE,
		.max_recv_sge = SIW_MAX_SGE,
		.max_sge_rd = SIW_MAX_SGE,
		.max_qp_rd_atom = VERBS_MAX_READ_DEPTH,
		.max_qp_init_rd_atom = VERBS_MAX_READ_DEPTH,
		.max_res_rd_atom = VERBS_MAX_QP * VERBS_MAX_READ_DEPTH,
		.max_srq = verbs_resource_limits[VERBS_SRQ],
		.max_srq_wr = VERBS_MAX_WR,
		.max_srq_sge = SIW_MAX_SGE,
		.max_pkeys = 1,
		/*
		 * There is no fast registration. But the core takes it for granted on iWARP, and
		 * divides by this for consumers that have not yet asked for a protection domain.
		 */
		.max_fast_reg_page_list_len = 1,
	};
	return 0;
}

bool verbs_port_is_active(const struct verbs_device *dev)
{
	return netif_running(dev->netdev) && netif_carrier_ok(dev->netdev);
}

static int query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct verbs_device *dev = to_verbs_device(ibdev);
	bool active = verbs_port_is_active(dev);

	*attr = (struct ib_port_attr){
		.state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED,
		.max_mtu = IB_MTU_4096,
		.active_mtu = ib_mtu_int_to_enum(READ_ONCE(dev->netdev->mtu)),
		.active_speed = IB_SPEED_SDR,
		.active_width = IB_WIDTH_1X,
		.port_cap_flags = IB_PORT_CM_SUP,
		.max_msg_sz = SZ_2G,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
	};

	/* The core logs a warning each time that it asks an interface with no speed. */
	if (!active || !dev->netdev->ethtool_ops->get_link_ksettings)
		return 0;
	return ib_get_eth_speed(ibdev, port, &attr->active_speed, &attr->active_width);
}

static int get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IWARP;
	fixed->gid_tbl_len = 1;
	fixed->pkey_tbl_len = 1;
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	*gid = to_verbs_device(ibdev)->gid;
	return 0;
}

/* iWARP has no partitions, but the core resolves no loopback address without a pkey. */
static int query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static struct net_device *get_netdev(struct ib_device *ibdev, u32 port)
{
	struct net_device *netdev = to_verbs_device(ibdev)->netdev;

	dev_hold(netdev);
	return netdev;
}

static int context_open(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct siw_uresp_alloc_ctx response = { .dev_id = context->device->index };

	return verbs_respond(udata, &response, sizeof(response));
}

/*
 * A context holds nothing: the core destroys its objects one by one, and ring
 * pages that are still mapped need no device. Offering this for disassociation
 * lets the device be removed while programs have it open.
 */
static void context_close(struct ib_ucontext *context)
{
}

/*
 * The connection manager offers every device to consumers inside the kernel, and
 * does not tell a driver whose listener it is starting. They are stopped here:
 * without a protection domain they can make no queue pair and no region.
 */
static int pd_create(struct ib_pd *pd, struct ib_udata *udata)
{
	if (udata)
		return verbs_resource_get(pd->device, VERBS_PD);

	pr_notice_ratelimited("%s: refusing %s, since only programs can use this device\n",
			      dev_name(&pd->device->dev), pd->res.kern_name);
	return -EOPNOTSUPP;
}

static int pd_destroy(struct ib_pd *pd, struct ib_udata *udata)
{
	verbs_resource_put(pd->device, VERBS_PD);
	return 0;
}

/*
 * Only programs can use the device. But the connection manager ignores a device
 * that lacks these four, which only users inside the kernel would call.
 */
static struct ib_mr *refuse_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int refuse_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return -EOPNOTSUPP;
}

static int refuse_poll_cq(struct ib_cq *cq, int nr_entries, struct ib_wc *wc)
{
	return -EOPNOTSUPP;
}

static int refuse_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return -EOPNOTSUPP;
}

const struct ib_device_ops verbs_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_SIW,
	.uverbs_abi_ver = SIW_ABI_VERSION,

	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	.get_netdev = get_netdev,

	.alloc_ucontext = context_open,
	.dealloc_ucontext = context_close,
	.disassociate_ucontext = context_close,
	.mmap = verbs_ring_mmap,
	.mmap_free = verbs_ring_mmap_free,

	.alloc_pd = pd_create,
	.dealloc_pd = pd_destroy,
	.reg_user_mr = verbs_mr_register,
	.dereg_mr = verbs_mr_deregister,
	.create_cq = verbs_cq_create,
	.destroy_cq = verbs_cq_destroy,
	.create_srq = verbs_srq_create,
	.modify_srq = verbs_srq_modify,
	.query_srq = verbs_srq_query,
	.destroy_srq = verbs_srq_destroy,
	.create_qp = verbs_qp_create,
	.modify_qp = verbs_qp_modify,
	.query_qp = verbs_qp_query,
	.destroy_qp = verbs_qp_destroy,
	.post_send = verbs_work_doorbell,

	.get_dma_mr = refuse_dma_mr,
	.post_recv = refuse_post_recv,
	.poll_cq = refuse_poll_cq,
	.req_notify_cq = refuse_notify_cq,

	.iw_get_qp = verbs_cm_get_qp,
	.iw_add_ref = verbs_cm_hold_qp,
	.iw_rem_ref = verbs_cm_put_qp,
	.iw_connect = verbs_cm_connect,
	.iw_accept = verbs_cm_accept,
	.iw_reject = verbs_cm_reject,
	.iw_create_listen = verbs_listen_start,
	.iw_destroy_listen = verbs_listen_stop,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, verbs_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, verbs_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, verbs_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, verbs_srq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, verbs_qp, ib),
};
