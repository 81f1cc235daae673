"""Reshaping someone's table to a row per result."""

import re
import unicodedata
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd

from hillrace.analysis.layouts import Layout, headed, is_summary, recognize
from hillrace.analysis.sheets import MEAN, Sheet, plain, read_numbers, text
from hillrace.analysis.wording import count, in_order, listing, printable

_CELL = ["optimizer", "setting", "suite", "problem", "dim"]
_CLOCK = "evaluations?|evals?|n?fes?|nfev|iterations?|iter|generations?|gen|steps?"


def tidy(sheet: Sheet, column: str | None = None, decimal: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """A row per result, with optimizer, setting, suite, problem, dim, run and value; and notes on how it was read."""
    layout = recognize(sheet, column)
    labels = _only_means(_without_summaries(_labels(sheet, layout), sheet, layout), layout)
    labels = _complete(labels, sheet, layout)
    values = _values(replace(sheet, cells=sheet.cells.loc[labels.index]), layout, labels, decimal)
    if values.isna().all(axis=None):
        raise ValueError("The table holds no numbers.")
    parts = []
    for j, name in layout.results.items():
        part = labels.assign(value=values[j], row=labels.index)
        parts.append(part.assign(**{layout.across: name}) if layout.across else part)
    table = _numbered(_one_spelling(pd.concat(parts, ignore_index=True)), sheet, layout)
    if len(missing := table[table["value"].isna()]):
        cells = in_order(missing["optimizer"] + " on " + missing["problem"])
        layout.notes.append(f"Left out as missing: {count(len(missing), 'cell')} ({listing(cells)}).")
    return table[[*_CELL, "run", "value"]], layout.notes


def _labels(sheet: Sheet, layout: Layout) -> pd.DataFrame:
    labels = pd.DataFrame(index=sheet.cells.index)
    for role, found in layout.roles.items():
        columns = [sheet.cells[j].map({cell: text(cell) for cell in set(sheet.cells[j])}).astype(str) for j in found]
        if columns:
            labels[role] = reduce(lambda left, right: (left + " " + right).str.strip(), columns)
    return labels


def _without_summaries(labels: pd.DataFrame, sheet: Sheet, layout: Layout) -> pd.DataFrame:
    """Drop rows of totals or mean ranks, and lines of a single cell: subheadings and footnotes."""
    filled = sheet.cells != ""
    is_row = filled.sum(axis=1) > 1
    # A lone label stays if the row below leaves that cell empty, and so continues it.
    is_continued = (filled & ~filled.shift(-1, fill_value=True)).any(axis=1)
    keep = (is_row | is_continued) & is_row[::-1].cummax()[::-1]
    skipped = [" ".join(map(text, row)).strip()[:40] for row in sheet.cells[~keep].to_numpy()]
    for role in labels.columns.intersection(["problem", "optimizer", "run", "suite"]):
        summary = labels[role].isin([name for name in labels[role].unique() if is_summary(name, role)]) & keep
        skipped += list(labels[role][summary].unique())
        keep &= ~summary
    if skipped:
        layout.notes.append(f"Rows not used: {listing(skipped)}.")
    if not keep.any():
        raise ValueError("The table has no rows of results.")
    return labels[keep]


def _only_means(labels: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Where each problem has a row per statistic, keep the means."""
    if "statistic" not in labels or len(statistics := in_order(filter(None, labels["statistic"]))) < 2:
        return labels
    means = labels["statistic"].isin([name for name in statistics if re.fullmatch(MEAN, plain(name))])
    if not means.any():
        raise ValueError(f"The table mixes {listing(map(repr, statistics))}. Keep the rows of one.")
    layout.notes.append(f"Of {listing(statistics)}, only the mean was used.")
    # A problem's name may stand beside its first statistic only.
    return labels.mask(labels == "").ffill().fillna("")[means]


def _complete(labels: pd.DataFrame, sheet: Sheet, layout: Layout) -> pd.DataFrame:
    """Give every row all its labels. An empty one continues the one above, as under a merged cell."""
    blank, labels = labels == "", labels.copy()
    if (nameless := blank.all(axis=1)).any():
        raise ValueError(f"Row {nameless.idxmax()} does not say what its numbers are for.")
    for role in labels.columns.intersection(_CELL):
        if blank[role].all() and role not in ("optimizer", "problem"):
            del labels[role]
        elif blank[role].iloc[0]:
            raise ValueError(f"In {sheet.where(labels.index[0], layout.roles[role][0])}, the {role} is missing.")
        elif blank[role].any():
            labels[role] = labels[role].mask(blank[role]).ffill()
            layout.notes.append(f"An empty {role} was taken from the row above, in {count(blank[role].sum(), 'row')}.")
    if "dim" in labels:
        dims = {
            name: re.fullmatch(r"(?i)(?:d ?=? ?)?([0-9]{1,9})(?:[.,]00?)? ?d?", name) for name in set(labels["dim"])
        }
        numbers = labels["dim"].map({name: int(match[1]) for name, match in dims.items() if match})
        if numbers.isna().any():
            row = numbers.index[numbers.isna()][0]
            where = sheet.where(row, layout.roles["dim"][0])
            raise ValueError(f"In {where}, {labels['dim'][row]!r} is not a dimension.")
        labels["dim"] = numbers
    unstated: dict[str, Any] = {"dim": 0, "suite": "", "setting": "default", "problem": "the problem"}
    return labels.assign(**{role: value for role, value in unstated.items() if role not in labels})


def _values(sheet: Sheet, layout: Layout, labels: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    values = read_numbers(sheet, list(layout.results), decimal)
    raw, (j, *_) = headed(sheet, "value"), layout.results
    if raw and not layout.across and headed(sheet, "error") == [j]:
        # As in hillrace's own export, a problem whose optimum is unknown has values but no finite error.
        known = (values[j].abs() < float("inf")).groupby([labels[key] for key in _CELL[2:]]).transform("any")
        if not known.all():
            values[j] = values[j].fillna(read_numbers(sheet, raw[:1], decimal)[raw[0]].mask(known))
    return values


def _key(table: pd.DataFrame) -> list[str]:
    return [*_CELL, "run"] if "run" in table else _CELL


def _one_spelling(table: pd.DataFrame) -> pd.DataFrame:
    """Names that differ only in case, Unicode form or a final full stop become the commonest of them."""
    for role in reversed(_CELL[:-1]):
        spellings = table[role].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
        folded = {name: unicodedata.normalize("NFKC", printable(name)).casefold().rstrip(". ") for name in spellings}
        usual = {folded[name]: name for name in reversed(spellings)}
        if len(usual) < len(spellings):
            merged = table.assign(**{role: table[role].map({name: usual[folded[name]] for name in spellings})})
            # SaDE and SADE are two optimizers if both have a result in the same place.
            if role != "optimizer" or merged.duplicated(_key(table)).sum() == table.duplicated(_key(table)).sum():
                table = merged
    return table


def _numbered(table: pd.DataFrame, sheet: Sheet, layout: Layout) -> pd.DataFrame:
    """Number the runs of each cell, after making sure that repeated rows really are runs."""
    if "budget" in table and (table.groupby(_CELL)["budget"].nunique() > 1).any():
        raise ValueError("An optimizer has several budgets on one problem. Keep one, or rename that column setting.")
    key = _key(table)
    repeated = table[table.duplicated(key)]
    if len(repeated) and ("run" in table or layout.across):
        again = repeated.iloc[0]
        first = table["row"][(table[key] == again[key]).all(axis=1)].iloc[0]
        raise ValueError(
            f"Rows {first} and {again['row']} both give {again['optimizer']!r} on {again['problem']!r}. Tell them "
            "apart with a column named optimizer, run, dim, suite or setting."
        )
    if len(repeated):
        for j in layout.words:
            if table.assign(word=table["row"].map(sheet.cells[j])).groupby(_CELL)["word"].nunique().max() > 1:
                raise ValueError(
                    f"Rows for the same optimizer and problem differ in {sheet.header[j]!r}. Rename that column "
                    "optimizer if it names what is compared, or setting or suite to keep the rows apart; or add a "
                    "column named run to pool them."
                )
        for j in headed(sheet, _CLOCK):
            clock = table.assign(clock=pd.to_numeric(table["row"].map(sheet.cells[j]), errors="coerce"))
            if (clock.groupby(_CELL)["clock"].diff()[repeated.index] > 0).all():
                raise ValueError(
                    f"Rows for the same optimizer and problem rise in {sheet.header[j]!r}, like steps of one run. "
                    "Keep the last of each, or add a column named run if they are separate runs."
                )
        layout.notes.append("Rows that repeat an optimizer and a problem were taken as runs.")
    return table.assign(run=table.groupby(_CELL).cumcount())
