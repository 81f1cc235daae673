"""Files that released versions wrote. Never regenerate them: every later version must open them whole.

landscape-1.npz has its test beside the other tests of landscape files.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hillrace as hr

HERE = Path(__file__).parent


def test_a_store_of_format_1_opens_whole(tmp_path):
    results = hr.load(shutil.copy(HERE / "store-1.db", tmp_path))
    expected = [json.loads(line) for line in (HERE / "store-1.json").read_text().splitlines()]
    for run, stored in zip(results.runs.to_dict("records"), expected, strict=True):
        for column, value in stored.items():
            if isinstance(value, str | int):
                assert run[column] == value
            else:  # JSON has null for both NaN and inf
                found = np.where(np.isfinite(run[column]), run[column], np.nan)
                np.testing.assert_allclose(found, np.array(value, dtype=float).reshape(found.shape), 1e-12, 1e-14)
    assert set(results.runs.query("status == 'failed'")["error"]) == {np.inf}
    (tuning,) = results.tunings
    assert (tuning.best, len(tuning.history)) == (
        {"p": 10, "f": 0.5956, "cr": 0.134, "mpr": 0.065155, "fesls": 1086},
        200,
    )
    assert (results.dataset.info["hillrace"], results.dataset.info["seed"]) == ("0.1.0", "1")
    assert "wing" in results.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_sweep_of_format_1_opens_as_a_sweep(tmp_path):
    results = hr.load(shutil.copy(HERE / "sweep-1.db", tmp_path))
    assert isinstance(results, hr.SweepResults) and set(results.runs["rotation"]) == {0, 45}
    assert results.runs["error"].sum() == pytest.approx(5.411336687112767)


def test_a_store_of_format_1_takes_more_runs(tmp_path):
    store = shutil.copy(HERE / "store-1.db", tmp_path)
    assert len(hr.compare("sade", "soco/f1", runs=2, budget=10, store=store).runs) == 2
