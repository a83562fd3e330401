// SPDX-License-Identifier: GPL-2.0-only
/*
 * The library's name operations, many at a time from one thread. A mock transport plays the node,
 * and can lose its connection after any request, along with the replies that were still to come.
 */
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "names.h"
#include "session/session.h"

#undef fail
#include <cmocka.h>

#define CREDITS		4
#define GROUPS		6
#define NAME_SIZE	32
#define FILE_SIZE	SZ_64K
#define MTIME		1000000000
/* The node's first batch of extents is empty, and leads here. */
#define DATA_OFFSET	SZ_4K

/* Its index is its inode number and its handle. */
struct inode {
	char path[NAME_SIZE];		/* empty if it has no name */
	struct control_attr attr;
};

struct connection {
	int fd;				/* readable while the node has something to do */
	bool welcomed;
	u32 serial;
	unsigned int reads;		/* that await their answers */
	unsigned int count;
	struct {
		u8 bytes[FLASHNET_MAX_REQUEST];
		size_t length;
	} requests[CREDITS];
};

static struct {
	u32 features;
	unsigned int lose_after;	/* so many requests; 0 for never */
	unsigned int lose_before;	/* the request of this number; 0 for never */
	bool forgets;			/* a lost connection, as after a reboot */
	unsigned int appended;		/* by another client, just after the next RESIZE */
	unsigned int executed, most_at_once, connections;
	unsigned int handles[8];		/* by serial */
	struct control_outcome outcomes[8];	/* by serial */
	unsigned int inode_count;
	struct inode inodes[16 * GROUPS];
} node;

static struct inode *add_inode(const char *path, u8 type, u16 mode, u64 size)
{
	struct inode *inode = &node.inodes[++node.inode_count];

	assert_true(node.inode_count < ARRAY_SIZE(node.inodes));
	snprintf(inode->path, NAME_SIZE, "%s", path);
	inode->attr = (struct control_attr){
		.type = type, .mode = mode, .size = size, .id.inode = node.inode_count,
	};
	return inode;
}

static struct inode *find_inode(const char *path)
{
	for (unsigned int i = 1; i <= node.inode_count; i++)
		if (*path && !strcmp(node.inodes[i].path, path))
			return &node.inodes[i];
	return NULL;
}

static bool has_parent(const char *path)
{
	char parent[NAME_SIZE];

	snprintf(parent, NAME_SIZE, "%.*s", (int)(strrchr(path, '/') - path), path);
	return find_inode(parent);
}

/* Carries out a request that makes a name or a file, and sets *@inode to it. */
static unsigned int create(const struct control_request *request, const char *path,
			   struct inode **inode)
{
	bool directory = request->op == FLASHNET_OP_MKDIR;

	if (!has_parent(path))
		return FLASHNET_ERR_NOT_FOUND;
	if (request->flags & FLASHNET_CREATE_TEMPORARY)
		*inode = add_inode("", FLASHNET_TYPE_FILE, request->mode, 0);
	else if (!*inode)
		*inode = add_inode(path, directory ? FLASHNET_TYPE_DIRECTORY : FLASHNET_TYPE_FILE,
				   request->mode, 0);
	else if (directory || (request->flags & FLASHNET_CREATE_EXCLUSIVE))
		return FLASHNET_ERR_EXISTS;
	return FLASHNET_OK;
}

static void fill_batch(const struct control_request *request, const struct inode *inode,
		       struct control_reply *reply)
{
	const struct control_extent extent = { DATA_OFFSET, SZ_4K };
	const struct control_entry entry = { inode->attr, { "entry", 5 } };
	static char tail[U8_MAX];

	reply->cursor = DATA_OFFSET;
	if (request->cursor < DATA_OFFSET)
		return;
	reply->flags = FLASHNET_BATCH_END;
	reply->count = 1;
	reply->tail.data = tail;
	reply->tail.len = request->op == FLASHNET_OP_LIST ?
			  control_encode_entry(tail, sizeof(tail), 0, &entry) :
			  control_encode_extent(tail, sizeof(tail), &extent);
}

static unsigned int execute(u32 serial, const struct control_request *request,
			    struct control_reply *reply)
{
	struct inode *named, *inode;
	char path[NAME_SIZE];
	unsigned int status;

	snprintf(path, NAME_SIZE, "%.*s", (int)request->path.len, request->path.data ?: "");
	named = find_inode(path);
	inode = request->handle ? &node.inodes[request->handle] : named;

	switch (request->op) {
	case FLASHNET_OP_RECOVER:
		node.handles[request->serial] = 0;
		reply->outcome = node.outcomes[request->serial];
		return node.forgets ? FLASHNET_ERR_NO_CONNECTION : FLASHNET_OK;
	case FLASHNET_OP_REOPEN:
		inode = &node.inodes[request->id.inode];
		break;
	case FLASHNET_OP_MKDIR:
	case FLASHNET_OP_CREATE:
		status = create(request, path, &inode);
		if (status)
			return status;
		break;
	default:
		if (!inode)
			return FLASHNET_ERR_NOT_FOUND;
	}

	switch (request->op) {
	case FLASHNET_OP_OPEN:
	case FLASHNET_OP_CREATE:
	case FLASHNET_OP_REOPEN:
		node.handles[serial]++;
		break;
	case FLASHNET_OP_CLOSE:
		node.handles[serial]--;
		break;
	case FLASHNET_OP_RESIZE:
		if (!strcmp(inode->path, "e/stubborn"))
			return FLASHNET_ERR_IO;
		if (request->flags & FLASHNET_RESIZE_GROW && request->size <= inode->attr.size)
			break;
		inode->attr.size = request->size + node.appended;
		node.appended = 0;
		inode->attr.mtime_sec = 0;
		break;
	case FLASHNET_OP_SETATTR:
		inode->attr.mode = request->mode;
		break;
	case FLASHNET_OP_REMOVE:
		*inode->path = '\0';
		break;
	case FLASHNET_OP_RENAME:
		snprintf(inode->path, NAME_SIZE, "%.*s", (int)request->new_path.len,
			 request->new_path.data);
		break;
	case FLASHNET_OP_PUBLISH:
		if (*inode->path)
			return FLASHNET_ERR_INVALID;
		if (named)
			*named->path = '\0';
		memcpy(inode->path, path, NAME_SIZE);
		inode->attr.mtime_sec = request->mtime_sec;
		break;
	case FLASHNET_OP_LIST:
	case FLASHNET_OP_EXTENTS:
		fill_batch(request, inode, reply);
		break;
	}
	reply->file = (struct control_file){
		.handle = inode->attr.id.inode,
		.rkey = 2 * inode->attr.id.inode,
		.attr = inode->attr,
	};
	return FLASHNET_OK;
}

static int mock_connect(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
			const void *private_data, size_t length)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	struct control_hello hello;

	if (!connection || control_decode_hello(private_data, length, &hello))
		abort();
	assert_true(hello.serial < ARRAY_SIZE(node.outcomes));
	node.connections++;
	endpoint->state = connection;
	endpoint->max_reads = 1;
	connection->serial = hello.serial;
	connection->fd = eventfd(1, EFD_NONBLOCK);
	return endpoint_watch(endpoint, EPOLL_CTL_ADD, connection->fd, EPOLLIN);
}

/* Carries out request @i of those that have come, and returns the length of its reply. */
static int serve(struct connection *connection, unsigned int i, u8 bytes[U8_MAX])
{
	struct control_outcome *outcome = &node.outcomes[connection->serial];
	struct control_request request;
	struct control_reply reply;

	assert_int_equal(control_decode_request(connection->requests[i].bytes,
						connection->requests[i].length, &request), 0);
	reply = (struct control_reply){ .op = request.op, .tag = request.tag };
	reply.status = execute(connection->serial, &request, &reply);
	outcome->results[outcome->executed++ % FLASHNET_MAX_CREDITS] = reply.status;
	return control_encode_reply(bytes, U8_MAX, &reply);
}

/* What was sent before the close still arrives. */
static void mock_close(struct endpoint *endpoint)
{
	struct connection *connection = endpoint->state;
	u8 unheard[U8_MAX];

	for (unsigned int i = 0; i < connection->count; i++)
		serve(connection, i, unheard);
	close(connection->fd);
	free(connection);
	endpoint->state = NULL;
}

static int mock_send(struct endpoint *endpoint, const void *message, size_t length)
{
	struct connection *connection = endpoint->state;

	assert_true(connection->count < CREDITS);
	memcpy(connection->requests[connection->count].bytes, message, length);
	connection->requests[connection->count++].length = length;
	node.most_at_once = max(node.most_at_once, connection->count);
	return eventfd_write(connection->fd, 1);
}

/* Only fences come. They are answered after the requests. */
static int mock_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct connection *connection = endpoint->state;

	assert_int_equal(transfer->length, 0);
	connection->reads++;
	return eventfd_write(connection->fd, 1);
}

static int mock_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct control_attr *attr = &node.inodes[transfer->rkey / 2].attr;

	attr->size = max(attr->size, transfer->offset + transfer->length);
	return 0;
}

static int mock_flush(struct endpoint *endpoint)
{
	return 0;
}

static int welcome(struct endpoint *endpoint)
{
	const struct control_welcome welcome = {
		.version = FLASHNET_WIRE_VERSION, .credits = CREDITS, .features = node.features,
	};
	u8 bytes[FLASHNET_MAX_PRIVATE];

	return endpoint->events->answered(endpoint, true, bytes,
					  control_encode_welcome(bytes, sizeof(bytes), &welcome));
}

/* Carries out all the requests that have come, and only then answers them. */
static int mock_progress(struct endpoint *endpoint)
{
	struct connection *connection = endpoint->state;
	unsigned int count = connection->count;
	u8 replies[CREDITS][U8_MAX];
	int lengths[CREDITS], err = 0;
	eventfd_t signals;

	if (eventfd_read(connection->fd, &signals))
		return 0;
	endpoint->heard = true;
	if (!connection->welcomed) {
		connection->welcomed = true;
		return welcome(endpoint);
	}

	connection->count = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (node.executed + 1 == node.lose_before) {
			node.lose_before = 0;
			return fail_with(ECONNRESET);
		}
		lengths[i] = serve(connection, i, replies[i]);
		if (++node.executed == node.lose_after)
			return fail_with(ECONNRESET);
	}
	for (unsigned int i = 0; i < count && !err; i++)
		err = endpoint->events->message(endpoint, replies[i], lengths[i]);
	for (; connection->reads && !err; connection->reads--)
		endpoint->events->read_done(endpoint);
	return err;
}

/* Takes the place of the library's own. */
const struct transport tcp_transport = {
	.name = "tcp",
	.connect = mock_connect,
	.close = mock_close,
	.read = mock_read,
	.write = mock_write,
	.send = mock_send,
	.flush = mock_flush,
	.progress = mock_progress,
};

static struct flashnet_session *session;

static struct expectation {
	int result;
	bool done;
} expectations[16 * GROUPS];
static unsigned int posted;

/* The names and outputs of one set of operations. Groups do not touch each other's. */
static struct group {
	struct flashnet_file *created, *truncated, *temporary, *missing, *stubborn;
	struct flashnet_stat of_directory, of_file;
	struct flashnet_extent extent;
	struct flashnet_dir *dir;
} groups[GROUPS];

/* The result lasts for one more call, so an operation that kept it would see another path. */
static const char *path_of(const char *name, const struct group *group)
{
	static char paths[2][NAME_SIZE];
	static unsigned int turn;
	char *path = paths[turn++ % 2];

	snprintf(path, NAME_SIZE, "e/%td%s", group - groups, name);
	return path;
}

static void post(struct name_op *op, int result)
{
	assert_true(posted < ARRAY_SIZE(expectations));
	expectations[posted] = (struct expectation){ result };
	assert_int_equal(name_op_post(op, &expectations[posted++]), 0);
}

/* As an event loop would: it waits only in poll(). */
static void reap_all(void)
{
	struct pollfd ready = { .fd = flashnet_poll_fd(session), .events = POLLIN };
	struct flashnet_completion done;

	while (posted) {
		struct expectation *expectation;

		assert_int_equal(poll(&ready, 1, 60000), 1);
		if (!flashnet_reap(session, &done, 0, 1, 0))
			continue;
		expectation = done.context;
		assert_false(expectation->done);
		assert_int_equal(done.result, expectation->result);
		expectation->done = true;
		posted--;
	}
	assert_int_equal(flashnet_reap(session, &done, 1, 1, -1), 0);
	assert_int_equal(session->unfinished, 0);
}

static void begin(u32 features, unsigned int lose_after)
{
	memset(&node, 0, sizeof(node));
	memset(groups, 0, sizeof(groups));
	node.features = features;
	node.lose_after = lose_after;
	posted = 0;
	add_inode("e", FLASHNET_TYPE_DIRECTORY, 0755, 0);
	add_inode("e/stubborn", FLASHNET_TYPE_FILE, 0644, FILE_SIZE);
	for (struct group *group = groups; group < groups + GROUPS; group++) {
		add_inode(path_of("old", group), FLASHNET_TYPE_FILE, 0644, 0);
		add_inode(path_of("doomed", group), FLASHNET_TYPE_FILE, 0644, 0);
		add_inode(path_of("long", group), FLASHNET_TYPE_FILE, 0644, FILE_SIZE);
		add_inode(path_of("private", group), FLASHNET_TYPE_FILE, 0600, 0);
	}
	assert_int_equal(flashnet_connect("127.0.0.1", NULL, &session), 0);
}

/* Several of these give their results only if they are carried out in order, and once. */
static void start_on_paths(struct group *group)
{
	const unsigned int exclusive = FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_EXCLUSIVE;
	const unsigned int truncate = FLASHNET_O_WRITE | FLASHNET_O_TRUNCATE;
	const struct flashnet_attributes mode = { FLASHNET_SET_MODE, 0640 };

	post(start_mkdir(session, path_of("", group), 0750), 0);
	post(start_open(session, path_of("/new", group), exclusive, 0644, &group->created), 0);
	post(start_stat(session, path_of("", group), &group->of_directory), 0);
	post(start_mkdir(session, path_of("", group), 0700), -EEXIST);
	post(start_rename(session, path_of("old", group), path_of("/moved", group), 0), 0);
	post(start_setattr(session, path_of("/moved", group), &mode),
	     node.features ? 0 : -EOPNOTSUPP);
	post(start_unlink(session, path_of("doomed", group)), 0);
	post(start_open(session, path_of("doomed", group), 0, 0, &group->missing), -ENOENT);
	post(start_open(session, path_of("long", group), truncate, 0, &group->truncated), 0);
	post(start_open(session, "e/stubborn", truncate, 0, &group->stubborn), -EIO);
	post(start_open(session, path_of("private", group), FLASHNET_O_TEMPORARY, 0644,
			&group->temporary), 0);
}

static void start_on_files(struct group *group)
{
	post(start_truncate(group->created, FILE_SIZE), 0);
	post(start_fstat(group->created, &group->of_file), 0);
	post(start_extents(group->created, 0, &group->extent, 1), 1);
	post(start_close(group->created), -EBUSY);
	post(start_truncate(group->temporary, FILE_SIZE), 0);
	post(start_publish(group->temporary, &(struct flashnet_time){ MTIME }, 0), 0);
	post(start_list(group->dir), 0);
}

static void start_closing(struct group *group)
{
	const struct flashnet_dirent *entry;

	post(start_close(group->created), 0);
	post(start_close(group->truncated), 0);
	post(start_close(group->temporary), 0);
	assert_int_equal(listing_next(group->dir, &entry), -EAGAIN);
	post(start_list(group->dir), 0);
}

static void make_listing(struct group *group)
{
	group->dir = listing_new(session, path_of("", group));
}

static void check_group(struct group *group)
{
	const struct flashnet_dirent *entry;

	assert_int_equal(group->of_directory.mode, 0750);
	assert_int_equal(group->of_file.size, FILE_SIZE);
	assert_int_equal(group->extent.offset, DATA_OFFSET);
	assert_null(group->missing);
	assert_null(group->stubborn);
	assert_int_equal(listing_next(group->dir, &entry), 1);
	assert_string_equal(entry->name, "entry");
	assert_int_equal(listing_next(group->dir, &entry), 0);
	flashnet_closedir(group->dir);

	assert_int_equal(find_inode(path_of("long", group))->attr.size, 0);
	assert_int_equal(find_inode(path_of("/moved", group))->attr.mode,
			 node.features ? 0640 : 0644);
	assert_int_equal(find_inode(path_of("private", group))->attr.mtime_sec, MTIME);
	/* A newer node would narrow the mode itself. For an older one the library has to. */
	assert_int_equal(find_inode(path_of("private", group))->attr.mode,
			 node.features ? 0644 : 0600);
}

static void for_all_groups(void (*action)(struct group *group))
{
	for (struct group *group = groups; group < groups + GROUPS; group++)
		action(group);
}

/* Returns how many requests the node carried out. */
static unsigned int use_every_operation(u32 features, unsigned int lose_after)
{
	unsigned int executed;

	begin(features, lose_after);
	for_all_groups(make_listing);
	for_all_groups(start_on_paths);
	reap_all();
	for_all_groups(start_on_files);
	reap_all();
	for_all_groups(start_closing);
	reap_all();
	for_all_groups(check_group);

	assert_int_equal(node.most_at_once, CREDITS);
	assert_true(LIST_EMPTY(&session->files));
	assert_null(memchr_inv(node.handles, 0, sizeof(node.handles)));
	assert_int_equal(node.connections, lose_after ? 2 : 1);
	executed = node.executed;
	flashnet_disconnect(session);
	return executed;
}

static void many_complete_once_each(void **state)
{
	use_every_operation(FLASHNET_FEATURE_SETATTR, 0);
	use_every_operation(0, 0);
}

static void a_reset_after_any_request_changes_no_result(void **state)
{
	static const u32 features[] = { FLASHNET_FEATURE_SETATTR, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		for (unsigned int at = use_every_operation(features[i], 0); at; at--)
			use_every_operation(features[i], at);
}

static void a_reboot_leaves_only_the_changes_under_way_in_doubt(void **state)
{
	begin(0, 1);
	node.forgets = true;
	post(start_stat(session, "e", &groups->of_directory), 0);
	for (struct group *group = groups; group < groups + GROUPS; group++)
		post(start_mkdir(session, path_of("", group), 0755),
		     group - groups < CREDITS - 1 ? -ECONNRESET : 0);
	reap_all();
	flashnet_disconnect(session);
}

static void a_truncation_whose_reply_is_lost_spares_later_appends(void **state)
{
	struct flashnet_file *file;

	/* A second reset may take the REOPEN, the RECOVER, or the repeated RESIZE. */
	for (unsigned int later = 0; later <= 3; later++) {
		begin(0, 0);
		assert_int_equal(flashnet_open(session, "e/0long", FLASHNET_O_WRITE, 0, &file), 0);
		node.lose_after = node.executed + 1;
		node.lose_before = later ? node.lose_after + later : 0;
		node.appended = 100;
		assert_int_equal(flashnet_truncate(file, 0), 0);
		assert_int_equal(node.connections, later ? 3 : 2);
		assert_int_equal(find_inode("e/0long")->attr.size, 100);
		flashnet_disconnect(session);
	}
}

static void a_truncation_whose_reply_is_lost_undoes_earlier_writes(void **state)
{
	struct flashnet_request request = { FLASHNET_WRITE, .buffer = "data", .length = 4 };
	struct flashnet_completion done;

	begin(0, 0);
	assert_int_equal(flashnet_open(session, "e/0long", FLASHNET_O_WRITE, 0, &request.file), 0);
	node.lose_after = node.executed + 1;
	assert_int_equal(flashnet_submit(session, &request, 1), 1);
	assert_int_equal(flashnet_truncate(request.file, 0), 0);
	assert_int_equal(flashnet_reap(session, &done, 1, 1, -1), 1);
	assert_int_equal(done.result, 4);
	assert_int_equal(node.connections, 2);
	assert_int_equal(find_inode("e/0long")->attr.size, 0);
	flashnet_disconnect(session);
}

static void a_chmod_whose_reply_is_lost_spares_the_next_file_of_that_name(void **state)
{
	const struct flashnet_attributes mode = { FLASHNET_SET_MODE, 0666 };

	begin(FLASHNET_FEATURE_SETATTR, 3);
	post(start_setattr(session, "e/0old", &mode), 0);
	post(start_rename(session, "e/0old", "e/moved", 0), 0);
	post(start_rename(session, "e/0private", "e/0old", 0), 0);
	reap_all();
	assert_int_equal(node.connections, 2);
	assert_int_equal(find_inode("e/moved")->attr.mode, 0666);
	assert_int_equal(find_inode("e/0old")->attr.mode, 0600);
	flashnet_disconnect(session);
}

static void a_blocking_call_leaves_completions_for_reaping(void **state)
{
	struct flashnet_file *file;

	begin(FLASHNET_FEATURE_SETATTR, 0);
	for_all_groups(start_on_paths);
	assert_int_equal(flashnet_open(session, "e/stubborn", FLASHNET_O_WRITE | FLASHNET_O_TRUNCATE,
				       0, &file), -EIO);
	assert_string_equal(flashnet_last_error(),
			    "127.0.0.1/e/stubborn: input/output error on the node");
	assert_int_equal(name_op_post(start_rename(session, "e/a", "e/b", ~0U), NULL), -EINVAL);
	reap_all();
	flashnet_disconnect(session);
}

/* The sanitizer sees to it that nothing leaks. */
static void disconnecting_abandons_operations_at_any_step(void **state)
{
	for (unsigned int rounds = 0; rounds < 5 * GROUPS; rounds++) {
		unsigned int executed;

		begin(0, 0);
		for_all_groups(start_on_paths);
		for (unsigned int i = 0; i < rounds; i++) {
			session_lock(session);
			session_wait(session, 0);
			session_unlock(session);
		}
		executed = node.executed;
		flashnet_disconnect(session);
		/* A RECOVER may follow, to make the node let go of the files. */
		assert_in_range(node.executed, executed, executed + 1);
	}
}

static void disconnecting_during_an_open_leaves_no_handle(void **state)
{
	begin(FLASHNET_FEATURE_SETATTR, 0);
	post(start_open(session, "e/new", FLASHNET_O_WRITE | FLASHNET_O_CREATE, 0644,
			&groups->created), 0);
	flashnet_disconnect(session);
	assert_non_null(find_inode("e/new"));
	assert_null(memchr_inv(node.handles, 0, sizeof(node.handles)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_complete_once_each),
		cmocka_unit_test(a_reset_after_any_request_changes_no_result),
		cmocka_unit_test(a_reboot_leaves_only_the_changes_under_way_in_doubt),
		cmocka_unit_test(a_truncation_whose_reply_is_lost_spares_later_appends),
		cmocka_unit_test(a_truncation_whose_reply_is_lost_undoes_earlier_writes),
		cmocka_unit_test(a_chmod_whose_reply_is_lost_spares_the_next_file_of_that_name),
		cmocka_unit_test(a_blocking_call_leaves_completions_for_reaping),
		cmocka_unit_test(disconnecting_abandons_operations_at_any_step),
		cmocka_unit_test(disconnecting_during_an_open_leaves_no_handle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
