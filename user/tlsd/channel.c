// SPDX-License-Identifier: GPL-2.0-only
/* The socket to the module. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tlsd.h"

size_t channel_receive(struct tlsd_message *message)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(STDIN_FILENO, message, sizeof(*message), 0));

	if (size < (ssize_t)TLSD_HEADER_SIZE)
		exit(size ? EXIT_FAILURE : EXIT_SUCCESS);
	return size - TLSD_HEADER_SIZE;
}

void channel_send(struct tlsd_message *message, enum tlsd_kind kind, size_t length)
{
	message->kind = kind;
	if (TEMP_FAILURE_RETRY(send(STDIN_FILENO, message, TLSD_HEADER_SIZE + length,
				    MSG_NOSIGNAL)) < 0)
		exit(EXIT_FAILURE);
}
