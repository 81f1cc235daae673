"""The user's own Numba function as an objective, called without passing through Python."""

import functools
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from hillrace.engine.batch import COMPILED_ROWS, OBJECTIVE, clean_values, points
from hillrace.engine.memory import Record, view
from hillrace.engine.objective import Attachment, Interpreted


@dataclass(frozen=True, eq=False)
class Jitted:
    """A function of one point, or of rows if `vectorized`. It gets a copy, in the batch's scratch memory."""

    function: Any
    dim: int
    vectorized: bool = False
    noisy = False

    @property
    def scratch(self) -> int:
        return self.dim * (COMPILED_ROWS if self.vectorized else 1)

    def capacity(self, width: int) -> int:
        return COMPILED_ROWS

    def attach(self, batch: Attachment) -> None:
        batch.record["objective"] = _adapter(self.function, self.vectorized).address
        batch.callbacks.explain = lambda: self._raise_again(batch)

    def _raise_again(self, batch: Attachment) -> None:
        """An exception cannot leave a C function, so provoke it again from Python."""
        Interpreted(self.function, self.vectorized).values(batch.points[: -batch.record["stop"]])
        raise RuntimeError(f"{self.function.__name__} raised an exception, but not when called again at that point.")


@functools.cache  # a run holds only the adapter's address, so none may ever be freed
def _adapter(function: Any, vectorized: bool) -> Any:
    def one_by_one(batch: Record, rows: int) -> int:
        x = view(batch.scratch, batch.dim)
        for i in range(rows):
            for j in range(batch.dim):
                x[j] = points(batch, rows)[i, j]
            try:
                clean_values(batch)[i] = function(x)
            except Exception:
                batch.stop = -rows
                return i
        return rows

    def all_at_once(batch: Record, rows: int) -> int:
        x = view(batch.scratch, (rows, batch.dim))
        for i, j in np.ndindex(rows, batch.dim):
            x[i, j] = points(batch, rows)[i, j]
        try:
            values = function(x)
            if len(values) == rows:
                for i in range(rows):
                    clean_values(batch)[i] = values[i]
                return rows
        except Exception:
            pass
        batch.stop = -rows
        return 0

    _check_result_type(function, vectorized)
    return numba.cfunc(OBJECTIVE, fastmath=False)(all_at_once if vectorized else one_by_one)


def _check_result_type(function: Any, vectorized: bool) -> None:
    argument = numba.types.Array(numba.float64, 2 if vectorized else 1, "C")
    result = numba.typeof(function).get_call_type(function.typingctx, (argument,), {})
    returned = result.return_type if result else None
    element = getattr(returned, "dtype", returned)
    if getattr(returned, "ndim", 0) != vectorized or not isinstance(element, numba.types.Float | numba.types.Integer):
        wanted = "rows and return one number per row" if vectorized else "a point and return one number"
        raise TypeError(f"The objective {function.__name__} must take {wanted}, but it returns {returned}.")
