/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this part share only with each other. data.h explains the part. */
#ifndef CONTIGFS_DATA_PRIVATE_H
#define CONTIGFS_DATA_PRIVATE_H

#include "data.h"

/* change.c */

/*
 * Bracket a batch of writeback. Begin it before its first folio is marked as under writeback. End
 * it when its last transaction is about to update the inode, or, if it has failed, once its folios
 * have been dealt with.
 */
void contigfs_change_batch_begin(struct inode *inode);
void contigfs_change_batch_end(struct inode *inode);

/* size.c */

/* Lowers i_size to @size if it is above that, and lets the reads that are under way know. */
void contigfs_lower_size(struct inode *inode, loff_t size);
/* For a pool that has failed: lowers i_size to the end of what flash has. */
void contigfs_forget_unwritten_end(struct inode *inode);

/* read.c */

int contigfs_read_folio(struct file *file, struct folio *folio);
void contigfs_readahead(struct readahead_control *control);

/* folio.c */

/* Hands a locked folio's claim, if it has one, to the caller. Returns 0 or 1 blocks. */
unsigned int contigfs_folio_take_claim(struct folio *folio);
/* Gives a locked folio's claim, if it has one, back to the pool. */
void contigfs_folio_drop_claim(struct folio *folio);
/* Dirties a folio again. Its writeback has failed, and has not yet been ended. */
void contigfs_folio_retry(struct folio *folio);

/* writeback.c */

int contigfs_writepages(struct address_space *mapping, struct writeback_control *wbc);

#endif /* CONTIGFS_DATA_PRIVATE_H */
