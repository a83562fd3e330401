// SPDX-License-Identifier: GPL-2.0-only
/* Tells the user and fio that a job has failed. */
#include <stdarg.h>

#include "engine.h"

int engine_fail(struct thread_data *td, int err, const char *action)
{
	log_err("flashnet: %s\n", flashnet_last_error());
	td_verror(td, -err, action);
	return 1;
}

int engine_refuse(struct thread_data *td, int error, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_err("flashnet: %s\n", text);
	td_verror(td, error, "flashnet");
	return 1;
}

int engine_no_memory(struct thread_data *td)
{
	return engine_refuse(td, ENOMEM, "out of memory");
}
