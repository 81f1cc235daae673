"""Mean ranks as the paper forms them, with its own test: Holm over the leader's pairs."""

import functools
from collections.abc import Mapping, Sequence

import pandas as pd

import hillrace as hr
from hillrace.papers.liao.experiment import NAMES, TUNED_ON


class Rankings:
    def __init__(self, errors: pd.DataFrame) -> None:
        self._errors = errors.set_index(["suite", "dim", "optimizer", "setting"]).sort_index()
        self.settings = set(errors["setting"])
        self.field = functools.cache(self._field)

    def _field(self, suite: str, dim: int, setting: str) -> pd.DataFrame:
        """All seven in one setting. UACOR has no default, so there it stands as tuned on the suite."""
        uacor = TUNED_ON[suite] if setting == "default" else setting
        return self.mixed_field(suite, dim, dict.fromkeys(NAMES, setting) | {"uacor": uacor})

    def mixed_field(self, suite: str, dim: int, settings: Mapping[str, str]) -> pd.DataFrame:
        """Optimizers, each in a setting of its own."""
        return self._rank({name: (suite, dim, name, setting) for name, setting in settings.items()})

    def duel(self, suite: str, dim: int, optimizer: str, settings: Sequence[str]) -> "pd.Series[float]":
        """The mean ranks of one optimizer's settings among themselves."""
        return self._rank({setting: (suite, dim, optimizer, setting) for setting in settings})["mean_rank"]

    def _rank(self, entrants: Mapping[str, tuple[str, int, str, str]]) -> pd.DataFrame:
        """By entrant: mean_rank, p_holm, worse (than the leader, at the 5% level) and place."""
        rows = [
            self._errors.loc[[key]].assign(optimizer=label).reset_index(drop=True) for label, key in entrants.items()
        ]
        ranks = hr.rank(pd.concat(rows, ignore_index=True)).ranks(holm="best").set_index("optimizer")
        ranks = ranks.loc[list(entrants), ["mean_rank", "p_holm", "worse"]]
        return ranks.assign(place=ranks["mean_rank"].rank(method="min").astype(int))
