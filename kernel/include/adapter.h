/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The transport that serves exports through RDMA adapters: RoCE, InfiniBand and iWARP.
 * kernel/adapter/conn.h explains its idea.
 */
#ifndef FLASHNET_ADAPTER_H
#define FLASHNET_ADAPTER_H

#include "transport.h"

extern const struct transport_ops transport_adapter;

int adapter_init(void);
void adapter_exit(void);

#endif /* FLASHNET_ADAPTER_H */
