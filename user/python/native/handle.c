// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The type Handle: one open file of a connection. */
#include "native.h"

struct handle *handle_new(struct connection *connection, PyObject *path, struct flashnet_file *file)
{
	struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);

	if (!handle) {
		binding_close(file);
		return NULL;
	}
	handle->connection = (struct connection *)Py_NewRef(&connection->object);
	handle->path = Py_NewRef(path);
	handle->file = file;
	connection->open_files++;
	return handle;
}

/* This keeps the GIL: it does not wait, and no thread asks for the GIL under a session's lock. */
static void handle_free(struct handle *handle)
{
	/* A forked child's copy of the file is freed with its copy of the session. */
	if (!binding_is_inherited(handle->connection->session))
		binding_close(handle->file);
	handle->connection->open_files--;
	Py_DECREF(&handle->connection->object);
	Py_DECREF(handle->path);
	PyObject_Free(handle);
	Py_DECREF((PyObject *)handle_type);
}

static PyObject *finish(struct wait *wait, const struct handle *handle, int64_t result)
{
	return call_end(wait, handle->connection, handle->path, result) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *handle_write(struct handle *handle, PyObject *arguments)
{
	struct wait wait;
	PyObject *result;
	long long offset;
	Py_buffer data;

	if (!PyArg_ParseTuple(arguments, "y*L", &data, &offset))
		return NULL;
	wait_begin(&wait);
	result = finish(&wait, handle, flashnet_pwrite(handle->file, data.buf, data.len, offset));
	PyBuffer_Release(&data);
	return result;
}

static PyObject *handle_append(struct handle *handle, PyObject *object)
{
	struct wait wait;
	PyObject *result;
	Py_buffer data;

	if (PyObject_GetBuffer(object, &data, PyBUF_SIMPLE))
		return NULL;
	wait_begin(&wait);
	result = finish(&wait, handle, flashnet_append(handle->file, data.buf, data.len));
	PyBuffer_Release(&data);
	return result;
}

static PyObject *handle_read(struct handle *handle, PyObject *arguments)
{
	Py_ssize_t length, got;
	struct wait wait;
	long long offset;
	PyObject *data;
	char *buffer;

	if (!PyArg_ParseTuple(arguments, "nL", &length, &offset))
		return NULL;
	data = PyBytes_FromStringAndSize(NULL, length);
	if (!data)
		return NULL;
	buffer = PyBytes_AsString(data);
	wait_begin(&wait);
	got = flashnet_pread(handle->file, buffer, length, offset);
	if (!call_end(&wait, handle->connection, handle->path, got))
		Py_CLEAR(data);
	else if (got < length)
		return bytes_cut(data, got);
	return data;
}

static PyObject *handle_truncate(struct handle *handle, PyObject *arguments)
{
	struct wait wait;
	long long size;

	if (!PyArg_ParseTuple(arguments, "L", &size))
		return NULL;
	wait_begin(&wait);
	return finish(&wait, handle, binding_truncate(handle->file, size));
}

static PyObject *handle_sync(struct handle *handle, PyObject *unused)
{
	struct wait wait;

	wait_begin(&wait);
	return finish(&wait, handle, flashnet_sync(handle->file));
}

static PyObject *handle_publish(struct handle *handle, PyObject *arguments)
{
	struct wait wait;
	int replace;

	if (!PyArg_ParseTuple(arguments, "p", &replace))
		return NULL;
	wait_begin(&wait);
	return finish(&wait, handle,
		      flashnet_publish(handle->file, NULL, replace ? 0 : FLASHNET_NO_REPLACE));
}

static PyObject *get_connection(struct handle *handle, void *unused)
{
	return Py_NewRef(&handle->connection->object);
}

static PyObject *get_path(struct handle *handle, void *unused)
{
	return Py_NewRef(handle->path);
}

static PyObject *get_stat(struct handle *handle, void *unused)
{
	return stat_to_tuple(&handle->stat);
}

static PyGetSetDef attributes[] = {
	{ "connection", (getter)get_connection },
	{ "path", (getter)get_path },
	{ "stat", (getter)get_stat },
	{}
};

static PyMethodDef methods[] = {
	{ "write", (PyCFunction)handle_write, METH_VARARGS },
	{ "append", (PyCFunction)handle_append, METH_O },
	{ "read", (PyCFunction)handle_read, METH_VARARGS },
	{ "truncate", (PyCFunction)handle_truncate, METH_VARARGS },
	{ "sync", (PyCFunction)handle_sync, METH_NOARGS },
	{ "publish", (PyCFunction)handle_publish, METH_VARARGS },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_dealloc, handle_free },
	{ Py_tp_getset, attributes },
	{ Py_tp_methods, methods },
	{}
};

PyType_Spec handle_spec = {
	.name = "flashnet._native.Handle",
	.basicsize = sizeof(struct handle),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots = slots,
};
