# SPDX-License-Identifier: GPL-2.0-only
"""Usage: peer HOST PORT[/EXPORT] ROLE [ARGUMENT...], where a role is a function of its modules."""
import sys

import right
import wrong
from iwarp import Target

host, place, role, *arguments = sys.argv[1:]
port, _, export = place.partition("/")
play = getattr(right, role, None) or getattr(wrong, role)
play(Target(host, int(port), export), *arguments)
