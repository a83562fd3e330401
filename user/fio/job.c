// SPDX-License-Identifier: GPL-2.0-only
/*
 * The options "directory" and "opendir". fio looks for those directories on this machine while it
 * parses, and has no hook by which an engine could look instead. So loading the engine replaces the
 * callbacks of the two options. The search then happens in a review of each job, once its engine
 * and host are known.
 */
#include "engine.h"

typedef int option_callback(void *options, const char *value);

static option_callback *check_local_directory, *list_local_directory;

static int check_directory(struct thread_data *td, struct flashnet_session *session,
			   const char *name)
{
	struct flashnet_stat stat;
	struct remote_path path;
	int err;

	if (remote_path(td, name, &path))
		return 1;
	err = flashnet_stat(session, path.text, &stat);
	if (err)
		return engine_refuse(td, -err, "directory=%s: %s", name, flashnet_last_error());
	if (stat.kind != FLASHNET_DIRECTORY)
		return engine_refuse(td, ENOTDIR, "directory=%s: not a directory on the node",
				     name);
	return 0;
}

static int check_directories(struct thread_data *td, struct flashnet_session *session)
{
	char *names = strdup(td->o.directory), *rest = names;
	int failed = names ? 0 : engine_no_memory(td);
	const char *name;

	while (!failed && (name = get_next_str(&rest)))
		failed = check_directory(td, session, name);
	free(names);
	return failed;
}

/* @name, of PATH_MAX bytes, is a directory as the job spells it. */
static int add_tree(struct thread_data *td, struct flashnet_session *session, char *name)
{
	const struct flashnet_dirent *entry;
	size_t length = strlen(name);
	struct remote_path path;
	struct flashnet_dir *dir;
	int failed = 0, result;

	if (remote_path(td, name, &path))
		return 1;
	result = flashnet_opendir(session, path.text, &dir);
	if (result)
		return engine_fail(td, result, "opendir");
	while (!failed && (result = flashnet_readdir(dir, &entry)) > 0) {
		if (snprintf(name + length, PATH_MAX - length, "/%s", entry->name) >=
		    PATH_MAX - length)
			failed = engine_refuse(td, ENAMETOOLONG, "opendir: a path is too long");
		else if (entry->stat.kind == FLASHNET_FILE)
			add_file(td, name, 0, 1);
		else if (entry->stat.kind == FLASHNET_DIRECTORY)
			failed = add_tree(td, session, name);
	}
	if (result < 0)
		failed = engine_fail(td, result, "opendir");
	flashnet_closedir(dir);
	return failed;
}

static int list_directory(struct thread_data *td, struct flashnet_session *session)
{
	char *directory = td->o.directory, name[PATH_MAX];
	int failed;

	if (snprintf(name, sizeof(name), "%s", td->o.opendir) >= sizeof(name))
		return engine_refuse(td, ENAMETOOLONG, "opendir: the path is too long");
	if (!td->files_index)
		td->o.nr_files = 0;
	/*
	 * A job that inherits files has an array just large enough for them, whatever files_size
	 * says.
	 */
	td->files_size = td->files_index;
	/* add_file() would put the directory in front of names that are complete already. */
	td->o.directory = NULL;
	failed = add_tree(td, session, name);
	td->o.directory = directory;
	if (!failed && (output_format & FIO_OUTPUT_NORMAL))
		log_info("%s: opendir found %u files\n", td->o.name, td->o.nr_files);
	return failed;
}

static int review_remote_job(struct thread_data *td, bool must_list)
{
	struct flashnet_session *session;
	int failed;

	if (td->o.opendir && !must_list)
		return engine_refuse(td, EINVAL, "opendir was read on this machine; " OPTION_ORDER);
	/*
	 * fio's report repeats the options, so one that may hold a secret must be refused before
	 * it.
	 */
	if (engine_check_options(td))
		return 1;
	if (!td->o.directory && !must_list)
		return 0;

	if (engine_connect(td, &session))
		return 1;
	failed = (td->o.directory && check_directories(td, session)) ||
		 (must_list && list_directory(td, session));
	flashnet_disconnect(session);
	return failed;
}

static int review_local_job(struct thread_data *td, bool must_list)
{
	return (td->o.directory && check_local_directory(&td->o, td->o.directory)) ||
	       (must_list && list_local_directory(&td->o, td->o.opendir));
}

static int review(struct thread_data *td, bool must_list)
{
	/* The job's clones inherit its files, and need no review. */
	td->prof_io_ops.td_init = NULL;
	if (ioengine_load(td))
		return 1;
	/*
	 * Exit, so that no job runs, as after any bad option. After an error return, fio could
	 * still run the earlier jobs.
	 */
	if ((td->io_ops == &ioengine ? review_remote_job : review_local_job)(td, must_list))
		exit(EXIT_FAILURE);
	return 0;
}

static int review_job(struct thread_data *td)
{
	return review(td, false);
}

static int review_and_list(struct thread_data *td)
{
	return review(td, true);
}

/* fio calls td_init once a job's options are parsed. Jobs inherit it from a global section. */
void engine_review_later(struct thread_data *td)
{
	if (!td->prof_io_ops.td_init)
		td->prof_io_ops.td_init = review_job;
}

static int defer_directory(void *options, const char *value)
{
	engine_review_later(container_of(options, struct thread_data, o));
	return 0;
}

static int defer_opendir(void *options, const char *value)
{
	container_of(options, struct thread_data, o)->prof_io_ops.td_init = review_and_list;
	return 0;
}

static option_callback *replace_callback(const char *name, option_callback *callback)
{
	struct fio_option *option = find_option(fio_options, name);
	option_callback *old = option->cb;

	option->cb = callback;
	return old;
}

/* The engine is linked so that it is never unloaded. */
static void __attribute__((constructor)) take_over_directories(void)
{
	check_local_directory = replace_callback("directory", defer_directory);
	list_local_directory = replace_callback("opendir", defer_opendir);
}
