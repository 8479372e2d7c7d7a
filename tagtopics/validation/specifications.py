"""The models under test, and the corpora that the checks pose for them.

A *problem* is the keyword arguments of a NumPyro model: sizes, priors and observations.
*Latents* are the sites that a collapsed sampler draws, such as `word_topics`, `tag_topics` and `eta`.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray
from numpyro import handlers

from .. import models
from ..estimators.base import Estimator
from ..estimators.correspondence import CTMB, LDA, CorrLDA
from ..estimators.relational import RTM, SLDA, SRTM, SSRTM
from ..estimators.tied import TiedLDA
from ..samplers.engine.chain import GENERATOR
from ..samplers.engine.compiler import QUICK_OPTIONS
from . import statistics
from .sites import Problem as Problem
from .sites import Sites, trace_sites

Latents = dict[str, NDArray]
Simulator = Callable[..., Latents]

SIZE = 40, 12  # of most simulated corpora: images, and words in the longest
TINY_LENGTHS, TINY_WORDS = np.array([3, 2, 1, 2, 0]), np.array([0, 0, 1, 0, 2, 0, 0, 1])
TINY_PAIRS, TINY_LINKS = np.array([[0, 1], [1, 2], [0, 4]]), np.array([1, 0, 1])


@dataclass(frozen=True, eq=False)
class Specification:
    """A NumPyro model with the arguments and site names of ours. `dataclasses.replace` makes a changed one.

    Args:
        name: what results call it.
        function: the NumPyro model.
        priors: its priors in the checks. They are weak, so that chains mix quickly.
        tagged, labelled, linked: whether its corpora have tags; the share of images that have labels; and links.
        estimator: the one whose sampler is tested, unless `validate` is given another.

    >>> SPECIFICATIONS["lda"].tiny()["words"].tolist()
    [0, 0, 1, 0, 2, 0, 0, 1]
    """

    name: str
    function: Callable[..., object]
    priors: dict[str, float] = field(default_factory=dict)
    tagged: bool = False
    labelled: float = 0
    linked: bool = False
    estimator: Estimator = field(default_factory=LDA)

    def shape(self, lengths: NDArray, n_tags: NDArray, pairs: NDArray, n_words: int, n_topics: int) -> Problem:
        """A problem with nothing observed yet."""
        images = np.arange(len(lengths))
        problem: Problem = {"n_images": len(lengths), "n_words": n_words, "n_topics": n_topics, **self.priors}
        problem["image_of_word"] = images.repeat(lengths)
        if self.tagged:
            problem |= {"n_tags": n_words // 2 + 1, "image_of_tag": images.repeat(n_tags)}
        if self.labelled:
            problem["labelled"] = images[images % 3 < 3 * self.labelled]
        return problem | ({"pairs": pairs, "omega": 1.0} if self.linked else {})

    def sized(self, n_images: int, longest: int, shortest: int = 0) -> Problem:
        """Ragged images of 6 kinds of word and 3 topics, each with about four links. Nothing is observed yet."""
        rng = np.random.default_rng(n_images)
        lengths = rng.permutation(np.linspace(shortest, longest, n_images).round().astype(int))
        pairs = rng.permutation(list(combinations(range(n_images), 2)))[: 2 * n_images]
        return self.shape(lengths, rng.integers(0, 3, n_images), pairs, 6, 3)

    def tiny(self) -> Problem:
        """Few enough states to list: unequal lengths, an empty image, both signs of label and link, omega not 1."""
        problem = self.shape(TINY_LENGTHS, np.array([2, 1, 0, 0, 1]), TINY_PAIRS, 5, 2) | {"words": TINY_WORDS}
        if self.tagged:
            problem["tags"] = np.array([0, 1, 0, 0])
        if self.labelled:
            problem |= {"labels": (problem["labelled"] % 2 == 0).astype(int), "eta": np.array([1.5, -1.0])}
        return problem | ({"links": TINY_LINKS, "omega": 2.5} if self.linked else {})

    def mild(self, problem: Problem) -> Problem:
        """A problem, made fit for checks that need their chains to mix. Ours are so already."""
        return problem

    def filled(self, n_images: int, longest: int, shortest: int, hold_parameters: bool) -> Problem:
        """A `sized` problem with observations drawn evenly, so that no parameter is extreme and chains mix."""
        problem, rng = self.sized(n_images, longest, shortest), np.random.default_rng(0)
        observed = {"words": ("image_of_word", problem["n_words"]), "tags": ("image_of_tag", problem.get("n_tags"))}
        observed |= {"labels": ("labelled", 2), "links": ("pairs", 2)}
        for name, (where, kinds) in observed.items():
            if where in problem:
                problem[name] = rng.integers(kinds, size=len(problem[where]))
        return problem | ({"eta": np.array([1.5, 0, -1])} if self.labelled and hold_parameters else {})

    @property
    def observed(self) -> tuple[str, ...] | None:
        """The sites that running the model forwards simulates as data. None if it is not normalised, and so cannot."""
        return "words", "tags", "labels", "links"

    def observing(self, shape: Problem, sites: Latents) -> Problem:
        """A problem with the data among these simulated sites observed. They may be stacked."""
        return shape | {name: values for name, values in sites.items() if name in (self.observed or ())}

    def sites(self, problem: Problem) -> Sites:
        """The sites of a problem's trace. They are remembered by the arguments' names and shapes."""
        key = repr(jax.tree.map(lambda leaf: np.shape(leaf) if isinstance(leaf, np.ndarray) else leaf, problem))
        if key not in self._traces:
            self._traces[key] = trace_sites(self.function, problem)
        return self._traces[key]

    @cached_property
    def _traces(self) -> dict[str, Sites]:
        return {}

    def summaries(self, problem: Problem, latents: Latents) -> Latents:
        """For each of a stack of states, some numbers that do not depend on how its topics are numbered."""
        return statistics.summaries(problem | latents)


class GivenTags(Specification):
    """A model that does not simulate its tags, so that they are a part of each corpus's shape."""

    def shape(self, lengths: NDArray, n_tags: NDArray, pairs: NDArray, n_words: int, n_topics: int) -> Problem:
        """There are as many tags as topics, so the rarest has none of its own."""
        problem = super().shape(lengths, n_tags, pairs, n_words, n_topics)
        return problem | {"n_tags": n_topics, "tags": np.random.default_rng(0).integers(n_topics, size=n_tags.sum())}

    def tiny(self) -> Problem:
        """One tag has two topics, and one image has no tag."""
        tags = {"image_of_tag": np.array([0, 0, 1, 3, 4]), "tags": np.array([0, 1, 0, 1, 0])}
        return super().tiny() | tags | {"n_topics": 4}

    @property
    def observed(self) -> tuple[str, ...]:
        return ("words",)


def simulator(specification: Specification, shape: Problem) -> Simulator:
    """`simulate(rng, n, given)` runs the model forwards n times, with the stacked sites in `given` held."""

    def once(key: Array, given: dict) -> dict:
        model = handlers.substitute(handlers.seed(specification.function, key), given)
        sites = handlers.trace(model).get_trace(**shape)
        return {name: site["value"] for name, site in sites.items() if site["type"] == "sample" and site["value"].size}

    batch = 64  # one size, and so one compilation
    many = jax.jit(jax.vmap(once), compiler_options=QUICK_OPTIONS)

    def simulate(rng: np.random.Generator, n: int, given: Latents | None = None) -> Latents:
        size, parts = 1 if n == 1 else batch, []
        for start in range(0, n, size):
            keys = jax.random.wrap_key_data(rng.integers(1 << 32, size=(size, 2), dtype=np.uint32), impl=GENERATOR)  # type: ignore[arg-type]
            parts.append(many(keys, pick(given or {}, np.arange(start, start + size) % n)))
        return {name: np.concatenate([part[name] for part in parts])[:n] for name in parts[0]}

    return simulate


@cache
def simulated(specification: Specification, *size: int) -> tuple[Problem, Simulator]:
    shape = specification.sized(*size)
    return shape, simulator(specification, shape)


def pick(sites: Latents, index: int | slice | NDArray, names: Collection[str] | None = None) -> Latents:
    """Some of a stack's draws, of some of its sites."""
    return {name: values[index] for name, values in sites.items() if names is None or name in names}


_TAGS = {"alpha": 0.7, "beta_visual": 0.5, "beta_tag": 0.4}
_BACKGROUND = _TAGS | {"beta_background": 0.9, "gamma": 1.3}
_WORDS = {"alpha": 0.7, "beta": 0.5}
_TIED = {"tag_weight": 1.7, "free_weight": 0.8, "beta": 0.5}
_LABELS = _WORDS | {"eta_scale": 2.0}
SPECIFICATIONS = {
    specification.name: specification
    for specification in (
        GivenTags("tied", models.tied_lda, _TIED, tagged=True, estimator=TiedLDA()),
        Specification("ctmb", models.ctmb, _BACKGROUND, tagged=True, estimator=CTMB()),
        Specification("corrlda", models.corrlda, _TAGS, tagged=True, estimator=CorrLDA()),
        Specification("lda", models.lda, _WORDS, estimator=LDA()),
        Specification("ssrtm", models.ssrtm, _LABELS, labelled=2 / 3, linked=True, estimator=SSRTM()),
        Specification("srtm", models.srtm, _LABELS, labelled=1, linked=True, estimator=SRTM()),
        Specification("slda", models.slda, _LABELS, labelled=2 / 3, estimator=SLDA()),
        Specification("rtm", models.rtm, _WORDS, linked=True, estimator=RTM()),
    )
}
