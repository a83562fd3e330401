// SPDX-License-Identifier: GPL-2.0-only
/*
 * The space that folios claim.
 *
 * A folio whose block is a hole gets a claim before it is dirtied, and has private data to show
 * that. It keeps the claim until writeback takes it over, or until the folio leaves the cache.
 */
#include <linux/writeback.h>

#include "private.h"

int contigfs_folio_prepare_dirty(struct folio *folio, unsigned int flags)
{
	struct inode *inode = folio->mapping->host;
	int claimed;

	/*
	 * A folio that changed under writeback would spoil its checksum. Also, the map can tell
	 * whether the block is a hole only once that write has ended.
	 */
	if (unlikely(folio_test_writeback(folio))) {
		if (flags & FLASH_NOWAIT)
			return -EAGAIN;
		folio_wait_writeback(folio);
	}
	if (folio_test_dirty(folio) || folio_test_private(folio))
		return 0;

	claimed = contigfs_claim_block(inode, folio->index, flags);
	if (claimed <= 0)
		return claimed;
	folio_attach_private(folio, inode);
	return 0;
}

int contigfs_folio_adopt(struct address_space *mapping, struct folio *folio, pgoff_t index,
			 gfp_t gfp, unsigned int flags)
{
	int claimed = contigfs_claim_block(mapping->host, index, flags);
	int err;

	/* The lock keeps a block that needed no claim from becoming a hole. */
	lockdep_assert_held(&mapping->invalidate_lock);
	if (claimed < 0)
		return claimed;
	err = filemap_add_folio(mapping, folio, index, gfp);
	if (claimed && err)
		contigfs_unclaim(mapping->host, 1);
	else if (claimed)
		folio_attach_private(folio, mapping->host);
	return err;
}

unsigned int contigfs_folio_take_claim(struct folio *folio)
{
	return folio_detach_private(folio) ? 1 : 0;
}

/*
 * This needs no lock, because everyone else who touches a folio's claim waits for its writeback
 * first. If another writer has just taken the last space, the folio goes without a claim, and the
 * pool is overdrawn by that block.
 */
void contigfs_folio_retry(struct folio *folio)
{
	struct inode *inode = folio->mapping->host;

	if (contigfs_claim_block(inode, folio->index, 0) > 0)
		folio_attach_private(folio, inode);
	filemap_dirty_folio(folio->mapping, folio);
}

void contigfs_folio_drop_claim(struct folio *folio)
{
	struct inode *inode = folio_detach_private(folio);

	if (inode)
		contigfs_unclaim(inode, 1);
}
