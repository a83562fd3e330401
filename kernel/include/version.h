/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The release, for the module, the programs and the packages alike. */
#ifndef FLASHNET_VERSION_H
#define FLASHNET_VERSION_H

#define FLASHNET_VERSION	"1.1.0"

#endif /* FLASHNET_VERSION_H */
