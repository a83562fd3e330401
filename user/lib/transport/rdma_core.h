/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The functions of librdmacm and libibverbs. They are loaded when a transport first needs them,
 * so that a client which uses only tcp runs without those libraries.
 */
#ifndef LIB_RDMA_CORE_H
#define LIB_RDMA_CORE_H

#include <rdma/rdma_cma.h>

/* The header wraps these two in macros, whose code would have to be linked to the library. */
#undef ibv_query_port
#undef ibv_reg_mr

/* Posting and polling are not here: they are inline functions that call the device's provider. */
struct rdma_core {
	typeof(ibv_ack_cq_events) *ibv_ack_cq_events;
	typeof(ibv_alloc_pd) *ibv_alloc_pd;
	typeof(ibv_close_device) *ibv_close_device;
	typeof(ibv_create_comp_channel) *ibv_create_comp_channel;
	typeof(ibv_create_cq) *ibv_create_cq;
	typeof(ibv_create_qp) *ibv_create_qp;
	typeof(ibv_dealloc_pd) *ibv_dealloc_pd;
	typeof(ibv_dereg_mr) *ibv_dereg_mr;
	typeof(ibv_destroy_comp_channel) *ibv_destroy_comp_channel;
	typeof(ibv_destroy_cq) *ibv_destroy_cq;
	typeof(ibv_destroy_qp) *ibv_destroy_qp;
	typeof(ibv_get_cq_event) *ibv_get_cq_event;
	typeof(ibv_get_device_name) *ibv_get_device_name;
	typeof(ibv_modify_qp) *ibv_modify_qp;
	typeof(ibv_open_device) *ibv_open_device;
	typeof(ibv_query_device) *ibv_query_device;
	typeof(ibv_query_port) *ibv_query_port;
	typeof(ibv_reg_dmabuf_mr) *ibv_reg_dmabuf_mr;
	typeof(ibv_reg_mr) *ibv_reg_mr;
	typeof(ibv_wc_status_str) *ibv_wc_status_str;
	typeof(rdma_ack_cm_event) *rdma_ack_cm_event;
	typeof(rdma_connect) *rdma_connect;
	typeof(rdma_create_event_channel) *rdma_create_event_channel;
	typeof(rdma_create_id) *rdma_create_id;
	typeof(rdma_destroy_event_channel) *rdma_destroy_event_channel;
	typeof(rdma_destroy_id) *rdma_destroy_id;
	typeof(rdma_disconnect) *rdma_disconnect;
	typeof(rdma_establish) *rdma_establish;
	typeof(rdma_get_cm_event) *rdma_get_cm_event;
	typeof(rdma_init_qp_attr) *rdma_init_qp_attr;
	typeof(rdma_resolve_addr) *rdma_resolve_addr;
	typeof(rdma_resolve_route) *rdma_resolve_route;
};

extern struct rdma_core rdma_core;

/* Fills in rdma_core, once. Fails with -ELIBACC and the reason if it cannot. */
int rdma_core_load(void);

#endif /* LIB_RDMA_CORE_H */
