"""How MOS measures its two techniques and shares the evaluations between them."""

import math
from typing import NamedTuple

from hillrace.engine.kernel import inline, step
from hillrace.optimizers.de import MOST_GAIN

_REDUCTION = 0.05
_STEPS_BY_GAIN = 10


class Merit(NamedTuple):
    """What a technique achieved in one step."""

    evaluations: int
    successes: int
    gain: float  # the sum of its relative improvements


NO_MERIT = Merit(0, 0, 0.0)


@inline
def credited(merit: Merit, reference: float, value: float) -> Merit:
    """The merit after one more evaluation, which succeeds if its value is below the reference."""
    success = value < reference
    measurable = success and 0.0 < abs(reference) < math.inf
    gain = min((reference - value) / abs(reference), MOST_GAIN) if measurable else 0.0
    return Merit(merit.evaluations + 1, merit.successes + success, merit.gain + gain)


@step
def next_share(share: float, least: float, t: int, de: Merit, ls: Merit) -> float:
    """DE's share of step t. The technique of lower quality gives some of its share to the other."""
    de_gain, ls_gain = de.gain / max(1, de.evaluations), ls.gain / max(1, ls.evaluations)
    de_rate, ls_rate = de.successes / max(1, de.evaluations), ls.successes / max(1, ls.evaluations)
    agree = (de_gain > ls_gain and de_rate > ls_rate) or (de_gain < ls_gain and de_rate < ls_rate)
    de_quality, ls_quality = (de_gain, ls_gain) if t <= _STEPS_BY_GAIN or agree else (de_rate, ls_rate)
    if de_quality < ls_quality:
        return max(least, share * (1.0 - _REDUCTION * (ls_quality - de_quality) / ls_quality))
    if ls_quality < de_quality:
        return 1.0 - max(least, (1.0 - share) * (1.0 - _REDUCTION * (de_quality - ls_quality) / de_quality))
    return share


@step
def split(share: float, evaluations: int) -> tuple[int, int]:
    """(DE's, the local search's) allotment. What rounding leaves over goes to the smaller."""
    de, ls = int(share * evaluations), int((1.0 - share) * evaluations)
    while de + ls < evaluations:
        de, ls = (de + 1, ls) if de <= ls else (de, ls + 1)
    return de, ls
