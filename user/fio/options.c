// SPDX-License-Identifier: GPL-2.0-only
/* The engine's options, and the session that they describe. */
#include "engine.h"
#include "optgroup.h"

#define OPTION(field, option_name, option_type, text)					\
	.name = option_name, .lname = "FlashNet " option_name, .type = option_type,	\
	.off1 = offsetof(struct engine_options, field), .help = text,			\
	.category = FIO_OPT_C_ENGINE, .group = FIO_OPT_G_INVALID

struct fio_option engine_options[] = {
	{ OPTION(host, "host", FIO_OPT_STR_STORE, "The storage node, as HOST[:PORT]") },
	{ OPTION(transport, "transport", FIO_OPT_STR_STORE, "tcp (the default) or verbs") },
	{ OPTION(key_file, "key_file", FIO_OPT_STR_STORE, "The secret of a protected export"),
	  .alias = "key-file" },
	{ OPTION(connections, "connections", FIO_OPT_INT, "Connections for each job"),
	  .def = "1", .minval = 1, .maxval = FLASHNET_MAX_CONNECTIONS },
	{ OPTION(silence_ms, "silence_ms", FIO_OPT_INT, "Silence that ends a connection") },
	{ OPTION(reconnect_ms, "reconnect_ms", FIO_OPT_INT, "How long to try to reconnect") },
	{ OPTION(coalesce, "coalesce", FIO_OPT_BOOL, "Send requests that are ready together"),
	  .def = "1" },
	{}
};

/* Reports the library's latest failure, and returns the 1 by which fio knows of it. */
int engine_fail(struct thread_data *td, int err, const char *action)
{
	log_err("flashnet: %s\n", flashnet_last_error());
	td_verror(td, -err, action);
	return 1;
}

int engine_connect(struct thread_data *td, const char *transport,
		   struct flashnet_session **session)
{
	const struct engine_options *given = td->eo;
	const struct flashnet_options options = {
		.size = sizeof(options),
		.transport = transport,
		.key_file = given->key_file,
		.connections = given->connections,
		.timeout_ms = given->silence_ms,
		.reconnect_ms = given->reconnect_ms,
	};
	int err;

	if (!given->host) {
		log_err("flashnet: name the storage node with --host=HOST[:PORT]\n");
		td_verror(td, EINVAL, "connect");
		return 1;
	}
	err = flashnet_connect(given->host, &options, session);
	return err ? engine_fail(td, err, "connect") : 0;
}
