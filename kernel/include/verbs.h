/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Starts and stops the verbs device, which programs reach through the RDMA core.
 * kernel/verbs/objects.h explains its idea.
 */
#ifndef FLASHNET_VERBS_H
#define FLASHNET_VERBS_H

int verbs_init(void);
void verbs_exit(void);

#endif /* FLASHNET_VERBS_H */
