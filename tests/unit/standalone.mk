# SPDX-License-Identifier: GPL-2.0-only

standalone.uses := python_standalone
standalone.libs := -lcrypto
