"""A path of models from one that can be drawn from exactly to the real one, which the fast kernel samples throughout.

A very large beta makes every topic uniform, so the words say nothing of their topics and those follow the prior.
Along the path beta falls to its true value, and labels, links and a user's factors come in. alpha and gamma fall with
it: a sparse prior would tie each image to topics of its own before those mean anything. `place` runs from 0 to 1.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InputError
from ..models import likelihood
from ..samplers import custom, rtm
from ..samplers.engine.chain import Sampler, State
from ..samplers.engine.plan import Plan
from .definition import Definition, Draw, Priors
from .factored import Factored
from .linked import Relational
from .quantities import dirichlet, topic_prior
from .tagged import Correspondence

FACTOR_EXPONENT = 3  # a factor's power is place ** this: a little of a sharp factor already changes much


def _typical_count(counts: sparse.csr_array, n_topics: int) -> float:
    """How often a token's word is in one topic. A prior matters once it has come down to about this."""
    totals = counts.sum(0).astype(float)
    return max(totals @ totals / max(totals.sum(), 1) / n_topics, 1)


def _tokens(counts: NDArray, rng: np.random.Generator) -> NDArray:
    """Topics in corpus order, shuffled within each image, from images x topics."""
    images, topics = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
    return topics[np.lexsort([rng.random(len(images)), images])]


class Path:
    """The path of CTMB, CorrLDA or LDA, with one sampler that is moved along it."""

    def __init__(self, definition: Definition, plan: Plan) -> None:
        self.definition, self.sampler = definition, definition.sampler(plan)
        self.final, corpus, n_topics = dict(self.sampler.priors), definition.corpus, self.sampler.n_topics
        self.tags = corpus.tag_counts()
        of_words = _typical_count(corpus.counts, n_topics)
        self.scales = {"beta_visual": of_words, "beta_background": of_words}
        self.scales["beta_tag"] = _typical_count(self.tags, n_topics)
        self.scales["alpha"] = max(corpus.lengths.mean() / n_topics, 1)
        self.scales["gamma"] = n_topics * self.scales["alpha"]  # the kernel's proposals are best at gamma = T alpha

    def priors(self, place: float) -> Priors:
        """1 / prior rises from 0: evenly at first, and geometrically once the prior is below its scale."""

        def raised(prior: float, scale: float) -> float:
            return float(scale / np.expm1(place * np.log1p(scale / prior)))

        return {name: raised(x, self.scales[name]) for name, x in self.final.items()}

    def sampler_at(self, place: float) -> Sampler:
        self.sampler.set_priors(self.priors(place))
        return self.sampler

    def read(self, state: State) -> Draw:
        return self.sampler.read(state)

    def log_prior(self, draw: Draw, place: float) -> NDArray:
        """The part of the topics' log prior that changes along the path."""
        n, priors = draw["image_topic_counts"], self.priors(place)
        total = likelihood.polya(n, topic_prior(self.definition, priors))
        if "gamma" in priors:
            total = total + likelihood.polya(
                np.stack([n.sum(-1), draw["image_background_counts"]], -1), priors["gamma"]
            )
        return total

    def log_likelihood(self, draw: Draw, place: float) -> NDArray:
        """The log probability of all the data, given the topics and any parameters."""
        priors = self.priors(place)
        of_tags = likelihood.polya(draw["topic_tag_counts"], priors["beta_tag"]) if "topic_tag_counts" in draw else 0
        return likelihood.visual_log_likelihood(draw, **priors) + of_tags + self._log_factors(draw, place)

    def from_prior(self, place: float, rng: np.random.Generator) -> State:
        """An exact draw of the latent variables, given no data."""
        priors, lengths, n_topics = self.priors(place), self.definition.corpus.lengths, self.sampler.n_topics
        alpha = np.broadcast_to(topic_prior(self.definition, priors), (len(lengths), n_topics))
        mixture = dirichlet(rng, alpha)
        if "gamma" in priors:
            switch = dirichlet(rng, np.full((len(lengths), 2), priors["gamma"]))
            foreground, background = np.hsplit(switch, 2)
            mixture = np.hstack([mixture * foreground, background])
        counts = rng.multinomial(lengths, mixture)
        latents = {"word_topics": _tokens(counts, rng)}
        if "beta_tag" in priors and self.tags.nnz:
            n = counts[:, :n_topics]
            choice = likelihood.proportions(np.where(n.any(1, keepdims=True), n, 1))
            latents["tag_topics"] = _tokens(rng.multinomial(self.tags.sum(1), choice), rng)
        return self.sampler.state(**latents, **self._parameters(rng))

    def _log_factors(self, draw: Draw, place: float) -> NDArray | float:
        return 0

    def _parameters(self, rng: np.random.Generator) -> Draw:
        return {}


class _LabelsAndLinks(Path):
    """A link's probability is raised to a power, and a label's logit is multiplied by it."""

    definition: Relational
    sampler: rtm.Sampler

    def sampler_at(self, place: float) -> Sampler:
        super().sampler_at(place)
        full, power = self.sampler, place**FACTOR_EXPONENT
        return full.given(full.labels * power, full.omega * power, full.eta, full.eta_scale)

    def _log_factors(self, draw: Draw, place: float) -> NDArray:
        full, power = self.sampler, place**FACTOR_EXPONENT
        given = {"labels": full.labels * power, "links": full.links, "omega": full.omega * power}
        joint = likelihood.rtm_log_joint(draw, alpha=1, beta=1, **given)  # type: ignore[arg-type]
        return joint - likelihood.ctmb_log_joint(draw, alpha=1, beta_visual=1)

    def _parameters(self, rng: np.random.Generator) -> Draw:
        if self.sampler.eta_scale is None:
            return {}
        return {"eta": self.sampler.eta_scale * (rng.normal() + rng.normal(size=self.sampler.n_topics))}


class _Factors(Path):
    """A user's factors are raised to a power."""

    definition: Factored
    sampler: custom.Sampler

    def sampler_at(self, place: float) -> Sampler:
        super().sampler_at(place)
        return self.sampler.weakened(place**FACTOR_EXPONENT)

    def read(self, state: State) -> Draw:
        of_images, of_links = custom.log_factors(state.position, state.words.image, self.sampler.data)
        counts = {"image_topic_counts": self.sampler.by_image(state.words.image)}
        counts["topic_word_counts"] = self.sampler.words.word_counts(state.words)
        return counts | {"factors": np.concatenate([*of_images, of_links], dtype=float).sum()}

    def _log_factors(self, draw: Draw, place: float) -> NDArray:
        return draw["factors"] * place**FACTOR_EXPONENT

    def _parameters(self, rng: np.random.Generator) -> Draw:
        try:
            return self.sampler.from_prior(rng)
        except NotImplementedError as error:
            raise InputError("The evidence needs priors that can be drawn from. Give every parameter one.") from error


def path(definition: Definition, plan: Plan) -> Path:
    """The path to this model."""
    if isinstance(definition, Correspondence):  # the printed conditional has no density to anneal
        return Path(replace(definition, conditional="exact"), plan)
    if isinstance(definition, Relational):
        return _LabelsAndLinks(definition, plan)
    return (_Factors if isinstance(definition, Factored) and definition.factors else Path)(definition, plan)
