"""The topics of unseen images, averaged over sweeps with the topics fixed (section III-C of the CTMB paper)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from ..progress import Advance
from .engine.chain import Sampler, State, new_key
from .engine.compiler import compiled

BLOCK = 50  # sweeps in one call, so that a long run shows progress and can be interrupted


class Block(NamedTuple):
    n_sweeps: Array
    first_kept: Array
    n_topics: Array  # a further column is the background's
    alpha: Array
    gamma: Array


def _means(state: State, block: Block) -> list[Array]:
    """The topic counts; theta; and theta times the foreground's share."""
    table = state.words.image[0]
    is_topic = lax.broadcasted_iota(jnp.int32, table.shape, table.ndim - 1) < block.n_topics
    counts, smoothed = table * is_topic, (table + block.alpha) * is_topic
    theta = smoothed / smoothed.sum(-1, keepdims=True)
    n1, n = (words.sum(-1, keepdims=True, dtype=jnp.int32) for words in (counts, table))
    return [counts.astype(jnp.float32), theta, theta * (n1 + block.gamma) / (n + 2 * block.gamma)]


def _run(state: State, key: Array, data: tuple, block: Block, step: Callable, kernel: Callable) -> tuple:
    def sweep(i: Array, carry: tuple[State, list[Array]]) -> tuple[State, list[Array]]:
        state, sums = carry
        state = step(jax.random.fold_in(key, i), state, data, kernel)
        return state, lax.cond(
            i >= block.first_kept, lambda: jax.tree.map(jnp.add, sums, _means(state, block)), lambda: sums
        )

    return lax.fori_loop(0, block.n_sweeps, sweep, (state, [jnp.zeros_like(state.words.image[0], jnp.float32)] * 3))


def infer(sampler: Sampler, rng: np.random.Generator, n_sweeps: int, advance: Advance) -> list[NDArray]:
    """Means over the second half of the sweeps, each images x topics.

    They are: the counts; theta, if alpha is one number; and, given a background, each topic's share of the next word.
    """
    priors = [np.float32(sampler.priors.get(name, 1)) for name in ("alpha", "gamma")]
    # A start may take any number of draws, which must not change the keys of the sweeps.
    state, sums = sampler.init(rng.spawn(1)[0]), [np.zeros(1)] * 3
    for start in range(0, n_sweeps, BLOCK):
        sizes: list = list(map(np.int32, [min(BLOCK, n_sweeps - start), n_sweeps // 2 - start, sampler.n_topics]))
        state, tables = compiled(_run, "step", "kernel")(
            state,
            new_key(rng, sampler.plan),
            sampler.data,
            Block(*sizes, *priors),
            sampler.step,
            sampler.plan.driver.sweep,
        )
        sums = [total + sampler.by_image([table]) for total, table in zip(sums, tables, strict=True)]
        advance(sizes[0] / n_sweeps)
    sampler.check(state)
    n_kept = sums[1].sum(1, keepdims=True)  # as float32 counted them, so that theta sums to 1
    return [total / n_kept for total in sums]
