import numpy as np
from synthetic import fail, from_errors, study, tuned

from hillrace.api.results import Results


def told(dataset):
    return " ".join(Results(dataset).findings())


def test_the_leader_and_its_rivals():
    text = told(from_errors([(1, 2, 3), (2, 1, 3)] * 4 + [(1, 2, 3)] * 2))
    assert "A leads with a mean rank of 1.40 over 10 problems" in text
    assert "B cannot be told from the leader, while C is significantly worse" in text


def test_a_pairwise_difference_that_ranks_miss_is_mentioned():
    assert "Head to head, A does beat B" in told(from_errors([(1, 2 + i, 50, 60, 70) for i in range(10)]))


def test_a_reversal_between_suites_is_claimed_only_if_significant():
    def skill(name, suite, setting):
        return 9 if (name == "a") == (suite == "one") else 1

    text = told(study("ab", {"one": 9, "two": 9}, dims=(2, 5, 9), runs=1, skill=skill))
    assert "a leads 3 of 6 rankings: every one on one" in text
    assert "The leader depends on the suite: a leads on one (D = 2) but b on two (D = 2)" in text
    assert "does not change with the dimension" in text
    text = told(study("ab", {"one": 3, "two": 3}, runs=1, skill=skill))
    assert "the reversal is not significant" in text and "too few" in text


def test_tuning_and_kinds_of_problem():
    text = told(tuned())
    assert "On unseen problems, tuning helped significantly in 0 of 1 case and hurt in 1" in text
    assert "training problems, tuning helped significantly in 1 of 1 case" in text
    dataset = from_errors([(2, 1) if f % 4 == 1 else (1, 2) for f in range(1, 29)])
    assert "on the 7 separable problems of one (D = 10), B is significantly ahead of A" in told(dataset)


def test_a_quick_starter_changes_the_leader_at_a_small_budget():
    dataset = study("ab", runs=1, skill=lambda name, *_: 9 if name == "a" else 1)
    for trace in dataset.runs.trace[dataset.runs.optimizer == "b"]:
        trace[:, 1] = trace[-1, 1]
    for trace in dataset.runs.trace[dataset.runs.optimizer == "a"]:
        trace[:-1, 1] = 1e9
    assert "after 1,000 evaluations on one (D = 10), b is ahead of a, significantly so" in told(dataset)


def test_one_problem_is_judged_by_its_runs():
    def skill(name, *_):
        return 9 if name == "a" else 1

    assert "Run by run, b is significantly worse" in told(study("ab", {"one": 1}, runs=10, skill=skill))
    assert "b cannot be told from the leader" in told(study("ab", {"one": 1}, runs=3, skill=skill))
    assert "allow no test" in told(study("ab", {"one": 1}, runs=1, skill=skill))


def test_nothing_is_claimed_for_ties_or_a_lone_optimizer():
    assert "the 3 optimizers tie" in told(from_errors(np.ones((9, 3))))
    assert "a is alone" in told(study("a")) and "significant" not in told(study("a"))


def test_an_optimizer_that_always_failed_is_not_called_close():
    text = told(fail(study("ab", {"one": 1}, runs=3), [3, 4, 5]))
    assert "Every run of b failed." in text and "cannot be told" not in text


def test_no_lead_is_claimed_within_a_first_population():
    assert "leads at a tenth of the budget" in told(study("ab", skill=lambda name, *_: 60 if name == "a" else 1))
