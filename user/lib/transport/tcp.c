// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tcp transport's socket. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tcp.h"

/* Failing to set one of these costs only speed. */
static const struct socket_option {
	int level, name, value;
} socket_options[] = {
	{ IPPROTO_TCP, TCP_NODELAY, 1 },
	/* A node that has rebooted answers a probe with a reset, long before any deadline. */
	{ SOL_SOCKET, SO_KEEPALIVE, 1 },
	{ IPPROTO_TCP, TCP_KEEPIDLE, 5 },
	{ IPPROTO_TCP, TCP_KEEPINTVL, 2 },
	{ IPPROTO_TCP, TCP_KEEPCNT, 127 },
};

static void tcp_disown(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;

	close(connection->fd);
	tcp_tls_free(connection->tls);
	tcp_discard_held(&connection->held);
	free(connection);
	endpoint->state = NULL;
}

static void tcp_close(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;

	/* A forked child may share the socket, and so keep it connected and in the epoll set. */
	epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, connection->fd, NULL);
	tcp_recall_loans(connection);
	shutdown(connection->fd, SHUT_RDWR);
	tcp_disown(endpoint);
}

static int tcp_connect(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
		       const void *private_data, size_t length)
{
	const struct iwarp_mpa request = {
		.revision = 2,
		.crc = true,
		.large_fpdus = true,
		.enhanced = true,
		.ord = TRANSPORT_MAX_READS,
		.private_len = length,
		.private_data = private_data,
	};
	struct tcp_connection *connection = calloc(1, sizeof(*connection));
	int err = 0;

	if (!connection)
		return fail_no_memory();
	endpoint->state = connection;
	connection->fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (connection->fd < 0)
		return fail_errno("cannot create a socket");
	for (size_t i = 0; i < ARRAY_SIZE(socket_options); i++)
		setsockopt(connection->fd, socket_options[i].level, socket_options[i].name,
			   &socket_options[i].value, sizeof(int));
	if (endpoint->credential)
		err = tcp_tls_start(connection, endpoint->credential);
	else
		tcp_allow_loans(connection);
	if (err)
		return err;
	if (connect(connection->fd, address, size) && errno != EINPROGRESS)
		return fail_with(errno);

	/* Treat a connecting socket as a full one. The first send then reports any failure. */
	tcp_queue_request(&connection->output, &request);
	connection->output.blocked = true;
	return endpoint_watch(endpoint, EPOLL_CTL_ADD, connection->fd, EPOLLIN | EPOLLOUT);
}

static int tcp_progress(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	int err = 0;

	if (connection->loans.sends_out) {
		tcp_collect_loans(connection);
		err = tcp_report_held(endpoint);
	}
	err = err ?: tcp_receive(endpoint);
	/* Until the MPA reply has come, each step of TLS's handshake may have something to send. */
	if (!err && (connection->output.blocked || !connection->streaming))
		err = tcp_flush(endpoint);
	return err;
}

const struct transport tcp_transport = {
	.name = "tcp",
	.can_encrypt = true,
	.default_port = FLASHNET_PORT,
	.connect = tcp_connect,
	.close = tcp_close,
	.disown = tcp_disown,
	.read = tcp_read,
	.write = tcp_write,
	.send = tcp_send,
	.flush = tcp_flush,
	.progress = tcp_progress,
};
