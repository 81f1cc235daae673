"""Recognizing what the columns of someone's table of results mean."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hillrace.analysis.sheets import MEAN, SPREAD, Cell, Sheet, is_missing, is_number, plain, text
from hillrace.analysis.wording import listing
from hillrace.engine.checks import unknown

# These patterns match a heading as `plain` gives it.
_ROLES = {
    "optimizer": "optimi[sz]ers?|algorithms?|algo?|methods?|solvers?|contestants?",
    "problem": "(test |benchmark )?(problems?|functions?)|func?|fn|fid|prob|data ?sets?|tasks?",
    "dim": "dims?|dimensions?|dimensionality",
    "suite": "suites?",
    "setting": "settings?",
    "run": "runs?|seeds?|reps?|repeats?|repetitions?|replicates?|trials?|folds?|instances?|iid",
    "statistic": "stats?|statistics?|metrics?|measures?|criteri(a|on)",
    "budget": "budget|max ?fes",
}
# For the column of results, the most telling first.
_RESULTS = ("(mean |final )?error", MEAN, "value|result", "(best )?fitness|score|cost|loss|objective", "(best )?y|best")
_ORDER = "median|best|worst|min|max"
_STATISTIC = f"{SPREAD}|{_ORDER}|rank"
_EFFORT = "(cpu |run ?)?time( s| sec)?|seconds|nfe[sv]?|evals|evaluations|iterations|success( rate)?"
_NO_OPTIMIZER = (
    f"{MEAN}|{_STATISTIC}|{_EFFORT}|(global |known )?(optimum|minimum|optimal)( value)?|best known|f ?opt|f ?min|f x"
    "|bias|(lower|upper)( bound)?|lb|ub|range|target|threshold|id|no|nr|index|row|notes?|comments?|year"
)
_OVERALL = f"(?:{MEAN}|overall|final|total|sum|grand)"
_SUMMARY = (
    f"{_OVERALL}( (of )?(total|errors?|score))?|median|wins|[bw] [elst] [ltw]|(.* )?p values?( .*)?"
    f"|(({_OVERALL}|of|friedman( s)?|aligned|quade) )*rank(s|ings?)?( sum| friedman)?"
)
# An optimizer may well be called "better"; a problem is not.
_OUTCOME = "(better|worse|similar|equal|same|best|worst|wins?|ties?|draws?|loss(es)?)"
_TALLY = f"((no|number) (of )?)?{_OUTCOME}( {_OUTCOME})*|score|{_EFFORT}"
_SIGNS = "[+=≈~−–/ -]+|R[+−–-]"


@dataclass
class Layout:
    """What a table's columns hold.

    Attributes:
        roles: The columns that label a row, such as its "problem" or its "run".
        results: The columns of results, with their names.
        across: What those names are: "optimizer", "problem", "run", or "" if a row holds a single result.
        words: Columns of text with no known role.
    """

    roles: dict[str, list[int]]
    results: dict[int, str]
    across: str = ""
    notes: list[str] = field(default_factory=list)
    words: list[int] = field(default_factory=list)


def is_summary(name: str, role: str) -> bool:
    """Whether this name, standing among problems, optimizers or another role, heads a total, a tally or a test."""
    pattern = f"{_SUMMARY}|{_TALLY}" if role == "problem" else _SUMMARY
    return bool(re.fullmatch(pattern, plain(name)) or (role in ("problem", "optimizer") and re.fullmatch(_SIGNS, name)))


def headed(sheet: Sheet, pattern: str) -> list[int]:
    """The columns whose plain heading matches."""
    return [j for j, name in enumerate(sheet.header) if re.fullmatch(pattern, plain(name))]


def recognize(sheet: Sheet, column: str | None = None) -> Layout:
    """The layout of a table, or an error that says what is ambiguous. `column` names the column of results."""
    header, cells = sheet.header, sheet.cells
    roles = {role: found for role, pattern in _ROLES.items() if (found := headed(sheet, pattern))}
    if "problem" not in roles and (instances := headed(sheet, "instances?|benchmarks?")):
        roles["problem"] = instances[:1]
        roles["run"] = [j for j in roles.get("run", []) if j != instances[0]]
    rest = [j for j in _free(roles, range(len(header))) if header[j] or (cells[j] != "").any()]
    if rest[:1] == [0] and not header[0] and "problem" in roles and all(map(is_number, cells[0])):
        del rest[0]  # row numbers, as pandas and R write them
    numeric = [j for j in rest if any(map(_meant_as_number, cells[j])) or all(map(is_missing, cells[j]))]

    # Without a column of problems, a model may itself be the problem; and a column of numbers holds results.
    models = [j for j in headed(sheet, "models?|classifiers?|learners?") if j not in numeric]
    if models and "problem" in roles:
        roles.setdefault("optimizer", models)

    if "optimizer" in roles:
        layout = _optimizers_in_rows(sheet, roles, rest, numeric, column)
    elif column is not None:
        raise ValueError("--column is for tables with a column named optimizer or algorithm, and this has none.")
    else:
        layout = _optimizers_in_columns(sheet, roles, rest, numeric)
    if unused := [header[j] or f"number {j + 1}" for j in _free(layout.roles, rest) if j not in layout.results]:
        layout.notes.append(f"Columns not used: {listing(unused, 12).removesuffix('.')}.")
    layout.words = [j for j in _free(layout.roles, rest) if j not in numeric]
    for role, found in layout.roles.items():
        if role != "run" and len(found) > 1:
            # Of "function id" and "function name" either will do, but only if they agree.
            if len(cells[found].drop_duplicates()) > cells[found].nunique().min():
                raise ValueError(
                    f"The columns {listing(repr(header[j]) for j in found)} each name the {role}. Keep one."
                )
            del found[1:]
    return layout


def _meant_as_number(cell: Cell) -> bool:
    """True also for "<1e-8", so that its column is refused rather than passed over; but not for a date."""
    return is_number(cell) or bool(re.match(r"(?!\d+[-/.]\d+[-/.]\d)[<>≤≥~≈]? ?[+−-]?[.,]?\d", str(cell)))


def _free(roles: dict[str, list[int]], columns: range | list[int]) -> list[int]:
    return [j for j in columns if not any(j in found for found in roles.values())]


def _optimizers_in_rows(
    sheet: Sheet, roles: dict[str, list[int]], rest: list[int], numeric: list[int], column: str | None
) -> Layout:
    header = sheet.header
    if column is None:
        chosen = next(filter(None, ([j for j in headed(sheet, name) if j in numeric] for name in _RESULTS)), [])
    elif not (chosen := [j for j, name in enumerate(header) if name.casefold() == column.casefold()]):
        raise unknown("column", column, header)
    runs = _run_columns(sheet) if column is None and not roles.get("run") else []
    if "problem" not in roles and len(numeric) > 1 and column is None and not runs:
        if not chosen or _are_functions(sheet, numeric):
            return Layout(roles, _headings(sheet, numeric, "problem"), "problem")
        others = [j for j in numeric if j not in (*chosen, *headed(sheet, f"{_NO_OPTIMIZER}|{_SUMMARY}|[dnf]"))]
        if len(others) > 1 and not roles.get("run"):
            raise ValueError(
                f"Are the columns {listing(repr(header[j]) for j in others)} problems? If so, remove the column "
                f"{header[chosen[0]]!r}; if not, name the column of results with --column."
            )
    for role, pattern in [("dim", "d|n"), ("problem", "f|name")]:
        if role not in roles and (found := [j for j in headed(sheet, pattern) if j not in chosen]):
            roles[role] = found[:1]
    if "problem" not in roles and (words := [j for j in _free(roles, rest) if j not in numeric]):
        raise ValueError(f"No column is named problem or function. Is it {header[words[0]]!r}? Rename or remove it.")
    if runs:
        return Layout(roles, {j: header[j] for j in runs}, "run")
    candidates = _free(roles, numeric)
    chosen = chosen or candidates
    if not chosen:
        raise ValueError("The table has no column of numbers.")
    if len(chosen) > 1:
        names = listing((repr(header[j]) for j in chosen), 12)
        raise ValueError(f"The results could be in any of {names}. Say which with --column.")
    notes = [f"Results were taken from the column {header[chosen[0]]!r}."] if len(candidates) > 1 else []
    return Layout(roles, {chosen[0]: ""}, "", notes)


def _optimizers_in_columns(sheet: Sheet, roles: dict[str, list[int]], rest: list[int], numeric: list[int]) -> Layout:
    header, cells = sheet.header, sheet.cells
    if _run_columns(sheet):
        raise ValueError("The columns are runs, but of whom? Add a column named optimizer.")
    if "problem" not in roles and rest:
        first = rest[0]
        if plain(header[first]) in ("", "f", "no", "id", "index", "name") or not any(map(is_number, cells[first])):
            numeric = [j for j in numeric if j != first]
            if _are_functions(sheet, numeric):
                return Layout({**roles, "optimizer": [first]}, _headings(sheet, numeric, "problem"), "problem")
            roles["problem"] = [first]
        elif "run" not in roles:
            raise ValueError("No column names the problems. Head it problem or function, or head the repeats run.")
    for j in _free(roles, rest):
        if j not in numeric and any(re.fullmatch(MEAN, plain(text(cell))) for cell in set(cells[j])):
            roles["statistic"] = [j]
    facts = headed(sheet, _NO_OPTIMIZER)
    split = roles["problem"][0] if "problem" in roles and numeric and numeric[-1] > roles["problem"][0] else 0
    counters = [j for j in numeric if j < split and j not in headed(sheet, "d|n") and _are_whole(cells[j])]
    numeric = [j for j in numeric if j not in counters]  # such as "#" or "S. No.", ahead of the problem's name
    # D may be the dimension, or the fourth of A, B, C and D. A dimension stands first and is a small whole number.
    first = next((j for j in numeric if j not in facts), -1)
    if first in headed(sheet, "d|n") and "dim" not in roles:
        values = [text(cell) for cell in cells[first] if cell != ""]
        if all(re.fullmatch("[1-9][0-9]{0,3}", value) for value in values):
            if len(set(values)) > max(1, len(values) / 2):
                raise ValueError(f"Is the column {header[first]!r} the dimension? Name it dim, or after its optimizer.")
            roles["dim"] = [first]
            numeric.remove(first)
    return Layout(roles, _headings(sheet, numeric, "optimizer"), "optimizer")


def _are_whole(cells: Iterable[Cell]) -> bool:
    return all(re.fullmatch("[0-9]*", text(cell)) for cell in cells)


def _run_columns(sheet: Sheet) -> list[int]:
    """The columns headed like "Run 1" and "Run 2", if there are several."""
    found = headed(sheet, "(run|trial|seed|rep|repeat) ?[0-9]+")
    return found if len(found) > 1 else []


def _are_functions(sheet: Sheet, columns: list[int]) -> bool:
    """Whether most of these columns are headed like F1 and F2."""
    return len(set(headed(sheet, "f ?[0-9]+")) & set(columns)) > max(1, len(columns) / 2)


def _statistic_last(names: dict[int, str]) -> dict[int, str]:
    """Turn "mean_DE" and "std_DE" into "DE mean" and "DE std", if several optimizers are headed so."""
    found = {j: re.fullmatch(f"(?i)({MEAN}|{_STATISTIC})[ _]+(.+)", name) for j, name in names.items()}
    turned = {j: m for j, m in found.items() if m and not re.fullmatch(f"{_NO_OPTIMIZER}|errors?|fes", plain(m[2]))}
    if sum(re.fullmatch(MEAN, m[1].lower()) is not None for m in turned.values()) < 2:
        return names
    return names | {j: f"{m[2]} {m[1]}" for j, m in turned.items()}


def _headings(sheet: Sheet, numeric: list[int], role: str) -> dict[int, str]:
    """The columns of results and their names. Of "DE mean" and "DE std" only the first counts, as "DE"."""

    def stem(name: str, statistics: str) -> str:
        return re.sub(rf"(?i)[ _(]+(?:{statistics.replace(' ', '[ ._]+')})\.?\)?$", "", name)

    names = _statistic_last({j: sheet.header[j] for j in numeric})
    with_mean = {stem(name, MEAN) for name in names.values() if stem(name, MEAN) != name}
    others = Counter(stem(name, _ORDER) for name in names.values() if name != stem(name, _ORDER) not in with_mean)
    for name in (name for name, uses in others.items() if uses > 1):
        raise ValueError(f"{name!r} has several columns of statistics, and none is its mean. Keep one.")
    results = {}
    for j, name in names.items():
        if not name:
            raise ValueError(f"Column {j + 1} has cells but no name in the header.")
        # "DE best" is an optimizer of its own unless there is a "DE mean"; so are p and h among a, b and c.
        is_beside_mean = stem(name, MEAN) == name and name.startswith(
            tuple(f"{m}{s}" for m in with_mean for s in " _(")
        )
        is_test = name in ("p", "h") and max(map(len, names.values())) > 1
        is_other = re.fullmatch(_NO_OPTIMIZER, plain(name)) or is_summary(name, role) or name in ("f*", "F*", "FEs")
        if not (is_beside_mean or is_test or is_other or stem(name, SPREAD) != name):
            results[j] = name if stem(name, MEAN) in names.values() else stem(name, MEAN)
    if not results:
        raise ValueError(
            "Found no column of results. Give each optimizer a column, or name the columns optimizer, problem and "
            "value."
        )
    name, uses = Counter(results.values()).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{uses} columns are named {name!r}.")
    return results
