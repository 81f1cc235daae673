"""hillrace: which optimizer is best, on what kind of problem, once all are tuned with equal effort?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from hillrace.engine.params import Param as Param

# Each name is imported on first use, so that `hillrace --help` never waits for Numba or pandas.
_HOMES = {
    "Param": "engine.params",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hillrace' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"hillrace.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
