"""A study split into its contests: the optimizers of one setting, on one suite, at one dimension."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hillrace.analysis.anytime import Progress
from hillrace.analysis.dataset import Dataset
from hillrace.analysis.ranks import CONTEST, check_holm, costs, mean_errors, rank_table, stack_ranks
from hillrace.analysis.wording import in_order, natural, place
from hillrace.engine.checks import unknown


@dataclass(frozen=True, eq=False)
class Contest:
    """One ranking. Costs are errors, or values where the optimum is unknown, and lower is always better.

    Attributes:
        subject: The suite; or the problem, if that is all there is of the study's only suite.
        title: Its name in words.
        errors: Mean costs, with a column per optimizer and a row per problem that all of them have finished.
        problems: The facts of every planned problem, indexed by name.
    """

    suite: str
    dim: int
    setting: str
    subject: str
    title: str
    errors: pd.DataFrame = field(repr=False)
    problems: pd.DataFrame = field(repr=False)
    _dataset: Dataset = field(repr=False)
    _rows: np.ndarray = field(repr=False)

    @property
    def key(self) -> tuple[str, int, str]:
        return self.suite, self.dim, self.setting

    @cached_property
    def optimizers(self) -> list[str]:
        return list(self.errors.columns)

    @property
    def sign(self) -> int:
        """What to multiply a cost by to get the number as the user knows it."""
        return -1 if self._dataset.higher_is_better else 1

    def quantity(self, problem: str | None = None) -> str:
        """What the costs of a problem are, or those of all: "error" if the optimum is known, else "value"."""
        optima = self.problems["optimum"]
        return "value" if np.isnan(optima if problem is None else optima[problem]).any() else "error"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Every run so far, on finished problems or not, in a fixed order and with a column `cost`."""
        runs = self._dataset.runs.iloc[self._rows].sort_values(["problem", "optimizer", "run"], ignore_index=True)
        runs["cost"] = self.sign * costs(runs)
        return runs.dropna(subset="cost", ignore_index=True)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """`rank_table` of the errors."""
        return rank_table(self.errors)

    @cached_property
    def leaders(self) -> list[str]:
        """Those with the lowest mean rank."""
        return list(self.ranks["optimizer"][self.ranks["mean_rank"] == self.ranks["mean_rank"].min()])

    @cached_property
    def by_problem(self) -> dict[str, np.ndarray]:
        """For each problem that has runs, their positions in `runs`."""
        rows = self.runs.groupby("problem").indices
        return {name: np.asarray(rows[name]) for name in self.problems.index if name in rows}

    @cached_property
    def entrant(self) -> np.ndarray:
        """For each of `runs`, its optimizer's position in `optimizers`."""
        return self.errors.columns.get_indexer(pd.Index(self.runs["optimizer"]))

    def costs(self, problem: str, optimizer: str) -> np.ndarray:
        """The costs of one optimizer's runs on one problem."""
        rows = self.by_problem[problem]
        return self.runs["cost"].to_numpy()[rows[self.entrant[rows] == self.optimizers.index(optimizer)]]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`mean_errors` by problem and optimizer, with the number of runs that solved it; in the user's own sign."""
        cells = mean_errors(self.runs, ["problem", "optimizer"]).set_index(["problem", "optimizer"])
        if self._dataset.higher_is_better:
            cells[["best", "worst"]] = cells[["worst", "best"]].to_numpy()
        solved = (self.runs["status"] == "solved").groupby([self.runs["problem"], self.runs["optimizer"]]).sum()
        order = pd.MultiIndex.from_product([self.problems.index, self.optimizers], names=cells.index.names)
        return cells.assign(solved=solved).reindex(order[order.isin(cells.index)]).reset_index()

    @cached_property
    def progress(self) -> Progress | None:
        """What the traces say; None if any run came without one."""
        if self.runs.empty or (self.runs["status"] == "imported").any():
            return None
        return Progress(self.runs, self.by_problem, self.problems, self.errors)


def split(dataset: Dataset) -> list[Contest]:
    """Every planned contest, in an order that does not depend on the order of the tables."""
    cells = mean_errors(dataset.runs)
    if dataset.higher_is_better:
        cells["mean"] = -cells["mean"]
    cell_rows = cells.groupby(list(CONTEST)).indices
    run_rows = dataset.runs[list(CONTEST)].groupby(list(CONTEST)).indices
    entrants = {str(setting): in_order(group["optimizer"]) for setting, group in dataset.contestants.groupby("setting")}
    imported = set(dataset.runs["optimizer"][dataset.runs["status"] == "imported"])
    is_one_suite = dataset.problems["suite"].nunique() == 1
    nothing = np.empty(0, dtype=int)

    contests = []
    for _, planned in dataset.problems.groupby(["suite", "dim"]):
        suite, dim = str(planned["suite"].iloc[0]), int(planned["dim"].iloc[0])
        problems = planned.set_index("problem").loc[in_order(planned["problem"])]
        subject = problems.index[0] if is_one_suite and len(problems) == 1 else suite
        for setting, names in entrants.items():
            key = (suite, dim, setting)
            here = cells.iloc[cell_rows.get(key, nothing)]
            # Numbers from elsewhere follow no plan: they are complete as they are, and enter only where they exist.
            absent = imported - set(here["optimizer"])
            optimizers = [name for name in names if name not in absent]
            if not optimizers:
                continue
            planned_runs = problems["runs"].reindex(here["problem"]).to_numpy()
            finished = here[(here["runs"] >= planned_runs) | here["optimizer"].isin(imported)]
            errors = finished.pivot(index="problem", columns="optimizer", values="mean")
            errors = errors.reindex(index=problems.index, columns=optimizers).dropna()
            title = place(subject, dim, setting if list(entrants) != ["default"] else "")
            contests.append(
                Contest(*key, subject, title, errors, problems, dataset, np.asarray(run_rows.get(key, nothing)))
            )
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


def labelled(contests: list[Contest], table: Callable[[Contest], pd.DataFrame]) -> pd.DataFrame:
    """A table of each contest, one under another, behind the columns suite, dim and setting."""
    parts = [table(c).assign(suite=c.suite, dim=c.dim, setting=c.setting) for c in contests]
    whole = pd.concat([part for part in parts if len(part)] or parts or [pd.DataFrame(columns=CONTEST)])
    return whole[[*CONTEST, *whole.columns.drop(list(CONTEST))]].reset_index(drop=True)
