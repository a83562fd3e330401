// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The methods of a connection that work on paths. None follows a symbolic link. */
#include "native.h"

#define TARGET_SIZE	4096

/* Returns the path's bytes, which last as long as *@owner, or NULL with an exception. */
static const char *encode(PyObject *path, PyObject **owner)
{
	*owner = NULL;
	return PyUnicode_FSConverter(path, owner) ? PyBytes_AsString(*owner) : NULL;
}

static PyObject *none_if(bool succeeded)
{
	return succeeded ? Py_NewRef(Py_None) : NULL;
}

PyObject *names_stat(struct connection *connection, PyObject *path)
{
	struct flashnet_stat stat;
	struct wait wait;
	PyObject *owner;
	const char *name = encode(path, &owner);
	bool found;

	if (!name)
		return NULL;
	wait_begin(&wait);
	found = call_end(&wait, connection, path, flashnet_stat(connection->session, name, &stat));
	Py_DECREF(owner);
	return found ? stat_to_tuple(&stat) : NULL;
}

static bool append_entry(PyObject *entries, const struct flashnet_dirent *entry)
{
	PyObject *stat = stat_to_tuple(&entry->stat);
	PyObject *name = stat ? PyUnicode_DecodeFSDefault(entry->name) : NULL;
	PyObject *pair = name ? PyTuple_Pack(2, name, stat) : NULL;
	bool appended = pair && !PyList_Append(entries, pair);

	Py_XDECREF(pair);
	Py_XDECREF(name);
	Py_XDECREF(stat);
	return appended;
}

static PyObject *read_entries(struct connection *connection, PyObject *path,
			      struct flashnet_dir *dir)
{
	PyObject *entries = PyList_New(0);
	const struct flashnet_dirent *entry;
	struct wait wait;

	while (entries && !PyErr_CheckSignals()) {
		int result = binding_next_entry(dir, &entry);

		if (result == -EAGAIN) {
			wait_begin(&wait);
			result = flashnet_readdir(dir, &entry);
			if (!call_end(&wait, connection, path, result))
				break;
		}
		if (!result)
			return entries;
		if (!append_entry(entries, entry))
			break;
	}
	Py_XDECREF(entries);
	return NULL;
}

PyObject *names_list(struct connection *connection, PyObject *path)
{
	PyObject *owner, *entries = NULL;
	const char *name = encode(path, &owner);
	struct flashnet_dir *dir;
	struct wait wait;

	if (!name)
		return NULL;
	wait_begin(&wait);
	if (call_end(&wait, connection, path, flashnet_opendir(connection->session, name, &dir)))
		entries = read_entries(connection, path, dir);
	flashnet_closedir(dir);
	Py_DECREF(owner);
	return entries;
}

PyObject *names_readlink(struct connection *connection, PyObject *path)
{
	char target[TARGET_SIZE];
	struct wait wait;
	PyObject *owner;
	const char *name = encode(path, &owner);
	bool found;

	if (!name)
		return NULL;
	wait_begin(&wait);
	found = call_end(&wait, connection, path,
			 flashnet_readlink(connection->session, name, target, sizeof(target)));
	Py_DECREF(owner);
	return found ? PyUnicode_DecodeFSDefault(target) : NULL;
}

static PyObject *remove_with(int (*call)(struct flashnet_session *, const char *),
			     struct connection *connection, PyObject *path)
{
	struct wait wait;
	PyObject *owner;
	const char *name = encode(path, &owner);
	bool done;

	if (!name)
		return NULL;
	wait_begin(&wait);
	done = call_end(&wait, connection, path, call(connection->session, name));
	Py_DECREF(owner);
	return none_if(done);
}

PyObject *names_unlink(struct connection *connection, PyObject *path)
{
	return remove_with(flashnet_unlink, connection, path);
}

PyObject *names_rmdir(struct connection *connection, PyObject *path)
{
	return remove_with(flashnet_rmdir, connection, path);
}

PyObject *names_mkdir(struct connection *connection, PyObject *arguments)
{
	PyObject *path, *owner;
	unsigned int mode;
	struct wait wait;
	const char *name;
	bool done;

	name = PyArg_ParseTuple(arguments, "UI", &path, &mode) ? encode(path, &owner) : NULL;
	if (!name)
		return NULL;
	wait_begin(&wait);
	done = call_end(&wait, connection, path, flashnet_mkdir(connection->session, name, mode));
	Py_DECREF(owner);
	return none_if(done);
}

/* A failure names the argument at index @subject. */
static PyObject *call_with_two(int (*call)(struct flashnet_session *, const char *, const char *),
			       struct connection *connection, PyObject *arguments, int subject)
{
	PyObject *first, *second, *path;
	const char *names[2];
	struct wait wait;
	bool done;

	if (!PyArg_ParseTuple(arguments, "O&O&", PyUnicode_FSConverter, &first,
			      PyUnicode_FSConverter, &second))
		return NULL;
	names[0] = PyBytes_AsString(first);
	names[1] = PyBytes_AsString(second);
	path = PyTuple_GetItem(arguments, subject);
	wait_begin(&wait);
	done = call_end(&wait, connection, path, call(connection->session, names[0], names[1]));
	Py_DECREF(first);
	Py_DECREF(second);
	return none_if(done);
}

static int rename_replacing(struct flashnet_session *session, const char *from, const char *to)
{
	return flashnet_rename(session, from, to, 0);
}

PyObject *names_rename(struct connection *connection, PyObject *arguments)
{
	return call_with_two(rename_replacing, connection, arguments, 0);
}

PyObject *names_symlink(struct connection *connection, PyObject *arguments)
{
	return call_with_two(flashnet_symlink, connection, arguments, 1);
}
