"""What is known of a landscape: its optima, its hills and the hill-climber's baseline."""

import numpy as np
import pytest

import hillrace as hr
from hillrace.problems.landscapes import hills

SQUARE, EYE = [(-10, 10)] * 2, np.eye(2)


def fitness_of_each_peak(land, x):
    d = x[None] - land.means[:, None]
    squares = np.einsum("mpi,mij,mpj->mp", d, np.linalg.inv(land.covariances), d, optimize=True)
    return land.heights[:, None] * np.exp(-squares / (2 * land.dim))


@pytest.mark.parametrize(
    "knobs",
    [{"dim": 1}, {"dim": 2, "peaks": 1200}, {"dim": 3, "peaks": 700, "condition": 1e4}, {"dim": 20, "bound": 1}],
)
def test_optima_are_the_means_that_no_other_peak_covers(knobs):
    land = hr.landscape(**knobs)
    rivals = fitness_of_each_peak(land, land.means)
    np.fill_diagonal(rivals, 0)
    expected = np.flatnonzero(rivals.max(axis=0) < land.heights)
    assert 1 < len(expected) < land.peaks
    np.testing.assert_array_equal(land.optima.peak, expected[np.argsort(-land.heights[expected])])
    np.testing.assert_allclose(land.fitness(land.optima.x), land.optima.fitness)
    assert [optimum.fitness for optimum in land.optima[:2]] == [1, land.optima.fitness[1]]


@pytest.mark.parametrize(
    ("dim", "peaks", "count", "optima", "height"),
    [(2, 100, 50, (53, 2), 0.55), (2, 1000, 10, (211, 9), 0.70), (10, 1000, 4, (990, 6), 0.41)],
)
def test_the_counts_of_figure_3_match_a_separate_implementation(dim, peaks, count, optima, height):
    found = [land.optima for land in hr.landscapes(count, dim=dim, peaks=peaks)]
    assert np.mean([len(each) for each in found]) == pytest.approx(optima[0], abs=optima[1])
    assert np.mean([each.fitness[1:].mean() for each in found]) == pytest.approx(height, abs=0.015)


def test_identical_peaks_count_once_and_equal_ones_are_all_global():
    land = hr.Landscape([(5, 5), (0, 0), (0, 0), (-5, 5)], [EYE] * 4, [0.5, 2, 2, 2], SQUARE)
    assert land.optima.peak.tolist() == [1, 3, 0]
    assert land.on_global_hill(land.means).tolist() == [False, True, True, True]
    assert land.baseline().global_share == pytest.approx(2 / 3)
    assert land.optimum == pytest.approx(-np.log(2))


def test_hill_names_the_highest_peak_at_a_point_or_a_result():
    land = hr.landscape(dim=3, peaks=40)
    x = np.random.default_rng(0).uniform(-10, 10, (300, 3))
    np.testing.assert_array_equal(land.hill(x), fitness_of_each_peak(land, x).argmax(axis=0))
    result = hr.minimize(land, method="random-search", budget=1, x0=land.optima[3].x)
    assert land.hill(result) == land.optima[3].peak
    assert land.on_global_hill(result) is False
    assert land.on_global_hill(land.optimum_x) is True


def test_climbers_end_in_proportion_to_the_basins():
    # The flanks of the hidden third peak lead to the first.
    land = hr.Landscape([[0], [8], [0]], [[[1]], [[1]], [[100]]], [1, 0.5, 0.4], [(-10, 10)])
    x = np.linspace(-10, 10, 20_001)[:, None]
    second = (fitness_of_each_peak(land, x).argmax(axis=0) == 1).mean()
    baseline = land.baseline(starts=100_000)
    np.testing.assert_allclose(baseline.share, [1 - second, second], atol=0.004)
    assert baseline.mean_fitness == pytest.approx(1 - second / 2, abs=0.004)
    assert land.baseline().mean_fitness == 0.75


@pytest.mark.parametrize("scale", ["log", "linear"])
def test_a_search_never_finds_a_negative_error(scale):
    lands = hr.landscapes(6, dim=3, peaks=4, condition=1e4, global_height=3.7, global_width=5, scale=scale)
    errors = [hr.minimize(land, method="receda", budget=8000, seed=1).error for land in lands]
    assert 0 <= min(errors) < 1e-15


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"covariances": [[[1, 2], [2, 1]]]}, "peak 0 is not positive definite"),
        ({"covariances": [[[1, 1], [1, 1]]]}, "positive definite"),
        ({"covariances": [[[1, 0.5], [0, 1]]]}, "not symmetric"),
        ({"covariances": [np.diag([1, 1e-20])]}, "ratio of at most"),
        ({"covariances": EYE}, r"shape \(1, 2, 2\)"),
        ({"covariances": [[[1, 0], [0]]]}, "rows of equal length"),
        ({"means": [(0, 0, 0)]}, "2 variables"),
        ({"means": [(0, 11)]}, "peak 0 is outside the box: variable 1 is 11"),
        ({"means": [(0, np.nan)]}, "means must be finite"),
        ({"heights": [1, 2]}, r"shape \(1,\)"),
        ({"heights": [0]}, "must be positive"),
        ({"heights": ["1"]}, "array of numbers"),
        ({"scale": "logarithmic"}, "Unknown scale"),
    ],
)
def test_a_bad_design_is_named(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hr.Landscape(**{"means": [(0, 0)], "covariances": [EYE], "heights": [1], "bounds": SQUARE} | changes)


def test_a_design_keeps_its_own_copy():
    means = np.zeros((1, 2))
    land = hr.Landscape(means, [EYE], [1], SQUARE)
    means += 1
    assert land([0, 0]) == 0
    assert not land.means.any()
    with pytest.raises(ValueError, match="read-only"):
        land.heights[0] = 2


def test_bad_networks_and_angles_are_named():
    with pytest.raises(ValueError, match=r"cycle.*x\[0\] → x\[1\] → x\[0\]"):
        hr.Landscape.network_covariance([[0, 0.5], [0.5, 0]], [1, 1])
    with pytest.raises(ValueError, match=r"shape \(3, 3\)"):
        hr.Landscape.network_covariance(np.zeros((2, 2)), [1, 1, 1])
    with pytest.raises(ValueError, match="positive"):
        hr.Landscape.rotated_covariance([1, 0], 45)
    with pytest.raises(ValueError, match="one angle, or 3"):
        hr.Landscape.rotated_covariance([1, 2, 3], [10, 20])


def test_a_long_search_for_the_optima_says_so_once(monkeypatch, caplog):
    monkeypatch.setattr(hills.log, "propagate", False)
    monkeypatch.setattr(hills.log, "handlers", [caplog.handler])
    for seconds, warnings in ((1000, 0), (0, 1)):
        monkeypatch.setattr(hills, "_SILENT_SECONDS", seconds)
        assert len(hr.landscape(peaks=2000).optima) > 1000
        assert caplog.text.count("among 2,000 peaks") == warnings


def test_a_notebook_shows_what_is_known():
    shown = hr.Landscape([(0, 0), (0, 0.1), (8, 8)], [EYE] * 3, [1, 0.5, 0.25], SQUARE, name="<i>")._repr_html_()
    assert "&lt;i&gt;" in shown and "true optima</th><td>2<" in shown and ">1, 0.25<" in shown
    assert "peaks=3, rotation=0" in hr.landscape(peaks=3, rotation=0)._repr_html_()
