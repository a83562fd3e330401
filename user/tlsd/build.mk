# SPDX-License-Identifier: GPL-2.0-only

programs += flashnet-tlsd
flashnet-tlsd.sources := $(wildcard user/tlsd/*.c)
flashnet-tlsd.uses := tls_profile
