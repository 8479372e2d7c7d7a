"""NumPyro's own inference as a second opinion."""

import time
from collections.abc import Callable
from functools import cache

import jax
import numpy as np
from numpyro.contrib.funsor import config_enumerate
from numpyro.infer import MCMC, NUTS, DiscreteHMCGibbs, Predictive

from ..samplers.engine.chain import GENERATOR
from .calibration import autocorrelation_time
from .factored import OfFactors
from .results import Result, Study, from_scores
from .specifications import Latents, Problem, Specification, pick, simulated
from .statistics import batch_means, two_sample
from .subjects import Builtin, Schedule, Subject

WARMUP = 200
DRAWS = 6000  # enough for a wrong V beta to stand out by six standard errors


@cache
def _numpyro(specification: Specification, n_draws: int) -> tuple[Problem, str, Callable[[int], Latents]]:
    """A small corpus, and NumPyro's sampler for it. It is compiled first, so that it can be timed."""
    rng = np.random.default_rng(0)
    if isinstance(specification, OfFactors):
        problem = specification.mild(specification.filled(6, 4, 2, hold_parameters=False))
        start = pick(Builtin().quickest().run(specification, problem, rng, Schedule(0, 1)), 0)
    else:
        shape, simulate = simulated(specification, 6, 6)
        problem = specification.observing(shape, start := pick(simulate(rng, 1), 0))
    sites = specification.sites(problem)
    marginal = not (specification.tagged or specification.labelled or specification.linked or problem.get("factors"))
    model = config_enumerate(specification.function) if marginal else specification.function
    nuts = NUTS(model, max_tree_depth=6)

    def run(key: jax.Array) -> Latents:
        kernel = nuts if marginal else DiscreteHMCGibbs(nuts)
        mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=n_draws, progress_bar=False)
        # Left to itself it may start, and stay, where a user's factor is impossible.
        mcmc.run(key, init_params=None if marginal else {name: start[name] for name in sites.discrete}, **problem)
        draws = mcmc.get_samples()
        if marginal:
            draws = Predictive(model, draws, infer_discrete=True)(jax.random.fold_in(key, 1), **problem)
        return pick(draws, slice(None), sites.latent)

    compiled = jax.jit(run).lower(jax.random.key(0, impl=GENERATOR)).compile()
    method = "NUTS with enumeration" if marginal else "DiscreteHMCGibbs"
    return problem, method, lambda seed: jax.tree.map(np.asarray, compiled(jax.random.key(seed, impl=GENERATOR)))


def reference(specification: Specification, subject: Subject, study: Study) -> Result:
    """Both samplers must give the same posterior means. Also compares their effective draws a second."""
    n_draws = study.times(DRAWS)
    problem, method, theirs = _numpyro(specification, n_draws)
    subject = subject.quickest()
    subject.run(specification, problem, study.rng, Schedule(1, 1))  # compiles
    found, rates = [], []
    for run in (
        lambda: subject.run(specification, problem, study.rng, Schedule(WARMUP, n_draws)),
        lambda: theirs(int(study.rng.integers(1 << 31))),
    ):
        start = time.perf_counter()
        latents = run()
        seconds = time.perf_counter() - start
        found.append(series := specification.summaries(problem, latents))
        rates.append(n_draws / max(1, *map(autocorrelation_time, series.values())) / seconds)
    scores = {name: two_sample(*(batch_means(series[name].astype(float)) for series in found)) for name in found[0]}
    note = f"{rates[0] / rates[1]:.2g}x the effective draws a second of {method}"
    return from_scores("numpyro", scores, study.false_alarm, note)
