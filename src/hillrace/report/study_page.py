"""The report of a study."""

from collections.abc import Sequence

from hillrace.analysis.caveats import caveats
from hillrace.analysis.contests import Contest
from hillrace.analysis.dataset import Dataset
from hillrace.report.page import Page, Section, table


def study_page(
    dataset: Dataset, contests: list[Contest], findings: Sequence[str] = (), sections: Sequence[Section] = ()
) -> Page:
    """The page, with the given findings and sections ahead of its own."""
    ranks = Section("Ranks", [table(contest.ranks, contest.title) for contest in contests])
    return Page("Comparison of optimizers", "", findings, [*sections, ranks], caveats(dataset, contests))
