"""Timing contenders in turns, so that a machine's drift hits all of them alike."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

# Takes a seed; returns the evaluations that it really made, and the error that it reached or None.
Contender = Callable[[int], tuple[int, float | None]]


class Row(NamedTuple):
    title: str
    target: float
    ours: Contender
    peers: dict[str, Contender]


HEADER = "| Work | Ours, µs | Fastest peer, µs | Ratio (range) | Target | Median errors |\n|---|---|---|---|---|---|"


def measure(row: Row, rounds: int) -> str:
    """A line of the table: CPU time per evaluation, and the ratio to the fastest peer within each round."""
    contenders = {"ours": row.ours, **row.peers}
    row.ours(rounds)  # compile
    times, errors = {name: [] for name in contenders}, {name: [] for name in contenders}
    for seed in range(1, rounds + 1):
        for name, contender in contenders.items():
            started = time.process_time()
            evaluations, error = contender(seed)
            times[name].append((time.process_time() - started) / evaluations * 1e6)
            errors[name] += [] if error is None else [error]
    median = {name: statistics.median(values) for name, values in times.items()}
    fastest = min(row.peers, key=median.get)
    ratios = [theirs / ours for theirs, ours in zip(times[fastest], times["ours"], strict=True)]
    ratio = statistics.median(ratios)
    quality = ", ".join(f"{name} {statistics.median(values):.2g}" for name, values in errors.items() if values)
    return (
        f"| {row.title} | {median['ours']:.3g} | {fastest} {median[fastest]:,.{3 if median[fastest] < 10 else 0}f} "
        f"| **{ratio:.3g}** ({min(ratios):.3g}–{max(ratios):.3g}) "
        f"| {row.target:g}{'' if ratio >= row.target else ', missed'} | {quality} |"
    )
