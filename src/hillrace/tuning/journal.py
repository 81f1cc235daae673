"""An append-only file of finished trials, from which an interrupted tuning replays."""

import hashlib
import json
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from filelock import FileLock, Timeout

from hillrace.tuning.ledger import Trial

T = TypeVar("T")
_HEADER = b"hillrace trial journal, format 1\n"
# The full stop tells a whole line from one that was torn in the middle of its number.
_ENTRY = re.compile(rb"^([0-9a-f]{32}) (retry|nan|-?inf|-?[0-9.]+(?:e[+-][0-9]+)?) \.$", re.MULTILINE)


class Journal:
    """Costs by trial. `identities` has, for each instance, all else that decides a cost on it."""

    def __init__(self, file: IO[bytes], identities: list[str]) -> None:
        self._file, self._identities = file, identities
        self._lock = threading.RLock()
        self._failures: set[bytes] = set()
        self._keeps_failures = True
        file.seek(0)
        start = file.read(len(_HEADER))
        if not _HEADER.startswith(start):
            raise ValueError(f"{file.name} is not a journal of trials that this version can read. Choose another name.")
        body = file.read()
        latest = dict(_ENTRY.findall(body))
        self._costs = {key: float(cost) for key, cost in latest.items() if cost != b"retry"}
        self._append(_HEADER[len(start) :] + (b"\n" if body and not body.endswith(b"\n") else b""))

    def find(self, trial: Trial) -> float | None:
        key = self._key(trial)
        if not math.isfinite(self._costs.get(key, 0)):
            self._failures.add(key)
        return self._costs.get(key)

    def add(self, trial: Trial, cost: float) -> None:
        key = self._key(trial)
        with self._lock:
            if not math.isfinite(cost):
                self._failures.add(key)
            if math.isfinite(cost) or self._keeps_failures:
                self._append(b"%s %r .\n" % (key, cost))

    def forget_failures(self) -> None:
        """Have this tuning's failed trials run again next time, when their cause may have been put right."""
        with self._lock:
            self._keeps_failures = False  # some may still be running
            self._append(b"".join(key + b" retry .\n" for key in sorted(self._failures)))

    def _key(self, trial: Trial) -> bytes:
        return _digest(json.dumps([self._identities[trial.instance], *trial]))[:32].encode()

    def _append(self, data: bytes) -> None:
        with self._lock:
            self._file.write(data)
            self._file.flush()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def open_journal(
    path: Path, identity: Callable[[list[T]], str], training: list[T], testing: list[T]
) -> Iterator[Journal]:
    """`identity(instances)` stands for all that decides a cost on them, apart from the trial.

    Under another identity nothing is reused, except that the training outlives a change of the test instances.
    """
    trained = _digest(identity(training))
    identities = [trained] * len(training)
    if testing:
        identities += [_digest(trained + identity(testing))] * len(testing)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path}.lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another tuning is writing to {path}. Wait for it, or choose another place.") from None
    with lock, path.open("a+b") as file:
        yield Journal(file, identities)
