"""Workers on this machine: a thread for each slot."""

import threading
from collections.abc import Mapping

from hillrace.study.backlog import Backlog
from hillrace.study.parcel import Parcel
from hillrace.study.slot import Slot


class LocalWorkers:
    """`count` slots. With 0 there is one, which runs even the user's code in this process."""

    def __init__(self, backlog: Backlog, parcels: Mapping[str, Parcel], count: int, time_limit: float | None) -> None:
        self._backlog = backlog
        self._slots = [Slot(parcels, time_limit, isolate=count > 0) for _ in range(max(1, count))]
        self._threads = [threading.Thread(target=self._work, args=(slot,), daemon=True) for slot in self._slots]
        for thread in self._threads:
            thread.start()

    def _work(self, slot: Slot) -> None:
        try:
            while job := self._backlog.take():
                outcome = slot.do(job.order)
                if not slot.closed:
                    self._backlog.hand_in(job, outcome)
        except BaseException as fault:
            self._backlog.close(fault)
        finally:
            slot.release()

    def close(self) -> None:
        for slot in self._slots:
            slot.close()
        for thread in self._threads:
            thread.join(timeout=2)  # the user's code, if it runs in this process, may never come back
