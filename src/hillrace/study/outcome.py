"""What is kept of a run."""

import math
from typing import NamedTuple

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
