"""Draws a topic for each lane of a batch, in the shape that suits a processor's vectors.

A running sum along a vector is slow, but one down a stack of vectors is not. So the weights are *folded* into a grid,
and every column draws one of its rows, all at once. That leaves a shorter list to draw from: the columns' totals.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, count
from math import prod

import jax
import jax.numpy as jnp
from jax import Array, lax

from .compiler import cells, stage, vectorised

WIDTH = 16  # topics in one vector
MOST_ROWS = 15  # in a fold. XLA would write the weights of a taller grid to memory
ROW_BITS = 4

Lazy = Callable[[], Array]  # an array that is computed where it is used, and never stored


def folds(width: int) -> list[int]:
    """How many rows each fold takes, until one vector is left or no more can be done.

    >>> folds(16), folds(144), folds(1008)
    ([], [9], [9, 7])
    """
    n_rows = max(divisor for divisor in range(1, MOST_ROWS + 1) if width // WIDTH % divisor == 0)
    return [n_rows, *folds(width // n_rows)] if n_rows > 1 else []


def table_width(n_topics: int) -> int:
    """The fewest columns that hold these topics and fold to one vector. Those left over get a weight of 0.

    >>> table_width(130), table_width(260)
    (144, 288)
    """
    widths = count(-(-n_topics // WIDTH) * WIDTH, WIDTH)
    return next(width for width in widths if WIDTH * prod(folds(width)) == width)


def pick(weights: list[Array], uniform: Array) -> tuple[Array, Array]:
    """An inverse-CDF draw from a short list, and its total. With `uniform` in (0, 1] no weight of 0 is picked."""
    *sums, total = accumulate(weights)
    picked = jnp.zeros(total.shape, jnp.uint32)
    for place, so_far in enumerate(sums, 1):
        picked = jnp.where(so_far < uniform * total, jnp.uint32(place), picked)
    return picked, total


def fold(weights: Lazy, n_rows: int, uniform: Array) -> Array:
    """Lanes x columns: each column's total, with the row that it drew in the last four bits.

    XLA would compute the weights twice for two results. Those bits are under two millionths of the total.
    """
    grid = jnp.reshape(found := weights(), (len(found), n_rows, -1))
    drawn, total = pick([grid[:, r] for r in range(n_rows)], uniform[:, None])
    total = vectorised(total, 3 * n_rows)
    return lax.bitcast_convert_type(total, jnp.uint32) >> ROW_BITS << ROW_BITS | drawn


def _totals(folded: Array) -> Array:
    return lax.bitcast_convert_type(folded >> ROW_BITS << ROW_BITS, jnp.float32)


def _unfold(folded: Array, column: Array) -> Array:
    """From a column of a fold to the place, before that fold, of the weight that it drew."""
    drawn = cells(folded, jnp.arange(len(column), dtype=jnp.uint32), column) % 2**ROW_BITS
    return drawn * folded.shape[1] + column


def n_uniforms(width: int) -> int:
    """How many a draw takes."""
    return len(folds(width)) + 1


def draw(weights: Lazy, width: int, uniforms: Sequence[Array]) -> Array:
    """A topic for each lane, in proportion to `weights`, which are lanes x `width`."""
    first, *others = uniforms
    grids = []
    for n_rows, uniform in zip(folds(width) or [1], others or [first], strict=True):
        grids.append(stage(partial(fold, weights, n_rows, uniform))())
        weights = partial(_totals, grids[-1])
    place = stage(lambda: pick([_totals(grids[-1][:, c]) for c in range(WIDTH)], first)[0])()
    for grid in reversed(grids if others else []):
        place = stage(_unfold)(grid, place)
    return place


def _in_unit_interval(bits: Array) -> Array:
    """From 32 random bits to (0, 1]."""
    return ((bits >> 8).astype(jnp.int32) + 1) * jnp.float32(2**-24)


def two_uniforms(key: Array, seed: Array) -> Array:
    """Two draws from (0, 1]. `fold_in` keeps two words of the generator's block, where `uniform` keeps one."""
    return _in_unit_interval(jax.random.key_data(jax.random.fold_in(key, seed)))


def uniforms(keys: Sequence[Array], seeds: Lazy) -> list[Array]:
    """Two draws a lane for each key. A lane's follow from its seed alone."""

    @stage
    def two(key: Array) -> Array:
        """As one complex number, since XLA would run the generator again for a second result."""
        return jax.vmap(lambda seed: lax.complex(*two_uniforms(key, seed)))(seeds())

    return [stage(part)(pair) for pair in map(two, keys) for part in (jnp.real, jnp.imag)]
