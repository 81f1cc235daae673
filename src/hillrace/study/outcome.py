"""What is kept of a run."""

import math
import traceback
from pathlib import Path
from typing import NamedTuple

_PACKAGE = str(Path(__file__).parents[1])
_LONGEST_MESSAGE = 4000


class Outcome(NamedTuple):
    value: float
    error: float
    nfev: int
    status: str
    message: str
    breaches: int
    nans: int
    seconds: float
    x: bytes  # little-endian doubles
    trace: bytes

    @property
    def failed(self) -> bool:
        return self.status == "failed"


def failure(message: str, nfev: int = 0, seconds: float = 0.0) -> Outcome:
    storable = message[:_LONGEST_MESSAGE].encode(errors="backslashreplace").decode()
    return Outcome(math.inf, math.inf, nfev, "failed", storable, 0, 0, seconds, b"", b"")


def describe(fault: BaseException) -> str:
    """The exception on the first line, then the last of the user's own frames."""
    frames = [frame for frame in traceback.extract_tb(fault.__traceback__) if not frame.filename.startswith(_PACKAGE)]
    summary = "".join(traceback.format_exception_only(fault)).strip()[: _LONGEST_MESSAGE // 2]
    if not frames:
        return summary
    return f"{summary}\nTraceback (most recent call last):\n{''.join(traceback.format_list(frames[-8:])).rstrip()}"
