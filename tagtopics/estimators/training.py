"""The one loop that every fit's chains run in: it sweeps, learns priors, shows progress and keeps a checkpoint."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..archive import compact
from ..corpus import Corpus
from ..parallel import n_threads
from . import priors
from .checkpoint import Checkpoint

BLOCK_TOKENS = 20_000  # with fewer in a thread's turn, it would spend its time being woken
PRIORS_EVERY = 10  # warm-up sweeps


def fit_threads(corpus: Corpus, n_jobs: int | None) -> int:
    return int(np.clip(np.sqrt(corpus.lengths.sum() / BLOCK_TOKENS), 1, min(n_threads(n_jobs), 64)))


def exact_flags(n_sweeps: int) -> list[bool]:
    """The last quarter of a fit's sweeps are exact, and only they contribute to its result."""
    return [sweep >= n_sweeps * 3 // 4 for sweep in range(n_sweeps)]


@dataclass
class Stage:
    """One chain of a fit. Its `notes` are whatever the fit gathers on the way, and are saved with the state."""

    advance: Callable[[float], None]
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    name: str = ""
    learn_priors: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def run(
        self,
        sampler: Any,
        start: Callable[[], Any],
        rng: np.random.Generator,
        exact: Sequence[bool],
        observe: Callable[[int, Any], Any] = lambda sweep, state: state,
    ) -> Any:
        """The state after a sweep for each flag. `observe` sees each state, and returns the one to go on from."""
        from ..samplers import chain, processes

        done = 0
        if earlier := self.checkpoint.stages.get(self.name):
            done, rng.bit_generator.state, self.notes = (
                earlier["done"],
                earlier["generator"],
                deepcopy(earlier["notes"]),
            )
        if "priors" in self.notes:
            sampler.set_priors(self.notes["priors"])
        state = sampler.state(**earlier["latents"]) if earlier else start()
        self.advance(done)

        def progress() -> dict[str, Any]:
            draw = sampler.read(state, assignments=True)
            latents = {name: compact(draw[name]) for name in ("word_topics", "tag_topics") if name in draw}
            latents |= {"eta": draw["eta"]} if "eta" in draw else {}
            return {
                "done": done,
                "generator": rng.bit_generator.state,
                "latents": latents,
                "notes": deepcopy(self.notes),
            }

        while done < len(exact):
            state = observe(done, chain.sweep(sampler, state, rng, exact[done]))
            if self.learn_priors and not exact[done] and (done + 1) % PRIORS_EVERY == 0:
                gather = processes.Team(sampler.plan.devices).values
                self.notes["priors"] = priors.learned(sampler.read(state), sampler.priors, gather)
                sampler.set_priors(self.notes["priors"])
            done += 1
            self.checkpoint.offer(self.name, progress, finished=done == len(exact))
            self.advance(1)
        return state
