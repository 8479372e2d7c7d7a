"""The CTMB paper's Algorithm 1, Monte Carlo EM, composed from the sweep that holds the topics fixed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..estimators.correspondence import CTMB
from ..estimators.tagged import Correspondence
from ..estimators.training import Job
from ..models.likelihood import ctmb_log_joint, visual_log_likelihood
from ..models.tokens import bag, flatten
from ..parallel import in_threads
from ..samplers import ctmb
from ..samplers.engine import batched, chain
from ..samplers.engine.plan import Plan

GIBBS_STEPS = 5  # the algorithm's N


@dataclass(eq=False)
class MonteCarloEM(CTMB):
    """It makes as many sweeps in all as collapsed Gibbs would, with the same conditionals."""

    def _learn_topics(self, definition: Correspondence, job: Job) -> dict[str, Any]:
        corpus = definition.corpus
        priors: dict[str, Any] = definition.priors
        parts = np.array_split(np.arange(len(corpus)), min(job.plan.threads, len(corpus)))
        words, tags, generators = corpus.counts, corpus.tag_counts(), job.engine.rng().spawn(len(parts))
        word_of, tag_of = flatten(words)[1], flatten(tags)[1]

        def e_step(part: int) -> dict[str, NDArray]:
            rows, rng, own_plan = parts[part], generators[part], Plan(lanes=batched.LANES)
            sampler = ctmb.Sampler(words[rows], tags[rows], self.n_topics, plan=own_plan, fixed=fixed, **priors)
            if fixed is None:
                return sampler.read(sampler.init(rng), assignments=True)
            start = sampler.state(draws[part]["word_topics"], draws[part]["tag_topics"])
            *_, state = chain.sweeps(sampler, start, rng, [True] * GIBBS_STEPS)
            return sampler.read(state, assignments=True)

        fixed: tuple[NDArray, NDArray] | None = None
        draws: list = []
        trace = []
        for _ in range(1 + (n_rounds := -(-self.n_sweeps // GIBBS_STEPS))):
            draws = list(in_threads(e_step, range(len(parts)), self.n_jobs))
            draw = {name: np.concatenate([own[name] for own in draws]) for name in draws[0]}
            by_word = bag(draw["word_topics"], word_of, self.n_topics + 1, words.shape[1]).toarray()
            by_tag = bag(draw["tag_topics"], tag_of, self.n_topics, tags.shape[1]).toarray()
            draw |= {"topic_word_counts": by_word[:-1], "background_word_counts": by_word[-1]}
            draw["topic_tag_counts"] = by_tag
            fitted = definition.estimates(draw, priors)  # the M step: Eqs. 6 to 8
            fixed = np.vstack([fitted["components_"], fitted["background_"]]), fitted["topic_tags_"]
            trace.append([ctmb_log_joint(draw, **priors), visual_log_likelihood(draw, **priors)])
        traces = dict(zip(("log_joint_", "log_likelihood_"), np.transpose(trace[1:]) / len(word_of), strict=True))
        sweeps = GIBBS_STEPS * np.arange(1, n_rounds + 1)
        return fitted | traces | {"sweeps_": sweeps, "priors_": priors}
