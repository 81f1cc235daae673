"""Tables as people save them: from a CSV file, a workbook or a DataFrame to a header and rows, and cells to numbers."""

import csv
import io
import math
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from hillrace.analysis.wording import listing
from hillrace.engine.checks import unknown

MEAN = "(?:mean|avg|average|ave)(?: errors?| values?| fitness)?"
SPREAD = "std|sd|stdev|stddev|std dev|st dev|std deviation|standard deviation|variance|iqr"
LARGEST_FILE = 500_000_000
_SAMPLE = 200  # rows that decide the separator and the header

Cell = str | float  # a float only where the source itself stores numbers

_MISSING = {"", "-", "--", "–", "—", "−", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>"}
_PLAIN = str.maketrans("−–’", "--'")
_DIGITS = r"(?:[0-9]{1,3}(?:[ ',.][0-9]{3})+(?:[.,][0-9]*)?|[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_NUMBER = re.compile(
    rf"""(?P<sign>[+-]?)\ ?(?:(?P<infinite>inf|infinity|∞)|(?P<digits>{_DIGITS})
    (?:(?:\ ?[ed]|\ ?[x×·*]\ ?10(?:\^|(?=[+-])))\ ?(?P<exponent>[+-]?[0-9]{{1,4}}))?(?P<percent>\ ?%)?)
    (?:\ ?(?:±|\+/?-|\\pm)\ ?[0-9.,][0-9.,e%+-]*  # a spread
    |\ ?\(\ ?±?\ ?[0-9.,][0-9.,e%+-]*\))?         # or one in brackets
    (?:\ ?[*†‡≈=+-]{{1,3}}|\ ?\([≈=+-]\))?        # a mark of significance""",
    re.VERBOSE,
)
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Sheet:
    """A table's cells under its header. `cells` is indexed by the row numbers that the user sees."""

    header: list[str]
    cells: pd.DataFrame
    separator: str = ""

    def where(self, row: object, column: int) -> str:
        return f"row {row}, column {self.header[column] or column + 1!r}"


def read_sheet(source: str | Path | pd.DataFrame, sheet: str | None = None, encoding: str = "utf-8-sig") -> Sheet:
    """The table in `source`, without the title above it and without empty rows and columns."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise TypeError(f"The table must be a file's path or a DataFrame, not a {type(source).__name__}.")
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"{path} is larger than the limit of {LARGEST_FILE // 10**6} MB.")
        suffix = path.suffix.lower()
        if suffix in (".xls", ".ods", ".numbers"):
            raise ValueError(f"Cannot read {suffix} files. Save {path} as .xlsx or .csv.")
        if suffix in (".xlsx", ".xlsm"):
            return _under_header(_workbook_rows(path, sheet))
        if suffix != ".parquet":
            return _text_sheet(path, encoding)
        source = pd.read_parquet(path)
    # Sorting or filtering leaves an index of row numbers. It names the problems only if no column could.
    has_labels = isinstance(source.index, pd.RangeIndex) or not source.select_dtypes(exclude="number").empty
    is_row_numbers = has_labels and source.index.dtype.kind == "i" and not source.index.name
    frame = source if is_row_numbers else source.reset_index()
    cells = pd.DataFrame({j: list(map(_cell, column)) for j, (_, column) in enumerate(frame.items())}, dtype=object)
    levels = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    return Sheet([" ".join(map(str, parts)).strip() for parts in levels], cells.set_axis(cells.index + 1))


def _cell(value: object) -> Cell:
    if isinstance(value, Real) and not isinstance(value, bool):
        return "" if math.isnan(value) else float(value)
    return "" if value is None or value is pd.NA else " ".join(str(value).split())


def _text_sheet(path: Path, encoding: str) -> Sheet:
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or give its encoding, such as "
            "--encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}.") from None

    def rows(text: str, separator: str) -> list[list[Cell]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[" ".join(cell.split()) for cell in row] for row in reader]

    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in rows(text[:30_000], separator) if len(row) > 1 and any(row))
        return max(widths.values(), default=0)

    try:
        # The comma comes last, so that it loses a tie: it may be the decimal mark.
        separator = max("\t;|,", key=rows_that_agree)
        return _under_header(rows(text, separator), separator)
    except csv.Error as error:
        raise ValueError(f"{path} is not a readable CSV file: {error}.") from None


def _workbook_rows(path: Path, name: str | None) -> list[list[Cell]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ParseError):
        raise ValueError(f"{path} is not a readable .xlsx workbook.") from None
    try:
        if name is not None and name not in book.sheetnames:
            raise unknown("sheet", name, book.sheetnames)
        sheets = {}
        for sheet in book.worksheets:
            if sheet.title == name or (name is None and sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some programs record the wrong size
                sheets[sheet.title] = [list(map(_cell, row)) for row in sheet.iter_rows(values_only=True)]
    finally:
        book.close()
    tables = [title for title, rows in sheets.items() if sum(len(_filled(row)) > 1 for row in rows) > 1]
    if len(tables) > 1:
        raise ValueError(f"{path} has tables on several sheets: {listing(map(repr, tables))}. Pick one with --sheet.")
    return sheets[tables[0]] if tables else []


def _filled(row: Sequence[Cell]) -> set[int]:
    return {j for j, cell in enumerate(row) if cell != ""}


def _under_header(rows: list[list[Cell]], separator: str = "") -> Sheet:
    """Take the first row that spans the table as its header; the corner cell may be empty."""
    numbered = [(n, row) for n, row in enumerate(rows, 1) if row.count("") < len(row) and not _is_comment(row)]
    sample = [(i, filled) for i, (_, row) in enumerate(numbered[:_SAMPLE]) if len(filled := _filled(row)) > 1]
    usage = Counter(j for _, filled in sample for j in filled)
    usual = sorted(j for j, uses in usage.items() if uses > len(sample) / 2)
    # Nor need a column that says "mean" or "std" in each row have a heading.
    means = Counter(j for i, filled in sample for j in filled if _says_mean(numbered[i][1][j]))
    needed = {j for j in usual[1:] if means[j] < 2}
    at = next((i for i, filled in sample if filled >= needed), None)
    if at is None or at + 1 == len(numbered):
        raise ValueError("Found no table: it needs a header and a row, with cells separated by , ; | or tabs.")
    number, names = numbered[at]
    header = [text(name) for name in names]
    # A header may have two lines, such as "DE, , PSO, " over "mean, std, mean, std".
    if at and sum(map(_says_mean, header)) > 1:
        header = _joined([text(name) for name in numbered[at - 1][1]], header)
    elif sum(map(_says_mean, below := numbered[at + 1][1])) > 1 and not any(map(is_number, below)):
        header, at = _joined(header, [text(name) for name in below]), at + 1
    elif sum(is_number(name) for name in header) > len(_filled(names)) / 3 and not _names_a_role(header):
        raise ValueError(
            f"Found no header that names every column: row {number}, the first to span the table, holds numbers. "
            "Name each column, and quote any number with a decimal comma in a comma-separated file."
        )
    body = {n: row for n, row in numbered[at + 1 :] if row != names}
    for n, row in body.items():
        if len(row) > len(header) and max(_filled(row)) >= len(header):
            raise ValueError(f"Row {n} has more cells than the header in row {number}. Is a decimal comma unquoted?")
    width = len(header)
    cells = pd.DataFrame([row[:width] + [""] * (width - len(row)) for row in body.values()], list(body), dtype=object)
    return Sheet(header, cells.reindex(columns=range(width)), separator)


def _is_comment(row: list[Cell]) -> bool:
    return str(row[0]).startswith("# ") and not any(map(is_number, row))


def _names_a_role(header: list[str]) -> bool:
    """Whether this is a header although it holds numbers, as when optimizers are named by their population size."""
    return any(name.casefold() in ("problem", "function", "optimizer", "algorithm") for name in header)


def _says_mean(cell: Cell) -> bool:
    """Whether the cell is a heading such as "Mean", "Avg. error" or "Mean ± Std"."""
    return re.fullmatch(f"{MEAN}( (?:{SPREAD}))?", plain(str(cell))) is not None


def plain(name: str) -> str:
    """A name without case, punctuation or a tail such as "name" or "no."."""
    words = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    return re.sub(" (name|id|no|nr|number)$", "", words)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    joined, group = [], ""
    for above, below in zip(upper + [""] * len(lower), lower, strict=False):
        group = above or group
        joined.append(f"{group} {'mean' if _says_mean(below) else below}".strip() if below else above)
    return joined


def text(cell: Cell) -> str:
    """A cell as a name, without the apostrophe that guards a formula in a spreadsheet."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell[1:] if re.match("'[=+@-]", cell) else cell


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in _MISSING


def is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or _match(cell) is not None


def _match(cell: str) -> re.Match[str] | None:
    # A superscript is an exponent, never one more digit.
    typed = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[⁻⁺⁰¹²³⁴-⁹])", "^", cell)).translate(_PLAIN)
    return _NUMBER.fullmatch(typed.lower().removeprefix("'")) if len(typed) < 400 else None


def read_numbers(sheet: Sheet, columns: Sequence[int], decimal: str | None = None) -> pd.DataFrame:
    """These columns as floats, NaN where a cell is missing. Any other cell is read rightly or refused by its place."""
    if decimal not in (None, ".", ","):
        raise unknown("decimal mark", decimal, ".,")
    matches = {j: {c: _match(c) for c in set(sheet.cells[j]) if isinstance(c, str)} for j in columns}
    marks = {j: _decimal_marks(found.values()) for j, found in matches.items()}
    in_file = set().union(*marks.values())
    numbers = {}
    for j in columns:
        values: dict[Cell, float] = {}
        for cell, match in matches[j].items():
            mark = match and (decimal or _decimal_mark(match) or _settle(match, marks[j], in_file, sheet.separator))
            values[cell] = _value(match, mark) if match and mark else math.nan
        numbers[j] = np.array([values.get(cell, cell) for cell in sheet.cells[j]], dtype=float)
        for row, cell in sheet.cells[j][np.isnan(numbers[j])].items():
            if not is_missing(cell):
                match = matches[j][cell]
                unsure = match and not decimal and _AMBIGUOUS.fullmatch(match["digits"])
                why = "may have a decimal mark or a thousands mark; say which is decimal with --decimal"
                raise ValueError(f"In {sheet.where(row, j)}, {cell[:60]!r} {why if unsure else 'is not a number'}.")
    return pd.DataFrame(numbers, sheet.cells.index)


def _decimal_marks(matches: Iterable[re.Match[str] | None]) -> set[str]:
    return {mark for match in matches if match and (mark := _decimal_mark(match)) in (".", ",")}


def _decimal_mark(match: re.Match[str]) -> str:
    """The decimal mark that this number proves; "none" if it has no marks; "" if it reads both ways, like 1,234."""
    digits = match["digits"] or ""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return "none"
    if digits.count(digits[last]) > 1:
        return "." if digits[last] == "," else ","
    return "" if _AMBIGUOUS.fullmatch(digits) and not match["exponent"] else digits[last]


def _settle(match: re.Match[str], in_column: set[str], in_file: set[str], separator: str) -> str:
    """The decimal mark of a number like 1,234, if the rest of the table leaves no doubt."""
    own = match["digits"][-4]
    if in_file == {own} or in_column == {own} or (not in_file and own == "." and separator != ";"):
        return own
    return next(iter(in_column)) if len(in_file) == 1 and in_column else ""


def _value(match: re.Match[str], mark: str) -> float:
    if match["infinite"]:
        return float(match["sign"] + "inf")
    whole, _, fraction = match["digits"].partition(mark)
    if not re.fullmatch("[0-9]*|[1-9][0-9]{0,2}([ ',.][0-9]{3})+", whole) or not (fraction + "0").isdigit():
        return math.nan
    exponent = int(match["exponent"] or 0) - 2 * bool(match["percent"])
    return float(f"{match['sign']}{re.sub('[^0-9]', '', whole)}.{fraction}e{exponent}")
