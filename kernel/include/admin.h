/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/flashnet, through which an administrator controls and watches the node. */
#ifndef FLASHNET_ADMIN_H
#define FLASHNET_ADMIN_H

int admin_init(void);
void admin_exit(void);

#endif /* FLASHNET_ADMIN_H */
