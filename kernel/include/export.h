/* SPDX-License-Identifier: GPL-2.0-only */
/* The export layer: the registry, the listener, the control channel and /dev/flashnet. */
#ifndef FLASHNET_EXPORT_H
#define FLASHNET_EXPORT_H

int export_init(void);
void export_exit(void);

#endif /* FLASHNET_EXPORT_H */
