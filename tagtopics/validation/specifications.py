"""The models under test, and corpora simulated from them.

A *problem* is the keyword arguments of a NumPyro model: sizes, priors and observations.
*Latents* are the sites that a collapsed sampler draws: `word_topics`, `tag_topics` and `eta`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from numpyro import handlers

from ..models import correspondence, relational

Problem = dict[str, Any]
Latents = dict[str, NDArray]

OBSERVED = ("words", "tags", "labels", "links")
SIZE = 40, 12  # of most simulated corpora: images, and words in the longest
LATENT = ("word_topics", "tag_topics", "eta")


@dataclass(frozen=True, eq=False)
class Specification:
    """A NumPyro model with the arguments and site names of ours. `dataclasses.replace` makes a changed one."""

    name: str
    function: Callable
    priors: dict[str, float] = field(default_factory=dict)  # weak ones, so that chains mix quickly
    tagged: bool = False
    labelled: float = 0  # the share of images
    linked: bool = False

    def shape(self, lengths: NDArray, n_tags: NDArray, pairs: NDArray, n_words: int, n_topics: int) -> Problem:
        """A problem with nothing observed yet."""
        images = np.arange(len(lengths))
        problem: Problem = {"n_images": len(lengths), "n_words": n_words, "n_topics": n_topics, **self.priors}
        problem["image_of_word"] = images.repeat(lengths)
        if self.tagged:
            problem |= {"n_tags": n_words // 2 + 1, "image_of_tag": images.repeat(n_tags)}
        if self.labelled:
            problem["labelled"] = images[images % 3 < 3 * self.labelled]
        return problem | ({"pairs": pairs} if self.linked else {})

    def tiny(self) -> Problem:
        """Few enough states to list: unequal lengths, an empty image, both signs of label and link, omega not 1."""
        pairs = np.array([[0, 1], [1, 2], [0, 4]])
        problem = self.shape(np.array([3, 2, 1, 2, 0]), np.array([2, 1, 0, 0, 1]), pairs, 5, 2)
        problem["words"] = np.array([0, 0, 1, 0, 2, 0, 0, 1])
        if self.tagged:
            problem["tags"] = np.array([0, 1, 0, 0])
        if self.labelled:
            problem |= {"labels": (problem["labelled"] % 2 == 0).astype(int), "eta": np.array([1.5, -1.0])}
        return problem | ({"links": np.array([1, 0, 1]), "omega": 2.5} if self.linked else {})

    def sized(self, n_images: int, longest: int, n_words: int = 6, n_topics: int = 3) -> Problem:
        """Ragged images, from empty to `longest` words, each with about four links."""
        rng = np.random.default_rng(n_images)
        lengths = rng.permutation(np.linspace(0, longest, n_images).round().astype(int))
        pairs = rng.permutation(list(combinations(range(n_images), 2)))[: 2 * n_images]
        return self.shape(lengths, rng.integers(0, 3, n_images), pairs, n_words, n_topics)


def simulator(specification: Specification, shape: Problem) -> Callable[..., dict[str, NDArray]]:
    """`simulate(rng, n, given)` runs the model forwards n times, with the stacked sites in `given` held."""

    def once(key: Any, given: dict) -> dict:
        sites = handlers.trace(handlers.substitute(handlers.seed(specification.function, key), given)).get_trace(
            **shape
        )
        return {name: site["value"] for name, site in sites.items() if site["type"] == "sample" and site["value"].size}

    batch = 64  # one size, and so one compilation
    many = jax.jit(jax.vmap(once))

    def simulate(rng: np.random.Generator, n: int, given: dict | None = None) -> dict[str, NDArray]:
        size, parts = min(batch, n) if n == 1 else batch, []
        for start in range(0, n, size):
            keys = jax.random.wrap_key_data(rng.integers(1 << 32, size=(size, 2), dtype=np.uint32), impl="philox4x32")  # type: ignore[arg-type]
            parts.append(many(keys, pick(given or {}, np.arange(start, start + size) % n)))
        return {name: np.concatenate([part[name] for part in parts])[:n] for name in parts[0]}

    return simulate


@cache
def simulated(specification: Specification, *size: int) -> tuple[Problem, Callable[..., dict[str, NDArray]]]:
    shape = specification.sized(*size)
    return shape, simulator(specification, shape)


def pick(sites: dict[str, NDArray], index: Any, names: tuple[str, ...] | None = None) -> dict[str, NDArray]:
    return {name: values[index] for name, values in sites.items() if names is None or name in names}


_TAGS = {"alpha": 0.7, "beta_visual": 0.5, "beta_tag": 0.4}
_WORDS = {"alpha": 0.7, "beta": 0.5}
_LABELS = _WORDS | {"eta_scale": 2.0}
SPECIFICATIONS = {
    specification.name: specification
    for specification in (
        Specification("ctmb", correspondence.ctmb, _TAGS | {"beta_background": 0.9, "gamma": 1.3}, tagged=True),
        Specification("corrlda", correspondence.corrlda, _TAGS, tagged=True),
        Specification("lda", correspondence.lda, _WORDS),
        Specification("ssrtm", relational.ssrtm, _LABELS, labelled=2 / 3, linked=True),
        Specification("srtm", relational.srtm, _LABELS, labelled=1, linked=True),
        Specification("slda", relational.slda, _LABELS, labelled=2 / 3),
        Specification("rtm", relational.rtm, _WORDS, linked=True),
    )
}
