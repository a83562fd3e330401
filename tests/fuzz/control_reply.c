// SPDX-License-Identifier: GPL-2.0-only
/*
 * The client's side of the control channel: the whole library, on a transport whose node is the
 * input. Each record of the input is an event, a length, and that many bytes. They are laid over a
 * message that would be right, so that short inputs get far.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fuzz.h"
#include "session/session.h"

enum event { EVENT_ANSWER, EVENT_READ_FIRST, EVENT_RESET, NR_EVENTS };

#define FILE_SIZE	SZ_16K

struct connection {
	int fd;					/* always readable */
	bool welcomed;
	unsigned int reads, requests, replies;
	struct control_reply expected[TRANSPORT_MAX_MESSAGES];
};

static const u8 *input, *input_end;

static void fake_close(struct endpoint *endpoint)
{
	struct connection *connection = endpoint->state;

	close(connection->fd);
	free(connection);
	endpoint->state = NULL;
}

static int fake_connect(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
			const void *private_data, size_t length)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	require(connection);
	endpoint->state = connection;
	endpoint->max_reads = 2;
	connection->fd = eventfd(1, 0);
	return endpoint_watch(endpoint, EPOLL_CTL_ADD, connection->fd, EPOLLIN);
}

static int fake_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct connection *connection = endpoint->state;

	require(++connection->reads <= endpoint->max_reads);
	return 0;
}

static int fake_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	return 0;
}

static int fake_send(struct endpoint *endpoint, const void *message, size_t length)
{
	struct connection *connection = endpoint->state;
	struct control_request request;

	require(!control_decode_request(message, length, &request));
	require(connection->requests - connection->replies < TRANSPORT_MAX_MESSAGES);
	connection->expected[connection->requests++ % TRANSPORT_MAX_MESSAGES] = (struct control_reply) {
		.op = request.op,
		.tag = request.tag,
		.flags = FLASHNET_BATCH_END,
		.file = { .handle = 1, .attr.size = FILE_SIZE },
	};
	return 0;
}

static int fake_flush(struct endpoint *endpoint)
{
	return 0;
}

static int deliver(struct endpoint *endpoint, const u8 *changes, size_t count)
{
	const struct control_welcome welcome = { .version = FLASHNET_WIRE_VERSION, .credits = 4 };
	struct connection *connection = endpoint->state;
	bool is_welcome = !connection->welcomed;
	u8 message[U8_MAX] = {};
	int length;

	connection->welcomed = true;
	if (is_welcome)
		length = control_encode_welcome(message, sizeof(message), &welcome);
	else
		length = control_encode_reply(message, sizeof(message),
					      &connection->expected[connection->replies++ %
								    TRANSPORT_MAX_MESSAGES]);
	length = max_t(int, length, count);
	for (size_t i = 0; i < count; i++)
		message[i] ^= changes[i];
	return is_welcome ? endpoint->events->answered(endpoint, true, message, length) :
			    endpoint->events->message(endpoint, message, length);
}

static int fake_progress(struct endpoint *endpoint)
{
	struct connection *connection = endpoint->state;
	const u8 *record = input;
	enum event event;
	size_t count;

	/* The library does not try again after this error. */
	if (input_end - record < 2)
		return fail(-EPROTONOSUPPORT, "the input has ended");
	event = record[0] % NR_EVENTS;
	count = min_t(size_t, record[1], input_end - record - 2);
	input += 2 + count;

	endpoint->heard = true;
	if (event == EVENT_RESET)
		return fail_with(ECONNRESET);
	if (!connection->reads ||
	    (event == EVENT_ANSWER && connection->requests != connection->replies))
		return deliver(endpoint, record + 2, count);
	connection->reads--;
	endpoint->events->read_done(endpoint);
	return 0;
}

/* Takes the place of the library's own. */
const struct transport tcp_transport = {
	.name = "tcp",
	.connect = fake_connect,
	.close = fake_close,
	.read = fake_read,
	.write = fake_write,
	.send = fake_send,
	.flush = fake_flush,
	.progress = fake_progress,
};

static void use_names(struct flashnet_session *session)
{
	const struct flashnet_dirent *entry;
	struct flashnet_dir *dir;

	flashnet_mkdir(session, "a/b", 0777);
	flashnet_rename(session, "a/b", "a/c", 0);
	if (flashnet_opendir(session, "a", &dir))
		return;
	while (flashnet_readdir(dir, &entry) > 0)
		require(*entry->name && !strchr(entry->name, '/') && strcmp(entry->name, "..") != 0);
	flashnet_closedir(dir);
}

/* Every request completes once, with an error or with no more than it asked for. */
static void use_file(struct flashnet_session *session, struct flashnet_file *file)
{
	static u8 buffer[FILE_SIZE];
	const struct flashnet_request requests[] = {
		{ FLASHNET_WRITE, 0, file, 0, buffer, FILE_SIZE },
		{ FLASHNET_READ, 0, file, 1, buffer, FILE_SIZE },
		{ FLASHNET_WRITE, FLASHNET_DURABLE, file, FILE_SIZE, buffer, FILE_SIZE },
		{ FLASHNET_READ, 0, file, 0, buffer, FILE_SIZE },
		{ FLASHNET_SYNC, 0, file },
	};
	struct flashnet_completion done[ARRAY_SIZE(requests)];
	struct flashnet_extent extents[2];

	require(flashnet_submit(session, requests, ARRAY_SIZE(done)) == ARRAY_SIZE(done));
	flashnet_extents(file, 0, extents, ARRAY_SIZE(extents));
	require(flashnet_reap(session, done, ARRAY_SIZE(done), ARRAY_SIZE(done), -1) ==
		ARRAY_SIZE(done));
	for (size_t i = 0; i < ARRAY_SIZE(done); i++)
		require(done[i].result <= FILE_SIZE);
	flashnet_publish(file, NULL, 0);
	require(!flashnet_close(file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct flashnet_options options = {
		.size = sizeof(options),
		.connections = 1 + size % 2,
		.reconnect_ms = 1,
	};
	struct flashnet_session *session;
	struct flashnet_file *file;

	input = data;
	input_end = data + size;
	if (flashnet_connect("127.0.0.1", &options, &session))
		return 0;
	if (!flashnet_open(session, "a/file", FLASHNET_O_TEMPORARY, 0600, &file))
		use_file(session, file);
	use_names(session);
	flashnet_disconnect(session);
	return 0;
}
