// SPDX-License-Identifier: GPL-2.0-only
/* bench-saturate's way to a FlashNet node: libflashnet at its defaults. */
#include <err.h>
#include <flashnet.h>

#include "initiator.h"

static struct flashnet_session *session;
static struct flashnet_file *file;

static void require(bool success)
{
	if (!success)
		errx(1, "%s", flashnet_last_error());
}

static void open_file(const char *address, const char *path, unsigned int depth)
{
	require(!flashnet_connect(address, NULL, &session));
	require(!flashnet_open(session, path, FLASHNET_O_WRITE, 0, &file));
}

static void submit(const struct block_request *requests, unsigned int count)
{
	struct flashnet_request batch[INITIATOR_MAX_DEPTH];

	for (unsigned int i = 0; i < count; i++)
		batch[i] = (struct flashnet_request){
			.opcode = requests[i].writes ? FLASHNET_WRITE : FLASHNET_READ,
			.file = file,
			.offset = requests[i].offset,
			.buffer = requests[i].buffer,
			.length = INITIATOR_BLOCK,
			.context = (void *)(uintptr_t)requests[i].tag,
		};
	require(flashnet_submit(session, batch, count) == count);
}

static unsigned int reap(unsigned int *tags)
{
	struct flashnet_completion completions[INITIATOR_MAX_DEPTH];
	int count = flashnet_reap(session, completions, 1, INITIATOR_MAX_DEPTH, -1);

	require(count > 0);
	for (int i = 0; i < count; i++) {
		require(completions[i].result == INITIATOR_BLOCK);
		tags[i] = (uintptr_t)completions[i].context;
	}
	return count;
}

static void sync_file(void)
{
	require(!flashnet_sync(file));
}

static void disconnect(void)
{
	flashnet_disconnect(session);
}

const struct initiator flashnet_initiator = {
	.name = "flashnet",
	.open = open_file,
	.submit = submit,
	.reap = reap,
	.sync = sync_file,
	.close = disconnect,
};
