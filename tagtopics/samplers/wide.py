"""The driver shaped for a GPU: a step redraws one token from each of thousands of images.

A sweep first draws the topics' word distributions given the counts. The images are then independent, so any number
may move at once with no batch test. It is exact, but mixes less in a sweep than the fully collapsed drivers.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from .conditional import Counts, Terms, Tokens, weight

LANES = 1 << 15


def _draw_topics(key: Array, counts: Counts, terms: Terms) -> Array:
    """Words x topics. In log space, as a Gamma(0.01) draw is often 0 in float32."""
    rows = jnp.arange(len(counts.word))[:, None]
    log_gamma = jax.random.loggamma(key, counts.word + terms.beta[None], dtype=jnp.float32)
    return jax.nn.softmax(log_gamma, axis=0, where=(rows > 0) & (rows <= terms.n_words))


def sweep(state: tuple[Counts, Array], key: Array, tokens: Tokens, terms: Terms, exact: Array) -> tuple[Counts, Array]:
    """Redraw every token once. This driver is exact whatever `exact` says."""
    counts, topics = state
    topic_key, token_key = jax.random.split(key)
    phi = counts.word if counts.fixed else _draw_topics(topic_key, counts, terms)

    def step(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        by_image, topics = carry
        image, word, old = tokens.image[index], tokens.word[index], topics[index]
        live = (image > 0).astype(jnp.int32)
        draws = 1 - jax.random.uniform(jax.random.fold_in(token_key, index), (2, len(old)), jnp.float32)
        by_image = by_image.at[image, old].add(-live)
        n_t = terms.image_table(counts._replace(image=by_image))[image]
        weights = weight(n_t, terms.alpha[None], phi[word], terms.beta[None] * 0, terms.share[None])
        sums = weights.cumsum(1)
        # A parallel sum may round upwards at a weight of 0, which must not be drawn.
        reached = (sums >= draws[0, :, None] * sums[:, -1:]) & (weights > 0)
        new = jnp.where(reached.any(1), reached.argmax(1).astype(jnp.uint32), old)
        if terms.factor is not None:
            new = jnp.where(jnp.log(draws[1]) <= terms.factor.log_ratio(None, by_image, image, old, new)[0], new, old)
        return by_image.at[image, new].add(live), topics.at[index].set(new)

    by_image, topics = lax.fori_loop(jnp.uint32(0), tokens.bounds[-1], step, (counts.image, topics))
    if counts.fixed:
        return counts._replace(image=by_image), topics
    by_word = jnp.zeros_like(counts.word).at[tokens.word, topics].add((tokens.image > 0).astype(jnp.int32))
    return Counts(by_image, by_word, by_word.sum(0, dtype=jnp.int32)), topics
