// SPDX-License-Identifier: GPL-2.0-only
/*
 * The client's side of the control channel: the whole library, on a transport whose node is the
 * input. Each record of the input is an event, a length, and that many bytes. They are laid over a
 * message that would be right, so that short inputs get far. The input's size chooses how many
 * connections there are, and whether the node has the long form.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "requests.h"
#include "session/session.h"

enum event { EVENT_ANSWER, EVENT_READ_FIRST, EVENT_RESET, NR_EVENTS };

#define FILE_SIZE	SZ_16K
#define PIECE		"piece"
#define PIECE_SIZE	(sizeof(PIECE) - 1)

struct connection {
	int fd;					/* always readable */
	bool welcomed;
	unsigned int reads, requests, replies;
	struct control_reply expected[TRANSPORT_MAX_MESSAGES];
};

static const u8 *input, *input_end;
static u32 features;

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

static struct control_reply right_reply(const struct control_request *request)
{
	static char item[sizeof(struct flashnet_wire_long_entry) + 1];
	const struct control_entry entry = { .name = { "f", 1 } };
	struct control_reply reply = {
		.op = request->op,
		.tag = request->tag,
		.flags = FLASHNET_BATCH_END | (request->flags & FLASHNET_LONG),
		.file = { .handle = 1, .attr.size = FILE_SIZE },
	};

	if (request->op == FLASHNET_OP_LIST && request->flags & FLASHNET_LONG) {
		reply.count = 1;
		reply.tail.data = item;
		reply.tail.len = control_encode_entry(item, sizeof(item), reply.flags, &entry);
	} else if (request->op == FLASHNET_OP_READLINK || request->op == FLASHNET_OP_GETXATTR) {
		reply.tail = (struct control_string){ PIECE, PIECE_SIZE };
		reply.total = request->op == FLASHNET_OP_GETXATTR ? 2 * PIECE_SIZE : PIECE_SIZE;
	} else if (request->op == FLASHNET_OP_OPEN && request->flags & FLASHNET_OPEN_FETCH) {
		reply.tail = (struct control_string){ PIECE, PIECE_SIZE };
		reply.file = (struct control_file){ .attr.size = PIECE_SIZE };
	}
	return reply;
}

static int fake_send(struct endpoint *endpoint, const void *message, size_t length)
{
	struct connection *connection = endpoint->state;
	struct control_request request;

	require(length <= FLASHNET_MAX_REQUEST && !control_decode_request(message, length, &request));
	require(connection->requests - connection->replies < TRANSPORT_MAX_MESSAGES);
	connection->expected[connection->requests++ % TRANSPORT_MAX_MESSAGES] = right_reply(&request);
	return 0;
}

static int fake_flush(struct endpoint *endpoint)
{
	return 0;
}

static int deliver(struct endpoint *endpoint, const u8 *changes, size_t count)
{
	const struct control_welcome welcome = {
		.version = FLASHNET_WIRE_VERSION,
		.credits = 4,
		.features = features,
	};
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

/* No value is longer than the buffer that it was asked into. */
static void use_long_names(struct flashnet_session *session)
{
	static char staged[CONTROL_TAIL_ROOM + 1];
	struct flashnet_statfs space;
	struct flashnet_stat stat;
	char value[16];

	flashnet_symlink(session, "file", "a/link");
	require(flashnet_readlink(session, "a/link", value, sizeof(value)) < (int)sizeof(value));
	flashnet_mknod(session, "a/fifo", S_IFIFO | 0600);
	flashnet_link(session, "a/file", "a/other");
	flashnet_setxattr(session, "a/file", "user.a", staged, sizeof(staged), FLASHNET_XATTR_CREATE);
	require(flashnet_getxattr(session, "a/file", "user.a", value, sizeof(value)) <=
		(int)sizeof(value));
	flashnet_stat(session, "a/file", &stat);
	flashnet_statfs(session, "a", &space);
}

/* The file is opened as the mount does it. Its lock is split, and held while more is asked. */
static void use_long_file(struct flashnet_session *session)
{
	const struct control_request open = {
		.op = FLASHNET_OP_OPEN,
		.flags = FLASHNET_OPEN_FETCH,
		.start.inode = 1,
		.path = { "a/file", 6 },
	};
	struct flashnet_lock lock = { .type = FLASHNET_EXCLUSIVE };
	const struct flashnet_lock gap = { .type = FLASHNET_UNLOCK, .offset = 1, .length = 1 };
	static char tail[CONTROL_BATCH_ROOM];
	struct flashnet_file *file, *writer;
	struct control_reply reply;

	if (name_op_wait(start_open_request(session, &open, &reply, tail, &file)))
		return;
	flashnet_lock(file, &lock);
	flashnet_lock(file, &gap);
	writer = file_duplicate(file, true);
	require(writer);
	flashnet_test_lock(writer, &lock);
	flashnet_allocate(writer, 0, FILE_SIZE, FLASHNET_KEEP_SIZE);
	flashnet_append(writer, tail, sizeof(tail));
	require(!flashnet_close(writer));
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
	features = size % 3 == 1 ? FLASHNET_FEATURE_POSIX : 0;
	if (flashnet_connect("127.0.0.1", &options, &session))
		return 0;
	if (features) {
		use_long_file(session);
		use_long_names(session);
	}
	if (!flashnet_open(session, "a/file", FLASHNET_O_TEMPORARY, 0600, &file))
		use_file(session, file);
	use_names(session);
	flashnet_disconnect(session);
	return 0;
}
