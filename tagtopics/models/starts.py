"""Where NumPyro's single-site kernels may start, and the corpora on which they would be stuck.

They start from a forward run of the model, which takes no notice of the observed links. From a state in which a link
has probability 0 they never move.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import jax
import numpy as np
import numpyro
from jax.experimental import io_callback
from jaxtyping import ArrayLike
from numpy.typing import NDArray
from numpyro import handlers

from ..errors import InputError
from .guard import choosing_start, starting_single_site_kernel

ROUNDS = 2000


def check_tags_can_move(n_images: int, n_topics: int, image_of_word: ArrayLike, image_of_tag: ArrayLike) -> None:
    """In CorrLDA the only word of an image and its tags must share a topic, so neither can change alone."""

    def check(image_of_word: NDArray, image_of_tag: NDArray) -> NDArray:
        lone = image_of_tag[np.bincount(image_of_word, minlength=n_images)[image_of_tag] == 1]
        if len(lone):
            raise InputError(
                f"Image {lone[0]} has tags and one visual word, so a kernel that redraws one topic at a time could "
                "never change its topic. Use MCMC(tagtopics.CollapsedGibbs(model), ...), which redraws them together."
            )
        return np.zeros(())

    if n_topics > 1 and starting_single_site_kernel():
        _on_host(check, (), image_of_word, image_of_tag)


@contextmanager
def possible_start(
    n_images: int, n_topics: int, image_of_word: ArrayLike, pairs: ArrayLike | None, links: ArrayLike | None
) -> Iterator[None]:
    """While a Gibbs kernel chooses its start, gives `word_topics` a value at which every link is possible."""
    start = {}
    if pairs is not None and links is not None and choosing_start():
        search = partial(_search, n_images, n_topics, starting_single_site_kernel())
        seed = jax.random.key_data(numpyro.prng_key())
        start["word_topics"] = _on_host(search, np.shape(image_of_word), seed, image_of_word, pairs, links)
    with handlers.substitute(data=start):  # a value from any outer handler still wins
        yield


def _on_host(function: Callable[..., np.ndarray], shape: tuple[int, ...], *arrays: ArrayLike) -> ArrayLike:
    """The integers that a NumPy function gives for these arrays, even under `jit`."""
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        result = jax.ShapeDtypeStruct(shape, np.int32)
        return io_callback(lambda *values: _on_host(function, shape, *values), result, *arrays)
    return function(*map(np.asarray, arrays)).astype(np.int32)


def _check_links_can_move(n_topics: int, length: NDArray, pairs: NDArray, positive: NDArray) -> None:
    """Refuses a link that splits the possible states into parts that no single move joins."""
    first, second = length[pairs.T]
    pinned = positive & (first == 1) & (second == 1) & (n_topics > 1)
    cannot_cross = ~positive & (first == second) & (n_topics == 2)
    if len(stuck := pairs[pinned | cannot_cross]):
        remedy = "Drop that link" if pinned.any() else "Use three or more topics"
        i, j = pairs[pinned][0] if pinned.any() else stuck[0]
        raise InputError(
            f"The link between images {i} and {j} keeps a Gibbs kernel from reaching every state by redrawing one "
            f"topic at a time. {remedy}; then tagtopics.CollapsedGibbs and DiscreteHMCGibbs(NUTS(model)) are right."
        )


def _search(
    n_images: int, n_topics: int, single_site: bool, seed: NDArray, image: NDArray, pairs: NDArray, links: NDArray
) -> NDArray:
    """Random topics, with a word redrawn at one end of each impossible link until none is left."""
    rng, length = np.random.default_rng(seed), np.bincount(image, minlength=n_images)
    counted = (length[pairs] > 0).all(1)
    pairs, positive = pairs[counted], links[counted] == 1
    if single_site:
        _check_links_can_move(n_topics, length, pairs, positive)

    by_image, first = np.argsort(image, kind="stable"), length.cumsum() - length
    topic = rng.integers(n_topics, size=len(image))
    first_of_linked = first[pairs[positive]]
    topic[by_image[first_of_linked]] = rng.integers(n_topics)  # a topic in common makes positive links possible
    for _ in range(ROUNDS):
        counts = np.bincount(image * n_topics + topic, minlength=n_images * n_topics).reshape(n_images, n_topics)
        own, other = counts[pairs.T] * length[pairs.T[::-1], None]
        impossible = np.where(positive, ~np.minimum(own, other).any(1), (own == other).all(1))
        if not impossible.any():
            return topic
        ends = pairs[impossible, rng.integers(2, size=impossible.sum())]
        new_topics = rng.integers(n_topics, size=len(ends))
        any_word = first[ends] + rng.integers(length[ends])
        topic[by_image[any_word]] = new_topics
    i, j = pairs[impossible][0]
    raise InputError(
        f"With {n_topics} topics, no start was found for a Gibbs kernel at which every link is possible; see the link "
        f"between images {i} and {j}. Use more topics, or drop images of very few words."
    )
