/* SPDX-License-Identifier: GPL-2.0-only */
/* The verbs device. All else that it offers goes through the RDMA core. */
#ifndef FLASHNET_VERBS_H
#define FLASHNET_VERBS_H

int verbs_init(void);
void verbs_exit(void);

#endif /* FLASHNET_VERBS_H */
