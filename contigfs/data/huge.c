// SPDX-License-Identifier: GPL-2.0-only
/*
 * Huge folios. contigfs makes none, but a kernel with CONFIG_READ_ONLY_THP_FOR_FS collapses the
 * folios under a mapping, whatever the file system, if nobody has the file open for
 * writing. Such a folio is uptodate and clean, and is gone before the next writer's open returns.
 * So only reads meet one, and truncate(2), for which the page cache splits or drops it.
 */
#include "data.h"

static bool has_huge_folios(struct address_space *mapping)
{
#ifdef CONFIG_READ_ONLY_THP_FOR_FS
	return filemap_nr_thps(mapping);
#else
	return false;
#endif
}

/*
 * If the VFS finds a huge folio after this, it discards all of the file's folios, even dirty ones,
 * such as those of a writer that opened the file a moment earlier. So they are written first.
 */
int contigfs_drop_huge_folios(struct address_space *mapping)
{
	int err;

	if (likely(!has_huge_folios(mapping)))
		return 0;
	filemap_invalidate_lock(mapping);
	err = contigfs_write_and_wait(mapping, 0, LLONG_MAX);
	/* It fails only for a folio that is dirty again, and so is no huge one. */
	if (!err)
		invalidate_inode_pages2(mapping);
	filemap_invalidate_unlock(mapping);
	return err;
}
