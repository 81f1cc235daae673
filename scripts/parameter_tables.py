"""Rewrite the parameter tables under docs/ from the optimizers' declarations: python scripts/parameter_tables.py

A table stands between the lines `<!-- parameters: NAME -->` and `<!-- end -->`. Optimizers with the same
declarations can share one, as in `<!-- parameters: receda umda -->`.
"""

import re
from pathlib import Path

from hillrace.optimizers.describe import parameter_rows

PAGES = sorted((Path(__file__).parents[1] / "docs").rglob("*.md"))
TABLE = re.compile(r"<!-- parameters: (?P<names>[^>]+) -->\n.*?<!-- end -->", re.DOTALL)


def table(names):
    rows, *others = map(parameter_rows, names.split())
    if any(other != rows for other in others):
        raise ValueError(f"{names} cannot share a table, because their parameters differ.")
    header, *body = rows
    lines = [header, ["---"] * len(header)]
    lines += [[f"`{name}`", *(re.sub(r"([|*_<])", r"\\\1", cell) for cell in cells)] for name, *cells in body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def refreshed(text):
    return TABLE.sub(lambda found: f"<!-- parameters: {found['names']} -->\n{table(found['names'])}<!-- end -->", text)


if __name__ == "__main__":
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if (new := refreshed(text)) != text:
            page.write_text(new, encoding="utf-8")
            print(f"Updated {page}")
