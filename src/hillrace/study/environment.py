"""The versions and the CPU, on which the last bits of a result depend."""

import functools
import platform

import numba
import numpy as np
import scipy

from hillrace import __version__
from hillrace.engine.cache import cpu_target


@functools.cache
def cpu_model() -> str:
    return f"{platform.machine()} {cpu_target()[0]}"


def environment() -> dict[str, str]:
    return {
        "hillrace": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "SciPy": scipy.__version__,
        "Numba": numba.__version__,
        "system": platform.system(),
        "CPU": cpu_model(),
    }
