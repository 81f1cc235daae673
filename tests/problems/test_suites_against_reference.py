"""Both suites against values from the organisers' own programs."""

import numpy as np
import pytest

import hillrace as hr


def cec_tolerance(k, expected):
    return (1e-8 if k in (22, 24, 25) else 1e-10) * np.maximum(1, np.abs(expected))


@pytest.mark.parametrize("k", range(1, 26))
def test_cec2005_values(reference, k):
    with np.load(reference / "cec2005_values.npz") as data:
        for dim in (2, 10, 30, 50):
            x, expected = data[f"f{k}_d{dim}_x"], data[f"f{k}_d{dim}_y"]
            p = hr.problem(f"cec2005/f{k}", dim, noise=False)
            assert (np.abs(p(x) - expected) <= cec_tolerance(k, expected)).all()
            np.testing.assert_array_equal(p.optimum_x, x[5])


@pytest.mark.parametrize("k", range(1, 26))
def test_cec2005_check_points(reference, k):
    numbers = np.array((reference / f"cec2005_verification/test_data_func{k}.txt").read_text().split(), dtype=float)
    x, expected = numbers[:500].reshape(10, 50), numbers[500:]
    p = hr.problem(f"cec2005/f{k}", 50, noise=False)
    assert (np.abs(p(x) - expected) <= cec_tolerance(k, expected)).all()


@pytest.mark.parametrize("k", range(1, 20))
def test_soco_values(reference, k):
    with np.load(reference / "soco_values.npz") as data:
        for dim in (10, 50, 100, 1000):
            x, expected = data[f"f{k}_d{dim}_x"], data[f"f{k}_d{dim}_y"]
            p = hr.problem(f"soco/f{k}", dim, shifts=reference / "soco_shifts")
            np.testing.assert_allclose(p.error(x), expected, rtol=1e-11, atol=5e-13)
            np.testing.assert_array_equal(p.optimum_x, x[1 if dim == 1000 else 5])
            assert p.traits.data == "official shift vectors"
