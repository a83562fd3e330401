// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The MPA request and reply frames. */
#include "framing.h"

#define MPA_MAGIC_SIZE		16
#define MPA_FLAGS_AT		16
#define MPA_REVISION_AT		17
#define MPA_LENGTH_AT		18

#define MPA_MARKERS		0x80
#define MPA_CRC			0x40
#define MPA_REJECT		0x20
#define MPA_ENHANCED		0x10
#define MPA_LARGE_FPDUS		0x08

/* The word that opens the private data of an enhanced frame. */
#define MPA_ENHANCED_SIZE	4
#define MPA_PEER_TO_PEER	0x80000000U
#define MPA_RTR_SEND		0x40000000U
#define MPA_RTR_WRITE		0x00008000U
#define MPA_RTR_READ		0x00004000U
#define MPA_IRD_SHIFT		16
#define MPA_DEPTH_MASK		0x3fffU

/* The text that opens a frame, which RFC 5044 calls its Key field. */
static const char *mpa_magic(bool reply)
{
	return reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

static u32 mpa_encode_enhanced(const struct iwarp_mpa *mpa)
{
	u32 word = (mpa->ird & MPA_DEPTH_MASK) << MPA_IRD_SHIFT | (mpa->ord & MPA_DEPTH_MASK);

	if (!mpa->peer_to_peer)
		return word;
	return word | MPA_PEER_TO_PEER |
	       (mpa->rtr & IWARP_RTR_SEND ? MPA_RTR_SEND : 0) |
	       (mpa->rtr & IWARP_RTR_WRITE ? MPA_RTR_WRITE : 0) |
	       (mpa->rtr & IWARP_RTR_READ ? MPA_RTR_READ : 0);
}

static void mpa_decode_enhanced(u32 word, struct iwarp_mpa *mpa)
{
	mpa->ird = word >> MPA_IRD_SHIFT & MPA_DEPTH_MASK;
	mpa->ord = word & MPA_DEPTH_MASK;
	mpa->peer_to_peer = word & MPA_PEER_TO_PEER;
	if (mpa->peer_to_peer)
		mpa->rtr = (word & MPA_RTR_SEND ? IWARP_RTR_SEND : 0) |
			   (word & MPA_RTR_WRITE ? IWARP_RTR_WRITE : 0) |
			   (word & MPA_RTR_READ ? IWARP_RTR_READ : 0);
}

int iwarp_mpa_encode(void *frame, const struct iwarp_mpa *mpa)
{
	int extra = mpa->enhanced ? MPA_ENHANCED_SIZE : 0;
	int len = extra + mpa->private_len;
	u8 *out = frame;

	if (len > IWARP_MPA_MAX_PRIVATE)
		return -EMSGSIZE;

	memcpy(out, mpa_magic(mpa->reply), MPA_MAGIC_SIZE);
	out[MPA_FLAGS_AT] = (mpa->markers ? MPA_MARKERS : 0) | (mpa->crc ? MPA_CRC : 0) |
			    (mpa->reject ? MPA_REJECT : 0) | (mpa->enhanced ? MPA_ENHANCED : 0) |
			    (mpa->large_fpdus ? MPA_LARGE_FPDUS : 0);
	out[MPA_REVISION_AT] = mpa->revision;
	put_unaligned_be16(len, out + MPA_LENGTH_AT);

	out += IWARP_MPA_HEADER_SIZE;
	if (mpa->enhanced)
		put_unaligned_be32(mpa_encode_enhanced(mpa), out);
	if (mpa->private_len)
		memcpy(out + extra, mpa->private_data, mpa->private_len);
	return IWARP_MPA_HEADER_SIZE + len;
}

int iwarp_mpa_decode(const void *frame, size_t len, bool reply, struct iwarp_mpa *mpa)
{
	const u8 *in = frame;
	size_t private_len, extra;
	u8 flags, revision;

	/* Refuse a peer that speaks another protocol at its first wrong byte. */
	if (memcmp(in, mpa_magic(reply), len < MPA_MAGIC_SIZE ? len : MPA_MAGIC_SIZE) != 0)
		return -EPROTO;
	if (len < IWARP_MPA_HEADER_SIZE)
		return (int)(IWARP_MPA_HEADER_SIZE - len);

	flags = in[MPA_FLAGS_AT];
	revision = in[MPA_REVISION_AT];
	private_len = get_unaligned_be16(in + MPA_LENGTH_AT);
	extra = revision == 2 && (flags & MPA_ENHANCED) ? MPA_ENHANCED_SIZE : 0;
	if (revision < 1 || revision > 2 || private_len > IWARP_MPA_MAX_PRIVATE ||
	    private_len < extra)
		return -EPROTO;
	if (len < IWARP_MPA_HEADER_SIZE + private_len)
		return (int)(IWARP_MPA_HEADER_SIZE + private_len - len);

	in += IWARP_MPA_HEADER_SIZE;
	*mpa = (struct iwarp_mpa) {
		.reply = reply,
		.revision = revision,
		.markers = flags & MPA_MARKERS,
		.crc = flags & MPA_CRC,
		.reject = reply && (flags & MPA_REJECT),
		.large_fpdus = flags & MPA_LARGE_FPDUS,
		.enhanced = extra,
		.ird = IWARP_MPA_ANY_DEPTH,
		.ord = IWARP_MPA_ANY_DEPTH,
		.private_len = private_len - extra,
		.private_data = in + extra,
	};
	if (mpa->enhanced)
		mpa_decode_enhanced(get_unaligned_be32(in), mpa);
	return 0;
}
