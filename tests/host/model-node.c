// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into flashnet-ctl, this stands in for a module with $EXPORTS exports, and with two pools
 * that are clones of each other. Only its listeners change, and it keeps them in the file that
 * $LISTENERS names.
 *
 *   $ADAPTER        the IPv4 address of its RDMA adapter, if it has one
 *   $LISTEN_ERRNO   makes every request to listen fail with that number
 *   $CONNECTIONS    a letter for each connection: t for TCP, r for RDMA
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uapi/flashnet_ioctl.h"

static int device = -1;

int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	if (!strcmp(path, FLASHNET_DEVICE)) {
		device = openat(AT_FDCWD, "/dev/null", flags);
		return device;
	}
	va_start(arguments, flags);
	mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	return openat(AT_FDCWD, path, flags, mode);
}

static unsigned long count_exports(void)
{
	return strtoul(getenv("EXPORTS") ?: "4", NULL, 10);
}

static int report_export(struct flashnet_export_info *info)
{
	static const char *const odd_names[] = { "a\xff", "a\xfe", "\"\\\n" };
	__u64 id = info->id;

	if (id >= count_exports())
		return ENOENT;
	*info = (struct flashnet_export_info){ .id = id, .path = "/absent/file", .mount_len = 7 };
	if (id < 3)
		snprintf(info->config.name, sizeof(info->config.name), "%s", odd_names[id]);
	else
		snprintf(info->config.name, sizeof(info->config.name), "export-%llu", id);
	return 0;
}

static int report_pool(struct flashnet_pool_info *info)
{
	if (info->id >= 2)
		return ENOENT;
	*info = (struct flashnet_pool_info){
		.id = info->id,
		.label = "\xc3\"",
		.nr_members = 2,
		.members = { { .name = "/dev/mapper/cut-short" }, { .name = "/dev/mapper/cut-short" } },
	};
	return 0;
}

/* A slot with port 0 is free. */
static struct flashnet_listen *listener_slots(void)
{
	static struct flashnet_listen unsaved[FLASHNET_MAX_LISTENERS], *slots;
	const char *path = getenv("LISTENERS");
	int file;

	if (slots || !path)
		return slots ?: unsaved;
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	slots = mmap(NULL, sizeof(unsaved), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (slots == MAP_FAILED || ftruncate(file, sizeof(unsaved)))
		abort();
	close(file);
	return slots;
}

static struct flashnet_listen *find_slot(const struct flashnet_listen *wanted)
{
	for (unsigned int i = 0; i < FLASHNET_MAX_LISTENERS; i++)
		if (!memcmp(&listener_slots()[i], wanted, sizeof(*wanted)))
			return &listener_slots()[i];
	return NULL;
}

static bool lacks_adapter(const struct flashnet_listen *listener)
{
	in_addr_t adapter = inet_addr(getenv("ADAPTER") ?: "");

	return (listener->flags & FLASHNET_LISTEN_RDMA) &&
	       memcmp(listener->address.ip + 12, &adapter, sizeof(adapter)) != 0;
}

static int add_listener(struct flashnet_listen listener)
{
	struct flashnet_listen *slot = find_slot(&(struct flashnet_listen){});
	bool may_wait = listener.flags & FLASHNET_LISTEN_WAIT;
	const char *forced_error = getenv("LISTEN_ERRNO");

	if (forced_error)
		return (int)strtol(forced_error, NULL, 10);
	if (listener.flags == FLASHNET_LISTEN_WAIT)
		return EINVAL;
	listener.flags &= ~FLASHNET_LISTEN_WAIT;
	if (find_slot(&listener))
		return EEXIST;
	if (lacks_adapter(&listener) && !may_wait)
		return ENODEV;
	if (!slot)
		return ENOSPC;
	*slot = listener;
	return 0;
}

static int remove_listener(const struct flashnet_listen *listener)
{
	struct flashnet_listen *slot = find_slot(listener);

	if (!slot)
		return ENOENT;
	memset(slot, 0, sizeof(*slot));
	return 0;
}

static int report_listener(struct flashnet_listener_info *info)
{
	for (; info->id < FLASHNET_MAX_LISTENERS; info->id++) {
		const struct flashnet_listen *slot = &listener_slots()[info->id];

		if (!slot->address.port)
			continue;
		info->address = slot->address;
		info->flags = slot->flags | (lacks_adapter(slot) ? FLASHNET_LISTENER_WAITING : 0);
		return 0;
	}
	return ENOENT;
}

static const char *connection_letters(void)
{
	return getenv("CONNECTIONS") ?: "";
}

static unsigned int count_rdma_connections(void)
{
	unsigned int count = 0;

	for (const char *letter = connection_letters(); *letter; letter++)
		count += *letter == 'r';
	return count;
}

static int report_connection(struct flashnet_connection_info *info)
{
	if (info->id >= strlen(connection_letters()))
		return ENOENT;
	*info = (struct flashnet_connection_info){
		.id = info->id,
		.flags = connection_letters()[info->id] == 'r' ? FLASHNET_CONNECTION_RDMA : 0,
	};
	return 0;
}

static int answer(unsigned long request, void *argument)
{
	switch (request) {
	case FLASHNET_IOC_NODE:
		*(struct flashnet_node_info *)argument = (struct flashnet_node_info){
			.ioctl_version = FLASHNET_IOCTL_VERSION,
			.exports = count_exports(),
			.connections = strlen(connection_letters()),
			.rdma_connections = count_rdma_connections(),
		};
		return 0;
	case FLASHNET_IOC_LISTEN:
		return add_listener(*(struct flashnet_listen *)argument);
	case FLASHNET_IOC_UNLISTEN:
		return remove_listener(argument);
	case FLASHNET_IOC_LISTENER:
		return report_listener(argument);
	case FLASHNET_IOC_CONNECTION:
		return report_connection(argument);
	case FLASHNET_IOC_EXPORT:
		return report_export(argument);
	case FLASHNET_IOC_POOL:
		return report_pool(argument);
	case FLASHNET_IOC_UPDATE:
	case FLASHNET_IOC_UNREGISTER:
	case FLASHNET_IOC_DISCONNECT:
		return 0;
	default:
		return ENOENT;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (fd != device)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	errno = answer(request, argument);
	return errno ? -1 : 0;
}
