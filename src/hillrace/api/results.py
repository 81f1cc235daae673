"""The results of a study: its tables, statistics, figures, report and exports."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hillrace.analysis import contests
from hillrace.analysis.caveats import caveats
from hillrace.analysis.dataset import Dataset, TuningRecord

if TYPE_CHECKING:
    from hillrace.report.page import Section


class Results:
    """What `compare` and `load` return.

    Attributes:
        dataset: All the tables behind it.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @property
    def runs(self) -> pd.DataFrame:
        """A row per run: optimizer, setting, suite, problem, dim, run, seed, value, error, nfev, status, x and more."""
        return self.dataset.runs

    @property
    def problems(self) -> pd.DataFrame:
        """A row per planned suite, problem and dim, with its optimum, threshold, budget and properties."""
        return self.dataset.problems

    @property
    def tunings(self) -> tuple[TuningRecord, ...]:
        """The tunings behind the tuned settings, each with its best parameters and its history."""
        return self.dataset.tunings

    @cached_property
    def contests(self) -> list[contests.Contest]:
        """The separate rankings, one per suite, dim and setting."""
        return contests.split(self.dataset)

    def ranks(self, holm: str = "all") -> pd.DataFrame:
        """Mean ranks per suite, dim and setting, best first, on the problems that all optimizers have finished.

        `p_holm` tests each optimizer against the leader, and `worse` says whether it is below 0.05. It is adjusted
        over all pairs, since the leader is picked from the same data; `holm="best"` adjusts over the leader's pairs
        only, as Liao et al. do. It is NaN where there are not two problems and two optimizers.
        """
        return contests.ranks(self.contests, holm)

    def caveats(self) -> list[str]:
        """What to know before trusting the ranks: failures, missing runs, overlap with training problems and so on."""
        return caveats(self.dataset, self.contests)

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report, one HTML file that works offline, and return its path."""
        from hillrace.report.study_page import study_page

        return study_page(self.dataset, self.contests, self._extra_findings(), self._extra_sections()).write(path)

    def _extra_findings(self) -> list[str]:
        """Sentences that a subclass puts at the head of the report's findings."""
        return []

    def _extra_sections(self) -> "list[Section]":
        """Sections that a subclass puts first in the report."""
        return []
