// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "posix.h"

void test_links(void)
{
	char target[PATH_MAX] = "", found[PATH_MAX];

	check(!mkdir("a", 0755) && !mkdir("a/b", 0755) && !mkdir("a/b/c", 0755));
	put_text("a/b/c/file", "one");
	must(link("a/b/c/file", "hard"));
	must(symlink("a/b/c/file", "soft"));
	must(symlink(memset(target, 'x', PATH_MAX - 1), "long"));
	refused(link("a", "directory"), EPERM);
	refused(rmdir("a/b"), ENOTEMPTY);
	forget_caches();

	check(stat_of("a").st_nlink == 3 && stat_of("a/b/c").st_nlink == 2);
	check(stat_of("hard").st_nlink == 2 &&
	      stat_of("hard").st_ino == stat_of("a/b/c/file").st_ino);
	check(holds_text("soft", "one"));
	check(readlink("long", found, PATH_MAX) == PATH_MAX - 1 &&
	      !memcmp(found, target, PATH_MAX - 1));
	check(!unlink("a/b/c/file") && !rmdir("a/b/c"));
	forget_caches();
	check(stat_of("hard").st_nlink == 1 && holds_text("hard", "one"));
	check(stat_of("a/b").st_nlink == 2);
}

void test_special_files(void)
{
	must(mknod("null", S_IFCHR | 0644, makedev(1, 3)));
	must(mknod("block", S_IFBLK | 0600, makedev(4095, 1048575)));
	must(mknod("socket", S_IFSOCK | 0600, 0));
	must(mkfifo("fifo", 0600));
	forget_caches();

	check(S_ISCHR(stat_of("null").st_mode) && holds_text("null", ""));
	check(S_ISBLK(stat_of("block").st_mode) &&
	      stat_of("block").st_rdev == makedev(4095, 1048575));
	check(S_ISSOCK(stat_of("socket").st_mode) && S_ISFIFO(stat_of("fifo").st_mode));
}

void test_names(void)
{
	char name[NAME_MAX + 2] = "";

	for (int i = 0; i < NAME_MAX; i++)
		name[i] = (char)(i + 1 == '/' ? 0xff : i + 1);
	put_text(name, "odd");
	put_text("Case", "upper");
	put_text("case", "lower");
	forget_caches();

	check(holds_text(name, "odd") && holds_text("Case", "upper") &&
	      holds_text("case", "lower"));
	name[NAME_MAX] = 'x';
	refused(open(name, O_CREAT, 0644), ENAMETOOLONG);
}

static int rename_with(const char *from, const char *to, unsigned int flags)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

void test_rename(void)
{
	check(!mkdir("left", 0755) && !mkdir("right", 0755) && !mkdir("left/dir", 0755));
	put_text("left/dir/inner", "inner");
	put_text("right/file", "file");
	put_text("new", "new");
	put_text("old", "old");

	refused(rename_with("new", "old", RENAME_NOREPLACE), EEXIST);
	refused(rename("left", "left/dir/below"), EINVAL);
	refused(rename("right", "left"), ENOTEMPTY);
	refused(rename_with("new", "absent", RENAME_EXCHANGE), ENOENT);
	must(rename("new", "old"));
	must(rename_with("old", "moved", RENAME_WHITEOUT | RENAME_NOREPLACE));
	must(rename_with("left/dir", "right/file", RENAME_EXCHANGE));
	forget_caches();

	refused(access("new", F_OK), ENOENT);
	check(holds_text("moved", "new") && S_ISCHR(stat_of("old").st_mode));
	check(holds_text("left/dir", "file") && holds_text("right/file/inner", "inner"));
	check(stat_of("left").st_nlink == 2 && stat_of("right").st_nlink == 3);
	check(stat_of("right/file/..").st_ino == stat_of("right").st_ino);
}

static long free_blocks(void)
{
	struct statvfs status;

	sync();
	must(statvfs(".", &status));
	return (long)status.f_bfree;
}

void test_unnamed_files(void)
{
	int unnamed = must(open(".", O_TMPFILE | O_RDWR, 0644)), unlinked = create("unlinked");
	long before;

	fill(unnamed, 0, 3, 't');
	must(linkat(unnamed, "", AT_FDCWD, "named", AT_EMPTY_PATH));
	close(unnamed);
	must(unlink("unlinked"));
	fill(unlinked, 0, MIB, 'u');
	forget_caches();

	check(holds_text("named", "ttt") && all_bytes(unlinked, 0, MIB, 'u'));
	before = free_blocks();
	close(unlinked);
	check(free_blocks() >= before + MIB / BLOCK);
}

static const char *numbered(char prefix, int number)
{
	static char name[NAME_MAX];

	snprintf(name, sizeof(name), "%c%0150d", prefix, number);
	return name;
}

/* The names that stay are listed once each, though blocks split and empty around them. */
void test_readdir(void)
{
	enum { NAMES = 300 };
	DIR *dir = opendir(".");
	int seen[NAMES] = {}, step = 0;
	struct dirent *entry;

	check(dir);
	close(create("file"));
	for (int i = 0; i < NAMES; i++)
		check(!link("file", numbered('k', i)) && !link("file", numbered('x', i)));

	while ((entry = readdir(dir))) {
		long position = telldir(dir);

		if (entry->d_name[0] != 'k')
			continue;
		check(entry->d_type == DT_REG && entry->d_ino == stat_of("file").st_ino);
		check(!seen[strtol(entry->d_name + 1, NULL, 10)]++);
		check(!unlink(numbered('x', step)) && !link("file", numbered('y', step)) &&
		      !link("file", numbered('z', step)));
		if (++step % 10)
			continue;
		closedir(dir);
		dir = opendir(".");
		check(dir);
		seekdir(dir, position);
	}
	closedir(dir);
	check(step == NAMES);
}
