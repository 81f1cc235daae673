"""RECEDA: the Gaussian EDA with a full covariance matrix.

As used by Gallagher and Yuan (2006), "A general-purpose tunable landscape generator".
"""

from numpy.random import Generator

from hillrace.engine.kernel import kernel
from hillrace.engine.memory import Record
from hillrace.optimizers.eda import EdaParams, declare, estimate_distributions
from hillrace.optimizers.eda_models import Structure


@kernel
def receda(run: Record, p: EdaParams, rng: Generator) -> None:
    estimate_distributions(run, p, rng, Structure.FULL)


OPTIMIZER = declare("Gaussian EDA with a full covariance (Gallagher and Yuan 2006).", receda, Structure.FULL)
