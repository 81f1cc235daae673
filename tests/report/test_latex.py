import shutil
import subprocess

import pytest
from synthetic import HOSTILE, fail, study

import hillrace as hr
from hillrace.report.latex import escape


def test_special_characters_are_escaped():
    assert escape("a_b & 50% $x") == r"a\_b \& 50\% \$x"
    assert escape(r"\input{x}--y") == r"\textbackslash{}input\{x\}-{}-y"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_the_tables_compile_and_print_the_names(tmp_path):
    names = [*HOSTILE, "(µ+λ)-ES Σ", "[b]", '*"q" `ą` ð 🙂']
    results = hr.Results(fail(study(names, {"a_%suite": 8}, runs=2), [0], "bad ^^5c {"))
    results.dataset.problems["data"] = " ".join(map(chr, range(0x20, 0x400)))
    results.export(tmp_path / "t.tex")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for printed in ["<script>alert(1)</script>", "b & 50% $x", "=SUM(A1)", "[b]", "[U+7B97]", "λ)-ES"]:
        assert printed in text
    assert all(f"{rank:.2f}" in text for rank in results.ranks().mean_rank)
