"""Real-world problems as a suite of one's own: `hillrace compare sade mos --on cec2011.py:problems --budget 20000`.

They come from the package minionpy. Their optima are unknown, so optimizers are ranked by the values that they reach.
"""

import functools

import numpy as np
from minionpy import CEC2011Functions

import hillrace as hr


@functools.cache
def function(number):
    """minionpy's objects cannot be pickled, so each worker process makes its own."""
    return CEC2011Functions(number)


def problem(number, name):
    bounds = np.column_stack([function(number).lb, function(number).ub])
    return hr.Problem(lambda x: function(number)(x), bounds, name, vectorized=True, suite="cec2011")


problems = [problem(1, "sound waves"), problem(13, "static dispatch"), problem(7, "radar code")]
