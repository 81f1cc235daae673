"""Options and arguments that several commands share."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

On = Annotated[
    list[str] | None,
    typer.Option(metavar="PROBLEMS", help="A suite, a problem such as soco/f4, or file.py:name. May be repeated."),
]
Budget = Annotated[
    str | None, typer.Option(metavar="N", help='Evaluations in a run, as 5000 or "1000*D". By default the suite\'s.')
]
Shifts = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with SOCO's official shift vectors.")]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="Runs at once; by default one per core. 0 keeps your code in this process."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the runs on this Dask scheduler.")]
TimeLimit = Annotated[float | None, typer.Option(metavar="SECONDS", help="A run that takes longer counts as failed.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check everything and print the plan, but do no work.")]

_CONTESTANT = re.compile(r"(?:(?P<label>[^=(]+)=)?(?P<name>.+?)(?:\((?P<options>[^()]*)\))?", re.S)


def contestant(text: str) -> tuple[str | None, Any]:
    """[LABEL=]NAME[(key=value, ...)] as a label, if any, and what `compare` takes."""
    from hillrace.optimizers.method import method

    parts = _CONTESTANT.fullmatch(text)
    if parts is None or not parts["options"]:
        return (parts["label"], parts["name"]) if parts else (None, text)
    options = {}
    for setting in parts["options"].split(","):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        if not equals:
            raise ValueError(f"In {text}, write each setting as key=value with a decimal point, not {setting!r}.")
        if key in options:
            raise ValueError(f"In {text}, {key} is set twice.")
        options[key] = _value(value)
    return parts["label"], method(parts["name"], **options)


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return float(text) if re.fullmatch(r"-?\.\d+", text) else text
