// SPDX-License-Identifier: GPL-2.0-only
#include "media.h"

#define GROUP_BLOCKS	4096

struct cached_write {
	struct list_head link;
	struct sim_block *block;
	u64 number;
	u8 *data;			/* NULL: zeros */
};

struct sim_block {
	u8 *data;			/* durable; NULL: zeros */
	u64 overtaken_below;		/* older cached writes lost to a durable one */
	struct cached_write *newest;
};

void sim_media_init(struct sim_media *media, u64 blocks)
{
	media->groups = platform_zalloc(DIV_ROUND_UP(blocks, GROUP_BLOCKS) * sizeof(void *));
	media->blocks = blocks;
	media->writes = 0;
	INIT_LIST_HEAD(&media->cache);
}

void sim_media_destroy(struct sim_media *media)
{
	sim_media_flush(media, U64_MAX);
	for (u64 i = 0; i < DIV_ROUND_UP(media->blocks, GROUP_BLOCKS); i++) {
		for (int j = 0; media->groups[i] && j < GROUP_BLOCKS; j++)
			free(media->groups[i][j].data);
		free(media->groups[i]);
	}
	free(media->groups);
}

static struct sim_block *find_block(struct sim_media *media, u64 number, bool create)
{
	struct sim_block **group = &media->groups[number / GROUP_BLOCKS];

	if (!*group && create)
		*group = platform_zalloc(GROUP_BLOCKS * sizeof(**group));
	return *group ? &(*group)[number % GROUP_BLOCKS] : NULL;
}

void sim_media_read(struct sim_media *media, u64 number, void *to)
{
	const struct sim_block *block = find_block(media, number, false);
	const u8 *data = NULL;

	if (block)
		data = block->newest ? block->newest->data : block->data;
	if (data)
		memcpy(to, data, PAGE_SIZE);
	else
		clear_page(to);
}

void sim_media_write(struct sim_media *media, u64 number, const void *from, bool durable)
{
	struct sim_block *block = find_block(media, number, from);
	struct cached_write *write;
	u8 *data = NULL;

	if (!block || (!from && !block->data && !block->newest))
		return;
	if (from) {
		data = malloc(PAGE_SIZE);
		platform_assert(data);
		memcpy(data, from, PAGE_SIZE);
	}
	if (durable) {
		free(block->data);
		*block = (struct sim_block){ .data = data, .overtaken_below = media->writes };
		return;
	}
	write = platform_zalloc(sizeof(*write));
	*write = (struct cached_write){ .block = block, .number = media->writes++, .data = data };
	block->newest = write;
	list_add_tail(&write->link, &media->cache);
}

static void evict(struct cached_write *write, bool store)
{
	struct sim_block *block = write->block;

	if (store && write->number >= block->overtaken_below)
		swap(block->data, write->data);
	if (block->newest == write)
		block->newest = NULL;
	list_del(&write->link);
	free(write->data);
	free(write);
}

void sim_media_flush(struct sim_media *media, u64 writes)
{
	struct cached_write *write, *next;

	list_for_each_entry_safe(write, next, &media->cache, link) {
		if (write->number >= writes)
			break;
		evict(write, true);
	}
}

static void tear(struct cached_write *write, unsigned int sector_size)
{
	const u8 *old = write->block->data;

	if (!write->data)
		write->data = platform_zalloc(PAGE_SIZE);
	for (size_t at = 0; at < PAGE_SIZE; at += sector_size) {
		if (platform_one_in(2))
			continue;
		if (old)
			memcpy(write->data + at, old + at, sector_size);
		else
			memset(write->data + at, 0, sector_size);
	}
}

void sim_media_lose_cache(struct sim_media *media, u32 percent, unsigned int sector_size)
{
	struct cached_write *write, *next;

	list_for_each_entry_safe(write, next, &media->cache, link) {
		if (percent < 100 && platform_one_in(8))
			tear(write, sector_size);
		evict(write, get_random_u32_below(100) < percent);
	}
}
