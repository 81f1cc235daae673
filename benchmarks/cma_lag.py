"""What decomposing CMA-ES's covariance less often costs in evaluations and saves in time, on a rotated ellipsoid.

Run from the repository's root: python benchmarks/cma_lag.py
"""

import time

import numpy as np

import hillrace as hr

for dim, runs in {10: 200, 50: 10}.items():
    problem = hr.problem("cec2005/f3", dim=dim)
    hr.minimize(problem, method="ipop-cma-es", budget=1)
    for lag in (0.1, 0.5, 1, 2, 4):
        method, start = hr.method("ipop-cma-es", lag=lag), time.process_time()
        costs = [hr.minimize(problem, method=method, seed=seed, target=1e-8).nfev for seed in range(runs)]
        each = (time.process_time() - start) / sum(costs) * 1e6
        print(f"D = {dim}, lag = {lag}: {np.mean(costs):,.0f} evaluations to reach 1e-8, {each:.2f} µs each")
