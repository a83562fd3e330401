/* SPDX-License-Identifier: GPL-2.0-only */
/* The transports that can carry exports. transport.h explains what a transport does. */
#ifndef FLASHNET_TRANSPORT_LIST_H
#define FLASHNET_TRANSPORT_LIST_H

#include "transport.h"

extern const struct transport_ops transport_iwarp;

#endif /* FLASHNET_TRANSPORT_LIST_H */
