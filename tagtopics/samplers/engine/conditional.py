"""The part of a token's full conditional that every model shares, and the counts that it reads.

    p(topic t) ~ (n_t + alpha) (n_vt + beta) / (n_.t + V beta) * factor(t)

LDA has no factor. Tags, a background, labels and links are each a `Factor`.
Row 0 of every table is a dummy: padding tokens point at it and count for nothing.
"""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Num, UInt

from .compiler import bump, row, take


class Counts(NamedTuple):
    image: Int[Array, "images topics"]  # n_t
    word: Num[Array, "words topics"]  # n_vt; or, as floats, topics that are held fixed
    total: Int[Array, " topics"]  # n_.t

    @property
    def fixed(self) -> bool:
        return bool(jnp.issubdtype(self.word.dtype, jnp.floating))


class Tally(NamedTuple):
    """How many Metropolis-Hastings tests were made, and how many passed. A Gibbs draw counts as one that passed."""

    tokens: Int[Array, ""]
    tokens_accepted: Int[Array, ""]
    batches: Int[Array, ""]
    batches_accepted: Int[Array, ""]


class Block(NamedTuple):
    """What a driver's sweep changes."""

    counts: Counts
    topics: UInt[Array, "steps lanes"]
    tally: Tally | None = None  # None costs nothing


def tallied(
    tally: Tally | None, live: Array, accepted: Array | bool = True, batch: Array | bool = True
) -> Tally | None:
    """Add one step to a tally. `live` marks the lanes that hold a token."""
    if tally is None:
        return None
    step = live, live & accepted, live.any(), live.any() & batch
    return Tally(*(total + marks.sum(dtype=jnp.int32) for total, marks in zip(tally, step, strict=True)))


class Tokens(NamedTuple):
    """Tokens in the order of their draws. Those of one step belong to different, unlinked images."""

    image: UInt[Array, "steps lanes"]
    word: UInt[Array, "steps lanes"]
    bounds: UInt[Array, " groups"]  # group g is steps bounds[g] to bounds[g + 1]
    n_groups: UInt[Array, ""]
    seed: UInt[Array, "steps lanes"] | None = None  # if it is there, a token's draws follow from it, not from its place

    def seeds(self, step: Array) -> UInt[Array, " lanes"]:
        """The numbers from which a step's tokens get their draws."""
        n_lanes = self.image.shape[1]
        return step * n_lanes + jnp.arange(n_lanes, dtype=jnp.uint32) if self.seed is None else row(self.seed, step)


class Factor[Memo](Protocol):
    """What a model multiplies into the conditional. It may keep a memo while a group of steps runs."""

    def enter(self, image_counts: Array, group: Array, image: Array) -> Memo:
        """The memo for a group whose first step has these images."""

    def log_ratio(self, memo: Memo, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, Memo]:
        """log factor(new) - log factor(old) for each lane, from counts without the lanes' tokens; and the memo."""

    def leave(self, memo: Memo, moved: Array) -> Memo:
        """The memo once the lanes in `moved` have taken their new topics."""


class Terms(NamedTuple):
    alpha: Float[Array, "*images topics"]  # one row for all images, or one for each
    beta: Float[Array, " #topics"]  # one number if the topics share it, which spares a sweep a fifth of its reads
    mass: Float[Array, " topics"]  # V beta
    share: Float[Array, " topics"]  # each topic's probability of this part of the vocabulary; 1 if it is whole
    n_words: Int[Array, ""]  # V
    mixture: Int[Array, "images topics"] | None = None  # stands in for n_t: tags pick among the words' topics
    factor: Factor | None = None
    slack: Float[Array, ""] | None = None  # added to every word's probability in proposals; see `batched.propose`

    def scale(self, counts: Counts) -> Float[Array, " topics"]:
        return self.share / (counts.total + self.mass)

    def alpha_of(self, image: Array) -> Float[Array, "lanes topics"]:
        return self.alpha[None] if self.alpha.ndim == 1 else take(self.alpha, image)

    def beta_of(self, topic: Array) -> Float[Array, " #lanes"]:
        return self.beta if len(self.beta) == 1 else take(self.beta, topic)

    def image_table(self, counts: Counts) -> Int[Array, "images topics"]:
        return counts.image if self.mixture is None else self.mixture


def weight(n_t: Array | int, alpha: Array | int, n_vt: Array, beta: Array | int, scale: Array | int) -> Array:
    """The conditional without its factor; `scale` is 1 / (n_.t + V beta). In this order it takes the fewest steps."""
    return (n_t * scale + alpha * scale) * (n_vt + beta)


def count(counts: Counts, image: Array, word: Array, topic: Array, sign: int) -> Counts:
    """Add one token to the counts, or remove it."""
    amount = jnp.int32(sign) * (image > 0)
    by_image = bump(counts.image, amount, image, topic)
    if counts.fixed:
        return counts._replace(image=by_image)
    return Counts(by_image, bump(counts.word, amount, word, topic), bump(counts.total, amount, topic))
