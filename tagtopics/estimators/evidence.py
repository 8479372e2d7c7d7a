"""log p(data), by annealed importance sampling in both directions along an `annealing.Path`.

A forward run starts from the prior, and its weight is an unbiased estimate of p(data) (Neal, 2001). A reverse run
starts from the posterior, and one over its weight is an unbiased estimate of 1 / p(data). In logs the first is too low
and the second too high, so the truth lies between them (Grosse, Ghahramani and Adams, 2015).
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import log_expit, softmax

from ..errors import InputError, check_number
from ..parallel import in_threads, n_threads
from ..progress import Advance, counter
from ..samplers.engine import chain
from .annealing import Path, path
from .definition import Definition, Draw
from .engine import Engine

STEPS = 200, 1000  # by default there is one for every two tokens, within these limits
SWEEPS = 4  # at each step
SETTLING = 0.1  # sweeps at the posterior before a reverse run, as a share of the run's own
STARTS = 1000  # draws from the prior that a run may take to find one at which the data is possible
RESAMPLES = 200


class Run(NamedTuple):
    log_weight: float
    last: Draw  # the latents
    n_starts: int = 1


class Sandwich(NamedTuple):
    """The runs' log weights, which are given that the data is possible at the start; and the chance of that."""

    forward: NDArray
    reverse: NDArray
    n_starts: NDArray  # by forward run

    @property
    def bounds(self) -> tuple[float, float]:
        """The forward estimate of log p(data), which is too low on average, and the reverse one, which is too high."""
        possible = -np.log(self.n_starts.mean())
        return float(possible + _log_mean_exp(self.forward)), float(possible - _log_mean_exp(-self.reverse))

    @property
    def value(self) -> float:
        """Bennett's acceptance ratio, which pools both directions. If they do not overlap, it is about halfway."""

        def imbalance(value: float) -> float:
            return _log_mean_exp(log_expit(self.forward - value)) - _log_mean_exp(log_expit(value - self.reverse))

        weights = np.concatenate([self.forward, self.reverse])
        return float(brentq(imbalance, weights.min() - 1, weights.max() + 1) - np.log(self.n_starts.mean()))

    def standard_error(self, rng: np.random.Generator) -> float:
        """The bootstrap's, with half the gap between `bounds`: runs that are too short can agree and be off."""
        values = [Sandwich(*(rng.choice(runs, len(runs)) for runs in self)).value for _ in range(RESAMPLES)]
        low, high = self.bounds
        return float(np.hypot(np.std(values) * np.sqrt(len(self.forward) / (len(self.forward) - 1)), (high - low) / 2))


def _log_mean_exp(values: NDArray) -> float:
    return np.logaddexp.reduce(values) - np.log(len(values))


def _stacked(route: Path, states: list[chain.State]) -> Draw:
    draws = [route.read(state) for state in states]
    return {name: np.array([draw[name] for draw in draws]) for name in draws[0]}


def _walk(
    route: Path, places: NDArray, states: list[chain.State], rngs: list[np.random.Generator], advance: Advance
) -> tuple[NDArray, list[chain.State]]:
    """Take states from the first place to the last. Returns the sum of the changes in each one's log density."""
    total, keys = np.zeros(len(states)), [chain.new_key(rng, route.sampler.plan) for rng in rngs]
    for step, (old, new) in enumerate(pairwise(places)):
        draws = _stacked(route, states)
        total += route.log_likelihood(draws, new) + route.log_prior(draws, new)
        total -= route.log_likelihood(draws, old) + route.log_prior(draws, old)
        sampler, sweeps = route.sampler_at(new), range(step * SWEEPS, (step + 1) * SWEEPS)
        states = [chain.repeat(sampler, state, key, sweeps) for state, key in zip(states, keys, strict=True)]
        advance(len(states))
    return total, states


def _possible_start(route: Path, place: float, rng: np.random.Generator) -> tuple[chain.State, float, int]:
    """A draw from the prior, the data's log likelihood there, and how many draws it took to find a finite one."""
    for n_starts in range(1, STARTS + 1):
        state = route.from_prior(place, rng)
        if (log_likelihood := float(route.log_likelihood(route.read(state), place))) != -np.inf:
            return state, log_likelihood, n_starts
    raise InputError(
        f"The links or factors were impossible at each of {STARTS:,} draws from the prior, so annealing cannot start. "
        "Use fewer topics, or hold images out with tagtopics.compare."
    )


def _forward(route: Path, places: NDArray, rngs: list[np.random.Generator], advance: Advance) -> list[Run]:
    states, first, n_starts = zip(*(_possible_start(route, places[0], rng) for rng in rngs), strict=True)
    rise, last = _walk(route, places, list(states), rngs, advance)
    return list(map(Run, first + rise, map(route.sampler.latents, last), n_starts, strict=True))


def _reverse(
    route: Path, places: NDArray, starts: list[Draw], rngs: list[np.random.Generator], advance: Advance
) -> list[Run]:
    sampler, settling = route.sampler_at(1), range(int(SETTLING * SWEEPS * len(places)))
    states = [
        chain.repeat(sampler, sampler.state(**start), chain.new_key(rng, sampler.plan), settling)
        for start, rng in zip(starts, rngs, strict=True)
    ]
    fall, last = _walk(route, places[::-1], states, rngs, advance)
    return [Run(weight, {}) for weight in route.log_likelihood(_stacked(route, last), places[0]) - fall]


def anneal(
    definition: Definition, engine: Engine, steps: int | None = None, runs: int = 8, start: Draw | None = None
) -> Sandwich:
    """Make the runs. Reverse ones start where forward ones ended, picked by weight; or else from `start`.

    For simulated data, the topics that generated it are an exact draw from the posterior, and so a perfect `start`.
    """
    corpus = definition.corpus
    steps = int(np.clip(corpus.lengths.sum() // 2, *STEPS)) if steps is None else steps
    check_number("steps", steps, 2, 10**7, whole=True)
    check_number("runs", runs, 2, 1000, whole=True)
    plan, places = engine.plan()._replace(threads=1), np.arange(1, steps + 1) / steps
    teams = np.array_split(np.arange(runs), 1 if len(plan.devices) > 1 else min(n_threads(engine.n_jobs), runs))
    routes, rngs = [path(definition, plan) for _ in teams], [engine.rng(7, run) for run in range(runs)]

    def in_teams(work: Callable[[Path, NDArray], list[Run]]) -> list[Run]:
        each = in_threads(lambda team: work(routes[team], teams[team]), range(len(teams)), len(teams))
        found = [run for of_team in each for run in of_team]
        if not np.isfinite([run.log_weight for run in found]).all():
            raise InputError(
                "A factor is NaN or infinite at some draws. Look in it for a division by 0, or a log of 0."
            )
        return found

    with counter("Annealing", 2 * runs * (steps - 1)) as advance:
        ahead = in_teams(lambda route, team: _forward(route, places, [rngs[run] for run in team], advance))
        weights = np.array([run.log_weight for run in ahead])
        starts = [start or ahead[run].last for run in engine.rng(8).choice(runs, runs, p=softmax(weights))]
        back = in_teams(
            lambda route, team: _reverse(route, places, [starts[r] for r in team], [rngs[r] for r in team], advance)
        )
    return Sandwich(weights, np.array([run.log_weight for run in back]), np.array([run.n_starts for run in ahead]))
