// SPDX-License-Identifier: GPL-2.0-only
/* The engine's options, and those of fio that it cannot obey. */
#include "engine.h"
#include "optgroup.h"

#define OPTION(field, option_name, option_type, text)					\
	.name = option_name, .lname = "FlashNet " option_name, .type = option_type,	\
	.off1 = offsetof(struct engine_options, field), .help = text,			\
	.category = FIO_OPT_C_ENGINE, .group = FIO_OPT_G_INVALID

/* This never fails, because fio would then print the value, which may be a secret. */
static int note_remote(void *data, const char *value)
{
	struct thread_data *td = ((struct engine_options *)data)->parsed_job;

	engine_review_later(td);
	return 0;
}

static int note_host(void *data, const char *value)
{
	const struct thread_data *td = ((struct engine_options *)data)->parsed_job;

	/* fio has parsed the rest of this section before it loaded the engine. */
	if (td->error && (td->o.directory || td->o.opendir))
		log_err("flashnet: fio looked for %s on this machine; " OPTION_ORDER "\n",
			td->o.directory ? "directory" : "opendir");
	return note_remote(data, value);
}

struct fio_option engine_options[] = {
	{ OPTION(host, "host", FIO_OPT_STR_STORE,
		 "The storage node, as HOST[:PORT][/EXPORT[/PATH]]"),
	  .cb = note_host },
	{ OPTION(transport, "transport", FIO_OPT_STR_STORE, "tcp, rdma or verbs ($FLASHNET_TRANSPORT)") },
	{ OPTION(key_file, "key_file", FIO_OPT_STR_STORE,
		 "The file with a protected export's secret, or a grant"),
	  .alias = "key-file", .cb = note_remote },
	{ OPTION(plaintext, "plaintext", FIO_OPT_BOOL, "Do not encrypt, although there is a key") },
	{ OPTION(connections, "connections", FIO_OPT_INT, "Connections for each job"),
	  .def = "1", .minval = 1, .maxval = FLASHNET_MAX_CONNECTIONS },
	{ OPTION(silence_ms, "silence_ms", FIO_OPT_INT, "Silence that ends a connection") },
	{ OPTION(reconnect_ms, "reconnect_ms", FIO_OPT_INT,
		 "How long to try to connect and reconnect") },
	{ OPTION(coalesce, "coalesce", FIO_OPT_BOOL, "Send requests that are ready together"),
	  .def = "1" },
	{}
};

int engine_refuse_unsupported(struct thread_data *td)
{
	const struct thread_options *o = &td->o;
	const struct {
		bool asked;
		const char *option, *reason;
	} unsupported[] = {
		{ o->fallocate_mode == FIO_FALLOCATE_KEEP_SIZE, "fallocate=keep",
		  "a node reserves no space past the end of a file" },
		{ o->zone_mode == ZONE_MODE_ZBD, "zonemode=zbd", "a node's files have no zones" },
		{ o->oatomic, "atomic", "a write is atomic only within each 4 KiB block" },
		{ o->write_hint, "write_hint", "a node takes no hints" },
		{ o->ioscheduler, "ioscheduler", "the devices are the node's" },
	};

	for (size_t i = 0; i < sizeof(unsupported) / sizeof(*unsupported); i++)
		if (unsupported[i].asked)
			return engine_refuse(td, EOPNOTSUPP, "%s is not supported: %s",
					     unsupported[i].option, unsupported[i].reason);
	return 0;
}
