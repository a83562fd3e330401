// SPDX-License-Identifier: GPL-2.0-only
/* What the page cache may ask of a regular file. */
#include <linux/writeback.h>

#include "private.h"

/*
 * contigfs itself dirties folios with filemap_dirty_folio(). So a clean folio that arrives here was
 * changed by someone who had it pinned, and that change has yet to be counted.
 */
static bool contigfs_dirty_folio(struct address_space *mapping, struct folio *folio)
{
	bool newly_dirty;

	if (folio_test_dirty(folio))
		return false;
	contigfs_change_begin(mapping->host);
	newly_dirty = filemap_dirty_folio(mapping, folio);
	contigfs_change_end(mapping->host);
	return newly_dirty;
}

static void contigfs_invalidate_folio(struct folio *folio, size_t offset, size_t len)
{
	if (len == folio_size(folio))
		contigfs_folio_drop_claim(folio);
}

static bool contigfs_release_folio(struct folio *folio, gfp_t gfp)
{
	if (folio_test_dirty(folio))
		return false;
	contigfs_folio_drop_claim(folio);
	return true;
}

const struct address_space_operations contigfs_address_space_ops = {
	.read_folio		= contigfs_read_folio,
	.readahead		= contigfs_readahead,
	.writepages		= contigfs_writepages,
	.dirty_folio		= contigfs_dirty_folio,
	.invalidate_folio	= contigfs_invalidate_folio,
	.release_folio		= contigfs_release_folio,
	.migrate_folio		= filemap_migrate_folio,
	.error_remove_folio	= generic_error_remove_folio,
};
