/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* crc32c() for the payloads of FPDUs, which are mostly whole blocks. */
#ifndef LIB_PAYLOAD_CRC_H
#define LIB_PAYLOAD_CRC_H

#include "platform.h"

u32 payload_crc(u32 crc, const void *data, size_t length);

#endif /* LIB_PAYLOAD_CRC_H */
