// SPDX-License-Identifier: GPL-2.0-only
/* Defines the tracepoints that trace.h declares. In user space there are none. */
#include "stream.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
