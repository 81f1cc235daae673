"""Checks of users' input, each with a message that names the value and what would be valid."""

import difflib
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

_MOST_LISTED = 30


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among `known`, with the closest match if there is one."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    return ValueError(f"Unknown {kind} {name!r}.{hint} " + (f"Valid: {listed}." if names else "There are none."))


def whole_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> int:
    """`value` as an int in [low, high]. 1e5 counts as whole; True does not."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not isinstance(value, Integral) and not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}.")
    number = int(value)  # type: ignore[call-overload]
    _check_range(name, number, low, high)
    return number


def real_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value}.")
    _check_range(name, float(value), low, high)
    return float(value)


def table(name: str, value: object) -> dict[str, Any]:
    """`value` as a dict from names to values; None is an empty one."""
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict from name to value, not {value!r:.80}.")
    return dict(value or {})


def listed(value: Any) -> list[Any]:
    """The items of a collection, or a single thing as a list of one."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | Mapping) and not callable(value)
    return list(value) if is_collection else [value]


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if low <= value <= high:
        return
    if high == math.inf:
        valid = f"at least {low:,}"
    elif low == -math.inf:
        valid = f"at most {high:,}"
    else:
        valid = f"between {low:,} and {high:,}"
    raise ValueError(f"{name} must be {valid}, not {value:,}.")
