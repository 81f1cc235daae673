"""The compile cache, on a copy of the package that the tests may edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hillrace

PROBE = """
import numba
from hillrace.caller import answer
from hillrace.engine.kernel import entry_point
print(entry_point(answer, numba.int64)(1))
"""
KERNEL = "from hillrace.engine.kernel import step\n{imports}\n@step\ndef {name}(x):\n    return {value}\n"


@pytest.fixture
def package(tmp_path):
    shutil.copytree(Path(hillrace.__file__).parent / "engine", tmp_path / "hillrace/engine")
    (tmp_path / "hillrace/__init__.py").touch()
    imports = "from hillrace.callee import inner"
    (tmp_path / "hillrace/caller.py").write_text(KERNEL.format(imports=imports, name="answer", value="inner(x)"))
    (tmp_path / "hillrace/callee.py").write_text(KERNEL.format(imports="", name="inner", value="x + 1"))
    return tmp_path


def probe(package, cache):
    environment = os.environ | {"PYTHONPATH": str(package), "HILLRACE_CACHE": str(cache)}
    return subprocess.run([sys.executable, "-B", "-c", PROBE], env=environment, capture_output=True, text=True)


def test_code_compiles_once_and_again_after_an_edit_to_a_callee(package):
    cold, warm = probe(package, package / "cache"), probe(package, package / "cache")
    assert (cold.stdout, warm.stdout) == ("2\n", "2\n")
    assert "Compiling" in cold.stderr and warm.stderr == ""

    for index in (package / "cache").rglob("*.nbi"):
        index.write_bytes(b"")
    assert "safe to delete" in probe(package, package / "cache").stderr

    (package / "hillrace/callee.py").write_text(KERNEL.format(imports="", name="inner", value="x + 5"))
    assert probe(package, package / "cache").stdout == "6\n"


def test_an_unwritable_cache_only_costs_time(package):
    assert probe(package, package / "hillrace/caller.py/cache").stdout == "2\n"
