/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Paths as callers give them: strings of any length that end in a NUL. */
#ifndef LIB_PATH_H
#define LIB_PATH_H

#include "control.h"

static inline struct control_string path_string(const char *path)
{
	return (struct control_string){ path, strlen(path) };
}

/* The first component, which names the export. It is empty for the list of exports. */
struct control_string path_export(const char *path);
/* Returns a copy with one slash between components and none elsewhere, or NULL without memory. */
char *path_compact(const char *path);

#endif /* LIB_PATH_H */
