// SPDX-License-Identifier: GPL-2.0-only
/* contigfs-probe: says which pool a device belongs to, as blkid would if it knew contigfs. */
#include <blkid/blkid.h>
#include <err.h>
#include <getopt.h>
#include <uuid/uuid.h>

#include "json_build.h"
#include "members.h"
#include "version.h"

#define EXIT_USAGE	2

static const char usage[] =
	"Usage: contigfs-probe [--json] DEVICE\n"
	"Print the UUID, label and member number of a contigfs device, as udev properties.\n"
	"\n"
	"      --json     print results as JSON\n"
	"  -h, --help     show this text\n"
	"  -V, --version  show the version\n"
	"\n"
	"Example: contigfs-probe /dev/nvme0n1\n";

static void print_properties(const struct member *member)
{
	const struct flash_identity *identity = &member->identity;
	char text[4 * FLASH_LABEL_SIZE];

	puts("ID_FS_TYPE=contigfs\nID_FS_USAGE=filesystem");
	uuid_unparse(identity->uuid, text);
	printf("ID_FS_UUID=%s\nID_FS_UUID_ENC=%s\n", text, text);
	if (identity->label[0] && !blkid_safe_string(identity->label, text, sizeof(text)))
		printf("ID_FS_LABEL=%s\n", text);
	if (identity->label[0] && !blkid_encode_string(identity->label, text, sizeof(text)))
		printf("ID_FS_LABEL_ENC=%s\n", text);
	printf("CONTIGFS_MEMBER=%u\nCONTIGFS_MEMBERS=%u\n", identity->number,
	       identity->drive_count);
	printf("CONTIGFS_COPIES=%u\n", identity->copies);
	if (member->is_doubtful)
		puts("CONTIGFS_DOUBTFUL=1");
}

static void print_object(const struct member *member)
{
	const struct flash_identity *identity = &member->identity;
	struct json_object *object = new_object();
	char uuid[UUID_STR_LEN];

	uuid_unparse(identity->uuid, uuid);
	set_text(object, "uuid", uuid);
	set_value(object, "label", json_name(identity->label));
	set_number(object, "member", identity->number);
	set_number(object, "members", identity->drive_count);
	set_number(object, "copies", identity->copies);
	set_flag(object, "doubtful", member->is_doubtful);
	print_json(object);
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	struct flash_message why;
	struct member member;
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, "hV", known, NULL)) != -1) {
		switch (option) {
		case 'j':
			json = true;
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
	}
	if (argc - optind != 1)
		errx(EXIT_USAGE, "expected one device; see contigfs-probe --help");

	if (member_identify(argv[optind], &member, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	(json ? print_object : print_properties)(&member);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "standard output");
	flash_exit();
	return EXIT_SUCCESS;
}
