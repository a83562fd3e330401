/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe finds out which form of one interface a kernel has, whatever its version says. It is a
 * file in this folder, or in rdma/ if the interface is the RDMA core's, and needs no entry
 * elsewhere. Its "Probes" comment names the interface, and each "#ifdef HAVE_..." block describes
 * one form with the statements below. The macro of the block that compiles is defined for
 * kernel/include/compat.h, or compat_rdma.h.
 *
 * No kernel may fit two blocks, and lacking something is a form like any other. So a compiler that
 * fails by accident can stop the build, but cannot choose a shim.
 */
#ifndef FLASHNET_PROBE_H
#define FLASHNET_PROBE_H

/* These fail by errors alone, since probes are compiled without warnings. */
#define HAS_TYPE(value, type)		_Static_assert(__same_type(value, type), #value)
#define FUNCTION(name, result, ...)	HAS_TYPE(name, result(__VA_ARGS__))
#define MEMBER(tag, name, type)		HAS_TYPE(((struct tag *)0)->name, type)
#define CALLBACK(tag, name, ...)	FUNCTION(*((struct tag *)0)->name, __VA_ARGS__)
#define PRESENT(value)			_Static_assert(sizeof(typeof(value) *), #value)
/* This clashes with any function, variable or constant of that name. */
#define ABSENT(name)			_Static_assert(sizeof(enum { name }), #name)

#endif /* FLASHNET_PROBE_H */
