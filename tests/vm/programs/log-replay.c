// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: log-replay record DM_NAME DIRECTORY STEPS
 *        log-replay verify LOG IMAGE LOOP_DEVICE DIRECTORY
 *
 * "record" runs a workload on a pool that lies on dm-log-writes, and marks the log whenever a step
 * has been acknowledged as durable. "verify" replays the log into IMAGE, the file behind
 * LOOP_DEVICE. At each flush it mounts that, and compares every file with a model of the workload.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK		4096L
#define FILES		5
#define MAX_BLOCKS	24
#define NOISE_BLOCKS	64
#define NOISE_SPREAD	4000
#define FSCK_EVERY	20

#define must(call) \
	({ long result_ = (call); if (result_ < 0) err(1, "line %d", __LINE__); result_; })

enum action { REPLACE, OVERWRITE, DIRECT, MAPPED, APPEND, TRUNCATE, UNLINK, ACTIONS };

/* Each block is filled with the number of the step that wrote it. No blocks means no file. */
struct file {
	int blocks;
	int stamps[MAX_BLOCKS + 1];
};

struct step {
	enum action action;
	int file, block;
};

static int buffer[NOISE_BLOCKS][BLOCK / sizeof(int)] __attribute__((aligned(BLOCK)));

static struct step plan(struct file *files, int number)
{
	unsigned int seed = number * 2654435761U;
	struct step step = { .action = rand_r(&seed) % ACTIONS };
	struct file *file = &files[step.file = rand_r(&seed) % FILES];

	if (!file->blocks || file->blocks == MAX_BLOCKS)
		step.action = REPLACE;
	step.block = step.action == APPEND ? file->blocks++ :
		     rand_r(&seed) % (step.action == REPLACE ? MAX_BLOCKS : file->blocks);
	if (step.action == REPLACE || step.action == TRUNCATE || step.action == UNLINK)
		file->blocks = step.action == UNLINK ? 0 : step.block + 1;
	for (int i = 0; i < file->blocks; i++)
		if (step.action == REPLACE || (i == step.block && step.action != TRUNCATE))
			file->stamps[i] = number;
	return step;
}

static void perform(struct step step, int dir)
{
	char name[] = { (char)('a' + step.file), 0 };
	off_t offset = step.block * BLOCK;
	int fd = must(openat(dir, step.action == REPLACE ? "new" : name,
			     O_RDWR | O_CREAT | (step.action == DIRECT ? O_DIRECT | O_DSYNC : 0),
			     0644));
	void *map;

	switch (step.action) {
	case REPLACE:
		must(write(fd, buffer, offset + BLOCK));
		/* A rename that replaces a file sees to the data by itself. */
		if (faccessat(dir, name, F_OK, 0))
			must(fsync(fd));
		must(renameat(dir, "new", dir, name) ?: fsync(dir));
		break;
	case UNLINK:
		must(unlinkat(dir, name, 0) ?: fsync(dir));
		break;
	case TRUNCATE:
		must(ftruncate(fd, offset + BLOCK) ?: fsync(fd));
		break;
	case MAPPED:
		map = mmap(NULL, BLOCK, PROT_WRITE, MAP_SHARED, fd, offset);
		must(msync(memcpy(map, buffer, BLOCK), BLOCK, MS_SYNC) ?: munmap(map, BLOCK));
		break;
	default:
		must(pwrite(fd, buffer, BLOCK, offset));
		if (step.action != DIRECT)
			must(fdatasync(fd));
	}
	close(fd);
}

static void mark_step(int control, const char *device, int number)
{
	struct {
		struct dm_ioctl header;
		uint64_t sector;
		char text[32];
	} message = { .header = { .version = { DM_VERSION_MAJOR }, .data_size = sizeof(message),
				  .data_start = sizeof(message.header) } };

	snprintf(message.header.name, sizeof(message.header.name), "%s", device);
	snprintf(message.text, sizeof(message.text), "mark %d", number);
	must(ioctl(control, DM_TARGET_MSG, &message));
}

static void record(const char *device, const char *directory, int steps)
{
	int control = must(open("/dev/mapper/control", O_RDWR));
	int dir = must(open(directory, O_RDONLY));
	int noise = must(openat(dir, "noise", O_WRONLY | O_CREAT | O_DIRECT, 0644));
	struct file files[FILES] = {};

	mark_step(control, device, 0);
	for (int number = 1; number <= steps; number++) {
		for (size_t i = 0; i < sizeof(buffer) / sizeof(int); i++)
			((int *)buffer)[i] = number;
		/* This keeps garbage collection busy. */
		must(pwrite(noise, buffer, sizeof(buffer), random() % NOISE_SPREAD * BLOCK));
		perform(plan(files, number), dir);
		mark_step(control, device, number);
	}
}

static bool file_matches(int dir, int index, const struct file *file)
{
	int fd = openat(dir, (char[]){ (char)('a' + index), 0 }, O_RDONLY);
	bool same = (fd < 0 ? 0 : must(read(fd, buffer, sizeof(buffer)))) == file->blocks * BLOCK &&
		    (fd < 0) == !file->blocks;

	for (int i = 0; same && i < file->blocks; i++)
		same = buffer[i][0] == file->stamps[i] &&
		       !memcmp(buffer[i], buffer[i] + 1, BLOCK - sizeof(int));
	if (fd >= 0)
		close(fd);
	return same;
}

static void verify_files(const char *device, const char *directory, int acknowledged)
{
	struct file before[FILES] = {}, after[FILES];
	int dir;

	for (int number = 1; number <= acknowledged; number++)
		plan(before, number);
	plan(memcpy(after, before, sizeof(after)), acknowledged + 1);

	if (mount(device, directory, "contigfs", 0, NULL))
		err(1, "cannot mount after step %d", acknowledged);
	dir = must(open(directory, O_RDONLY));
	for (int i = 0; i < FILES; i++)
		if (!file_matches(dir, i, &before[i]) && !file_matches(dir, i, &after[i]))
			errx(1, "file %c is wrong after step %d", 'a' + i, acknowledged);
	close(dir);
	must(umount(directory));
}

static void run_fsck(const char *image)
{
	int status;

	if (!must(fork()))
		_exit(execlp("fsck.contigfs", "fsck.contigfs", "-n", image, NULL));
	if (wait(&status) < 0 || status)
		errx(1, "fsck failed");
}

/* As drivers/md/dm-log-writes.c writes them, each at the start of a sector. */
struct log_super {
	uint64_t magic, version, entries;
	uint32_t sector_size;
};

struct log_entry {
	uint64_t sector, sectors, flags, mark_len;
	char mark[];
};

enum { LOG_FLUSH = 1, LOG_FUA = 2, LOG_DISCARD = 4, LOG_MARK = 8 };

static void *map_whole(const char *path, int protection, size_t *size)
{
	int fd = must(open(path, O_RDWR));
	void *map = mmap(NULL, *size = must(lseek(fd, 0, SEEK_END)), protection, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return map;
}

static void verify(const char *log, const char *image, const char *device, const char *directory)
{
	size_t size;
	const struct log_super *super = map_whole(log, PROT_READ, &size);
	char *mounted = map_whole(image, PROT_READ | PROT_WRITE, &size);
	char *replayed = calloc(size, 1);
	const char *next = (const char *)super + super->sector_size;
	int acknowledged = -1, points = 0;
	bool flushed = false;

	for (uint64_t left = super->entries; replayed && left; left--) {
		const struct log_entry *entry = (const void *)next;
		size_t len = entry->sectors * super->sector_size;
		char *place = replayed + entry->sector * super->sector_size;

		next += super->sector_size;
		if (entry->flags & LOG_MARK) {
			if (entry->mark[0] <= '9')
				acknowledged = (int)strtol(entry->mark, NULL, 10);
			continue;
		}
		/* Only now are all the marks known that the last flush must satisfy. */
		if (flushed && acknowledged >= 0) {
			memcpy(mounted, replayed, size);
			if (points++ % FSCK_EVERY == 0)
				run_fsck(image);
			verify_files(device, directory, acknowledged);
		}
		flushed = entry->flags & (LOG_FLUSH | LOG_FUA);
		if (entry->flags & LOG_DISCARD) {
			memset(place, 0, len);
		} else {
			memcpy(place, next, len);
			next += len;
		}
	}
	printf("%d flush points, %d steps\n", points, acknowledged);
	free(replayed);
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "record"))
		record(argv[2], argv[3], (int)strtol(argv[4], NULL, 10));
	else if (argc == 6 && !strcmp(argv[1], "verify"))
		verify(argv[2], argv[3], argv[4], argv[5]);
	else
		errx(2, "expected record or verify, with their arguments");
	return 0;
}
