"""A study split into its contests: the optimizers of one setting, on one suite, at one dimension."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hillrace.analysis.dataset import Dataset
from hillrace.analysis.ranks import CONTEST, check_holm, costs, mean_errors, rank_table, stack_ranks
from hillrace.analysis.wording import in_order, natural, place
from hillrace.engine.checks import unknown


@dataclass(frozen=True, eq=False)
class Contest:
    """One ranking. Costs are errors, or values where the optimum is unknown, and lower is always better.

    Attributes:
        title: Its name in words.
        errors: Mean costs, with a column per optimizer and a row per problem that all of them have finished.
        problems: The facts of every planned problem, indexed by name.
        all_runs: Every run so far, finished problem or not, with a column `cost`.
    """

    suite: str
    dim: int
    setting: str
    title: str
    errors: pd.DataFrame = field(repr=False)
    problems: pd.DataFrame = field(repr=False)
    _dataset: Dataset = field(repr=False)
    _rows: np.ndarray = field(repr=False)

    @property
    def key(self) -> tuple[str, int, str]:
        return self.suite, self.dim, self.setting

    @property
    def optimizers(self) -> list[str]:
        return list(self.errors.columns)

    @cached_property
    def all_runs(self) -> pd.DataFrame:
        runs = self._dataset.runs.iloc[self._rows]
        return runs.assign(cost=-costs(runs) if self._dataset.higher_is_better else costs(runs))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The runs behind `errors`, in a fixed order."""
        ranked = self.all_runs[self.all_runs["problem"].isin(self.errors.index)]
        return ranked.sort_values(["problem", "optimizer", "run"], ignore_index=True)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """`rank_table` of the errors."""
        return rank_table(self.errors)


def split(dataset: Dataset) -> list[Contest]:
    """Every planned contest, in an order that does not depend on the order of the tables."""
    cells = mean_errors(dataset.runs)
    if dataset.higher_is_better:
        cells["mean"] = -cells["mean"]
    cell_rows = cells.groupby(list(CONTEST)).indices
    run_rows = dataset.runs[list(CONTEST)].groupby(list(CONTEST)).indices
    entrants = {str(setting): in_order(group["optimizer"]) for setting, group in dataset.contestants.groupby("setting")}
    nothing = np.empty(0, dtype=int)

    contests = []
    for _, planned in dataset.problems.groupby(["suite", "dim"]):
        suite, dim = str(planned["suite"].iloc[0]), int(planned["dim"].iloc[0])
        problems = planned.set_index("problem").loc[in_order(planned["problem"])]
        for setting, optimizers in entrants.items():
            key = (suite, dim, setting)
            here = cells.iloc[cell_rows.get(key, nothing)]
            finished = here[here["runs"] >= problems["runs"].reindex(here["problem"]).to_numpy()]
            errors = finished.pivot(index="problem", columns="optimizer", values="mean")
            errors = errors.reindex(index=problems.index, columns=optimizers).dropna()
            title = place(suite, dim, setting if list(entrants) != ["default"] else "")
            contests.append(Contest(*key, title, errors, problems, dataset, np.asarray(run_rows.get(key, nothing))))
    return sorted(contests, key=lambda c: (natural(c.suite), c.dim, c.setting != "default", natural(c.setting)))


def ranks(contests: list[Contest], holm: str = "all") -> pd.DataFrame:
    """The rank tables of all contests, labelled by suite, dim and setting."""
    check_holm(holm)
    return stack_ranks([(c.key, c.ranks if holm == "all" else rank_table(c.errors, holm)) for c in contests], CONTEST)


def select(
    contests: list[Contest], suite: str | None = None, dim: int | None = None, setting: str | None = None
) -> list[Contest]:
    """The contests that match whatever is given."""
    for name, wanted in zip(CONTEST, (suite, dim, setting), strict=True):
        if wanted is not None:
            matching = [contest for contest in contests if getattr(contest, name) == wanted]
            if not matching:
                raise unknown(name, wanted, in_order(str(getattr(contest, name)) for contest in contests))
            contests = matching
    return contests
