import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference data, which may not be redistributed. Tests that need it skip without it."""
    folder = os.environ.get("HILLRACE_REFERENCE")
    if not folder:
        pytest.skip("HILLRACE_REFERENCE is not set")
    return Path(folder)
