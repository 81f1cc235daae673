"""Objects named as "file.py:name"."""

import hashlib
import sys
import types
from pathlib import Path
from typing import Any

from hillrace.engine.checks import unknown


def is_reference(text: str) -> bool:
    return text.endswith(".py") or ".py:" in text


def load_reference(text: str) -> Any:
    """Run the file, once for each content, and take the name from it. It can import the files beside it."""
    file, separator, name = text.rpartition(".py:")
    if not separator:
        raise ValueError(f"{text} names a file but nothing in it; write {text}:NAME.")
    path = Path(f"{file}.py").resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    source = path.read_bytes()
    # A name of its own, so that two files called de.py, or one called random.py, cannot stand in for each other.
    module_name = f"_hillrace_file_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if module_name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        sys.modules[module_name] = module = types.ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    names = vars(sys.modules[module_name])
    if name not in names:
        raise unknown(f"name in {path.name}:", name, [known for known in names if not known.startswith("_")])
    return names[name]
