// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The type Connection: one session of the library. */
#include "native.h"

static PyObject *connection_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	struct flashnet_options options = { .size = sizeof(options) };
	struct connection *connection;
	const char *address;
	Py_ssize_t key_file_length;
	struct wait wait;
	int retry, plaintext, err;

	if (!PyArg_ParseTuple(arguments, "szz#IIIpp", &address, &options.transport,
			      &options.key_file, &key_file_length, &options.connections,
			      &options.timeout_ms, &options.reconnect_ms, &retry, &plaintext))
		return NULL;
	options.flags = (retry ? FLASHNET_RETRY_CONNECT : 0) | (plaintext ? FLASHNET_PLAINTEXT : 0);
	connection = (struct connection *)PyType_GenericAlloc(type, 0);
	if (!connection)
		return NULL;
	connection->address = Py_NewRef(PyTuple_GetItem(arguments, 0));

	wait_begin(&wait);
	err = binding_connect(address, &options, wait_is_interrupted, &connection->session);
	if (call_end(&wait, connection, NULL, err))
		return &connection->object;
	Py_DECREF(&connection->object);
	return NULL;
}

static void connection_free(struct connection *connection)
{
	PyTypeObject *type = Py_TYPE(&connection->object);
	struct wait wait;

	if (connection->session) {
		wait_begin(&wait);
		binding_disconnect(connection->session);
		wait_end(&wait);
	}
	Py_DECREF(connection->address);
	PyObject_Free(connection);
	Py_DECREF((PyObject *)type);
}

static PyObject *get_inherited(struct connection *connection, void *unused)
{
	return PyBool_FromLong(binding_is_inherited(connection->session));
}

static PyObject *get_open_files(struct connection *connection, void *unused)
{
	return PyLong_FromSsize_t(connection->open_files);
}

static PyGetSetDef attributes[] = {
	{ "inherited", (getter)get_inherited },
	{ "open_files", (getter)get_open_files },
	{}
};

static PyMethodDef methods[] = {
	{ "stat", (PyCFunction)names_stat, METH_O },
	{ "listdir", (PyCFunction)names_list, METH_O },
	{ "readlink", (PyCFunction)names_readlink, METH_O },
	{ "unlink", (PyCFunction)names_unlink, METH_O },
	{ "rmdir", (PyCFunction)names_rmdir, METH_O },
	{ "mkdir", (PyCFunction)names_mkdir, METH_VARARGS },
	{ "rename", (PyCFunction)names_rename, METH_VARARGS },
	{ "symlink", (PyCFunction)names_symlink, METH_VARARGS },
	{ "open_for_reading", (PyCFunction)open_for_reading, METH_O },
	{ "open_for_writing", (PyCFunction)open_for_writing, METH_VARARGS },
	{ "read_into_buffers", (PyCFunction)read_into_buffers, METH_VARARGS },
	{ "read_slices", (PyCFunction)read_slices, METH_VARARGS },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_new, connection_new },
	{ Py_tp_dealloc, connection_free },
	{ Py_tp_getset, attributes },
	{ Py_tp_methods, methods },
	{}
};

PyType_Spec connection_spec = {
	.name = "flashnet._native.Connection",
	.basicsize = sizeof(struct connection),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
