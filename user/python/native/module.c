// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module's entry point, and its functions that need no connection. */
#include "native.h"

#include "key_file.h"
#include "remote.h"

#define KEY_WHY_SIZE	1024

PyTypeObject *handle_type;

static PyObject *parse_remote(PyObject *module, PyObject *text)
{
	PyObject *encoded, *parts, *message = NULL;
	char why[REMOTE_WHY_SIZE];
	struct remote remote;

	if (!PyUnicode_FSConverter(text, &encoded))
		return NULL;
	if (remote_parse(PyBytes_AsString(encoded), &remote, why)) {
		message = PyUnicode_DecodeFSDefault(why);
		if (message)
			PyErr_SetObject(PyExc_ValueError, message);
		parts = NULL;
	} else {
		parts = Py_BuildValue("O&IO&", PyUnicode_DecodeFSDefault, remote.host, remote.port,
				      PyUnicode_DecodeFSDefault, remote.path);
	}
	Py_XDECREF(message);
	Py_DECREF(encoded);
	return parts;
}

static PyObject *check_key_file(PyObject *module, PyObject *path)
{
	char why[KEY_WHY_SIZE];
	struct key_file key;
	PyObject *encoded;
	int err;

	if (!PyUnicode_FSConverter(path, &encoded))
		return NULL;
	err = key_file_read(PyBytes_AsString(encoded), &key, why, sizeof(why));
	explicit_bzero(&key, sizeof(key));
	Py_DECREF(encoded);
	return err ? error_raise(NULL, NULL, err, why) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
	{ "parse_remote", parse_remote, METH_O },
	{ "check_key_file", check_key_file, METH_O },
	{}
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "flashnet._native",
	.m_size = -1,
	.m_methods = functions,
};

/* Returns the type, which is never freed. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
	PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);

	return type && !PyModule_AddType(module, type) ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (!module)
		return NULL;
	handle_type = add_type(module, &handle_spec);
	if (!handle_type || !add_type(module, &connection_spec) ||
	    PyModule_AddStringConstant(module, "version", flashnet_version()) ||
	    PyModule_AddIntConstant(module, "PORT", FLASHNET_PORT) ||
	    PyModule_AddIntConstant(module, "RDMA_PORT", FLASHNET_RDMA_PORT) ||
	    PyModule_AddIntConstant(module, "O_WRITE", FLASHNET_O_WRITE) ||
	    PyModule_AddIntConstant(module, "O_CREATE", FLASHNET_O_CREATE) ||
	    PyModule_AddIntConstant(module, "O_TEMPORARY", FLASHNET_O_TEMPORARY) ||
	    PyModule_AddIntConstant(module, "MAX_CONNECTIONS", FLASHNET_MAX_CONNECTIONS))
		Py_CLEAR(module);
	return module;
}
