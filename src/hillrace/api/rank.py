"""Ranking results that were produced elsewhere."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from hillrace.analysis.imports import read_table, table_dataset
from hillrace.api.results import Results
from hillrace.engine.checks import real_number


def rank(
    table: str | Path | pd.DataFrame,
    *,
    higher_is_better: bool = False,
    threshold: float | None = None,
    column: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Results:
    """The statistics and the report for a table of anyone's results.

    Args:
        table: A CSV, xlsx or Parquet file, or a DataFrame. It has a column per optimizer and a row per problem, or the
            columns optimizer, problem and value. Either form may also have suite, dim, setting and run.
        higher_is_better: True for scores. By default, lower is better.
        threshold: Raise smaller errors to this, so that all who solved a problem tie.
        column: The column of results, where there is a row per result and several columns of numbers.
        sheet: The sheet, where a workbook has several tables.
        decimal: "." or ",", where the numbers leave it open.
        encoding: That of a text file, if it is not UTF-8.
    """
    threshold = None if threshold is None else real_number("threshold", threshold)
    dataset = table_dataset(*read_table(table, column, sheet, decimal, encoding), higher_is_better, threshold)
    return Results(replace(dataset, info={} if isinstance(table, pd.DataFrame) else {"source": Path(table).name}))
