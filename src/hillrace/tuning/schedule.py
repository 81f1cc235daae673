"""How a budget of trials is shared among races, and how many configurations each can afford.

López-Ibáñez, Dubois-Lacoste, Pérez Cáceres, Birattari and Stützle, "The irace package: iterated racing for automatic
algorithm configuration" (Operations Research Perspectives 3, 2016), as irace 4 applies it.
"""

import math
from typing import NamedTuple

from hillrace.tuning.settings import RaceSettings

MOST_CONFIGURATIONS = 1024


class Plan(NamedTuple):
    budget: int
    size: int  # configurations, elites included


class Schedule:
    """Plans one race after another, for a space with `d` free parameters."""

    def __init__(self, d: int, settings: RaceSettings) -> None:
        self.settings = settings
        self.races = settings.races or int(2 + math.log2(d))
        self.min_survivors = settings.min_survivors or int(2 + math.log2(d))
        self.mu = max(settings.mu, settings.F)
        self.new_rows = settings.new_instances * settings.block_size
        self.number = 0  # of the race last planned

    def least_trials(self) -> int:
        """The smallest budget with which every planned race has more candidates than it may keep."""
        E, Tn, races = self.settings.E, self.new_rows, self.races
        if not self.settings.elitist:
            rows = self.mu + 5 * E
        elif races <= 5:
            rows = self.mu + E + (races - 1) * max(E, Tn)
        else:
            rows = self.mu + E + (races - 5) * Tn + 5 * max(E, Tn)
        return (self.min_survivors + 1) * races * rows

    def next(self, remaining: int, elites: int, old_rows: int) -> Plan | None:
        """The next race, or None when no further race is worth running."""
        settings = self.settings
        while remaining > 0:
            self.number += 1
            if self.number > self.races and settings.races:
                return None
            self.races = max(self.races, self.number)
            budget = min(remaining, settings.trials_per_race or remaining // (self.races - self.number + 1))
            size = min(self._size(budget, elites, old_rows), MOST_CONFIGURATIONS)
            if settings.configurations and settings.configurations > size:
                if budget < remaining and not settings.trials_per_race:
                    continue
                return None
            size = settings.configurations or size
            rows_per_elite = min(self.new_rows, self.mu) if settings.elitist else self.mu
            affordable = (size - elites) * self.mu + elites * rows_per_elite <= budget
            return Plan(budget, size) if affordable and size > max(self.min_survivors, elites) else None
        return None

    def _size(self, budget: int, elites: int, old_rows: int) -> int:
        E = self.settings.E
        expected_rows = self.mu + E * min(5, self.number)
        if not (self.settings.elitist and elites):
            return budget // expected_rows

        def size(rows: int) -> int:
            return (budget + elites * old_rows) // max(rows, math.ceil((old_rows + self.new_rows) / E) * E)

        if size(expected_rows) <= self.min_survivors:
            self.new_rows = 0
        return size(expected_rows) if size(expected_rows) > self.min_survivors else size(1 + E)
