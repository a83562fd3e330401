/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An export is a path, so each request first finds the directory that the path leads to at that
 * moment. The result is a view. The request's own paths are then looked up within the view, and
 * never leave it. A grant narrows the view to its own path, which then works like an export of
 * that directory or file. The caller has entered the export, and runs with the export's
 * credentials.
 */
#ifndef FLASHNET_EXPORT_VIEW_H
#define FLASHNET_EXPORT_VIEW_H

#include "../../wire/control.h"
#include "registry.h"

/* With O_NONBLOCK, an open that has to break a lease fails, and its request is tried again. */
#define EXPORT_OPEN_FLAGS	(O_LARGEFILE | O_NOFOLLOW | O_NONBLOCK)

/* There is no LOOKUP_FOLLOW, so a link at the end is found as itself. */
#define EXPORT_CONFINED		(LOOKUP_BENEATH | LOOKUP_NO_SYMLINKS | LOOKUP_NO_XDEV)

struct export_view {
	struct export *export;
	const struct export_rights *rights;
	struct path root;			/* the directory, or the file's directory */
	const char *file;			/* the file's name, or NULL */
	bool world_readable;			/* shows only what every local user may see */
};

/* A path in a request, and the directory at which it starts. */
struct export_route {
	struct dentry *start;			/* an open directory, or NULL for the root */
	const struct control_id *start_id;	/* or else the directory that has this id */
	const struct control_id *target;	/* the file that the path must lead to, or NULL */
	struct control_path path;
};

/* Where a route leads: a directory within the view, and a name there that need not exist. */
struct export_destination {
	struct path dir;
	const char *name;			/* if empty, the route leads to @dir itself */
};

/* view.c */
int export_view_open(struct export_view *view, struct export *export,
		     const struct export_rights *rights);
void export_view_close(struct export_view *view);
int export_probe(struct export *export, struct export_access *access, int mask);

/* scope.c */

/* Where a route leads, compared with a grant's path. */
enum export_scope { EXPORT_WITHIN, EXPORT_ABOVE, EXPORT_ELSEWHERE };

bool export_is_granted(const struct grant_limits *grant, const char *name);
const char *export_granted_names(const struct grant_limits *grant);
int export_view_narrow(struct export_view *view, const char *names);
enum export_scope export_route_narrow(struct export_route *route, const char *names);

/* identity.c */
void export_identify(const struct inode *inode, struct control_id *id);
bool export_is_file(const struct inode *inode, const struct control_id *id);
int export_check_way(const struct export_view *view, struct dentry *dir);
struct dentry *export_find_directory(const struct export_view *view, const struct control_id *id);

/* openable.c */
bool export_acts_as_owner(const struct export_rights *rights, const struct path *path);
int export_check_openable(const struct export_view *view, const struct path *path, bool writable);

/* stat.c */
int export_getattr(const struct export_rights *rights, const struct path *path,
		   struct control_attr *attr);
int export_stat_name(const struct export_view *view, const struct export_destination *dest,
		     struct control_attr *attr);
int export_stat(const struct export_view *view, const struct export_route *route,
		struct control_attr *attr);

/* lookup.c */
extern const struct export_route export_route_to_itself;
int export_lookup_parent(const struct export_view *view, const struct export_route *route,
			 struct export_destination *dest);
int export_lookup_name(const struct export_view *view, const struct export_destination *dest,
		       struct path *found);
int export_lookup(const struct export_view *view, const struct export_route *route,
		  struct path *found);
int export_permission(const struct export_view *view, const struct path *path, int mask);
int export_check_directory(const struct export_view *view, const struct path *path, int mask);
struct file *export_open_regular(const struct path *path, bool writable);
struct file *export_open_again(const struct path *path, bool writable);
struct file *export_open_directory(const struct path *path);

/* A local rename may have taken a directory out of the export since it was looked up. */
static inline bool export_contains(const struct export_view *view, struct dentry *dentry)
{
	return is_subdir(dentry, view->root.dentry);
}

#endif /* FLASHNET_EXPORT_VIEW_H */
