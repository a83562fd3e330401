/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints, in the order in which a connection and its requests meet them. */
#ifndef __KERNEL__

#define trace_iwarp_read(...)		((void)0)
#define trace_iwarp_write(...)		((void)0)
#define trace_iwarp_fetch(...)		((void)0)
#define trace_iwarp_fetched(...)	((void)0)
#define trace_iwarp_placed(...)		((void)0)
#define trace_iwarp_synced(...)		((void)0)
#define trace_iwarp_transmit(...)	((void)0)

#else

#undef TRACE_SYSTEM
#define TRACE_SYSTEM flashnet

#if !defined(FLASHNET_IWARP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define FLASHNET_IWARP_TRACE_H

#include <linux/in6.h>
#include <linux/socket.h>
#include <linux/tracepoint.h>

#include "stream.h"

TRACE_EVENT(iwarp_established,
	TP_PROTO(const struct iwarp_conn *conn, const struct sockaddr_storage *remote,
		 const struct iwarp_terms *terms),
	TP_ARGS(conn, remote, terms),
	TP_STRUCT__entry(__field(const void *, conn)
			 __array(u8, remote, sizeof(struct sockaddr_in6))
			 __field(u16, ird)
			 __field(u16, ord)
			 __field(bool, crc)),
	TP_fast_assign(__entry->conn = conn;
		       memcpy(__entry->remote, remote, sizeof(struct sockaddr_in6));
		       __entry->ird = terms->ird;
		       __entry->ord = terms->ord;
		       __entry->crc = terms->crc;),
	TP_printk("conn=%p peer=%pISpc ird=%u ord=%u crc=%d", __entry->conn, __entry->remote,
		  __entry->ird, __entry->ord, __entry->crc)
);

/* An STag is a secret, so only its low byte is shown. Bit 0 marks the sync rkey. */
DECLARE_EVENT_CLASS(iwarp_access,
	TP_PROTO(const struct iwarp_conn *conn, u32 stag, u64 addr, u32 len),
	TP_ARGS(conn, stag, addr, len),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(u64, addr)
			 __field(u32, len)
			 __field(u8, key)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->addr = addr;
		       __entry->len = len;
		       __entry->key = stag & 0xff;),
	TP_printk("conn=%p key=%02x addr=%llu len=%u", __entry->conn, __entry->key, __entry->addr,
		  __entry->len)
);

DEFINE_EVENT(iwarp_access, iwarp_read,
	TP_PROTO(const struct iwarp_conn *conn, u32 stag, u64 addr, u32 len),
	TP_ARGS(conn, stag, addr, len)
);

DEFINE_EVENT(iwarp_access, iwarp_write,
	TP_PROTO(const struct iwarp_conn *conn, u32 stag, u64 addr, u32 len),
	TP_ARGS(conn, stag, addr, len)
);

DECLARE_EVENT_CLASS(iwarp_storage,
	TP_PROTO(const struct iwarp_conn *conn, u64 pos, u32 len, int result),
	TP_ARGS(conn, pos, len, result),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(u64, pos)
			 __field(u32, len)
			 __field(int, result)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->pos = pos;
		       __entry->len = len;
		       __entry->result = result;),
	TP_printk("conn=%p pos=%llu len=%u result=%d", __entry->conn, __entry->pos, __entry->len,
		  __entry->result)
);

DEFINE_EVENT(iwarp_storage, iwarp_fetch,
	TP_PROTO(const struct iwarp_conn *conn, u64 pos, u32 len, int result),
	TP_ARGS(conn, pos, len, result)
);

DEFINE_EVENT(iwarp_storage, iwarp_fetched,
	TP_PROTO(const struct iwarp_conn *conn, u64 pos, u32 len, int result),
	TP_ARGS(conn, pos, len, result)
);

TRACE_EVENT(iwarp_placed,
	TP_PROTO(const struct iwarp_conn *conn, u64 pos, unsigned int blocks),
	TP_ARGS(conn, pos, blocks),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(u64, pos)
			 __field(unsigned int, blocks)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->pos = pos;
		       __entry->blocks = blocks;),
	TP_printk("conn=%p pos=%llu blocks=%u", __entry->conn, __entry->pos, __entry->blocks)
);

TRACE_EVENT(iwarp_synced,
	TP_PROTO(const struct iwarp_conn *conn, u32 round, int result),
	TP_ARGS(conn, round, result),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(u32, round)
			 __field(int, result)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->round = round;
		       __entry->result = result;),
	TP_printk("conn=%p round=%u result=%d", __entry->conn, __entry->round, __entry->result)
);

TRACE_EVENT(iwarp_transmit,
	TP_PROTO(const struct iwarp_conn *conn, u32 bytes, u32 sent),
	TP_ARGS(conn, bytes, sent),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(u32, bytes)
			 __field(u32, sent)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->bytes = bytes;
		       __entry->sent = sent;),
	TP_printk("conn=%p bytes=%u sent=%u", __entry->conn, __entry->bytes, __entry->sent)
);

TRACE_EVENT(iwarp_closed,
	TP_PROTO(const struct iwarp_conn *conn, const struct iwarp_end *end),
	TP_ARGS(conn, end),
	TP_STRUCT__entry(__field(const void *, conn)
			 __field(int, cause)
			 __field(int, error)
			 __field(u16, terminate)),
	TP_fast_assign(__entry->conn = conn;
		       __entry->cause = end->cause;
		       __entry->error = end->error;
		       __entry->terminate = end->terminate;),
	TP_printk("conn=%p cause=%d error=%d terminate=%#06x", __entry->conn, __entry->cause,
		  __entry->error, __entry->terminate)
);

#endif /* FLASHNET_IWARP_TRACE_H */

/* From kernel/include, which is on the include path. */
#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH ../iwarp/stream
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

#endif /* __KERNEL__ */
