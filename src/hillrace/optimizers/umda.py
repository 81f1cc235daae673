"""UMDA_c^G: the Gaussian EDA whose variables are independent.

Larrañaga and Lozano (2002), "Estimation of Distribution Algorithms".
"""

from numpy.random import Generator

from hillrace.engine.kernel import kernel
from hillrace.engine.memory import Record
from hillrace.optimizers.eda import EdaParams, declare, estimate_distributions
from hillrace.optimizers.eda_models import Structure


@kernel
def umda(run: Record, p: EdaParams, rng: Generator) -> None:
    estimate_distributions(run, p, rng, Structure.INDEPENDENT)


OPTIMIZER = declare("Gaussian EDA with independent variables (Larrañaga and Lozano 2002).", umda, Structure.INDEPENDENT)
