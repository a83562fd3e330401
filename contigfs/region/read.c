// SPDX-License-Identifier: GPL-2.0-only
/* Remote reads: cached blocks are copied, and the rest go from flash into the caller's pages. */
#include <linux/highmem.h>
#include <linux/swap.h>

#include "file_region.h"

/* Each mask has one bit for each block of the request. */
struct file_get {
	struct flash_read read;		/* from the first missed block to the last */
	struct flash_read_block blocks[REGION_GET_MAX_BLOCKS];
	struct folio *folios[REGION_GET_MAX_BLOCKS];
	unsigned long cached;		/* has a reference in @folios */
	unsigned long missed;
	u32 hot;			/* missed, and worth caching */
	unsigned int shrinks;		/* contigfs_sample_shrinks(), taken before @size */
	loff_t size;
	u64 version;			/* contigfs_flash_version(), if any block is hot */
};

static_assert(sizeof(struct file_get) <= REGION_GET_PRIVATE_SIZE);

static struct file_get *to_file_get(struct region_get *get)
{
	return (struct file_get *)get->private;
}

static void file_get_read_done(struct flash_read *read)
{
	void *private = container_of(read, struct file_get, read);
	struct region_get *get = private - offsetof(struct region_get, private);

	get->done(get);
}

/* One walk of the page cache settles the common case, in which none of the blocks is there. */
static __always_inline bool may_be_cached(struct address_space *mapping, pgoff_t first,
					  unsigned int nr)
{
	if (xa_empty(&mapping->i_pages))
		return false;
	return nr == 1 ? xa_load(&mapping->i_pages, first) :
			 xa_find(&mapping->i_pages, &first, first + nr - 1, XA_PRESENT);
}

static noinline unsigned long find_cached(struct address_space *mapping, pgoff_t first,
					  unsigned int nr, struct folio **folios)
{
	unsigned long cached = 0;

	for (unsigned int i = 0; i < nr; i++) {
		struct folio *folio = filemap_get_folio(mapping, first + i);

		if (IS_ERR(folio))
			continue;
		if (folio_test_uptodate(folio)) {
			folios[i] = folio;
			cached |= BIT(i);
		} else {
			folio_put(folio);
		}
	}
	return cached;
}

/* The blocks from @first on that begin below @size. */
static unsigned long blocks_below(loff_t size, pgoff_t first, unsigned int nr)
{
	u64 end = DIV_ROUND_UP_ULL(size, REGION_BLOCK_SIZE);

	return end > first ? BIT(min_t(u64, end - first, nr)) - 1 : 0;
}

static __always_inline int start_get(struct file_region *self, struct region_get *get,
				     unsigned int nr)
{
	struct address_space *mapping = self->inode->i_mapping;
	pgoff_t first = get->pos >> REGION_BLOCK_SHIFT;
	struct file_get *state = to_file_get(get);
	unsigned long cached = 0, missed;
	unsigned int low, high;
	loff_t size;

	state->shrinks = contigfs_sample_shrinks(self->inode);
	size = i_size_read(self->inode);
	if (may_be_cached(mapping, first, nr))
		cached = find_cached(mapping, first, nr, state->folios);
	size = min(size, contigfs_size_after_miss(self->inode));
	missed = blocks_below(size, first, nr) & ~cached;
	state->cached = cached;
	state->missed = missed;
	state->hot = 0;
	state->size = size;

	if (get->pos == READ_ONCE(self->run.next))
		contigfs_follow_run(self, get, missed);
	else
		WRITE_ONCE(self->run.length, 0);
	WRITE_ONCE(self->run.next, get->pos + get->len);
	if (!missed)
		return 0;

	low = nr == 1 ? 0 : __ffs(missed);
	high = nr == 1 ? 0 : __fls(missed);
	if (contigfs_note_miss(self, first + low, high > low)) {
		state->hot = missed;
		state->version = contigfs_flash_version(self->inode);
	}

	for (unsigned int i = low; i <= high; i++)
		state->blocks[i].page = get->pages[i];
	state->read.range = self->range;
	state->read.block = first + low;
	state->read.count = high - low + 1;
	state->read.blocks = &state->blocks[low];
	state->read.done = file_get_read_done;
	flash_read_submit(self->pool, &state->read,
			  FLASH_NOWAIT | (get->flags & REGION_GET_POLL ? FLASH_POLL : 0));
	return -EINPROGRESS;
}

static noinline int start_long_get(struct file_region *self, struct region_get *get)
{
	return start_get(self, get, region_get_nr_blocks(get));
}

static bool is_within_block(const struct region_get *get)
{
	return get->pos % REGION_BLOCK_SIZE + get->len <= REGION_BLOCK_SIZE;
}

int contigfs_region_get(struct region *region, struct region_get *get)
{
	/* For one block, the compiler drops all loops and masks. */
	if (likely(is_within_block(get)))
		return start_get(to_file_region(region), get, 1);
	return start_long_get(to_file_region(region), get);
}

/* A folio can change at any time, so what is sent and summed must be a copy. */
static void copy_cached(const struct region_get *get, struct folio *folio, pgoff_t index,
			struct page *page, bool sequential)
{
	u64 block_pos = (u64)index << REGION_BLOCK_SHIFT;
	u64 start = max(get->pos, block_pos) - block_pos;
	u64 end = min_t(u64, get->pos + get->len - block_pos, REGION_BLOCK_SIZE);
	/* The folio may be a huge one. */
	void *block = folio_address(folio) + (block_pos - folio_pos(folio));

	flush_dcache_folio(folio);
	if (end - start == REGION_BLOCK_SIZE)
		copy_page(page_address(page), block);
	else
		memcpy(page_address(page) + start, block + start, end - start);

	/* Reading through a block in small steps is one use of it. */
	if (!start || !sequential)
		folio_mark_accessed(folio);
}

/* Everything but the plain case of a missed block that lies below the end of the file. */
static int finish_block(struct file_region *self, struct region_get *get, unsigned int i)
{
	struct file_get *state = to_file_get(get);
	pgoff_t index = (get->pos >> REGION_BLOCK_SHIFT) + i;
	u64 start = (u64)index << REGION_BLOCK_SHIFT;
	void *data = page_address(get->pages[i]);
	size_t valid = 0, wanted = REGION_BLOCK_SIZE;

	/*
	 * Zero only what is wanted, as a sync is often a READ of one byte past the end. A hot block
	 * is about to be cached, and so is needed whole.
	 */
	if (!(state->hot & BIT(i)))
		wanted = min_t(u64, get->pos + get->len - start, wanted);
	if (state->size > start)
		valid = min_t(u64, state->size - start, REGION_BLOCK_SIZE);
	if (state->cached & BIT(i))
		copy_cached(get, state->folios[i], index, get->pages[i],
			    READ_ONCE(self->run.length));
	else if (state->missed & BIT(i) && state->blocks[i].error)
		return state->blocks[i].error;
	if (valid < wanted)
		memset(data + valid, 0, wanted - valid);

	if (state->hot & BIT(i) && state->blocks[i].state == FLASH_MAPPED)
		contigfs_promote(self, index, get->pages[i], state->version, state->size);
	if (!(get->flags & REGION_GET_NO_CRC) && start >= get->pos &&
	    start + REGION_BLOCK_SIZE <= get->pos + get->len)
		get->crcs[i] = checksum_block(data);
	return 0;
}

static noinline int finish_blocks(struct file_region *self, struct region_get *get, bool damaged)
{
	struct file_get *state = to_file_get(get);
	unsigned int nr = region_get_nr_blocks(get);
	/* A damaged block matters only if it was missed, so each is looked at in turn. */
	unsigned long plain = damaged ? 0 : state->missed & ~state->hot;
	int err = 0;

	plain &= blocks_below(round_down(state->size, REGION_BLOCK_SIZE),
			      get->pos >> REGION_BLOCK_SHIFT, nr);

	for (unsigned int i = 0; i < nr && !err; i++) {
		if (plain & BIT(i))
			get->crcs[i] = state->blocks[i].crc;
		else
			err = finish_block(self, get, i);
	}
	if (state->missed > 1 && !damaged)
		contigfs_note_long_read(self, &state->read);
	contigfs_region_get_abort(&self->region, get);
	return err;
}

/*
 * The size to report after the file shrank during a get, or -1 if that is unknown. Only the last
 * shrink's size is on record, and an earlier one may have gone lower.
 */
static noinline s64 size_after_shrink(struct inode *inode, const struct file_get *state)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	s64 size;

	spin_lock(&inode->i_lock);
	size = ci->shrinks == state->shrinks + 1 ? min(state->size, ci->shrunk_to) : -1;
	spin_unlock(&inode->i_lock);
	return size;
}

int contigfs_region_get_finish(struct region *region, struct region_get *get)
{
	struct file_region *self = to_file_region(region);
	struct file_get *state = to_file_get(get);
	int damaged = state->missed ? flash_read_verify(&state->read) : 0;
	u64 end = get->pos + get->len;
	int err = 0;

	if (unlikely(damaged == -EAGAIN))
		return -EAGAIN;
	WRITE_ONCE(self->run.finished, end);
	if (damaged || state->missed != 1 || state->hot || end > state->size ||
	    !is_within_block(get))
		err = finish_blocks(self, get, damaged);
	else
		get->crcs[0] = state->blocks[0].crc;
	get->size = contigfs_has_shrunk(self->inode, state->shrinks) ?
		    size_after_shrink(self->inode, state) : state->size;
	return err;
}

void contigfs_region_get_again(struct region *region, struct region_get *get)
{
	flash_read_again(&to_file_get(get)->read);
}

void contigfs_region_get_abort(struct region *region, struct region_get *get)
{
	struct file_get *state = to_file_get(get);

	for (unsigned long left = state->cached; left; left &= left - 1)
		folio_put(state->folios[__ffs(left)]);
}
