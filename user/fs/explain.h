/* SPDX-License-Identifier: GPL-2.0-only */
/* Error messages for the user. */
#ifndef CONTIGFS_EXPLAIN_H
#define CONTIGFS_EXPLAIN_H

#include <stdarg.h>

#include "flash.h"

/* Fills in @why, and returns @err. */
static inline __printf(3, 4) int explain(struct flash_message *why, int err,
					 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return err;
}

#endif /* CONTIGFS_EXPLAIN_H */
