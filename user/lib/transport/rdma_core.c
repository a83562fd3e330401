// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loads the RDMA libraries on demand. */
#include <dlfcn.h>
#include <pthread.h>

#include "../error.h"
#include "rdma_core.h"

#define FUNCTION(name)	{ #name, (void **)&rdma_core.name }

struct rdma_core rdma_core;

static const struct function {
	const char *name;
	void **address;
} functions[] = {
	FUNCTION(ibv_ack_cq_events),
	FUNCTION(ibv_alloc_pd),
	FUNCTION(ibv_close_device),
	FUNCTION(ibv_create_comp_channel),
	FUNCTION(ibv_create_cq),
	FUNCTION(ibv_create_qp),
	FUNCTION(ibv_dealloc_pd),
	FUNCTION(ibv_dereg_mr),
	FUNCTION(ibv_destroy_comp_channel),
	FUNCTION(ibv_destroy_cq),
	FUNCTION(ibv_destroy_qp),
	FUNCTION(ibv_get_cq_event),
	FUNCTION(ibv_get_device_name),
	FUNCTION(ibv_modify_qp),
	FUNCTION(ibv_open_device),
	FUNCTION(ibv_query_device),
	FUNCTION(ibv_query_port),
	FUNCTION(ibv_reg_dmabuf_mr),
	FUNCTION(ibv_reg_mr),
	FUNCTION(ibv_wc_status_str),
	FUNCTION(rdma_ack_cm_event),
	FUNCTION(rdma_connect),
	FUNCTION(rdma_create_event_channel),
	FUNCTION(rdma_create_id),
	FUNCTION(rdma_destroy_event_channel),
	FUNCTION(rdma_destroy_id),
	FUNCTION(rdma_disconnect),
	FUNCTION(rdma_establish),
	FUNCTION(rdma_get_cm_event),
	FUNCTION(rdma_init_qp_attr),
	FUNCTION(rdma_resolve_addr),
	FUNCTION(rdma_resolve_route),
};

/* Empty unless loading has failed. */
static char failure[ERROR_SIZE / 2];

/* librdmacm depends on libibverbs, so one handle finds the functions of both. */
static void load(void)
{
	void *library = dlopen("librdmacm.so.1", RTLD_NOW);
	bool found = library;

	for (size_t i = 0; found && i < ARRAY_SIZE(functions); i++) {
		*functions[i].address = dlsym(library, functions[i].name);
		found = *functions[i].address;
	}
	if (!found)
		snprintf(failure, sizeof(failure), "%s", dlerror() ?: "a function is missing");
}

int rdma_core_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	if (*failure)
		return fail(-ELIBACC, "this transport needs librdmacm and libibverbs: %s", failure);
	return 0;
}
