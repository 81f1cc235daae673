"""Settings written into an optimizer's name, as in "mos(p=30, f=0.7)". Labels have the same form."""

import re
import tomllib
from typing import Any

_WITH_SETTINGS = re.compile(r"(?P<name>.+)\((?P<settings>[^()]+)\)\s*", re.S)


def split_settings(text: str) -> tuple[str, dict[str, Any]]:
    parts = _WITH_SETTINGS.fullmatch(text)
    if parts is None:
        return text, {}
    settings: dict[str, Any] = {}
    for setting in parts["settings"].split(","):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        if not equals:
            hint = " Numbers take a decimal point." if settings and key.isdigit() else ""
            raise ValueError(f"In {text}, write each setting as key=value, not {setting!r}.{hint}")
        if key in settings:
            raise ValueError(f"In {text}, {key} is set twice.")
        settings[key] = _value(value)
    return parts["name"].strip(), settings


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return float(text) if re.fullmatch(r"[-+]?(\.\d+|\d+\.)([eE][-+]?\d+)?", text) else text
