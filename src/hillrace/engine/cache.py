"""Where compiled code is kept.

Numba checks only a function's own file, so after an edit to a callee it would keep running the old code. Each entry
point therefore gets a folder named by everything that its machine code depends on.
"""

import ast
import functools
import hashlib
import os
import sys
import tempfile
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
import platformdirs

_SOURCE_ROOT = Path(__file__).parents[2]


def cpu_target() -> tuple[str, str]:
    """The name and features of the CPU that Numba compiles for."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    return numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(), features


def cache_folder(module: str) -> Path | None:
    """The folder for code compiled from one of our modules, or None if it cannot be written."""
    if _source_file(module) is None:
        return None
    digest = hashlib.sha256(
        repr((sys.version, numba.__version__, np.__version__, cpu_target(), numba.config.BOUNDSCHECK)).encode()
    )
    for name in sorted(_reachable_from(module)):
        digest.update(_read(name)[0])
    root = os.environ.get("HILLRACE_CACHE") or platformdirs.user_cache_dir("hillrace")
    folder = Path(root, f"{module.rpartition('.')[2]}-{digest.hexdigest()[:20]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def _reachable_from(module: str) -> set[str]:
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= _read(name)[1] - reached
    return reached


@functools.cache
def _read(module: str) -> tuple[bytes, set[str]]:
    """A module's source, and the modules of ours that it imports at its top level."""
    file = _source_file(module)
    assert file is not None
    source, names = file.read_bytes(), set()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            names |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return source, {name for name in names if _source_file(name)}


def _source_file(module: str) -> Path | None:
    file = _SOURCE_ROOT / f"{module.replace('.', '/')}.py"
    return file if module.startswith("hillrace.") and file.is_file() else None
