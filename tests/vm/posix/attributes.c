// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include "posix.h"

static void try_others_files(void)
{
	refused(unlink("sticky/theirs"), EPERM);
	refused(open("sticky/theirs", O_WRONLY), EACCES);
	refused(chmod("sticky/theirs", 0777), EPERM);
	close(create("setgid/file"));
	must(mkdir("setgid/dir", 0755));
	fill(must(open("setuid", O_WRONLY)), 0, 1, 'x');
}

void test_permissions(void)
{
	int flags = FS_IMMUTABLE_FL, fd = create("immutable");

	check(!mkdir("sticky", 0) && !chmod("sticky", 01777));
	check(!mkdir("setgid", 0) && !chown("setgid", 0, 4000000000U) && !chmod("setgid", 02777));
	close(create("sticky/theirs"));
	close(create("setuid"));
	must(chmod("setuid", 06777));
	must(ioctl(fd, FS_IOC_SETFLAGS, &flags));
	close(fd);
	forget_caches();
	as_user(1000, try_others_files);
	forget_caches();

	check(stat_of("setgid/file").st_uid == 1000 &&
	      stat_of("setgid/file").st_gid == 4000000000U);
	check(stat_of("setgid/dir").st_mode == (S_IFDIR | 02755));
	check(stat_of("setuid").st_mode == (S_IFREG | 0777));
	refused(unlink("immutable"), EPERM);
}

static struct statx times_of(const char *name)
{
	struct statx status;

	must(statx(AT_FDCWD, name, 0, STATX_BASIC_STATS | STATX_BTIME, &status));
	check(status.stx_mask & STATX_BTIME);
	return status;
}

void test_times(void)
{
	const struct timespec set[] = { { -1000000000, 1 }, { 8000000000, 999999999 } };
	struct statx born, later;

	put_text("file", "a");
	born = times_of("file");
	usleep(30000);
	must(utimensat(AT_FDCWD, "file", set, 0));
	forget_caches();

	later = times_of("file");
	check(later.stx_atime.tv_sec == set[0].tv_sec && later.stx_atime.tv_nsec == set[0].tv_nsec);
	check(later.stx_mtime.tv_sec == set[1].tv_sec && later.stx_mtime.tv_nsec == set[1].tv_nsec);
	check(born.stx_btime.tv_sec &&
	      !memcmp(&born.stx_btime, &later.stx_btime, sizeof(born.stx_btime)));
	check(memcmp(&born.stx_ctime, &later.stx_ctime, sizeof(born.stx_ctime)) != 0);

	put_text("file", "b");
	forget_caches();
	check(labs(stat_of("file").st_mtime - born.stx_btime.tv_sec) < 600);
}

void test_xattrs(void)
{
	static char large[65536], found[65536];

	close(create("file"));
	for (size_t i = 0; i < sizeof(large); i++)
		large[i] = (char)random();
	must(setxattr("file", "user.empty", "", 0, XATTR_CREATE));
	must(setxattr("file", "user.large", large, sizeof(large), 0));
	must(setxattr("file", "trusted.t", "1", 1, 0));
	must(setxattr("file", "trusted.t", "22", 2, XATTR_REPLACE));
	refused(setxattr("file", "user.empty", "", 0, XATTR_CREATE), EEXIST);
	refused(setxattr("file", "user.absent", "", 0, XATTR_REPLACE), ENODATA);
	forget_caches();

	check(getxattr("file", "user.empty", found, 1) == 0);
	check(getxattr("file", "user.large", found, sizeof(found)) == sizeof(large));
	check(!memcmp(found, large, sizeof(large)));
	refused(getxattr("file", "trusted.t", found, 1), ERANGE);
	check(!removexattr("file", "user.large") && !removexattr("file", "user.empty"));
	check(listxattr("file", found, 100) == sizeof("trusted.t") && !strcmp(found, "trusted.t"));
}

static void use_acl(void)
{
	close(must(open("dir/open", O_RDWR)));
	refused(open("dir/closed", O_RDONLY), EACCES);
}

static void lack_acl(void)
{
	refused(open("dir/open", O_RDONLY), EACCES);
}

void test_acls(void)
{
	const struct {
		uint32_t version;
		struct posix_acl_xattr_entry entries[5];
	} acl = { POSIX_ACL_XATTR_VERSION, {
		{ ACL_USER_OBJ, 7, 0 }, { ACL_USER, 6, 1000 }, { ACL_GROUP_OBJ, 0, 0 },
		{ ACL_MASK, 6, 0 }, { ACL_OTHER, 0, 0 },
	} };

	must(mkdir("dir", 0755));
	must(setxattr("dir", "system.posix_acl_default", &acl, sizeof(acl), 0));
	close(must(open("dir/open", O_CREAT, 0666)));
	close(must(open("dir/closed", O_CREAT, 0666)));
	must(chmod("dir/closed", 0600));
	forget_caches();

	check(stat_of("dir/open").st_mode == (S_IFREG | 0660));
	as_user(1000, use_acl);
	as_user(1001, lack_acl);
}

void test_generations(void)
{
	struct file_handle *handle = aligned_buffer(sizeof(*handle) + MAX_HANDLE_SZ);
	int fd = create("file"), here = must(open(".", O_RDONLY)), mount_id;
	ino_t ino = stat_of("file").st_ino;
	long first = 0, second = 0;

	must(ioctl(fd, FS_IOC_GETVERSION, &first));
	close(fd);
	handle->handle_bytes = MAX_HANDLE_SZ;
	must(name_to_handle_at(AT_FDCWD, "file", handle, &mount_id, 0));
	forget_caches();
	close(must(open_by_handle_at(here, handle, O_RDONLY)));

	must(unlink("file"));
	must(ioctl(create("file"), FS_IOC_GETVERSION, &second));
	check(stat_of("file").st_ino == ino && first != second);
	refused(open_by_handle_at(here, handle, O_RDONLY), ESTALE);
	free(handle);
}

void test_locks(void)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = 10, .l_len = 10 };
	int mine = create("file"), other = must(open("file", O_RDWR));

	must(flock(mine, LOCK_EX));
	refused(flock(other, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	must(fcntl(mine, F_OFD_SETLK, &range));
	refused(fcntl(other, F_SETLK, &range), EAGAIN);
	close(mine);
	check(!flock(other, LOCK_EX | LOCK_NB) && !fcntl(other, F_SETLK, &range));
	must(fcntl(other, F_SETLEASE, F_WRLCK));
}
