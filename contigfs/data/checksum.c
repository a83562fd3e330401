// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CRC32C of a file's bytes, from the checksums that the map keeps for its blocks.
 *
 * A CRC's state is a polynomial. Feeding it n bytes multiplies it by x^(8n), and adds a term that
 * depends only on those bytes. A block's stored checksum gives that term, and zeros have none. So
 * a block or a hole of any size costs a multiplication, and no read.
 */
#include <linux/once.h>

#include "contigfs.h"
#include "private.h"

/* The highest bit stands for x^0. All products are taken modulo POLYNOMIAL. */
#define POLYNOMIAL	0x82f63b78U
#define ONE		BIT(31)
#define X		BIT(30)
#define INVERSE_OF_X	(POLYNOMIAL << 1 | 1)

/* Lookups in the map for one call, which bounds the time that it holds i_rwsem. */
#define MAX_LOOKUPS	1024

/* What each byte of a state becomes when a block of zeros follows. */
static u32 block_shifts[sizeof(u32)][U8_MAX + 1];

static u32 multiply(u32 a, u32 b)
{
	u32 product = 0;

	for (; a; a <<= 1) {
		if (a & ONE)
			product ^= b;
		b = b >> 1 ^ (b & 1 ? POLYNOMIAL : 0);
	}
	return product;
}

/* With X as @factor this appends @bytes zeros, and with its inverse it takes them back. */
static u32 shift(u32 state, u32 factor, u64 bytes)
{
	for (int bit = 1; bit < BITS_PER_BYTE; bit *= 2)
		factor = multiply(factor, factor);
	for (; bytes; bytes >>= 1) {
		if (bytes & 1)
			state = multiply(state, factor);
		factor = multiply(factor, factor);
	}
	return state;
}

static void fill_block_shifts(void)
{
	u32 factor = shift(ONE, X, CONTIGFS_BLOCK_SIZE);

	for (unsigned int place = 0; place < sizeof(u32); place++)
		for (u32 byte = 0; byte <= U8_MAX; byte++)
			block_shifts[place][byte] = multiply(byte << place * BITS_PER_BYTE, factor);
}

/* @stored is what the block makes of a state of all ones. */
static u32 add_block(u32 state, u32 stored)
{
	state = ~state;
	for (unsigned int place = 0; place < sizeof(u32); place++, state >>= BITS_PER_BYTE)
		stored ^= block_shifts[place][state & U8_MAX];
	return stored;
}

/* Returns the block at which it has stopped, or an error. */
static s64 add_blocks(struct inode *inode, u64 block, u64 end, u32 *state)
{
	for (int lookups = 0; block < end && lookups < MAX_LOOKUPS; lookups++) {
		struct flash_sums sums;
		int err = flash_next_sums(contigfs_pool(inode), contigfs_data_range(inode), block,
					  end, &sums);

		if (err)
			return err;
		if (sums.block > block)
			*state = shift(*state, X, (sums.block - block) << CONTIGFS_BLOCK_SHIFT);
		for (u32 i = 0; i < sums.count; i++)
			*state = add_block(*state, sums.crcs[i]);
		block = sums.block + sums.count;
		cond_resched();
	}
	return block;
}

/* @pos starts a block. @end does too, or is the end of a file whose last block ends in zeros. */
static s64 add_stored(struct inode *inode, loff_t pos, loff_t end, u32 *state)
{
	s64 reached;
	int err;

	/* The map does not know of a block until it has been written. */
	err = contigfs_write_and_wait(inode->i_mapping, pos, end - 1);
	if (err)
		return err;
	reached = add_blocks(inode, contigfs_block_of(pos), contigfs_block_after(end), state);
	if (reached < 0)
		return reached;
	if (reached < contigfs_block_after(end))
		return (reached << CONTIGFS_BLOCK_SHIFT) - pos;
	if (offset_in_page(end))
		*state = shift(*state, INVERSE_OF_X, PAGE_SIZE - offset_in_page(end));
	return end - pos;
}

static s64 add_read(struct file *file, loff_t pos, loff_t end, u32 *state)
{
	struct folio *folio = read_mapping_folio(file->f_mapping, pos >> PAGE_SHIFT, file);
	size_t len = min_t(u64, end - pos, PAGE_SIZE - offset_in_page(pos));
	void *bytes;

	if (IS_ERR(folio))
		return PTR_ERR(folio);
	bytes = kmap_local_folio(folio, offset_in_folio(folio, pos));
	*state = crc32c(*state, bytes, len);
	kunmap_local(bytes);
	folio_put(folio);
	return len;
}

s64 contigfs_checksum(struct file *file, u64 pos, u64 len, u32 *crc)
{
	struct inode *inode = file_inode(file);
	loff_t end, stored_end;
	u32 state = ~*crc;
	s64 done;

	DO_ONCE_SLEEPABLE(fill_block_shifts);
	guard(rwsem_read)(&inode->i_rwsem);
	if (contigfs_contents_are_lost(inode) || READ_ONCE(contigfs_sb(inode->i_sb)->gone))
		return -EIO;
	if (!len || pos >= inode->i_size)
		return 0;
	end = pos + min_t(u64, len, inode->i_size - pos);
	stored_end = round_down(end, PAGE_SIZE);
	if (end == inode->i_size && !test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state))
		stored_end = end;

	if (offset_in_page(pos) || stored_end == pos) {
		filemap_invalidate_lock_shared(file->f_mapping);
		done = add_read(file, pos, end, &state);
		filemap_invalidate_unlock_shared(file->f_mapping);
	} else {
		done = add_stored(inode, pos, stored_end, &state);
	}
	if (done > 0)
		*crc = ~state;
	return done;
}
