"""Running an irace project from its scenario file."""

import functools
import json
import shlex
import sys
from pathlib import Path

from hillrace.analysis.wording import count, printable
from hillrace.cli.tuning_output import print_elites, write_result
from hillrace.engine.checks import whole_number
from hillrace.engine.watchdog import guard
from hillrace.tuning.batches import Batches
from hillrace.tuning.dimension import Config
from hillrace.tuning.irace.parameters import command_line
from hillrace.tuning.irace.runner import digest, words
from hillrace.tuning.irace.scenario import Scenario, read_scenario
from hillrace.tuning.iterated import check_trials, describe_schedule, iterated_race, least_trials
from hillrace.tuning.journal import open_journal
from hillrace.tuning.ledger import Trial
from hillrace.tuning.result import TuningResult

_FAILURES_SHOWN = 5


def run_scenario(
    path: str | Path,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    seed: int | None = None,
    dry_run: bool = False,
    trials: int | None = None,
    procedure: str = "default",
) -> TuningResult | None:
    """Tune as the scenario says, except where an argument is given; print the elites and write the results to `out`."""
    scenario = read_scenario(Path(path), procedure)
    space, settings, values = scenario.space, scenario.settings, scenario.values
    if trials is None:
        trials = values.get("maxExperiments") or max(values["minExperiments"], least_trials(space, settings))
    check_trials(space, trials, settings, len(scenario.instances))
    workers = whole_number("workers", (values.get("parallel") or 1) if workers is None else workers, 1, 1024)
    # irace would draw a seed at random, but only a repeatable tuning can resume.
    seed = values.get("seed", 0) % 2**32 if seed is None else whole_number("seed", seed, 0)
    scenario.runner.check()
    print(f"# {count(len(scenario.instances), 'training instance')}, seed {seed}, {count(workers, 'worker')}.")
    if dry_run:
        print(describe_schedule(space, trials, settings, len(scenario.instances)))
        print(f"Each run is: {printable(shlex.join(_command(scenario, Trial({}, 1, 0, 1234567))))} PARAMETERS")
        return None

    out = Path(path).parent / "hillrace-tuning" if out is None else Path(out)
    result = _tune(scenario, out / "journal.txt", trials, seed, workers)
    print(f"# Wrote {', '.join(file.name for file in write_result(result, space, out))} to {printable(out)}.")
    print_elites(result, space)
    return result


def _tune(scenario: Scenario, journal_path: Path, trials: int, seed: int, workers: int) -> TuningResult:
    failures = 0

    def show_failure(reason: str) -> None:
        nonlocal failures
        failures += 1
        if failures <= _FAILURES_SHOWN:
            print(*map(printable, reason.splitlines()), sep="\n", file=sys.stderr)
        if failures == _FAILURES_SHOWN:
            print("Further failures are counted, but not shown.", file=sys.stderr)

    def show_race(race: int, spent: int, leader: Config) -> None:
        print(printable(f"# Race {race}: {spent}/{trials} trials; best {command_line(scenario.space, leader)}"))
        sys.stdout.flush()

    identity = functools.partial(_identity, scenario)
    with (
        open_journal(journal_path, identity, scenario.instances, scenario.test_instances) as journal,
        guard() as watchdog,
    ):

        def measure(trial: Trial) -> float:
            return scenario.runner.cost(_command(scenario, trial), watchdog)

        with Batches(measure, workers, journal, show_failure) as batches:
            result = iterated_race(
                scenario.space,
                batches,
                len(scenario.instances),
                trials=trials,
                seed=seed,
                settings=scenario.settings,
                initial=scenario.initial,
                n_test_instances=len(scenario.test_instances),
                on_race=show_race,
            )
    if batches.replayed:
        print(f"# {count(batches.replayed, 'run')} came from {printable(journal_path)}, and were not repeated.")
    return result


def _command(scenario: Scenario, trial: Trial) -> list[str]:
    test_index = trial.instance - len(scenario.instances)
    if test_index < 0:
        instance_id, instance = str(trial.instance + 1), scenario.instances[trial.instance]
    else:
        instance_id, instance = f"{test_index + 1}t", scenario.test_instances[test_index]
    switches = command_line(scenario.space, trial.config)
    return scenario.runner.command(trial.config_id, instance_id, trial.seed, instance, switches)


def _identity(scenario: Scenario, instances: list[str]) -> str:
    """All that decides the cost of a run on these instances, apart from the trial, as far as can be seen from here."""
    files = scenario.runner.files_among([word for instance in instances for word in words(instance)])
    parts = [
        sorted(item for item in scenario.values.items() if item[0].startswith(("target", "execDir", "digits"))),
        [(name, dimension.switch) for name, dimension in scenario.space.dimensions.items()],
        instances,
        [digest(file) for file in dict.fromkeys(files)],
        scenario.runner.fingerprint(),
    ]
    return json.dumps(parts)
