# SPDX-License-Identifier: GPL-2.0-only
"""QEMU guests for the tests, the demo and the benchmarks."""
