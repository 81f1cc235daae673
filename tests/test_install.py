"""The package as users get it: installed outside the checkout, with no extra."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_help_waits_for_no_heavy_library():
    script = "import sys, hillrace.cli.main; print(*{'numpy', 'numba', 'pandas', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install(source, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        command = [tmp_path / "venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, check=True)

    venv.create(tmp_path / "venv", with_pip=True)
    if source == "wheel":
        run("pip", "wheel", "--quiet", "--no-deps", ROOT)
        run("pip", "install", "--quiet", *tmp_path.glob("hillrace-*.whl"))
    else:
        run("pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
    assert "tuned" in run("hillrace", "demo").stdout
    assert (tmp_path / "hillrace-demo/report.html").stat().st_size > 100_000
