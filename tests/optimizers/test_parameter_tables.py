import runpy
from pathlib import Path

import pytest

import hillrace as hr
from hillrace.optimizers.describe import parameter_rows

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "parameter_tables.py"))
TEXTS = {page.name: page.read_text(encoding="utf-8") for page in SCRIPT["PAGES"]}


def test_the_tables_in_the_docs_are_current():
    stale = [page for page, text in TEXTS.items() if SCRIPT["refreshed"](text) != text]
    assert not stale, "Run: python scripts/parameter_tables.py"


@pytest.mark.parametrize("name", [name for name in hr.methods() if name != "random-search"])
def test_each_optimizer_has_a_table(name):
    listed = " ".join(names for text in TEXTS.values() for names in SCRIPT["TABLE"].findall(text)).split()
    assert name in listed, f"Put '<!-- parameters: {name} -->' and '<!-- end -->' on two lines of its page."


def test_rows_hold_the_ranges_and_presets_as_published():
    header, *rows = parameter_rows("ma-lsch-cma")
    assert header[3:] == ["Tuned over", "Default", "tcec", "tsoco"]
    assert [rows[0][0], *rows[0][2:]] == ["p", "4 to 10000, whole", "30 to 120", "60", "86", "66"]
    assert rows[-1][3] == "–"
