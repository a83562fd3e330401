# SPDX-License-Identifier: GPL-2.0-only
"""Usage: checks.py MODULE.FUNCTION. Runs one check of this folder, in the directory $REMOTE."""
import importlib
import sys

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    getattr(importlib.import_module(module), function)()
