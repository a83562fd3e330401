// SPDX-License-Identifier: GPL-2.0-only
/* mkfs.contigfs: make a pool, and an empty file system on it. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "backing.h"
#include "blank.h"
#include "core.h"
#include "json_build.h"
#include "members.h"
#include "ownership.h"
#include "size.h"
#include "version.h"

#define EXIT_USAGE	2
#define DEFAULT_COPIES	2

struct options {
	struct flash_format_options format;
	struct contigfs_attr root;
	u64 max_bytes;		/* of each device; 0 for all */
	bool erase;
	const char *shaping;	/* an option that only a new pool can use, if any was given */
	bool force;
	bool keep_blocks;
	bool quiet;
	bool json;
};

static const char usage[] =
	"Usage: mkfs.contigfs [OPTION]... DEVICE...\n"
	"Make a contigfs pool on 1 to 32 block devices or image files.\n"
	"\n"
	"  -c, --copies N            keep 1, 2 or 3 copies (2 with several devices)\n"
	"  -L, --label LABEL         name the pool, in up to 63 bytes\n"
	"  -f, --force               overwrite what the devices hold\n"
	"  -s, --spare PERCENT       space to withhold for garbage collection, 1 to 90\n"
	"  -S, --segment-size SIZE   a power of two, 32k to 32M; KiB if it has no unit\n"
	"  -z, --size SIZE           use only this much of each device, as in 800G\n"
	"  -o, --owner UID:GID       owner of the root directory (default 0:0)\n"
	"  -K, --no-discard          do not discard the devices first\n"
	"      --erase               make no pool, but retire the devices from theirs\n"
	"  -q, --quiet               print errors only\n"
	"      --json                print results as JSON\n"
	"  -h, --help                show this text\n"
	"  -V, --version             show the version\n"
	"\n"
	"With one copy, losing any device loses the pool.\n"
	"\n"
	"Example: mkfs.contigfs -L pool /dev/nvme0n1 /dev/nvme1n1\n";

/* Returns the text after the number, or NULL if there is no number in range. */
static const char *scan_number(const char *text, u32 low, u32 high, u32 *number)
{
	unsigned long long value;
	char *end;

	if (*text < '0' || *text > '9')
		return NULL;
	value = strtoull(text, &end, 10);
	*number = value;
	return value < low || value > high ? NULL : end;
}

static u32 parse_copies(const char *text)
{
	u32 copies;
	const char *rest = scan_number(text, 1, FLASH_MAX_COPIES, &copies);

	if (!rest || *rest)
		errx(EXIT_USAGE, "the number of copies '%s' is not 1, 2 or 3", text);
	return copies;
}

static u32 parse_spare(const char *text)
{
	u32 percent;
	const char *rest = scan_number(text, 1, 90, &percent);

	if (!rest || (*rest && strcmp(rest, "%")))
		errx(EXIT_USAGE, "the spare '%s' is not a percentage from 1 to 90", text);
	return percent;
}

static u32 parse_segment_size(const char *text)
{
	uint64_t size;

	if (scan_size(text, SZ_1K, &size) || size < 32ULL * SZ_1K || size > 32ULL * SZ_1M ||
	    !is_power_of_2(size))
		errx(EXIT_USAGE, "the segment size '%s' is not a power of two from 32k to 32M",
		     text);
	return size / FLASH_BLOCK_SIZE;
}

static u64 parse_size(const char *text)
{
	uint64_t size;
	int error = scan_size(text, 1, &size);

	if (error == -EINVAL)
		errx(EXIT_USAGE, "the size '%s' is not " SIZE_FORM, text);
	if (error || !size)
		errx(EXIT_USAGE, "the size '%s' is too %s", text, error ? "large" : "small");
	return size;
}

static void parse_owner(const char *text, struct contigfs_attr *root)
{
	const char *rest = scan_number(text, 0, U32_MAX - 1, &root->uid);

	rest = rest && *rest == ':' ? scan_number(rest + 1, 0, U32_MAX - 1, &root->gid) : NULL;
	if (!rest || *rest)
		errx(EXIT_USAGE, "the owner '%s' is not UID:GID in numbers", text);
}

static const char *parse_label(const char *text)
{
	if (strlen(text) >= FLASH_LABEL_SIZE)
		errx(EXIT_USAGE, "the label '%s' is longer than %d bytes", text,
		     FLASH_LABEL_SIZE - 1);
	for (const char *at = text; *at; at++)
		if ((u8)*at < ' ')
			errx(EXIT_USAGE, "the label holds a control character");
	return text;
}

static void parse_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "copies", required_argument, NULL, 'c' },
		{ "erase", no_argument, NULL, 'e' },
		{ "label", required_argument, NULL, 'L' },
		{ "force", no_argument, NULL, 'f' },
		{ "spare", required_argument, NULL, 's' },
		{ "segment-size", required_argument, NULL, 'S' },
		{ "size", required_argument, NULL, 'z' },
		{ "owner", required_argument, NULL, 'o' },
		{ "no-discard", no_argument, NULL, 'K' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "c:L:fs:S:z:o:KqhV", known, NULL)) != -1) {
		for (const struct option *at = known; at->name; at++)
			if (at->val == option && at->has_arg)
				options->shaping = at->name;
		switch (option) {
		case 'c':
			options->format.copies = parse_copies(optarg);
			break;
		case 'e':
			options->erase = true;
			break;
		case 'L':
			options->format.label = parse_label(optarg);
			break;
		case 'f':
			options->force = true;
			break;
		case 's':
			options->format.spare_percent = parse_spare(optarg);
			break;
		case 'S':
			options->format.segment_blocks = parse_segment_size(optarg);
			break;
		case 'z':
			options->max_bytes = parse_size(optarg);
			break;
		case 'o':
			parse_owner(optarg, &options->root);
			break;
		case 'K':
			options->keep_blocks = true;
			break;
		case 'q':
			options->quiet = true;
			break;
		case 'j':
			options->json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			puts("mkfs.contigfs " FLASHNET_VERSION);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (optind == argc)
		errx(EXIT_USAGE, "no device given; see mkfs.contigfs --help");
	if (options->erase && options->shaping)
		errx(EXIT_USAGE, "--%s has no effect with --erase", options->shaping);
	if (!options->format.copies)
		options->format.copies = min(argc - optind, DEFAULT_COPIES);
}

/*
 * libblkid erases only the magic number of an md superblock. What remains would get the new member
 * refused as a wiped leg of an array.
 */
static void erase_md_trailers(int fd, const char *name)
{
	static const char zeros[FLASH_BLOCK_SIZE];
	struct flash_footprint footprint;
	struct flash_message why;
	struct file_device whole;
	struct flash_device device = { &whole.bdev, name };

	if (file_device_init(&whole, fd))
		err(EXIT_FAILURE, "%s", name);
	while (flash_refuse_foreign(&device, &footprint, &why) && footprint.md_trailer)
		if (pwrite(fd, zeros, sizeof(zeros),
			   (off_t)footprint.md_trailer * FLASH_BLOCK_SIZE) != sizeof(zeros) ||
		    fdatasync(fd))
			err(EXIT_FAILURE, "%s: cannot erase an old md superblock", name);
}

static void submit_to_nowhere(struct bio *bio)
{
	for (int i = 0; bio_op(bio) == REQ_OP_READ && i < bio->bi_vcnt; i++)
		memset(page_address(bio->bi_io_vec[i].bv_page) + bio->bi_io_vec[i].bv_offset, 0,
		       bio->bi_io_vec[i].bv_len);
	bio_endio(bio);
}

/* Formats dummy devices of the same sizes, so that a refusal comes before anything is erased. */
static void rehearse(const struct members *members, const struct flash_format_options *format)
{
	struct block_device stand_ins[FLASH_MAX_DRIVES];
	struct flash_device devices[FLASH_MAX_DRIVES];
	struct flash_message why;

	for (unsigned int i = 0; i < members->count; i++) {
		stand_ins[i] = *members->devices[i].bdev;
		stand_ins[i].submit = submit_to_nowhere;
		devices[i] = (struct flash_device){ &stand_ins[i], members->devices[i].name };
	}
	if (flash_format(devices, members->count, format, &why))
		errx(EXIT_FAILURE, "%s", why.text);
}

/* Only a hint: a device that cannot discard works as well. */
static void discard(struct block_device *bdev)
{
	u64 end = round_down(bdev->bytes, FLASH_BLOCK_SIZE);

	for (u64 at = 0; at < end; at += SZ_1G)
		if (blkdev_issue_discard(bdev, at >> SECTOR_SHIFT,
					 min_t(u64, end - at, SZ_1G) >> SECTOR_SHIFT, GFP_KERNEL))
			return;
}

static void make_pool(const struct members *members, struct options *options,
		      struct flash_stats *stats)
{
	struct flash_open_options open_options = {};
	struct flash_message why;
	struct flash_pool *pool;
	struct timespec now;
	int error, close_error;

	if (flash_format(members->devices, members->count, &options->format, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	for (unsigned int i = 0; i < members->count; i++)
		erase_md_trailers(members->files[i].fd, members->devices[i].name);
	if (flash_open(members->devices, members->count, &open_options, &pool, &why))
		errx(EXIT_FAILURE, "%s", why.text);

	clock_gettime(CLOCK_REALTIME, &now);
	options->root.btime = (struct timespec64){ now.tv_sec, now.tv_nsec };
	error = contigfs_core_format(pool, &options->root);
	flash_get_stats(pool, stats);
	close_error = flash_close(pool);
	if (error || close_error)
		errx(EXIT_FAILURE, "cannot write the file system: %s",
		     strerror(-(error ?: close_error)));
}

static const char *size_text(u64 blocks)
{
	static char text[TEXT_SIZE];

	return format_bytes(text, (double)blocks * FLASH_BLOCK_SIZE);
}

static void print_summary(const struct members *members, const struct flash_stats *stats)
{
	char uuid[UUID_STR_LEN];

	uuid_unparse(stats->identity.uuid, uuid);
	if (stats->identity.label[0])
		printf("Label:     %s\n", stats->identity.label);
	printf("UUID:      %s\n", uuid);
	for (unsigned int i = 0; i < members->count; i++)
		printf("Member %-2u  %s, %s\n", i + 1, members->devices[i].name,
		       size_text(members->devices[i].bdev->bytes >> FLASH_BLOCK_SHIFT));
	printf("Segments:  %u of %s\n", stats->segments, size_text(stats->segment_blocks));
	printf("Capacity:  %s, %llu%% of the raw space\n", size_text(stats->capacity),
	       stats->capacity * 100 / stats->raw_blocks);
	if (stats->identity.copies == 1)
		puts("The pool has no redundancy: losing one member loses the pool.");
	else
		printf("Copies:    %u, so the pool outlives the loss of %s\n", stats->identity.copies,
		       stats->identity.copies == 2 ? "any one drive" : "any two drives");
}

static void print_json_summary(const struct members *members, const struct flash_stats *stats)
{
	struct json_object *pool = new_object(), *devices = new_array();
	char uuid[UUID_STR_LEN];

	uuid_unparse(stats->identity.uuid, uuid);
	set_text(pool, "uuid", uuid);
	set_value(pool, "label", json_name(stats->identity.label));
	set_number(pool, "size", stats->capacity * FLASH_BLOCK_SIZE);
	set_number(pool, "raw_size", stats->raw_blocks * FLASH_BLOCK_SIZE);
	set_number(pool, "copies", stats->identity.copies);
	set_number(pool, "segments", stats->segments);
	set_number(pool, "segment_size", (u64)stats->segment_blocks * FLASH_BLOCK_SIZE);
	for (unsigned int i = 0; i < members->count; i++) {
		const struct flash_device *device = &members->devices[i];
		struct json_object *member = new_object();

		set_value(member, "device", json_name(device->name));
		set_number(member, "size", round_down(device->bdev->bytes, FLASH_BLOCK_SIZE));
		append(devices, member);
	}
	set_value(pool, "devices", devices);
	print_json(pool);
}

static void open_member(struct members *members, const char *path, u64 max_bytes)
{
	struct block_device *bdev;
	struct flash_message why;

	if (members_open(members, path, &why) ||
	    refuse_component(members->files[members->count - 1].fd, path, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	bdev = members->devices[members->count - 1].bdev;
	if (max_bytes > bdev->bytes)
		errx(EXIT_FAILURE, "%s has only %llu bytes", path, bdev->bytes);
	bdev->bytes = max_bytes ?: bdev->bytes;
}

/* Whatever can be held against a device is found here, before any is erased. */
static void check_members(const struct members *members, const struct options *options)
{
	struct flash_message why;

	if (members->count > FLASH_MAX_DRIVES)
		errx(EXIT_FAILURE, "a pool has at most %d members", FLASH_MAX_DRIVES);
	if (refuse_shared_backing(members, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	if (!options->erase)
		rehearse(members, &options->format);
	for (unsigned int i = 0; i < members->count && !options->force; i++)
		refuse_contents(members->files[i].fd, &members->devices[i], "-f", !options->erase);
	for (unsigned int i = 0; i < members->count; i++)
		refuse_unwritable(members->files[i].fd, members->devices[i].name);
}

/* Without its superblocks and its roster, nothing takes the device for part of a pool. */
static void erase_member(const struct members *members, unsigned int index,
			 const struct options *options)
{
	const char *name = members->devices[index].name;

	erase_heads(members->files[index].fd, &members->devices[index]);
	drop_old_partitions(members->files[index].fd, name);
	if (!options->quiet && !options->json)
		printf("%s: erased\n", name);
}

static void erase_members(const struct members *members, const struct options *options)
{
	struct json_object *result = new_object(), *names = new_array();

	for (unsigned int i = 0; i < members->count; i++) {
		erase_member(members, i, options);
		append(names, json_name(members->devices[i].name));
	}
	set_value(result, "erased", names);
	if (options->json && !options->quiet)
		print_json(result);
	else
		json_object_put(result);
}

static void format_members(const struct members *members, struct options *options)
{
	struct flash_stats stats;

	make_pool(members, options, &stats);
	for (unsigned int i = 0; i < members->count; i++)
		drop_old_partitions(members->files[i].fd, members->devices[i].name);
	if (!options->quiet)
		(options->json ? print_json_summary : print_summary)(members, &stats);
}

int main(int argc, char **argv)
{
	struct members members = { .open_flags = O_RDWR | O_EXCL };
	struct options options = { .root.mode = 0755 };

	parse_options(argc, argv, &options);
	uuid_generate_random(options.format.uuid);

	for (int i = optind; i < argc; i++)
		open_member(&members, argv[i], options.max_bytes);
	check_members(&members, &options);

	for (unsigned int i = 0; i < members.count; i++) {
		erase_contents(members.files[i].fd, &members.devices[i]);
		if (!options.keep_blocks)
			discard(members.devices[i].bdev);
	}
	if (options.erase)
		erase_members(&members, &options);
	else
		format_members(&members, &options);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "standard output");

	members_close(&members);
	flash_exit();
	return EXIT_SUCCESS;
}
