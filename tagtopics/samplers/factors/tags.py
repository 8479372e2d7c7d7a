"""CTMB's factor: what the background switch and an image's tags say about one of its visual words.

    topic t:     (N1 + gamma) / (N1 + T alpha) * C(n + e_t)
    background:  C(n)

N1 counts the image's foreground words without this one. Each tag picks its topic from those words, so the tags have
the probability C(n) = prod_t (n_t / N1)^m_t, where m_t of them are in topic t; or T^-M for all M tags if N1 = 0.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..engine.compiler import cells, stage, take


def _log_growth(n: Array) -> Array:
    """log((n + 1) / n), or 0 at n = 0. `log1p` is twice as slow."""
    return jnp.log((n + 1) / jnp.maximum(n, 1))


class Tagging(NamedTuple):
    """The factor of a visual word's conditional that comes from the background switch and the tags."""

    n_topics: Array  # T, which is also the background's column
    alpha: Array
    gamma: Array
    n_words: Array  # by image: N1 + N2 with the token
    n_tags: Array  # by image: M
    tag_counts: Array | None = None  # images x topics: m_t

    def log_factor(self, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, Array]:
        """With the word in its old topic, and in its new one."""
        n_words, n_tags = (stage(take)(table, image) for table in (self.n_words, self.n_tags))
        n1 = jnp.maximum(n_words - 1 - cells(image_counts, image, self.n_topics), 0)
        n_old, n_new = (cells(image_counts, image, topic) for topic in (old, new))
        m_old, m_new = (0 * n1 if self.tag_counts is None else cells(self.tag_counts, image, t) for t in (old, new))

        def one(topic: Array, n_t: Array, m_t: Array) -> Array:
            # log C leaves out sum_s m_s log(n_s / N1) over the topics that keep a word, which no choice changes.
            switch = jnp.log((n1 + self.gamma) / (n1 + self.n_topics * self.alpha))
            to_topic = switch + m_t * _log_growth(n_t) - n_tags * _log_growth(n1)
            to_background = jnp.where(n1 > 0, 0, -n_tags * jnp.log(self.n_topics))
            # C is 0 if a tag's topic is left with no word while the image has foreground words.
            foreground = topic != self.n_topics
            stranded = jnp.where(n1 > 0, jnp.where(n_old == 0, m_old, 0), jnp.where(foreground, n_tags, 0))
            rescued = jnp.where(n_t == 0, m_t, 0)
            return jnp.where(rescued < stranded, -jnp.inf, jnp.where(foreground, to_topic, to_background))

        return one(old, n_old, m_old), one(new, n_new, m_new)

    def enter(self, image_counts: Array, group: Array, image: Array) -> None:
        return None

    def log_ratio(self, memo: None, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, None]:
        before, after = self.log_factor(image_counts, image, old, new)
        return after - before, None

    def leave(self, memo: None, moved: Array) -> None:
        return None
