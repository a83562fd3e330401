// SPDX-License-Identifier: GPL-2.0-only
/* Stopping a pool that has failed, and saying what is wrong. */
#include "base.h"

int flash_error(const struct flash_pool *pool)
{
	return READ_ONCE(pool->error);
}

const char *flash_pool_name(const struct flash_pool *pool)
{
	return pool->name;
}

void flash_fail(struct flash_pool *pool, int error, const char *reason)
{
	if (cmpxchg(&pool->error, 0, error ?: -EIO))
		return;
	pr_err("%s: %s (error %d); the pool is now read-only\n", pool->name, reason, error);
	wake_up_all(&pool->commit_wait);
	wake_up_all(&pool->space_wait);
}

/* Logs what is wrong with the copy of a user's block on @drive. */
void flash_note_copy_damage(struct flash_pool *pool, const struct flash_drive *drive,
			    struct flash_logical logical, const char *what)
{
	char name[48];

	if (pool->options.name_range)
		pool->options.name_range(pool->options.context, logical.range, name, sizeof(name));
	else
		snprintf(name, sizeof(name), "range %llx", logical.range);
	pr_err_ratelimited("%s: %s, block %llu: %s\n", drive->name, name, logical.block, what);
}

/* The same for the block as a whole. @address only tells which drive to name. */
void flash_note_damage(struct flash_pool *pool, u64 address, struct flash_logical logical,
		       const char *what)
{
	flash_note_copy_damage(pool, flash_spot_of(pool, address).drive, logical, what);
}

/* Writes the message to @why, and returns @error. */
int flash_say(struct flash_message *why, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return error;
}

void flash_report(flash_report_fn *report, void *context, struct flash_problem *problem,
		  const char *format, ...)
{
	struct flash_message message;
	va_list args;

	if (!report)
		return;
	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	problem->text = message.text;
	report(context, problem);
	problem->text = NULL;
}
