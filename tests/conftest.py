import os
import signal
from pathlib import Path

import pytest

# A shell starts background jobs with Ctrl-C ignored, and the tests that send it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference data, which may not be redistributed. Tests that need it skip without it."""
    folder = os.environ.get("HILLRACE_REFERENCE")
    if not folder:
        pytest.skip("HILLRACE_REFERENCE is not set")
    return Path(folder)
