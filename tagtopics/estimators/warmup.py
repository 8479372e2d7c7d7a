"""What a warm-up does between its sweeps to find the posterior sooner, and to leave local modes.

It *anneals*: the priors start flat, which lets words move freely, and tighten to their true values. And now and then it
*repairs* the topics. Neither keeps the posterior, so both end before the first exact sweep.
"""

from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..archive import Content
from .definition import Priors
from .repairs import SAMPLE_TOKENS, repaired

if TYPE_CHECKING:
    from ..samplers.engine.chain import Sampler, State

FLAT = {"alpha": 2.0, "beta_visual": 0.3, "gamma": 8.0}  # where annealing starts
ANNEALED = 0.8  # of the warm-up
EVERY, MOST_CHANGES = 5, 100  # sweeps between changes of the priors, unless that would make more than this many
REPAIRS = 0.55, 0.8, 0.25, 0.4, 0.7, 0.9  # when they are tried, as shares of the warm-up; the most useful first
SWEEPS_A_REPAIR = 25  # on a large corpus one costs as much as ten sweeps, so a short warm-up makes fewer
LEAST_SWEEPS = 40  # a shorter warm-up would not recover from either


@dataclass
class Warmup:
    """For a chain whose first `n_sweeps` are approximate. Priors that are being learned are not annealed."""

    sampler: "Sampler"
    n_sweeps: int
    notes: Content  # saved with the chain
    anneal: bool = True

    def __post_init__(self) -> None:
        self._annealed: dict[int, Sampler] = {}
        # A chain on several devices has no one place that knows every word's topic.
        self._is_plain = self.n_sweeps < LEAST_SWEEPS or len(self.sampler.plan.devices) > 1
        is_large = self.sampler.counts.data.sum() > SAMPLE_TOKENS
        shares = REPAIRS[: self.n_sweeps // SWEEPS_A_REPAIR] if is_large else REPAIRS
        self._repair_times = {int(share * self.n_sweeps) for share in shares}

    def _priors(self, heat: float) -> Priors:
        """From the true priors at a heat of 0, geometrically, to the flat ones at 1."""
        counts, true = self.sampler.counts, self.sampler.priors
        per_topic = float(counts.data.sum()) / self.sampler.n_topics
        # A prior that outweighed the counts would wash the topics out.
        most = {"alpha": per_topic / counts.shape[0] / 2, "beta_visual": per_topic / counts.shape[1] / 2}
        most["gamma"] = self.sampler.n_topics * min(FLAT["alpha"], most["alpha"])  # all the topics' alphas together
        flat = {name: max(min(FLAT[name], most[name]), true[name]) for name in FLAT if name in true}
        if "gamma" in true:  # a flat background does not take a topic's place. A flatter one would leave its own empty
            flat["beta_background"] = max(per_topic / counts.shape[1], true["beta_background"])
        return {name: true[name] * (value / true[name]) ** heat for name, value in flat.items()}

    def sampler_for(self, sweep: int) -> "Sampler":
        """The sampler with that sweep's priors. It is a copy, as other chains may be using the original."""
        n_annealed = int(ANNEALED * self.n_sweeps)
        every = max(EVERY, n_annealed // MOST_CHANGES)
        step, n_steps = sweep // every, n_annealed // every
        if self._is_plain or not self.anneal or step >= n_steps:
            return self.sampler
        if step not in self._annealed:
            self._annealed = {step: copy(self.sampler)}
            self._annealed[step].set_priors(self._priors(1 - step / n_steps))
        return self._annealed[step]

    def before(self, sweep: int, state: "State", rng: np.random.Generator) -> "State":
        """The state to start that sweep from: repaired, if it is time to and a repair promises a gain."""
        if self._is_plain or self.notes.get("repaired") or sweep not in self._repair_times:
            return state
        sampler = self.sampler
        topics = repaired(sampler.counts, sampler.latents(state)["word_topics"], sampler.n_topics, sampler.priors, rng)
        if topics is not None:
            return sampler.with_topics(state, topics, rng)
        self.notes["repaired"] = sweep > self.n_sweeps / 2  # earlier, the topics may not have formed yet
        return state
