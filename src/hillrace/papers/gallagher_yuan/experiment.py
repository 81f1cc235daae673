"""What the paper's experiments have in common."""

from typing import Any, NamedTuple

import hillrace as hr

ALPHA = 0.05
SELECTION = 0.3


class Size(NamedTuple):
    landscapes: int
    trials: int


FULL, QUICK = Size(landscapes=20, trials=50), Size(landscapes=16, trials=10)


class Claim(NamedTuple):
    source: str  # the paper's figure
    statement: str
    criterion: str  # what must be so for it to hold
    measured: str
    holds: bool


class Figure(NamedTuple):
    number: int
    drawing: Any
    caption: str


class Experiment(NamedTuple):
    title: str
    text: str
    figures: list[Figure]
    claims: list[Claim]


def trial(land: hr.Landscape, method: str, population: int, generations: int, seed: int) -> Any:
    """An EDA's model in each generation, from the first population on."""
    eda = hr.method(method, population=population, selection=SELECTION)
    return hr.minimize(land, method=eda, budget=population * (generations + 1), seed=seed, record=True).model


def design(means: Any, covariances: Any, heights: Any) -> hr.Landscape:
    """A landscape on the paper's box and scale."""
    return hr.Landscape(means, covariances, heights, [(-10, 10)] * len(means[0]), scale="linear")
