// SPDX-License-Identifier: GPL-2.0-only
/* Requests through libflashnet. */
#include "flashnet.h"
#include "load.h"

#define PATIENCE_MS	240000

static struct flashnet_session *session;
static struct flashnet_file *file;
static const char *path;
static size_t file_size;
static unsigned int in_flight;

/* The old file stays, to fail its requests, until there is a new one. */
int remote_reopen(void)
{
	struct flashnet_file *fresh;
	int error = flashnet_open(session, path, FLASHNET_O_WRITE | FLASHNET_O_CREATE, 0644, &fresh);

	if (error)
		return error;
	if (file)
		flashnet_close(file);
	file = fresh;
	return flashnet_truncate(file, file_size);
}

void remote_open(const char *address, size_t size)
{
	const struct flashnet_options options = {
		.size = sizeof(options),
		.transport = getenv("FLASHNET_TRANSPORT"),
		.reconnect_ms = PATIENCE_MS,
	};
	char host[64];

	path = strchr(address, '/');
	if (!path)
		errx(2, "'%s' is not HOST/PATH", address);
	snprintf(host, sizeof(host), "%.*s", (int)(path++ - address), address);
	file_size = size;
	if (flashnet_connect(host, &options, &session) || remote_reopen())
		errx(1, "%s", flashnet_last_error());
}

static void submit_transfer(struct request *request)
{
	const struct flashnet_request transfer = {
		.opcode = request->action == READ ? FLASHNET_READ : FLASHNET_WRITE,
		.flags = request->action == DURABLE_WRITE ? FLASHNET_DURABLE : 0,
		.file = file,
		.offset = request->offset,
		.buffer = request->words,
		.length = request->length,
		.context = request,
	};
	int taken = flashnet_submit(session, &transfer, 1);

	if (taken == 1)
		in_flight++;
	else
		request->error = -taken;
}

void remote_submit(struct request *request)
{
	if (request->action == SYNC)
		request->error = -flashnet_sync(file);
	else if (request->action == PUNCH)
		request->error = -flashnet_punch(file, request->offset, request->length);
	else if (request->action == TRUNCATE)
		request->error = -(flashnet_truncate(file, request->offset) ?:
				   flashnet_truncate(file, file_size));
	else
		submit_transfer(request);
}

void remote_wait(void)
{
	for (; in_flight; in_flight--) {
		struct flashnet_completion completion;
		struct request *request;

		if (flashnet_reap(session, &completion, 1, 1, -1) != 1)
			errx(1, "a request never ended: %s", flashnet_last_error());
		request = completion.context;
		if (completion.result < 0)
			request->error = (int)-completion.result;
		else if (request->action != READ && completion.result != request->length)
			errx(1, "a short write at %zu", request->offset);
	}
}
