# SPDX-License-Identifier: GPL-2.0-only
"""fsspec's own tests of a file system, for pytest. They need an fsspec of 2025 or later."""
from typing import Any

import pytest
from common import REMOTE, filesystem
from fsspec.tests import abstract


class Fixtures(abstract.AbstractFixtures):
    @pytest.fixture
    def fs(self) -> Any:
        return filesystem()

    @pytest.fixture
    def fs_path(self) -> str:
        return REMOTE


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass
