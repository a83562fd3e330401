# SPDX-License-Identifier: GPL-2.0-only
"""Usage: checks.py MODULE.FUNCTION [NUMBER...]. Runs one check of this folder."""
import importlib
import sys

module, function = sys.argv[1].split(".")
getattr(importlib.import_module(module), function)(*map(int, sys.argv[2:]))
