"""MIMIC_c^G: the Gaussian EDA whose variables form a chain, found anew in each generation.

Larrañaga and Lozano (2002), "Estimation of Distribution Algorithms".
"""

from numpy.random import Generator

from hillrace.engine.kernel import kernel
from hillrace.engine.memory import Record
from hillrace.optimizers.eda import EdaParams, declare, estimate_distributions
from hillrace.optimizers.eda_models import Structure


@kernel
def mimic(run: Record, p: EdaParams, rng: Generator) -> None:
    estimate_distributions(run, p, rng, Structure.CHAIN)


OPTIMIZER = declare("Gaussian EDA with a chain of dependencies (Larrañaga and Lozano 2002).", mimic, Structure.CHAIN)
