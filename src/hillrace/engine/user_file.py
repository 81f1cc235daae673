"""Objects named as "file.py:name"."""

import contextlib
import importlib
import itertools
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hillrace.engine.checks import unknown
from hillrace.engine.faults import describe

_PREFIX = "_hillrace_file_"
_numbers = itertools.count()
_neighbours: set[str] = set()  # modules that earlier files imported from their own folders


def is_reference(text: str) -> bool:
    return text.endswith(".py") or ".py:" in text


def load_reference(text: str) -> Any:
    """Run the file as it now stands, and take the name from it. It can import the files beside it."""
    file, separator, name = text.rpartition(".py:")
    if not separator:
        raise ValueError(f"{text} names a file but nothing in it; write {text}:NAME.")
    path = Path(f"{file}.py").resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    # A name of its own, so that two files called de.py, or one called random.py, cannot stand in for each other.
    module = types.ModuleType(f"{_PREFIX}{next(_numbers)}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    while _neighbours:  # they may have been edited, or be another folder's files of the same names
        sys.modules.pop(_neighbours.pop(), None)
    try:
        with importing_for(vars(module)):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as fault:
        raise ValueError(f"{path} failed while it was loaded: {describe(fault)}") from fault
    if name not in vars(module):
        raise unknown(f"name in {path.name}:", name, [known for known in vars(module) if not known.startswith("_")])
    return vars(module)[name]


@contextlib.contextmanager
def importing_for(namespace: dict[str, Any]) -> Iterator[None]:
    """Let the code of a file that was loaded here import the files beside it. For other code it does nothing."""
    if not str(namespace.get("__name__")).startswith(_PREFIX):
        yield
        return
    folder = Path(namespace["__file__"]).parent
    importlib.invalidate_caches()
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # cached bytecode misses an edit that keeps the file's size and second
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports inside functions
        for name in sys.modules.keys() - before:
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            own_place = folder / name.partition(".")[0]  # not a virtual environment that lies in the folder
            if file.suffix == ".py" and (file.with_suffix("") == own_place or file.is_relative_to(own_place)):
                _neighbours.add(name)
