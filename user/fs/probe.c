// SPDX-License-Identifier: GPL-2.0-only
/* contigfs-probe: says which pool a device belongs to, as blkid would if it knew contigfs. */
#include <blkid/blkid.h>
#include <err.h>
#include <getopt.h>
#include <uuid/uuid.h>

#include "members.h"
#include "version.h"

#define EXIT_USAGE	2

static const char usage[] =
	"Usage: contigfs-probe DEVICE\n"
	"Print the UUID, label and member number of a contigfs device, as udev properties.\n"
	"\n"
	"Example: contigfs-probe /dev/nvme0n1\n";

static void print_identity(const struct flash_identity *identity)
{
	char text[4 * FLASH_LABEL_SIZE];

	puts("ID_FS_TYPE=contigfs\nID_FS_USAGE=filesystem");
	uuid_unparse(identity->uuid, text);
	printf("ID_FS_UUID=%s\nID_FS_UUID_ENC=%s\n", text, text);
	if (identity->label[0] && !blkid_safe_string(identity->label, text, sizeof(text)))
		printf("ID_FS_LABEL=%s\n", text);
	if (identity->label[0] && !blkid_encode_string(identity->label, text, sizeof(text)))
		printf("ID_FS_LABEL_ENC=%s\n", text);
	printf("CONTIGFS_MEMBER=%u\nCONTIGFS_MEMBERS=%u\n", identity->member + 1,
	       identity->member_count);
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	struct flash_identity identity;
	struct flash_message why;

	switch (getopt_long(argc, argv, "hV", known, NULL)) {
	case -1:
		break;
	case 'h':
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	case 'V':
		puts("contigfs-probe " FLASHNET_VERSION);
		return EXIT_SUCCESS;
	default:
		return EXIT_USAGE;
	}
	if (argc - optind != 1)
		errx(EXIT_USAGE, "expected one device; see contigfs-probe --help");

	if (member_identify(argv[optind], &identity, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	print_identity(&identity);
	flash_exit();
	return EXIT_SUCCESS;
}
