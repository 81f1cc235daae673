"""Reading tables of results that were produced elsewhere."""

import contextlib

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import EXAMPLE, study

import hillrace as hr

EXPECTED = {("DE", "f1"): 0.0015, ("PSO", "f1"): 2.5, ("DE", "f2"): 1234.5, ("PSO", "f2"): 0}
LONG = "DE,f1,0.0015\nPSO,f1,2.5\nDE,f2,1234.5\nPSO,f2,0\n"
FORMS = {
    "wide": "problem,DE,PSO\nf1,0.0015,2.5\nf2,1234.5,0\n",
    "long": "Algorithm,Function,Error\n" + LONG,
    "long, any name for the result": "solver,problem,gap\n" + LONG,
    "transposed": "method,f1,f2\nDE,0.0015,1234.5\nPSO,2.5,0\n",
    "transposed, empty corner": ",f1,f2\nDE,0.0015,1234.5\nPSO,2.5,0\n",
    "German Excel": "\ufeffTabelle 3, Fehler;;\r\n;;\r\nFUNCTION;DE;PSO\r\nf1;1,5E-03;2,5\r\n;;\r\nf2;1.234,5;0\r\n",
    "quoted commas": 'problem,DE,PSO\nf1,"1,5E-03","2,5"\nf2,"1 234,5",0\n',
    "tabs and padding": "Results\n\nproblem\t DE \tPSO\t\n f1\t0.0015 \t2.5\t\nf2\t1,234.5\t0\t\n",
    "spreads": "problem,DE,PSO\nf1,1.5e−3 ± 4e-4,2.5 (0.1)+\nf2,1.2345×10³,0.00E+00±0.00E+00 ≈\n",
    "summaries": "problem,DE,PSO,Best\nf1,0.0015,2.5,0\nf2,1234.5,0,0\nMean rank,1,2,\n+/=/-,1/0/1,,\nSource: us\n",
    "two header rows": "Function,DE,,PSO,\n,Mean,Std,Mean,Std\nf1,0.0015,9,2.5,9\nf2,1234.5,9,0,9\n",
    "spread columns": "problem,DE_mean,DE_std,PSO_mean,PSO_std\nf1,0.0015,9,2.5,9\nf2,1234.5,9,0,9\n",
    "spread rows": "F,,DE,PSO\nf1,Mean,0.0015,2.5\n,Std,9,9\nf2,Mean,1234.5,0\n,Std,9,9\n",
    "row numbers": ",problem,DE,PSO\n0,f1,0.0015,2.5\n1,f2,1234.5,0\n",
    "other case": "optimizer,problem,value\nDE,f1,0.0015\nPSO,f1,2.5\nde,f2,1234.5\nPSO,f2,0\n",
    "full width": "optimizer,problem,value\nDE,f1,０.００１５\nPSO,f1,2.5\nＤＥ,f2,1234.5\nPSO.,f2,0\n",
    "an empty column": "problem,DE,GA,PSO\nf1,0.0015,,2.5\nf2,1234.5,,0\n",
    "mean and spread under each name": "F,DE,PSO\n,Mean (Std Dev),Mean ± Std\nf1,0.0015 (1),2.5±1\nf2,1234.5 (1),0±0\n",
    "other figures": "F,DE,,,PSO,,\n,Mean Error,SR,FEs,Mean Error,SR,FEs\nf1,0.0015,9,9,2.5,9,9\nf2,1234.5,9,9,0,9,9\n",
    "facts and tests": "problem,fmin,F(x*),Bias,DE,PSO,p-value,h\nf1,0,0,0,0.0015,2.5,0.1,1\nf2,0,0,0,1234.5,0,0.1,0\n",
    "tallies": "problem,DE,PSO\nf1,0.0015,2.5\nf2,1234.5,0\n"
    + "".join(f"{name},1,2\n" for name in ["+", "-", "≈", "Better", "No. of best", "Friedman rank", "p-value", "R+"]),
    "transposed, with ranks": "method,f1,f2,Avg. rank,Wins\nDE,0.0015,1234.5,1,1\nPSO,2.5,0,1,1\n",
    "serial numbers and bounds": "S. No.,problem,Lower,Upper,DE,PSO\n1,f1,-5,5,0.0015,2.5\n2,f2,-5,5,1234.5,0\n",
    "saved twice by pandas": "Unnamed: 0,problem,DE,PSO\n0,f1,0.0015,2.5\n1,f2,1234.5,0\n",
    "dimension after optimum": "problem,Optimum,D,DE,PSO\nf1,0,30,0.0015,2.5\nf2,0,30,1234.5,0\n",
    "statistic first": "problem,mean_DE,std_DE,mean_PSO,std_PSO\nf1,0.0015,9,2.5,9\nf2,1234.5,9,0,9\n",
    "problem last": "PSO,DE,problem\n2.5,0.0015,f1\n0,1234.5,f2\n",
    "subheadings": "problem,DE,PSO\nUnimodal,,\nf1,0.0015,2.5\nMultimodal,,\nf2,1234.5,0\n",
    "copied from a PDF": "problem,DE,PSO\nf1,1.5 × 10−3,2.5\nf2,1.2345 × 10+3,0\n",
    "merged cells": "optimizer,problem,value\nDE,f1,0.0015\n,f2,1234.5\nPSO,f1,2.5\n,f2,0\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return hr.rank(tmp_path / "t.csv", **options)

    return read


def cells(results):
    return results.runs.set_index(["optimizer", "problem"]).value.to_dict()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(read, form):
    results = read(FORMS[form])
    assert cells(results) == EXPECTED and len(results.runs) == 4
    assert list(results.ranks().problems) == [2, 2] and len(results.problems) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem,a,b\nf1,1,2\n\nf2,3,oops\n", "row 4, column 'b', 'oops' is not a number"),
        ("problem,a,b\nf1,<1e-8,2\nf2,3,4\n", "row 2, column 'a'"),
        ("problem,a,b\nf1,1.2.3,2\nf2,3,4\n", "row 2, column 'a'"),
        ("problem,a,b\nf1,1.5-03,2\nf2,3,4\n", "row 2, column 'a'"),
        ("problem,a,b\nf1,<1e-8,2\nf2,<1e-8,4\n", "row 2, column 'a'"),
        ("problem;a;b\nf1;1,234;2\nf2;3;4\n", "row 2, column 'a', '1,234' may have"),
        ("problem;a;b\nf1;1.234;2,5\nf2;3;4\n", "--decimal"),
        ("problem,a,b\nf1,1,2\nf2,3,4\nf3,1,5,2\n", "Row 4 has more cells"),
        ("problem,a,b\nf1,1,5,2,5\nf2,3,5,4,5\n", "decimal comma"),
        ("f1,1,2\nf2,3,4\n", "no header"),
        ("problem,a,b\nf1,1,2\nf1,3,4\n", "Rows 2 and 3 both give"),
        ("problem,a,a\nf1,1,2\n", "2 columns are named 'a'"),
        ("a,b\n1,2\n3,4\n", "No column names the problems"),
        ("problem,D,C\nf1,4,2\nf2,9,4\nf3,8,4\n", "the dimension"),
        ("optimizer,problem,p,q\na,f1,1,2\n", "--column"),
        ("optimizer,problem,budget,error\na,f1,10,2\na,f1,99,1\n", "several budgets"),
        ("optimizer,problem,variant,error\na,f1,x,2\na,f1,y,1\n", "differ in 'variant'"),
        ("optimizer,problem,dim,error\na,f1,ten,2\n", "row 2, column 'dim'"),
        ("problem,a,b\nf1,2.0 × 102,2\nf2,3,4\n", "row 2, column 'a'"),
        ("optimizer,Sphere,Ackley,Mean\na,1,3,2\nb,2,4,3\n", "'Sphere' and 'Ackley' problems"),
        ("problem,Run 1,Run 2\nf1,1,2\n", "The columns are runs"),
        ("optimizer,problem,evals,error\na,f1,10,2\na,f1,99,1\n", "steps of one run"),
        ("problem,a best,a worst,b best,b worst\nf1,1,2,3,4\n", "none is its mean"),
        ("", "no table"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_optimizers_may_be_named_by_numbers(read):
    assert cells(read("problem,10,50\nf1,1,2\n")) == {("10", "f1"): 1, ("50", "f1"): 2}


def test_optimizers_may_be_named_like_measures(read):
    assert list(read("problem,FES,SR,better,FEs\nf1,1,2,3,4\n").ranks().optimizer) == ["FES", "SR", "better"]


def test_frames_as_pandas_leaves_them():
    long = pd.DataFrame([(*key, value) for key, value in EXPECTED.items()], columns=["who", "F", "error"])
    pivoted = long.pivot_table(index="F", columns="who", values="error", aggfunc=["mean", "max"])
    for frame in (pivoted, pivoted.swaplevel(axis=1), pivoted["mean"].reset_index().iloc[[1, 0]].set_axis([7, 3])):
        assert cells(hr.rank(frame)) == EXPECTED
    with pytest.raises(TypeError, match="path or a DataFrame, not a Series"):
        hr.rank(long.error)


def test_runs_may_be_columns(read):
    errors = read("Algorithm,Function,Run 1,Run 2,Mean\na,f1,1,3,2\nbetter,f1,2,8,5\n").errors()
    assert errors[["runs", "best", "mean"]].to_numpy().tolist() == [[2, 1, 2], [2, 2, 5]]


def test_the_user_can_settle_the_decimal_mark(read):
    for decimal, value in [(",", 1.234), (".", 1234)]:
        assert cells(read("problem;a;b\nf1;1,234;2\n", decimal=decimal))["a", "f1"] == value


@pytest.mark.parametrize("missing", ["", "-", "n/a", "NaN"])
def test_a_missing_cell_is_not_zero(read, missing):
    results = read(f"problem,a,b\nf1,2,1\nf2,{missing},1\n")
    assert list(results.ranks().mean_rank) == [1, 2] and set(results.ranks().problems) == {1}
    assert "a on f2" in " ".join(results.caveats())


def test_worked_example_in_both_directions():
    table = pd.DataFrame(EXAMPLE, [f"f{i}" for i in range(8)], list("ABCD"))
    assert list(hr.rank(table).ranks().mean_rank) == [1.375, 2.125, 2.9375, 3.5625]
    scores = hr.rank(table, higher_is_better=True)
    assert list(scores.ranks().optimizer) == list("DCBA") and scores.errors()["mean"].max() == 12
    assert scores.pairs().query("optimizer == 'D' and rival == 'A'").wins.item() == 7
    assert set(hr.rank(table, threshold=99).ranks().mean_rank) == {2.5}


def test_runs_dimensions_and_optimizers_that_differ_only_in_case(read):
    results = read("D,problem,run,SaDE,SADE\n10,f1,1,1,5\n10,f1,2,3,5\n30,f1,1,7,5\n30,f1,2,9,5\n")
    means = results.errors().set_index(["dim", "optimizer"])["mean"]
    assert dict(means) == {(10, "SaDE"): 2, (10, "SADE"): 5, (30, "SaDE"): 8, (30, "SADE"): 5}


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Table 1"], [], [None, "problem", "DE", "PSO"], [None, "f1", "1,5E-03", 2.5], [None, "f2", 1234.5, 0]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells(hr.rank(tmp_path / "t.xlsx")) == EXPECTED
    book.copy_worksheet(book.active)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="several sheets"):
        hr.rank(tmp_path / "t.xlsx")
    assert cells(hr.rank(tmp_path / "t.xlsx", sheet="Sheet")) == EXPECTED


def test_published_errors_beside_a_study():
    results = hr.Results(study("ab", {"one": 3, "two": 3}, dims=(10, 30), skill=lambda *_: 30))
    published = pd.DataFrame({"Function": ["F01", "2", "one/f3", "F9"], "a": [0, 1e-20, 0, 0], "old": [1, 1, 1, 1]})
    with pytest.raises(ValueError, match="Give the suite and dim"):
        results.beside(published)
    both = results.beside(published, suite="one", dim=10)
    ranks = both.ranks().set_index(["suite", "dim", "optimizer"]).mean_rank
    assert dict(ranks["one", 10]) == {"a": 2, "a (published)": 2, "b": 2, "old": 4}
    assert dict(ranks["two", 30]) == {"a": 1.5, "b": 1.5}
    assert "not run here" in both.caveats()[0] and "F9" in both.caveats()[-1]
    with pytest.raises(ValueError, match="must hold errors"):
        results.beside(published.assign(old=-450), suite="one", dim=10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(allow_nan=False), st.sampled_from(["{!r}", "{:.17e}", "{:.17E} ± 1"]), st.sampled_from(".,"))
def test_any_float_is_read_exactly(value, form, mark):
    table = pd.DataFrame({"problem": ["f1", "f2"], "a": [form.format(value).replace(".", mark), f"0{mark}5"]})
    assert cells(hr.rank(table))["a", "f1"] == value


PIECES = [
    "problem",
    "optimizer",
    "value",
    "dim",
    "run",
    "mean",
    "stat",
    "f1",
    "D",
    "a",
    "1",
    "2.5",
    "1,234",
    "",
    '"',
    "-",
]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5), max_size=5), st.sampled_from(",;"))
def test_fuzzed_tables_are_ranked_or_refused(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text("\n".join(separator.join(row) for row in rows))
    results = None
    with contextlib.suppress(ValueError):
        results = hr.rank(path)
    if results is not None:
        assert np.isfinite(results.ranks().mean_rank).all() and results.findings()


def test_models_are_optimizers_beside_a_column_of_problems():
    table = pd.DataFrame({"No.": [1, 2, 3, 4], "dataset": list("xxyy"), "model": list("abab"), "score": [9, 5, 8, 4]})
    results = hr.rank(table, higher_is_better=True)
    assert list(results.ranks()["optimizer"]) == ["a", "b"] and "Columns not used: No." in results.caveats()
