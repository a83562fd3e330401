// SPDX-License-Identifier: GPL-2.0-only
/*
 * bench-saturate's way to nvmet: an NVMe-over-TCP initiator with one IO queue. As with Linux's
 * defaults, there are no digests, and a block that is written travels in its command's capsule.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "initiator.h"
#include "nvme_wire.h"

#define PORT		4420
#define NAMESPACE	1
#define ADMIN_DEPTH	31
#define HOST_NAME	"nqn.2014-08.org.nvmexpress:uuid:01000000-0000-0000-0000-000000000000"
#define SILENCE_SECONDS	120
/* As much as libflashnet receives at once. */
#define INPUT_SIZE	(256 << 10)

struct queue {
	int fd;
	struct iovec sinks[INITIATOR_MAX_DEPTH];	/* what each tag has yet to receive */
	uint64_t result;				/* of the latest response */
	size_t input_used, output_used;
	char input[INPUT_SIZE];
	char output[INITIATOR_MAX_DEPTH * (sizeof(struct command_pdu) + INITIATOR_BLOCK)];
};

static struct queue admin, io;
static unsigned int sector_order;

static void append(struct queue *queue, const void *bytes, size_t length)
{
	memcpy(queue->output + queue->output_used, bytes, length);
	queue->output_used += length;
}

static void flush(struct queue *queue)
{
	if (send(queue->fd, queue->output, queue->output_used, MSG_NOSIGNAL) != queue->output_used)
		err(1, "cannot send to the target");
	queue->output_used = 0;
}

/* The command's @data goes to the target if it @sends, and else comes from there. */
static void add_command(struct queue *queue, struct command_pdu *command, void *data, bool sends)
{
	command->header = (struct pdu_header){
		.type = PDU_COMMAND,
		.header_size = sizeof(*command),
		.data_start = sends ? sizeof(*command) : 0,
		.size = sizeof(*command) + (sends ? command->data_length : 0),
	};
	command->flags = COMMAND_USES_SGL;
	command->sgl_type = sends ? SGL_IN_CAPSULE : SGL_BY_TRANSPORT;
	append(queue, command, sizeof(*command));
	if (sends)
		append(queue, data, command->data_length);
	queue->sinks[command->tag] = (struct iovec){ data, sends ? 0 : command->data_length };
}

static struct iovec *sink_of(struct queue *queue, unsigned int tag)
{
	if (tag >= INITIATOR_MAX_DEPTH)
		errx(1, "the target answered an unknown command");
	return &queue->sinks[tag];
}

static void take_data(struct queue *queue, const struct answer_pdu *answer, const char *pdu)
{
	struct iovec *sink = sink_of(queue, answer->data.tag);
	size_t length = answer->data.length;

	if (length > sink->iov_len || answer->header.data_start + length != answer->header.size)
		errx(1, "the target sent data of a wrong length");
	sink->iov_base = mempcpy(sink->iov_base, pdu + answer->header.data_start, length);
	sink->iov_len -= length;
}

static unsigned int take_response(struct queue *queue, const struct answer_pdu *answer)
{
	if (answer->header.type != PDU_RESPONSE)
		errx(1, "the target sent a PDU of type %u", answer->header.type);
	if (answer->response.status >> 1)
		errx(1, "a command failed with status %#x", answer->response.status >> 1);
	if (sink_of(queue, answer->response.tag)->iov_len)
		errx(1, "a command completed without its data");
	queue->result = answer->response.result;
	return answer->response.tag;
}

/* Handles the whole PDUs of the input. Returns the number of completions among them. */
static unsigned int parse(struct queue *queue, unsigned int *tags, unsigned int most)
{
	struct answer_pdu answer;
	unsigned int count = 0;
	size_t at = 0;

	while (queue->input_used - at >= sizeof(answer)) {
		memcpy(&answer, queue->input + at, sizeof(answer));
		if (answer.header.size > queue->input_used - at)
			break;
		if (answer.header.size < sizeof(answer) || count == most)
			errx(1, "the target sent a malformed or unexpected PDU");
		if (answer.header.type == PDU_DATA_TO_HOST)
			take_data(queue, &answer, queue->input + at);
		else
			tags[count++] = take_response(queue, &answer);
		at += answer.header.size;
	}
	queue->input_used -= at;
	memmove(queue->input, queue->input + at, queue->input_used);
	return count;
}

static unsigned int await_completions(struct queue *queue, unsigned int *tags, unsigned int most)
{
	unsigned int count;

	do {
		ssize_t length = recv(queue->fd, queue->input + queue->input_used,
				      INPUT_SIZE - queue->input_used, 0);

		if (length <= 0)
			errx(1, "the target has closed the connection, or is silent");
		queue->input_used += length;
		count = parse(queue, tags, most);
	} while (!count);
	return count;
}

static uint64_t execute(struct queue *queue, struct command_pdu command, void *data, bool sends)
{
	unsigned int tag;

	add_command(queue, &command, data, sends);
	flush(queue);
	await_completions(queue, &tag, 1);
	return queue->result;
}

static void dial(struct queue *queue, const char *host)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	const struct timeval patience = { .tv_sec = SILENCE_SECONDS };
	struct pdu_header greeting[GREETING_SIZE / sizeof(struct pdu_header)] = {
		{ .type = PDU_GREETING, .header_size = GREETING_SIZE, .size = GREETING_SIZE },
	};
	int on = 1;

	if (inet_pton(AF_INET, host, &address.sin_addr) != 1)
		errx(2, "%s: not an IPv4 address", host);
	queue->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(queue->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    setsockopt(queue->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    setsockopt(queue->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		err(1, "%s", host);
	append(queue, greeting, GREETING_SIZE);
	flush(queue);
	if (recv(queue->fd, greeting, GREETING_SIZE, MSG_WAITALL) != GREETING_SIZE ||
	    greeting->type != PDU_WELCOME)
		errx(1, "%s: not an NVMe target", host);
}

/* Returns the controller's number. */
static uint16_t connect_queue(struct queue *queue, const char *subsystem, uint16_t controller,
			      unsigned int depth)
{
	struct connect_data data = {
		.host_id = { 1 },
		.controller = controller,
		.host = HOST_NAME,
	};
	const struct command_pdu command = {
		.opcode = OPCODE_FABRICS,
		.fabrics_type = FABRICS_CONNECT,
		.data_length = sizeof(data),
		/* A full queue has one entry free. */
		.connect = { .queue = queue == &io, .last_entry = depth },
	};

	snprintf(data.subsystem, sizeof(data.subsystem), "%s", subsystem);
	return execute(queue, command, &data, true);
}

static void open_controller(const char *address, const char *subsystem, unsigned int depth)
{
	const struct command_pdu enable = {
		.opcode = OPCODE_FABRICS,
		.fabrics_type = FABRICS_SET_PROPERTY,
		.property = { .offset = PROPERTY_CONFIGURATION, .value = CONFIGURATION_ENABLED },
	};
	const struct command_pdu identify = {
		.opcode = OPCODE_IDENTIFY,
		.namespace = NAMESPACE,
		.data_length = IDENTITY_SIZE,
	};
	uint8_t identity[IDENTITY_SIZE], format;
	uint16_t controller;

	dial(&admin, address);
	controller = connect_queue(&admin, subsystem, ANY_CONTROLLER, ADMIN_DEPTH);
	/* nvmet is ready by the time that it answers. */
	execute(&admin, enable, NULL, false);
	execute(&admin, identify, identity, false);
	format = identity[IDENTITY_FORMAT_IN_USE] & 0xf;
	sector_order = identity[IDENTITY_FORMATS + 4 * format + 2];
	if (sector_order < 9 || sector_order > 12)
		errx(1, "%s: no namespace with sectors of 512 to 4,096 bytes", subsystem);
	dial(&io, address);
	connect_queue(&io, subsystem, controller, depth);
}

static void submit(const struct block_request *requests, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct block_request *request = &requests[i];
		struct command_pdu command = {
			.opcode = request->writes ? OPCODE_WRITE : OPCODE_READ,
			.tag = request->tag,
			.namespace = NAMESPACE,
			.data_length = INITIATOR_BLOCK,
			.io.first_sector = request->offset >> sector_order,
			.io.last_sector = (INITIATOR_BLOCK >> sector_order) - 1,
		};

		add_command(&io, &command, request->buffer, request->writes);
	}
	flush(&io);
}

static unsigned int reap(unsigned int *tags)
{
	return await_completions(&io, tags, INITIATOR_MAX_DEPTH);
}

static void flush_namespace(void)
{
	const struct command_pdu command = { .opcode = OPCODE_FLUSH, .namespace = NAMESPACE };

	execute(&io, command, NULL, false);
}

static void disconnect(void)
{
	close(io.fd);
	close(admin.fd);
}

const struct initiator nvme_initiator = {
	.name = "nvme",
	.open = open_controller,
	.submit = submit,
	.reap = reap,
	.sync = flush_namespace,
	.close = disconnect,
};
