/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Stands in for ISA-L's header: see ../crc32c.c. */
#ifndef STANDALONE_CRC_H
#define STANDALONE_CRC_H

#define crc32_iscsi	standalone_crc32c

unsigned int standalone_crc32c(const unsigned char *data, int length, unsigned int crc);
/* What that does on a CPU without a CRC instruction. */
unsigned int standalone_crc32c_by_table(const unsigned char *data, int length, unsigned int crc);

#endif /* STANDALONE_CRC_H */
