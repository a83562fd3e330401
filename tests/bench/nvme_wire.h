/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of NVMe over TCP that initiator_nvme.c speaks. Its fields are little-endian. */
#ifndef FLASHNET_BENCH_NVME_WIRE_H
#define FLASHNET_BENCH_NVME_WIRE_H

#include <assert.h>
#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "no field is swapped");

enum pdu_type {
	PDU_GREETING = 0,		/* ICReq */
	PDU_WELCOME = 1,		/* ICResp */
	PDU_COMMAND = 4,
	PDU_RESPONSE = 5,
	PDU_DATA_TO_HOST = 7,
};

#define GREETING_SIZE		128	/* of a welcome too */

struct pdu_header {
	uint8_t type;
	uint8_t flags;
	uint8_t header_size;
	uint8_t data_start;		/* 0 without data */
	uint32_t size;
};

enum command_opcode {
	OPCODE_FLUSH = 0,
	OPCODE_WRITE = 1,
	OPCODE_READ = 2,
	OPCODE_IDENTIFY = 6,		/* on the admin queue */
	OPCODE_FABRICS = 0x7f,
};

enum fabrics_type {
	FABRICS_SET_PROPERTY = 0,
	FABRICS_CONNECT = 1,
};

#define COMMAND_USES_SGL	0x40
#define SGL_IN_CAPSULE		0x01
#define SGL_BY_TRANSPORT	0x5a

#define PROPERTY_CONFIGURATION	0x14
/* Enabled, with commands of 2^6 bytes and completions of 2^4. */
#define CONFIGURATION_ENABLED	(1 | 6 << 16 | 4 << 20)

/* In the answer to Identify Namespace. A format has 4 bytes; the third is its sector's order. */
#define IDENTITY_SIZE		4096
#define IDENTITY_FORMAT_IN_USE	26
#define IDENTITY_FORMATS	128

struct command_pdu {
	struct pdu_header header;
	uint8_t opcode;
	uint8_t flags;
	uint16_t tag;
	union {
		uint32_t namespace;
		uint8_t fabrics_type;
	};
	uint8_t unused[24];
	uint32_t data_length;
	uint8_t reserved[3];
	uint8_t sgl_type;
	union {
		uint8_t arguments[24];
		struct {
			uint64_t first_sector;
			uint16_t last_sector;	/* counted from the first */
		} io;
		struct {
			uint16_t format;
			uint16_t queue;
			uint16_t last_entry;
		} connect;
		struct {
			uint32_t is_wide;
			uint32_t offset;
			uint64_t value;
		} property;
	};
};

#define ANY_CONTROLLER		0xffff

struct connect_data {
	uint8_t host_id[16];
	uint16_t controller;
	uint8_t reserved[238];
	char subsystem[256];
	char host[256];
	uint8_t unused[256];
};

/* A response, or the header of data for the host. */
struct answer_pdu {
	struct pdu_header header;
	union {
		struct {
			uint64_t result;
			uint16_t queue_head;
			uint16_t queue;
			uint16_t tag;
			uint16_t status;	/* above a phase bit */
		} response;
		struct {
			uint16_t tag;
			uint16_t reserved;
			uint32_t offset;
			uint32_t length;
		} data;
	};
};

static_assert(sizeof(struct command_pdu) == 72 && sizeof(struct answer_pdu) == 24 &&
	      sizeof(struct connect_data) == 1024, "the sizes on the wire");

#endif /* FLASHNET_BENCH_NVME_WIRE_H */
