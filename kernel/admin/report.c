// SPDX-License-Identifier: GPL-2.0-only
/* The commands that only report. Each argument comes zeroed, except for the id of a listing. */
#include "command.h"
#include "contigfs.h"
#include "export.h"
#include "tls_server.h"

int admin_report_node(void *arg)
{
	struct flashnet_node_info *info = arg;

	info->ioctl_version = FLASHNET_IOCTL_VERSION;
	info->wire_version = FLASHNET_WIRE_VERSION;
	export_report_node(info);
	tls_server_report(info);
	return 0;
}

int admin_report_listener(void *arg)
{
	return export_report_listener(arg);
}

int admin_report_export(void *arg)
{
	return export_report_export(arg);
}

int admin_report_key(void *arg)
{
	return export_report_key(arg);
}

int admin_report_audit(void *arg)
{
	return export_report_audit(arg);
}

int admin_report_connection(void *arg)
{
	return export_report_connection(arg);
}

int admin_report_pool(void *arg)
{
	return contigfs_report_pool(arg);
}
