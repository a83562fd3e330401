# SPDX-License-Identifier: GPL-2.0-only
"""Usage: checks.py CHECK [ARGUMENT...]. What the tests cannot ask for through the library."""
import sys

import grants
import relays
import updates

for module in (grants, relays, updates):
    if hasattr(module, sys.argv[1]):
        sys.exit(getattr(module, sys.argv[1])(*sys.argv[2:]))
sys.exit(f"there is no check {sys.argv[1]}")
