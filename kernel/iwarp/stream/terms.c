// SPDX-License-Identifier: GPL-2.0-only
/* What to say in the MPA handshake, and what follows from it (RFC 5044, RFC 6581). */
#include "stream.h"

/* The lowest limit on the IRD among adapters: that of Chelsio's and of QLogic's. */
#define UNAGREED_ORD	32

/*
 * We never ask for peer-to-peer mode. In that mode, a siw responder crashes its kernel if
 * the connection ends before our first FPDU.
 */
void iwarp_terms_request(const struct iwarp_conn_attr *attr, bool offer_large_fpdus,
			 struct iwarp_mpa *request)
{
	*request = (struct iwarp_mpa) {
		.revision = 2,
		.crc = attr->crc,
		.large_fpdus = offer_large_fpdus,
		.enhanced = true,
		.ird = attr->ird,
		.ord = attr->ord,
		.private_len = attr->private_len,
		.private_data = attr->private_data,
	};
}

/* For a responder that has refused the request above, so this one has nothing optional. */
void iwarp_terms_request_plain(const struct iwarp_conn_attr *attr, struct iwarp_mpa *request)
{
	*request = (struct iwarp_mpa) {
		.revision = 1,
		.crc = attr->crc,
		.private_len = attr->private_len,
		.private_data = attr->private_data,
	};
}

/*
 * Only enhanced frames carry an IRD and an ORD. Without them, send few READs at once and
 * take many: irdma then uses its adapter's highest ORD, whatever its program asks for. Even
 * a user that wants no READs must take the empty one with which irdma and cxgb4 begin.
 */
static void assume_depths(const struct iwarp_conn_attr *attr, struct iwarp_terms *terms)
{
	terms->ird = attr->ird ? IWARP_MAX_READ_DEPTH : 1;
	terms->ord = min_t(u16, attr->ord, UNAGREED_ORD);
}

static void answer_in_kind(const struct iwarp_mpa *request, struct iwarp_mpa *reply)
{
	*reply = (struct iwarp_mpa) {
		.reply = true,
		.revision = request->revision,
		.crc = request->crc,
		.enhanced = request->enhanced,
		.peer_to_peer = request->peer_to_peer,
	};
	if (request->peer_to_peer)
		reply->rtr = (request->rtr & (IWARP_RTR_WRITE | IWARP_RTR_READ)) == IWARP_RTR_READ ?
			     IWARP_RTR_READ : IWARP_RTR_WRITE;
}

void iwarp_terms_reject(const struct iwarp_mpa *request, struct iwarp_mpa *reply)
{
	answer_in_kind(request, reply);
	reply->reject = true;
	if (request->ord == IWARP_MPA_ANY_DEPTH)
		reply->ird = IWARP_MPA_ANY_DEPTH;
	if (request->ird == IWARP_MPA_ANY_DEPTH)
		reply->ord = IWARP_MPA_ANY_DEPTH;
}

void iwarp_terms_reply(const struct iwarp_conn_attr *attr, const struct iwarp_mpa *request,
		       struct iwarp_mpa *reply, struct iwarp_terms *terms)
{
	answer_in_kind(request, reply);

	/* siw takes our IRD for its ORD, so allow no more than was asked for. */
	*terms = (struct iwarp_terms) {
		.crc = attr->crc || request->crc,
		.large_fpdus = request->large_fpdus,
		.ird = min(attr->ird, request->ord),
		.ord = min(attr->ord, request->ird),
	};
	if (!request->enhanced)
		assume_depths(attr, terms);
	else if (reply->rtr == IWARP_RTR_READ && !terms->ird)
		terms->ird = 1;

	reply->crc = terms->crc;
	reply->large_fpdus = request->large_fpdus;
	reply->ird = request->ord == IWARP_MPA_ANY_DEPTH ? IWARP_MPA_ANY_DEPTH : terms->ird;
	reply->ord = request->ird == IWARP_MPA_ANY_DEPTH ? IWARP_MPA_ANY_DEPTH : terms->ord;
	reply->private_len = attr->private_len;
	reply->private_data = attr->private_data;
}

void iwarp_terms_conclude(const struct iwarp_conn_attr *attr, const struct iwarp_mpa *reply,
			  struct iwarp_terms *terms)
{
	*terms = (struct iwarp_terms) {
		.initiator = true,
		.crc = attr->crc || reply->crc,
		.large_fpdus = reply->large_fpdus,
		.ird = attr->ird,
		.ord = min(attr->ord, reply->ird),
	};

	if (!reply->enhanced)
		assume_depths(attr, terms);
	else if (reply->ord <= IWARP_MAX_READ_DEPTH)
		terms->ird = max(attr->ird, reply->ord);
	else if (reply->ord != IWARP_MPA_ANY_DEPTH)
		terms->terminate = IWARP_TERM_MPA_IRD;

	/* In any mode, a first message lets the responder's user send, as verbs programs may. */
	if (!reply->peer_to_peer || (reply->rtr & IWARP_RTR_WRITE))
		terms->rtr = IWARP_RTR_WRITE;
	else if ((reply->rtr & IWARP_RTR_READ) && terms->ord)
		terms->rtr = IWARP_RTR_READ;
	else
		terms->terminate = IWARP_TERM_MPA_RTR;
}

void iwarp_terms_hello(const struct iwarp_mpa *mpa, struct iwarp_hello *hello)
{
	*hello = (struct iwarp_hello) {
		.private_data = mpa->private_data,
		.private_len = mpa->private_len,
		.ird = min_t(u16, mpa->ird, IWARP_MAX_READ_DEPTH),
		.ord = min_t(u16, mpa->ord, IWARP_MAX_READ_DEPTH),
	};
}
