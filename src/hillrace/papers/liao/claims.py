"""The claims of the paper's sections 6 to 9, each computed from the rankings as holding or not."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hillrace.papers.liao.experiment import DIMS, NAMES, RETUNED, RETUNED_DIMS, RETUNED_SETTING, TUNED_ON
from hillrace.papers.liao.rankings import Rankings

CEC, SOCO = "cec2005", "soco"
IPOP, MA, SADE, MOS, IPSOLS, IABCLS, UACOR = NAMES
LAST = len(NAMES)


class Case(NamedTuple):
    holds: bool
    found: str


class Claim(NamedTuple):
    section: str
    statement: str
    cases: list[Case]

    @property
    def holds(self) -> bool:
        return all(case.holds for case in self.cases)


class _Field:
    """Statements about all seven optimizers on one suite in one setting; each makes a case per dimension."""

    def __init__(self, rankings: Rankings, suite: str, setting: str) -> None:
        self._rankings, self._suite, self._setting = rankings, suite, setting

    def tables(self, dims: Sequence[int] = ()) -> Iterator[tuple[str, pd.DataFrame]]:
        for dim in dims or DIMS[self._suite]:
            yield f"{self._suite}, {self._setting}, D = {dim}", self._rankings.field(self._suite, dim, self._setting)

    def comes(self, name: str, places: Iterable[int], *dims: int) -> list[Case]:
        return [_place(where, table, name, places) for where, table in self.tables(dims)]

    def worse(self, names: Sequence[str], *dims: int, expected: bool = True) -> list[Case]:
        return [
            Case(bool(worse == expected), f"{where}: {NAMES[name]} is {'' if worse else 'not '}significantly worse")
            for where, table in self.tables(dims)
            for name, worse in zip(names, table.loc[list(names), "worse"], strict=True)
        ]

    def not_worse(self, names: Sequence[str], *dims: int) -> list[Case]:
        return self.worse(names, *dims, expected=False)

    def only_worse(self, names: Sequence[str], *dims: int) -> list[Case]:
        return self.worse(names, *dims) + self.not_worse([name for name in NAMES if name not in names], *dims)

    def overall(self) -> "pd.Series[float]":
        return pd.concat([table["mean_rank"] for _, table in self.tables()], axis=1).mean(axis=1)


def _place(where: str, table: pd.DataFrame, name: str, places: Iterable[int]) -> Case:
    place, leader = int(table["place"][name]), NAMES[str(table["mean_rank"].idxmin())]
    return Case(place in places, f"{where}: {NAMES[name]} is in place {place}" + f", {leader} leads" * (place > 1))


def _beats(
    r: Rankings, suite: str, names: Iterable[str], winner: str, *losers: str, dims: Sequence[int] = ()
) -> list[Case]:
    cases = []
    for name in names:
        for dim in dims or DIMS[suite]:
            ranks = r.duel(suite, dim, name, [winner, *losers])
            found = ", ".join(f"{setting} {rank:.2f}" for setting, rank in ranks.items())
            cases.append(Case(bool(ranks[winner] < ranks[list(losers)].min()), f"{NAMES[name]}, D = {dim}: {found}"))
    return cases


def claims(rankings: Rankings) -> list[Claim]:
    sections = _on_cec, _retuned, _on_soco, _across_suites, _conclusions
    return [Claim(*claim) for section in sections for claim in section(rankings)]


Claims = Iterator[tuple[str, str, list[Case]]]


def _on_cec(r: Rankings) -> Claims:
    default, tuned = _Field(r, CEC, "default"), _Field(r, CEC, "tcec")
    gains = _beats(r, CEC, [IPOP, SADE, MOS, IPSOLS, IABCLS], "tcec", "default")
    gains += _beats(r, CEC, [MA], "tcec", "default", dims=(10, 30))
    yield "6.1", "On CEC 2005, tcec beats the default (MA-LSCh-CMA at D = 50 aside).", gains
    yield "6.1", "MA-LSCh-CMA's default beats its tcec at D = 50.", _beats(r, CEC, [MA], "default", "tcec", dims=(50,))
    yield "6.2", "With defaults, IPOP-CMA-ES leads at D = 10 and 30.", default.comes(IPOP, [1], 10, 30)
    yield "6.2", "With defaults, MA-LSCh-CMA leads at D = 50.", default.comes(MA, [1], 50)
    cases = default.worse([MOS, IPSOLS, IABCLS])
    yield "6.2", "With defaults, MOS, IPSOLS and IABCLS are always significantly worse than the leader.", cases
    yield "6.2", "With defaults, MOS is last at D = 30 and 50.", default.comes(MOS, [LAST], 30, 50)
    cases = default.comes(SADE, [3], 10) + default.comes(SADE, [4], 30)
    cases += default.not_worse([SADE], 10, 30) + default.worse([SADE], 50)
    yield "6.2", "With defaults, SaDE is third at D = 10, fourth at 30, and significantly worse only at 50.", cases
    yield "6.2", "Among the defaults, UACOR is second or third.", default.comes(UACOR, [2, 3])
    yield "6.2", "Tuned, IPOP-CMA-ES leads in every dimension.", tuned.comes(IPOP, [1])
    cases = tuned.comes(SADE, [2], 10) + tuned.comes(SADE, [LAST], 50)
    yield "6.2", "Tuned, SaDE is second at D = 10 and last at 50.", cases
    yield "6.2", "Tuned, MA-LSCh-CMA is second at D = 30 and 50.", tuned.comes(MA, [2], 30, 50)
    cases = tuned.only_worse([IPSOLS], 10) + tuned.only_worse([IPSOLS, MOS, IABCLS, SADE], 30, 50)
    yield "6.2", "Tuned, only IPSOLS is significantly worse at D = 10; MOS, IABCLS and SaDE join it above.", cases
    yield "6.2", "Tuned, MOS is no longer last.", tuned.comes(MOS, range(1, LAST))
    cases = default.not_worse([IPOP, MA, UACOR]) + tuned.not_worse([IPOP, MA, UACOR])
    yield "6.2", "IPOP-CMA-ES, MA-LSCh-CMA and UACOR are never significantly worse on CEC 2005.", cases


def _retuned(r: Rankings) -> Claims:
    if RETUNED_SETTING not in r.settings:
        return
    cases = _beats(r, CEC, RETUNED, RETUNED_SETTING, "default", "tcec", dims=RETUNED_DIMS)
    yield "6.3", "Tuning at D = 30 beats both the default and tcec, for MA-LSCh-CMA and SaDE.", cases
    settings = dict.fromkeys(NAMES, "tcec") | dict.fromkeys(RETUNED, RETUNED_SETTING)
    cases = [_place(f"D = {d}", r.mixed_field(CEC, d, settings), SADE, [place]) for d, place in ((30, 4), (50, LAST))]
    yield "6.3", "Even so, SaDE is fourth at D = 30 and last at 50.", cases


def _on_soco(r: Rankings) -> Claims:
    default, tuned = _Field(r, SOCO, "default"), _Field(r, SOCO, "tsoco")
    cases = _beats(r, SOCO, [IPOP, MA, SADE, MOS], "tsoco", "default")
    yield "7.1", "On SOCO, tsoco beats the default of IPOP-CMA-ES, MA-LSCh-CMA, SaDE and MOS.", cases
    cases = _beats(r, SOCO, [IPSOLS, IABCLS], "default", "tsoco", dims=(10,))
    cases += _beats(r, SOCO, [IPSOLS, IABCLS], "tsoco", "default", dims=(50, 100))
    yield "7.1", "For IPSOLS and IABCLS, tsoco loses to the default at D = 10 and beats it above.", cases
    cases = default.comes(MOS, [1], 10, 50) + default.comes(UACOR, [1], 100)
    yield "7.2", "With defaults, MOS leads at D = 10 and 50, and UACOR at 100.", cases
    for words, field in (("With defaults", default), ("Tuned", tuned)):
        cases = field.only_worse([IPOP], 10) + field.only_worse([IPOP, MA, SADE], 50, 100)
        yield (
            "7.2",
            f"{words}, only IPOP-CMA-ES is significantly worse at D = 10; MA-LSCh-CMA and SaDE join it above.",
            cases,
        )
    cases = tuned.comes(SADE, [1], 10) + tuned.comes(MOS, [1], 50, 100)
    yield "7.2", "Tuned, SaDE leads at D = 10, and MOS at 50 and 100.", cases
    # The paper makes both of these claims, although only one optimizer can be last.
    yield "7.2", "Tuned, IPOP-CMA-ES is last in every dimension.", tuned.comes(IPOP, [LAST])
    yield "7.2", "Tuned, SaDE is last at D = 50 and 100.", tuned.comes(SADE, [LAST], 50, 100)
    cases = default.not_worse([MOS, UACOR, IABCLS, IPSOLS]) + tuned.not_worse([MOS, UACOR, IABCLS, IPSOLS])
    yield "7.2", "MOS, UACOR, IABCLS and IPSOLS are never significantly worse on SOCO.", cases


def _across_suites(r: Rankings) -> Claims:
    on_cec, on_soco = _Field(r, CEC, "tsoco"), _Field(r, SOCO, "tcec")
    cases = _beats(r, CEC, [IPOP, MOS], "tsoco", "default")
    yield "8", "On CEC 2005, tsoco beats the default of IPOP-CMA-ES and of MOS.", cases
    yield "8", "On SOCO, their defaults beat tcec.", _beats(r, SOCO, [IPOP, MOS], "default", "tcec")
    yield "8", "With tsoco on CEC 2005, UACOR ranks poorly: in the lower half.", on_cec.comes(UACOR, range(5, LAST + 1))
    yield "8", "With tcec on SOCO, IPSOLS leads at D = 50 and 100.", on_soco.comes(IPSOLS, [1], 50, 100)
    cases = on_soco.comes(MOS, range(2, LAST + 1)) + on_soco.not_worse([MOS, MA])
    yield "8", "With tcec on SOCO, MOS loses its lead, but neither it nor MA-LSCh-CMA is significantly worse.", cases
    cases = on_soco.comes(IPOP, range(5, LAST + 1))
    yield "8", "With tcec on SOCO, IPOP-CMA-ES still ranks poorly: in the lower half.", cases


def _conclusions(r: Rankings) -> Claims:
    fields = {suite: [_Field(r, suite, setting) for setting in ("default", own)] for suite, own in TUNED_ON.items()}
    overall = {suite: (default.overall() + tuned.overall()) / 2 for suite, (default, tuned) in fields.items()}
    for suite, title, name in ((CEC, "CEC 2005", IPOP), (SOCO, "SOCO", MOS)):
        best = overall[suite].nsmallest(2)
        found = ", ".join(f"{NAMES[str(one)]} {rank:.2f}" for one, rank in best.items())
        statement = f"Over all dimensions, default and tuned, {NAMES[name]} ranks best on {title}."
        yield "9", statement, [Case(best.index[0] == name, found)]

    cases = [
        Case(bool((cec < soco) == (name in (IPOP, MA))), f"{NAMES[name]}: {cec:.2f} on CEC 2005, {soco:.2f} on SOCO")
        for name in (IPOP, MA, MOS, IPSOLS, IABCLS)
        for cec, soco in [(overall[CEC][name], overall[SOCO][name])]
    ]
    yield "9", "The two CMA methods rank better on CEC 2005; MOS, IPSOLS and IABCLS rank better on SOCO.", cases

    cases = [
        case for suite in fields for field in fields[suite] for case in field.worse([SADE], *{50, 100} & {*DIMS[suite]})
    ]
    yield "9", "SaDE is significantly worse than the leader wherever D is 50 or 100.", cases
    yield "9", "The suite changes the ranking more than tuning does.", [_suite_against_tuning(r)]


def _suite_against_tuning(r: Rankings) -> Case:
    """In the two dimensions that the suites share, how far a mean rank moves with each change."""
    ranks = np.array(
        [
            [[r.field(suite, dim, setting)["mean_rank"] for dim in (10, 50)] for setting in ("default", own)]
            for suite, own in TUNED_ON.items()
        ]
    )
    by_suite, by_tuning = (np.abs(np.diff(ranks, axis=axis)).mean() for axis in (0, 1))
    return Case(
        bool(by_suite > by_tuning), f"a mean rank moves by {by_suite:.2f} with the suite, {by_tuning:.2f} with tuning"
    )
