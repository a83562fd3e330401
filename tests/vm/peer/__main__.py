# SPDX-License-Identifier: GPL-2.0-only
"""Usage: peer HOST PORT[/EXPORT] ROLE [ARGUMENT...], where a role is a function of its modules.

FROM chooses the address that it connects from. The role "respond" listens on HOST instead.
"""
import resource
import sys

import initiators
import responders
import right
import wrong
from iwarp import Target

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

host, place, role, *arguments = sys.argv[1:]
port, _, export = place.partition("/")
play = next(getattr(module, role) for module in (right, wrong, initiators, responders)
            if hasattr(module, role))
play(Target(host, int(port), export), *arguments)
