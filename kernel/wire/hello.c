// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What opens a connection: the hello, the welcome, and the challenge that proves a key. */
#include "layout.h"

LAYOUT(hello, hello, FIELD(hello, hello, version), FIELD(hello, hello, flags),
	FIELD(hello, hello, features), FIELD(hello, hello, serial), FIELD(hello, hello, session));
LAYOUT(welcome, welcome, FIELD(welcome, welcome, version), FIELD(welcome, welcome, credits),
	FIELD(welcome, welcome, status), FIELD(welcome, welcome, features),
	FIELD(welcome, welcome, max_handles), FIELD(welcome, welcome, nonce),
	NESTED(welcome, welcome, file, control_file_layout));

#define PATH_LEN_OFFSET		offsetof(struct flashnet_wire_hello, path_len)

static_assert(sizeof(struct flashnet_wire_welcome) <= FLASHNET_MAX_PRIVATE);

int control_encode_hello(void *buf, size_t room, const struct control_hello *hello)
{
	if (!fits(min_t(size_t, room, FLASHNET_MAX_PRIVATE), hello_layout.wire_size,
		  hello->path.len))
		return -EMSGSIZE;
	pack_string(layout_pack(&hello_layout, buf, hello), hello->path);
	put_unaligned_be32(FLASHNET_MAGIC, buf);
	put_unaligned_be16((u16)hello->path.len, (u8 *)buf + PATH_LEN_OFFSET);
	return (int)(hello_layout.wire_size + hello->path.len);
}

/* Private data may be longer than was sent, because some RDMA stacks pad it. */
int control_decode_hello(const void *buf, size_t len, struct control_hello *hello)
{
	memset(hello, 0, sizeof(*hello));
	if (len < hello_layout.wire_size || get_unaligned_be32(buf) != FLASHNET_MAGIC)
		return -EPROTO;
	layout_unpack(&hello_layout, buf, hello);
	hello->path.data = (const char *)buf + hello_layout.wire_size;
	hello->path.len = get_unaligned_be16((const u8 *)buf + PATH_LEN_OFFSET);
	if (!fits(len, hello_layout.wire_size, hello->path.len) || check_path(hello->path))
		return -EPROTO;
	return 0;
}

int control_encode_welcome(void *buf, size_t room, const struct control_welcome *welcome)
{
	if (room < welcome_layout.wire_size)
		return -EMSGSIZE;
	layout_pack(&welcome_layout, buf, welcome);
	put_unaligned_be32(FLASHNET_MAGIC, buf);
	return (int)welcome_layout.wire_size;
}

int control_decode_welcome(const void *buf, size_t len, struct control_welcome *welcome)
{
	memset(welcome, 0, sizeof(*welcome));
	if (len < welcome_layout.wire_size || get_unaligned_be32(buf) != FLASHNET_MAGIC)
		return -EPROTO;
	layout_unpack(&welcome_layout, buf, welcome);
	if (welcome->status == FLASHNET_OK &&
	    (!welcome->credits || welcome->credits > FLASHNET_MAX_CREDITS))
		return -EPROTO;
	return 0;
}

void control_challenge(u8 challenge[CONTROL_CHALLENGE_SIZE], const char *label,
		       const u8 *server_nonce, const u8 *client_nonce)
{
	memcpy(challenge, label, FLASHNET_LABEL_SIZE);
	challenge += FLASHNET_LABEL_SIZE;
	memcpy(challenge, server_nonce, FLASHNET_NONCE_SIZE);
	memcpy(challenge + FLASHNET_NONCE_SIZE, client_nonce, FLASHNET_NONCE_SIZE);
}
