// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the library's failures and structures into Python's. */
#include "native.h"

/* The library's messages start with the file's name, for which an OSError has a field. */
static PyObject *without_name(const char *message, PyObject *name)
{
	PyObject *text = PyUnicode_DecodeFSDefault(message);
	PyObject *prefix = text ? PyUnicode_FromFormat("%U: ", name) : NULL;
	PyObject *rest = prefix ? PyObject_CallMethod(text, "removeprefix", "O", prefix) : NULL;

	Py_XDECREF(prefix);
	Py_XDECREF(text);
	return rest;
}

PyObject *error_new(PyObject *address, PyObject *path, int err, const char *message)
{
	/* For other numbers, OSError picks the subclass itself. */
	PyObject *type = err == -EKEYREJECTED || err == -EKEYEXPIRED ? PyExc_PermissionError :
								       PyExc_OSError;
	PyObject *name, *why, *error;

	if (!message)
		message = strerror(-err);
	if (!path)
		return PyObject_CallFunction(type, "iN", -err, PyUnicode_DecodeFSDefault(message));
	name = PyUnicode_FromFormat("%U/%S", address, path);
	why = name ? without_name(message, name) : NULL;
	error = why ? PyObject_CallFunction(type, "iOO", -err, why, name) : NULL;
	Py_XDECREF(why);
	Py_XDECREF(name);
	return error;
}

PyObject *error_raise(PyObject *address, PyObject *path, int err, const char *message)
{
	PyObject *error = error_new(address, path, err, message);

	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	Py_XDECREF(error);
	return NULL;
}

bool call_end(struct wait *wait, const struct connection *connection, PyObject *path, int64_t err)
{
	if (!wait_end(wait))
		return false;
	if (err < 0)
		error_raise(connection->address, path, (int)err, flashnet_last_error());
	return err >= 0;
}

static const char *kind_name(uint32_t kind)
{
	switch (kind) {
	case FLASHNET_FILE:
		return "file";
	case FLASHNET_DIRECTORY:
		return "directory";
	case FLASHNET_SYMLINK:
		return "link";
	default:
		return "other";
	}
}

PyObject *stat_to_tuple(const struct flashnet_stat *stat)
{
	return Py_BuildValue("sKId(KKK)K", kind_name(stat->kind), (unsigned long long)stat->size,
			     stat->mode, (double)stat->mtime_sec + stat->mtime_nsec / 1e9,
			     (unsigned long long)stat->volume, (unsigned long long)stat->inode,
			     (unsigned long long)stat->generation,
			     (unsigned long long)stat->change);
}

void outcomes_free(struct outcome *outcomes, size_t count)
{
	for (size_t i = 0; outcomes && i < count; i++)
		free(outcomes[i].message);
	free(outcomes);
}

PyObject *bytes_cut(PyObject *bytes, Py_ssize_t length)
{
	PyObject *start = PyBytes_FromStringAndSize(PyBytes_AsString(bytes), length);

	Py_DECREF(bytes);
	return start;
}
