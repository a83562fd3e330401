// SPDX-License-Identifier: GPL-2.0-only
/* Starts what all mounts share, and registers the file system. */
#include <linux/module.h>

#include "contigfs.h"
#include "mount.h"

static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ contigfs_inode_cache_init, contigfs_inode_cache_exit },
	{ contigfs_readahead_init, contigfs_readahead_exit },
	{ contigfs_direct_init, contigfs_direct_exit },
	{ contigfs_writeback_init, contigfs_writeback_exit },
	{ contigfs_region_cache_init, contigfs_region_cache_exit },
	{ contigfs_region_sync_init, contigfs_region_sync_exit },
	{ contigfs_region_chain_init, contigfs_region_chain_exit },
};

static void stop_parts(unsigned int nr_started)
{
	while (nr_started--)
		parts[nr_started].exit();
}

int __init contigfs_init(void)
{
	unsigned int nr_started;
	int err;

	for (nr_started = 0; nr_started < ARRAY_SIZE(parts); nr_started++) {
		err = parts[nr_started].init();
		if (err)
			goto stop;
	}
	err = register_filesystem(&contigfs_type);
	if (!err)
		return 0;
stop:
	stop_parts(nr_started);
	return err;
}

void contigfs_exit(void)
{
	unregister_filesystem(&contigfs_type);
	stop_parts(ARRAY_SIZE(parts));
}

MODULE_ALIAS_FS("contigfs");
