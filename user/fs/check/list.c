// SPDX-License-Identifier: GPL-2.0-only
/* Keeping the list of losses as a file in lost+found. */
#include "checker.h"

#define UNFINISHED_MODE	(S_IFREG | 0200)	/* the next run takes such a list's place */
#define FINISHED_MODE	(S_IFREG | 0600)
#define BATCH_BLOCKS	64

struct list_write {
	struct flash_write write;
	struct checker *checker;
	struct contigfs_attr attr;
};

static int open_list(struct checker *checker, const struct known_inode *home,
		     struct contigfs_attr *attr)
{
	struct contigfs_new_inode new = { .attr = { .mode = UNFINISHED_MODE } };
	char *path = checker->result->list;
	int prefix = sprintf(path, "/%s/", home->name), err;
	struct contigfs_name name = { path + prefix };
	unsigned int number = 0;

	do {
		name.len = sprintf(path + prefix, "losses-%u.txt", ++number);
		err = contigfs_dir_lookup(&checker->fs, home->ino, &name, attr);
	} while (!err && (attr->mode != UNFINISHED_MODE || attr->uid || attr->nlink != 1));

	if (!err) {
		attr->size = 0;
		return contigfs_truncate_begin(&checker->fs, attr, 0) ?:
		       contigfs_truncate_finish(&checker->fs, attr->ino);
	}
	if (err != -ENOENT)
		return err;
	new.attr.btime.tv_sec = time(NULL);
	err = contigfs_ns_create(&checker->fs, home->ino, &name, &new);
	*attr = new.attr;
	checker->result->inodes += !err;
	return err;
}

static void account(struct flash_write *flash, struct flash_txn *txn, u32 first, u32 count,
		    u32 added)
{
	struct list_write *write = container_of(flash, struct list_write, write);
	struct checker *checker = write->checker;
	int err = contigfs_inode_account(&checker->fs, txn, &write->attr, CONTIGFS_SET_GROW, added);

	if (err)
		flash_fail(checker->pool, err, "cannot update an inode");
}

/* The blocks have been claimed. Returns how many bytes it wrote. */
static size_t write_batch(struct checker *checker, u64 ino, const char *text, size_t done,
			  size_t len)
{
	size_t bytes = min(len - done, (size_t)BATCH_BLOCKS * CONTIGFS_BLOCK_SIZE);
	u32 count = DIV_ROUND_UP(bytes, CONTIGFS_BLOCK_SIZE);
	struct page *pages = memcpy(platform_zalloc(count * sizeof(*pages)), text + done, bytes);
	struct flash_write_block blocks[BATCH_BLOCKS];
	struct list_write write = {
		.write = {
			.range = contigfs_range(CONTIGFS_KIND_DATA, ino),
			.count = count,
			.claimed = count,
			.blocks = blocks,
			.mapped = account,
		},
		.checker = checker,
		.attr = { .ino = ino, .size = done + bytes },
	};

	for (u32 i = 0; i < count; i++)
		blocks[i] = (struct flash_write_block){ done / CONTIGFS_BLOCK_SIZE + i, &pages[i] };
	flash_write_submit(checker->pool, &write.write, FLASH_WAIT);
	succeeded(checker, write.write.error);
	free(pages);
	return bytes;
}

void keep_list(struct checker *checker, const char *text, size_t len)
{
	const struct known_inode *home = open_lost_and_found(checker);
	struct contigfs_attr attr;

	if (!home || !succeeded(checker, open_list(checker, home, &attr)) ||
	    !succeeded(checker, flash_claim(checker->pool, DIV_ROUND_UP(len, CONTIGFS_BLOCK_SIZE))))
		return;
	for (size_t done = 0; done < len && !checker->error;)
		done += write_batch(checker, attr.ino, text, done, len);

	/* Commit the text first, so that the new mode and the ledger's removal share one commit. */
	attr.mode = FINISHED_MODE;
	if (succeeded(checker, flash_commit(checker->pool, FLASH_COMMIT_ALL)))
		succeeded(checker, contigfs_inode_store(&checker->fs, &attr, CONTIGFS_SET_MODE));
}
