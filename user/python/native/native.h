/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * This folder is the module flashnet._native, which _native.pyi describes. It keeps to the limited
 * API of Python 3.11, so that one build serves all later versions too.
 *
 * Nothing is closed by hand. A handle refers to its connection, a call refers to all that it uses,
 * and each is closed with its last reference. So no thread can close what another is using.
 */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API	0x030b0000
#include <Python.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "binding.h"

struct connection {
	PyObject object;
	struct flashnet_session *session;
	PyObject *address;
	Py_ssize_t open_files;
};

struct handle {
	PyObject object;
	struct connection *connection;
	struct flashnet_file *file;
	PyObject *path;
	struct flashnet_stat stat;	/* when it was opened for reading */
	bool listed;			/* for read.c, while it holds the GIL */
};

extern PyTypeObject *handle_type;

/* wait.c */

/* A stretch of code that runs without the GIL. */
struct wait {
	PyThreadState *thread;
	struct wait *outer;		/* in which a signal handler has begun this one */
	uint64_t check_at;
	bool interrupted;		/* a signal handler has raised an exception */
};

void wait_begin(struct wait *wait);
/* Returns false, with the exception set, if a signal handler has raised one. */
bool wait_end(struct wait *wait);
bool wait_is_interrupted(void);

/* values.c */

/* Returns the OSError for a negative errno. @path and @message may be NULL. */
PyObject *error_new(PyObject *address, PyObject *path, int err, const char *message);
/* Raises that error, and returns NULL. */
PyObject *error_raise(PyObject *address, PyObject *path, int err, const char *message);
/* Ends the wait for a call whose result is @err. Returns false if that raises an exception. */
bool call_end(struct wait *wait, const struct connection *connection, PyObject *path, int64_t err);
PyObject *stat_to_tuple(const struct flashnet_stat *stat);
/* Takes over @bytes, and returns its first @length. */
PyObject *bytes_cut(PyObject *bytes, Py_ssize_t length);
void outcomes_free(struct outcome *outcomes, size_t count);

/* connection.c */
extern PyType_Spec connection_spec;

/* names.c */
PyObject *names_stat(struct connection *connection, PyObject *path);
PyObject *names_list(struct connection *connection, PyObject *path);
PyObject *names_readlink(struct connection *connection, PyObject *path);
PyObject *names_unlink(struct connection *connection, PyObject *path);
PyObject *names_rmdir(struct connection *connection, PyObject *path);
PyObject *names_mkdir(struct connection *connection, PyObject *arguments);
PyObject *names_rename(struct connection *connection, PyObject *arguments);
PyObject *names_symlink(struct connection *connection, PyObject *arguments);

/* open.c */
PyObject *open_for_reading(struct connection *connection, PyObject *paths);
PyObject *open_for_writing(struct connection *connection, PyObject *arguments);

/* handle.c */
extern PyType_Spec handle_spec;
/* Takes over @file, even if it fails. */
struct handle *handle_new(struct connection *connection, PyObject *path,
			  struct flashnet_file *file);

/* read.c */
PyObject *read_into_buffers(struct connection *connection, PyObject *arguments);
PyObject *read_slices(struct connection *connection, PyObject *arguments);

#endif /* PYTHON_NATIVE_H */
