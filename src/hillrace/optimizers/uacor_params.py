"""UACOR's 21 parameters and its presets: Table 3 of Liao, Molina and Stützle (2015), and three earlier algorithms."""

from enum import IntEnum
from typing import Annotated, NamedTuple

from hillrace.engine.params import Param, Value
from hillrace.optimizers.members import COUNTS, MOST_MEMBERS


class LocalSearch(IntEnum):
    F = 0
    Powell = 1
    Mtsls1 = 2


class Restart(IntEnum):
    NEVER = 0
    UNIFORM = 1
    SHAKEN = 2


def _number(doc: str, valid: tuple[float, float], tune: tuple[float, float], **when: list[Value]) -> Param:
    return Param(doc, valid=valid, tune=tune, when=when)


_CHANCE, _SIZES, _EXPONENT = (0, 1), (2, MOST_MEMBERS), (-20, 1)
_SEARCHES: list[Value] = ["Powell", "Mtsls1"]
_RESTARTS: list[Value] = ["1st", "2nd"]


class UacorParams(NamedTuple):
    """The defaults are `tcec`. Where that leaves a parameter unused, they are `tsoco`'s, or the range's middle."""

    DefaultMode: Annotated[bool, Param("If false, some iterations have one elite ant and no others.")] = True
    EliteQbest: Annotated[float, _number("Chance of such an iteration.", _CHANCE, _CHANCE, DefaultMode=[False])] = 0.5
    InitAS: Annotated[int, _number("First archive size.", _SIZES, (20, 100))] = 66
    IsIncrement: Annotated[bool, Param("Whether the archive grows.")] = True
    GrowthIter: Annotated[int, _number("Iterations between two new members.", COUNTS, (1, 30), IsIncrement=[True])] = 13
    NaIsAS: Annotated[bool, Param("Whether there are as many ants as members.")] = True
    Na: Annotated[int, _number("Number of ants.", (1, MOST_MEMBERS), (2, 20), NaIsAS=[False])] = 16
    Qbest: Annotated[float, _number("Chance that the best member guides an ant.", _CHANCE, _CHANCE)] = 0.5351
    WeightGsol: Annotated[bool, Param("Whether other guides are drawn by rank. If not, ant l follows rank l.")] = False
    q: Annotated[
        float, _number("Spread of the drawn ranks, as a share of the archive.", (0, 10), (1e-4, 1), WeightGsol=[True])
    ] = 0.2591
    xi: Annotated[float, _number("An ant's deviation per mean distance in the archive.", (0, 10), (1e-4, 1))] = 0.6945
    RmLocalWorse: Annotated[bool, Param("Whether a new point meets one rival. If not, the worst of all go.")] = True
    SnewvsGsol: Annotated[
        bool, Param("Whether that rival is its guide. If not, ant l meets rank l.", when={"RmLocalWorse": [True]})
    ] = True
    LsType: Annotated[LocalSearch, Param("The local search; F for none.")] = LocalSearch.Mtsls1
    LsIter: Annotated[int, _number("Most iterations of one local search.", COUNTS, (1, 100), LsType=_SEARCHES)] = 28
    LsFailures: Annotated[
        int, _number("Local searches that may fail in a row from one point.", COUNTS, (1, 20), LsType=_SEARCHES)
    ] = 7
    RestartType: Annotated[
        Restart, Param("No restarts (F), uniform ones (1st), or around the best (2nd).", choices=("F", "1st", "2nd"))
    ] = Restart.SHAKEN
    StagIter: Annotated[
        int, _number("Stagnant iterations before a restart.", COUNTS, (1, 1000), RestartType=_RESTARTS)
    ] = 11
    StagThresh: Annotated[
        float, _number("A relative gain up to 10^StagThresh is stagnant.", _EXPONENT, (-15, 0), RestartType=_RESTARTS)
    ] = -2.539
    Shakefactor: Annotated[
        float, _number("New members stray from the best by 10^Shakefactor.", _EXPONENT, (-15, 0), RestartType=["2nd"])
    ] = -0.02061
    RestartAS: Annotated[int, _number("Archive size after a restart.", _SIZES, (2, 100), RestartType=["2nd"])] = 10


_PLAIN: dict[str, Value] = {"IsIncrement": False, "LsType": "F", "RestartType": "F"}

PRESETS: dict[str, dict[str, Value]] = {
    "tcec": {},
    "tsoco": {
        "InitAS": 48,
        "GrowthIter": 4,
        "NaIsAS": False,
        "Na": 16,
        "Qbest": 0.1895,
        "WeightGsol": True,
        "q": 0.2591,
        "xi": 0.6511,
        "RmLocalWorse": False,
        "LsIter": 84,
        "LsFailures": 8,
        "RestartType": "F",
    },
    "acor": {**_PLAIN, "NaIsAS": False, "Qbest": 0.0, "WeightGsol": True, "RmLocalWorse": False},
    "dacor": {**_PLAIN, "Qbest": 0.1895, "SnewvsGsol": False},
    "iacor-ls": {"DefaultMode": False, "Qbest": 0.0, "RestartType": "1st"},
}

NOTES = {
    "": "uacor has no untuned default: it comes pre-tuned on CEC 2005, as uacor:tcec.",
    **{
        preset: f"uacor:{preset} has the components of {name}, but UACOR's tuned numbers, not its own authors'."
        for preset, name in (("acor", "ACO_R"), ("dacor", "DACO_R"), ("iacor-ls", "IACO_R-LS"))
    },
}
