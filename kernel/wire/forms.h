/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each operation's request and reply consist of, in the short form and in the long one. */
#ifndef FLASHNET_WIRE_FORMS_H
#define FLASHNET_WIRE_FORMS_H

#include "layout.h"

/* The parts of a request's tail. */
#define HAS_PATH	BIT(0)
#define HAS_NEW_PATH	BIT(1)
#define HAS_TEXT	BIT(2)
#define HAS_DATA	BIT(3)
/* What the tail of a reply holds. */
#define GIVES_BATCH	BIT(4)
#define GIVES_BYTES	BIT(5)

struct form {
	const struct layout *request;	/* the bodies */
	const struct layout *reply;
	u16 known_flags;
	u16 tails;
};

extern const struct layout control_empty_layout;

/* Gives the form that FLASHNET_LONG in @flags chooses. False if the operation has no such form. */
bool control_find_form(u16 op, u16 flags, struct form *form);

#endif /* FLASHNET_WIRE_FORMS_H */
