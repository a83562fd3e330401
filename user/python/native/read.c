// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads many ranges of many files in one call. A range is a tuple whose first item is a key of a
 * dictionary, which gives its file: a handle, or the error from opening it. Each range gets a result
 * of its own, so that one failure costs the others nothing.
 */
#include "native.h"

/* A range that needs a request. */
struct range {
	Py_ssize_t index;		/* of its result */
	struct handle *handle;
	Py_buffer view;			/* with no object if it is read into new bytes */
};

struct reading {
	struct connection *connection;
	PyObject *files;		/* the dictionary; a copy, which no other thread can change */
	PyObject *results;
	bool failed;			/* some result is an error */
	size_t count;
	struct range *ranges;
	struct flashnet_request *requests;
	struct outcome *outcomes;
};

/* Sets the next request's buffer, offset and length. Returns the result if all goes well. */
typedef PyObject *range_parser(PyObject *tuple, struct range *range,
			       struct flashnet_request *request);

static PyObject *parse_buffer(PyObject *tuple, struct range *range,
			      struct flashnet_request *request)
{
	long long offset = PyLong_AsLongLong(PyTuple_GetItem(tuple, 1));
	uint64_t size = range->handle->stat.size;

	if (offset < 0)
		return PyErr_Occurred() ? NULL :
		       PyErr_Format(PyExc_ValueError, "the offset %lld is negative", offset);
	if (PyObject_GetBuffer(PyTuple_GetItem(tuple, 2), &range->view, PyBUF_WRITABLE))
		return NULL;
	request->buffer = range->view.buf;
	request->offset = offset;
	request->length = offset < size ? Py_MIN(size - offset, (uint64_t)range->view.len) : 0;
	return PyLong_FromSize_t(request->length);
}

static bool parse_bound(PyObject *bound, Py_ssize_t *value)
{
	if (bound != Py_None)
		*value = PyNumber_AsSsize_t(bound, NULL);
	return *value != -1 || !PyErr_Occurred();
}

static PyObject *parse_slice(PyObject *tuple, struct range *range, struct flashnet_request *request)
{
	Py_ssize_t size = Py_MIN(range->handle->stat.size, (uint64_t)PY_SSIZE_T_MAX);
	Py_ssize_t start = 0, end = size;
	PyObject *data;

	if (!parse_bound(PyTuple_GetItem(tuple, 1), &start) ||
	    !parse_bound(PyTuple_GetItem(tuple, 2), &end))
		return NULL;
	request->length = PySlice_AdjustIndices(size, &start, &end, 1);
	request->offset = start;
	data = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)request->length);
	request->buffer = data ? PyBytes_AsString(data) : NULL;
	return data;
}

/* Returns the range's result, as far as it is known yet. */
static PyObject *add_range(struct reading *reading, Py_ssize_t index, PyObject *tuple,
			   range_parser *parse)
{
	struct flashnet_request *request = &reading->requests[reading->count];
	struct range *range = &reading->ranges[reading->count];
	PyObject *file;

	if (!PyTuple_Check(tuple) || PyTuple_Size(tuple) != 3)
		return PyErr_Format(PyExc_TypeError, "range %zd is not a tuple of three", index);
	file = PyDict_GetItemWithError(reading->files, PyTuple_GetItem(tuple, 0));
	if (!file)
		return PyErr_Occurred() ? NULL :
		       PyErr_Format(PyExc_KeyError, "range %zd has no file", index);
	if (Py_TYPE(file) != handle_type) {
		reading->failed = true;
		return Py_NewRef(file);
	}
	range->index = index;
	range->handle = (struct handle *)file;
	request->opcode = FLASHNET_READ;
	request->file = range->handle->file;
	reading->count++;
	return parse(tuple, range, request);
}

static bool add_ranges(struct reading *reading, PyObject *tuples, range_parser *parse)
{
	Py_ssize_t count = PyList_Size(tuples);

	reading->ranges = calloc(count + 1, sizeof(*reading->ranges));
	reading->requests = calloc(count + 1, sizeof(*reading->requests));
	reading->outcomes = calloc(count + 1, sizeof(*reading->outcomes));
	if (!reading->ranges || !reading->requests || !reading->outcomes) {
		PyErr_NoMemory();
		return false;
	}
	reading->results = PyList_New(count);
	for (Py_ssize_t i = 0; reading->results && i < count; i++) {
		PyObject *tuple = Py_XNewRef(PyList_GetItem(tuples, i));
		PyObject *result = tuple ? add_range(reading, i, tuple, parse) : NULL;

		Py_XDECREF(tuple);
		if (!result || PyList_SetItem(reading->results, i, result))
			return false;
	}
	return reading->results;
}

static PyObject *error_of(const struct handle *handle, const struct outcome *outcome)
{
	return error_new(handle->connection->address, handle->path, (int)outcome->result,
			 outcome->message);
}

/* Corrects the result of a read that has failed, or was short because its file has shrunk. */
static bool correct_result(struct reading *reading, const struct range *range,
			   const struct outcome *outcome)
{
	PyObject *result;

	reading->failed |= outcome->result < 0;
	if (outcome->result < 0)
		result = error_of(range->handle, outcome);
	else if (range->view.obj)
		result = PyLong_FromLongLong(outcome->result);
	else
		result = bytes_cut(Py_NewRef(PyList_GetItem(reading->results, range->index)),
				   outcome->result);
	return result && !PyList_SetItem(reading->results, range->index, result);
}

static bool transfer(struct reading *reading)
{
	struct wait wait;
	int err;

	wait_begin(&wait);
	err = binding_transfer_all(reading->connection->session, reading->requests, reading->count,
				   reading->outcomes);
	if (!call_end(&wait, reading->connection, NULL, err))
		return false;
	for (size_t i = 0; i < reading->count; i++)
		if (reading->outcomes[i].result != reading->requests[i].length &&
		    !correct_result(reading, &reading->ranges[i], &reading->outcomes[i]))
			return false;
	return true;
}

/* A range that has failed already keeps its own error. */
static bool fail_ranges_of(struct reading *reading, const struct handle *handle,
			   const struct outcome *outcome)
{
	for (size_t i = 0; i < reading->count; i++)
		if (reading->ranges[i].handle == handle && reading->outcomes[i].result >= 0 &&
		    !correct_result(reading, &reading->ranges[i], outcome))
			return false;
	return true;
}

/* Lists the files that have a read which did not fail. Returns how many. */
static size_t list_files(struct reading *reading, struct handle **handles,
			 struct flashnet_file **files)
{
	size_t count = 0;

	for (size_t i = 0; i < reading->count; i++) {
		struct handle *handle = reading->ranges[i].handle;

		if (handle->listed || reading->outcomes[i].result < 0)
			continue;
		handle->listed = true;
		handles[count] = handle;
		files[count++] = handle->file;
	}
	for (size_t i = 0; i < count; i++)
		handles[i]->listed = false;
	return count;
}

/* A file whose change counter is still that of its opening has given bytes of one version. */
static bool detect_changes(struct reading *reading)
{
	const struct outcome changed = { -ESTALE, "the file has changed since it was opened" };
	size_t room = PyDict_Size(reading->files) + 1, count = 0;
	struct flashnet_file **files = calloc(room, sizeof(*files));
	struct flashnet_stat *stats = calloc(room, sizeof(*stats));
	struct outcome *outcomes = calloc(room, sizeof(*outcomes));
	struct handle **handles = calloc(room, sizeof(*handles));
	bool ok = files && stats && outcomes && handles;
	struct wait wait;

	if (ok) {
		count = list_files(reading, handles, files);
		wait_begin(&wait);
		ok = call_end(&wait, reading->connection, NULL,
			      binding_fstat_all(reading->connection->session, files, count, stats,
						outcomes));
	} else {
		PyErr_NoMemory();
	}
	for (size_t i = 0; ok && i < count; i++) {
		const struct flashnet_stat *then = &handles[i]->stat;

		if (outcomes[i].result < 0)
			ok = fail_ranges_of(reading, handles[i], &outcomes[i]);
		else if (stats[i].change != then->change || stats[i].size != then->size)
			ok = fail_ranges_of(reading, handles[i], &changed);
	}
	outcomes_free(outcomes, count);
	free(handles);
	free(stats);
	free(files);
	return ok;
}

static PyObject *read_ranges(struct connection *connection, PyObject *arguments,
			     range_parser *parse)
{
	struct reading reading = { .connection = connection };
	PyObject *tuples, *files, *answer = NULL;
	int detect;

	if (!PyArg_ParseTuple(arguments, "O!O!p", &PyList_Type, &tuples, &PyDict_Type, &files,
			      &detect))
		return NULL;
	reading.files = PyDict_Copy(files);
	if (reading.files && add_ranges(&reading, tuples, parse) && transfer(&reading) &&
	    (!detect || detect_changes(&reading)))
		answer = PyTuple_Pack(2, reading.results, reading.failed ? Py_True : Py_False);

	for (size_t i = 0; i < reading.count; i++)
		PyBuffer_Release(&reading.ranges[i].view);
	outcomes_free(reading.outcomes, reading.count);
	free(reading.requests);
	free(reading.ranges);
	Py_XDECREF(reading.results);
	Py_XDECREF(reading.files);
	return answer;
}

PyObject *read_into_buffers(struct connection *connection, PyObject *arguments)
{
	return read_ranges(connection, arguments, parse_buffer);
}

PyObject *read_slices(struct connection *connection, PyObject *arguments)
{
	return read_ranges(connection, arguments, parse_slice);
}
