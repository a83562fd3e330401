# SPDX-License-Identifier: GPL-2.0-only OR MIT

archives += key_file
key_file.sources := user/common/key_file.c
