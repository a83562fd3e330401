// SPDX-License-Identifier: GPL-2.0-only
/*
 * Confines a client to the path of its grant. The view's root moves down to that path, and each
 * route loses the part that leads there. From then on, what keeps a client in an export keeps it in
 * the grant: no lookup, rename or link reaches past the root.
 *
 * The path of a grant that is in use ends in a NUL. Its "names" are those after the export's.
 */
#include <linux/namei.h>

#include "view.h"

bool export_is_granted(const struct grant_limits *grant, const char *name)
{
	return !grant->path.len ||
	       grant_path_covers((struct control_string){ name, strlen(name) }, grant->path);
}

/* Empty if the whole export is granted. @grant may be NULL. */
const char *export_granted_names(const struct grant_limits *grant)
{
	const char *slash = grant && grant->path.len ? strchr(grant->path.data, '/') : NULL;

	return slash ? slash + 1 : "";
}

static int move_root(struct export_view *view, const char *names)
{
	struct path found;
	int err = export_walk(&view->root, names, EXPORT_CONFINED, view->world_readable, &found);

	if (err)
		return err;
	err = export_expect_directory(found.dentry);
	if (!err)
		swap(view->root, found);
	path_put(&found);
	return err;
}

/* After a failure, every lookup in @view gives -ENOENT. */
int export_view_narrow(struct export_view *view, const char *names)
{
	const char *last = kbasename(names);
	char *parent = kmemdup_nul(names, last - names - (last != names), GFP_KERNEL);
	int err = view->file ? -ENOTDIR : parent ? move_root(view, parent) : -ENOMEM;

	kfree(parent);
	if (!err) {
		err = move_root(view, last);
		/* What is no directory, or is not there yet, is served like an exported file. */
		if (err == -ENOENT || err == -ENOTDIR || err == -ELOOP) {
			view->file = last;
			err = 0;
		}
	}
	if (err) {
		path_put(&view->root);
		view->root = (struct path){};
	}
	return err;
}

/* Takes off both texts the names that they begin with alike. */
static void skip_common_names(const char **a, const char **b)
{
	while (**a) {
		size_t len = strcspn(*a, "/");

		if (strcspn(*b, "/") != len || memcmp(*a, *b, len))
			return;
		*a += len + !!(*a)[len];
		*b += len + !!(*b)[len];
	}
}

/*
 * Makes a route from the export's root into one from the root of the narrowed view. A route that
 * has a start of its own stays as it is, since the lookup checks that this lies in the view.
 */
enum export_scope export_route_narrow(struct export_route *route, const char *names)
{
	struct control_path *path = &route->path;

	if (route->start || route->start_id)
		return EXPORT_WITHIN;
	skip_common_names(&names, &path->parent);
	if (*names && !*path->parent)
		skip_common_names(&names, &path->name);
	if (!*names)
		return EXPORT_WITHIN;
	return *path->parent || *path->name ? EXPORT_ELSEWHERE : EXPORT_ABOVE;
}
