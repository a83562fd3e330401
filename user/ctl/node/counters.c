// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the exports' counters. They are kept in structs, because for a node with the most exports
 * JSON would take ten times the memory.
 */
#include "node.h"

/* Reads the counters of the export @name, or of all exports if it is NULL, ordered by id. */
struct counters_list counters_read(const char *name)
{
	struct flashnet_export_info info = {};
	struct counters_list list = {};
	size_t room = 0;

	for (; device_query(FLASHNET_IOC_EXPORT, &info); info.id++) {
		if (name && strcmp(name, info.config.name) != 0)
			continue;
		if (list.count == room) {
			room = 2 * room ?: 16;
			list.items = must(reallocarray(list.items, room, sizeof(*list.items)));
		}
		list.items[list.count++] = (struct counters){
			.id = info.id,
			.name = must(strdup(info.config.name)),
			.open_files = info.handles,
			.syncs = info.syncs,
			.control_requests = info.control_requests,
			.control_errors = info.control_errors,
			.delays = info.delays,
			.read = info.read,
			.write = info.write,
		};
	}
	return list;
}

void counters_free(struct counters_list list)
{
	for (size_t i = 0; i < list.count; i++)
		free(list.items[i].name);
	free(list.items);
}
