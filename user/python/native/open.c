// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The methods of a connection that open files. */
#include "native.h"

struct opening {
	Py_ssize_t count;
	PyObject *encoded;		/* a list that keeps @names alive */
	const char **names;
	struct flashnet_file **files;	/* those that no handle has taken over */
	struct flashnet_stat *stats;
	struct outcome *outcomes;
};

static bool opening_init(struct opening *opening, PyObject *paths)
{
	size_t room = opening->count + 1;

	opening->names = calloc(room, sizeof(*opening->names));
	opening->files = calloc(room, sizeof(*opening->files));
	opening->stats = calloc(room, sizeof(*opening->stats));
	opening->outcomes = calloc(room, sizeof(*opening->outcomes));
	if (!opening->names || !opening->files || !opening->stats || !opening->outcomes) {
		PyErr_NoMemory();
		return false;
	}
	opening->encoded = PyList_New(opening->count);
	for (Py_ssize_t i = 0; opening->encoded && i < opening->count; i++) {
		PyObject *name;

		if (!PyUnicode_FSConverter(PyTuple_GetItem(paths, i), &name))
			return false;
		opening->names[i] = PyBytes_AsString(name);
		PyList_SetItem(opening->encoded, i, name);
	}
	return opening->encoded;
}

static void opening_destroy(struct opening *opening)
{
	for (Py_ssize_t i = 0; opening->files && i < opening->count; i++)
		if (opening->files[i])
			binding_close(opening->files[i]);
	outcomes_free(opening->outcomes, opening->count);
	free(opening->stats);
	free(opening->files);
	free(opening->names);
	Py_XDECREF(opening->encoded);
}

static PyObject *take_result(struct opening *opening, Py_ssize_t i, struct connection *connection,
			     PyObject *path)
{
	const struct outcome *outcome = &opening->outcomes[i];
	struct handle *handle;

	if (outcome->result < 0)
		return error_new(connection->address, path, (int)outcome->result, outcome->message);
	handle = handle_new(connection, path, opening->files[i]);
	opening->files[i] = NULL;
	if (handle)
		handle->stat = opening->stats[i];
	return (PyObject *)handle;
}

PyObject *open_for_reading(struct connection *connection, PyObject *paths)
{
	struct opening opening = { .count = PyTuple_Size(paths) };
	PyObject *results = NULL;
	struct wait wait;
	int err;

	if (opening.count < 0)
		return NULL;
	if (opening_init(&opening, paths)) {
		/* Other threads must know of these files while they are being opened. */
		connection->open_files += opening.count;
		wait_begin(&wait);
		err = binding_open_all(connection->session, opening.names, opening.count,
				       opening.files, opening.stats, opening.outcomes);
		if (call_end(&wait, connection, NULL, err))
			results = PyList_New(opening.count);
		connection->open_files -= opening.count;
	}
	for (Py_ssize_t i = 0; results && i < opening.count; i++) {
		PyObject *result = take_result(&opening, i, connection, PyTuple_GetItem(paths, i));

		if (!result || PyList_SetItem(results, i, result))
			Py_CLEAR(results);
	}
	opening_destroy(&opening);
	return results;
}

PyObject *open_for_writing(struct connection *connection, PyObject *arguments)
{
	struct flashnet_file *file;
	unsigned int flags, mode;
	PyObject *path, *owner;
	struct wait wait;
	const char *name;
	bool opened;

	if (!PyArg_ParseTuple(arguments, "UII", &path, &flags, &mode) ||
	    !PyUnicode_FSConverter(path, &owner))
		return NULL;
	name = PyBytes_AsString(owner);
	wait_begin(&wait);
	opened = call_end(&wait, connection, path,
			  flashnet_open(connection->session, name, flags, mode, &file));
	Py_DECREF(owner);
	if (opened)
		return (PyObject *)handle_new(connection, path, file);
	/* An interruption may have come too late to stop it. */
	if (file)
		binding_close(file);
	return NULL;
}
