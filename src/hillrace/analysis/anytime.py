"""Measures of a whole run rather than of its end: ERT, runtime ECDFs, AOCC and ranks along the way."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from hillrace.analysis.ranks import Floats, row_ranks

_LOW, _HIGH = 1e-8, 1e2  # COCO's range of targets


class Traces:
    """The traces of several runs, end to end, so that each measure is one pass over flat arrays."""

    def __init__(self, traces: list[Floats]) -> None:
        # A failed run has no trace, and is infinitely far off throughout.
        filled = [trace if len(trace) else np.array([[1, np.inf]]) for trace in traces]
        self.evaluations, errors = np.concatenate(filled, dtype=float).T
        self.errors = np.where(np.isnan(errors), np.inf, errors)
        lengths = [len(trace) for trace in filled]
        self.ends = np.cumsum(lengths)
        self.run = np.repeat(np.arange(len(filled)), lengths)

    def at(self, counts: Floats) -> Floats:
        """The error of each run (rows) after each number of evaluations (columns)."""
        first_count = np.searchsorted(counts, self.evaluations)
        last = self._search(first_count, len(counts), np.arange(len(counts)) + 1) - 1
        return self.errors[last]

    def hitting_times(self, targets: Floats) -> Floats:
        """When each run (rows) first reached each of the descending targets (columns); inf if never."""
        reached = np.searchsorted(-targets, -self.errors, side="right")
        first = self._search(reached, len(targets), np.arange(len(targets)) + 1)
        return np.where(first < self.ends[:, None], np.append(self.evaluations, np.inf)[first], np.inf)

    def aocc(self, budget: float, low: float, high: float) -> Floats:
        """Each run's area over its convergence curve (López-Ibáñez, Vermetten, Dreo and Doerr 2024)."""
        height = np.log10(high / np.clip(self.errors, low, high)) / np.log10(high / low)
        until = np.append(self.evaluations[1:], 0)
        until[self.ends - 1] = budget + 1
        return np.bincount(self.run, height * (until - self.evaluations)) / budget

    def _search(self, levels: np.ndarray, top: int, wanted: np.ndarray) -> np.ndarray:
        """Each run's first row at or above each wanted level, or the row past its end."""
        stride = top + 1
        keys = np.maximum.accumulate(self.run * stride + levels)
        return np.searchsorted(keys, np.arange(len(self.ends))[:, None] * stride + wanted)


def checkpoints(budget: float) -> Floats:
    """The evaluation counts at which stored traces are exact, up to and including the budget."""
    counts = [round(10 ** (k / 10)) for k in range(math.ceil(10 * math.log10(budget)) + 1)]
    return np.unique(np.minimum(counts, budget)).astype(float)


def targets(low: float, high: float) -> Floats:
    """Five targets a decade, from `high` down to `low`."""
    top, bottom = math.floor(5 * math.log10(high) + 1e-9), math.ceil(5 * math.log10(low) - 1e-9)
    return np.array([10.0 ** (k / 5) for k in range(top, bottom - 1, -1)])


class Progress:
    """The anytime measures of one contest.

    Attributes:
        counts: The checkpoints up to the largest budget.
        measurable: The problems whose errors can be held against targets: their optimum is known, and no run beat it.
        pooled: Those of them that every optimizer has finished.
    """

    def __init__(
        self, runs: pd.DataFrame, by_problem: dict[str, np.ndarray], problems: pd.DataFrame, errors: pd.DataFrame
    ) -> None:
        self._rows, self._final = by_problem, errors
        self._traces, self._cost = runs["trace"].to_numpy(), runs["cost"].to_numpy()
        self._optimizer = errors.columns.get_indexer(pd.Index(runs["optimizer"]))
        self._budget, self._threshold = problems["budget"].to_dict(), problems["threshold"].to_dict()
        # A crash must not look cheap, so it is charged the whole budget.
        self._spent = runs["nfev"].where(runs["status"] != "failed", runs["problem"].map(self._budget)).to_numpy(float)
        self._known = set(problems.index[problems["optimum"].notna()])
        beaten = set(runs["problem"][runs["status"] == "below-optimum"])
        self.counts = checkpoints(problems["budget"].max())
        self.measurable = [name for name in by_problem if name in self._known and name not in beaten]
        self.pooled = [name for name in self.measurable if name in errors.index]

    @cached_property
    def target_range(self) -> tuple[float, float]:
        """From the threshold up to 100, or to the decade above the worst start if every run starts below that."""
        thresholds = [self._threshold[name] for name in self.measurable if self._threshold[name] > 0]
        low = max(thresholds, default=_LOW)
        starts = (trace[0, 1] for name in self.measurable for trace in self._traces[self._rows[name]] if len(trace))
        worst = min(_HIGH, max(starts, default=_HIGH))
        return low, max(10.0 ** math.ceil(math.log10(max(worst, low))), 100 * low)

    def curves(self, problem: str) -> dict[str, Floats]:
        """For each optimizer, the costs of its runs (rows, sorted at each count) at `counts` (columns)."""
        traces, rows, cells = self._open(problem)
        costs = traces.at(self.counts)
        if problem in self._known:
            costs = np.fmax(costs, self._threshold[problem])
        costs = np.where(self.counts >= self._spent[rows, None], self._cost[rows, None], costs)
        return {name: np.sort(costs[cell], axis=0) for name, cell in cells.items()}

    @cached_property
    def ranks(self) -> Floats:
        """The rank by mean cost at each count, on each finished problem, of each optimizer."""
        ranks = np.empty((len(self.counts), *self._final.shape))
        for i, (problem, final) in enumerate(zip(self._final.index, self._final.to_numpy(), strict=True)):
            with np.errstate(over="ignore", invalid="ignore"):
                means = [np.fmax(np.fmin(c.mean(axis=0), c[-1]), c[0]) for c in self.curves(problem).values()]
            ranks[:, i] = row_ranks(np.vstack([np.transpose(means)[:-1], final]))
        return ranks

    @cached_property
    def ecdf(self) -> pd.DataFrame:
        """The share of (problem, run, target) triples reached by each count (rows), per optimizer (columns)."""
        shares = pd.DataFrame(0.0, index=self.counts, columns=self._final.columns)
        total, goals = np.zeros(shares.shape), targets(*self.target_range)
        for problem in self.pooled:
            traces, _, cells = self._open(problem)
            times = traces.hitting_times(goals)
            for j, cell in enumerate(cells.values()):
                total[:, j] += np.searchsorted(np.sort(times[cell], axis=None), self.counts, "right") / times[cell].size
        return shares + total / max(1, len(self.pooled))

    def ert(self, target: float | None = None) -> pd.DataFrame:
        """The expected running time to `target`, by default the lowest, per problem and optimizer."""
        target = self.target_range[0] if target is None else target
        records = []
        for problem in self.measurable:
            self._check_reachable(problem, "the target", target)
            traces, rows, cells = self._open(problem)
            times = traces.hitting_times(np.array([target]))[:, 0]
            spent = np.where(np.isfinite(times), times, self._spent[rows])
            for name, cell in cells.items():
                successes = int(np.isfinite(times[cell]).sum())
                ert = spent[cell].sum() / successes if successes else np.inf
                records.append((problem, name, target, len(spent[cell]), successes, ert))
        return pd.DataFrame(records, columns=["problem", "optimizer", "target", "runs", "successes", "ert"])

    def aocc(self, low: float | None = None, high: float | None = None) -> pd.DataFrame:
        """The mean AOCC per problem and optimizer, with the range and budget it was taken over."""
        low = self.target_range[0] if low is None else low
        high = self.target_range[1] if high is None else high
        if not 0 < low < high:
            raise ValueError(f"AOCC needs 0 < low < high, not low = {low:g} and high = {high:g}.")
        records = []
        for problem in self.measurable:
            self._check_reachable(problem, "low =", low)
            traces, _, cells = self._open(problem)
            budget = self._budget[problem]
            areas = traces.aocc(budget, low, high)
            records += [(problem, name, low, high, budget, areas[cell].mean()) for name, cell in cells.items()]
        return pd.DataFrame(records, columns=["problem", "optimizer", "low", "high", "budget", "aocc"])

    def _check_reachable(self, problem: str, name: str, error: float) -> None:
        if error < self._threshold[problem]:
            raise ValueError(f"Runs on {problem} stop at {self._threshold[problem]:g}, above {name} {error:g}.")

    def _open(self, problem: str) -> tuple[Traces, np.ndarray, dict[str, np.ndarray]]:
        """One problem's traces, their rows in the contest's runs, and each optimizer's positions among them."""
        rows = self._rows[problem]
        who, names = self._optimizer[rows], list(self._final.columns)
        cells = {names[j]: np.flatnonzero(who == j) for j in np.unique(who)}
        return Traces(list(self._traces[rows])), rows, cells
