// SPDX-License-Identifier: GPL-2.0-only
/* Starts the layers from the bottom up, and stops them from the top down. */
#include <linux/module.h>

#include "adapter.h"
#include "admin.h"
#include "contigfs.h"
#include "export.h"
#include "flash.h"
#include "iwarp.h"
#include "peer.h"
#include "tls_server.h"
#include "verbs.h"
#include "version.h"

static const struct {
	int (*init)(void);
	void (*exit)(void);
} layers[] = {
	{ contigfs_init, contigfs_exit },
	{ peer_init, peer_exit },
	{ tls_server_init, tls_server_exit },
	{ iwarp_init, iwarp_exit },
#ifdef FLASHNET_WITH_ADAPTERS
	{ adapter_init, adapter_exit },
#endif
	{ export_init, export_exit },
	{ admin_init, admin_exit },
#ifdef FLASHNET_WITH_VERBS
	{ verbs_init, verbs_exit },
#endif
};

static void stop_layers(unsigned int nr_started)
{
	while (nr_started--)
		layers[nr_started].exit();
	flash_exit();
}

static int __init flashnet_init(void)
{
	checksum_init();
	for (unsigned int i = 0; i < ARRAY_SIZE(layers); i++) {
		int err = layers[i].init();

		if (err) {
			stop_layers(i);
			return err;
		}
	}
	if (!__is_defined(FLASHNET_WITH_VERBS))
		pr_info("built without the RDMA device\n");
	return 0;
}
module_init(flashnet_init);

static void __exit flashnet_exit(void)
{
	stop_layers(ARRAY_SIZE(layers));
}
module_exit(flashnet_exit);

MODULE_DESCRIPTION("Files on NVMe flash, served by one-sided RDMA");
MODULE_VERSION(FLASHNET_VERSION);
MODULE_LICENSE("GPL");
