"""Much research code draws from NumPy's and Python's global generators, so they are seeded for each run."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np

_shared_with_caller = True


def take_over() -> None:
    """For a worker process, which has no caller's state to keep. Keeping it costs more than a tiny run."""
    global _shared_with_caller
    _shared_with_caller = False


@contextlib.contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    with contextlib.ExitStack() as afterwards:
        if _shared_with_caller:
            afterwards.callback(np.random.set_state, np.random.get_state(legacy=False))
            afterwards.callback(random.setstate, random.getstate())
        for_numpy, for_python = rng.bit_generator.random_raw(2).tolist()
        np.random.seed(divmod(for_numpy, 2**32))
        random.seed(for_python)
        yield
