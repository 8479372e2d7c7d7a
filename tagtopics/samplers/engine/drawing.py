"""Draws a topic for each lane of a batch, in the shape that suits a processor's vectors.

A running sum along a vector is slow, but one down a stack of vectors is not. So the weights are *folded* into a grid,
and every column draws one of its rows, all at once. That leaves a shorter list to draw from: the columns' totals.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, count
from math import prod

import jax.numpy as jnp
from jax import Array, lax

from .compiler import LARGE_BODY, cells, stage, vectorised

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


def _with_place(total: Array, place: Array) -> Array:
    """A total with a place in its last four bits, which are under two millionths of it.

    XLA would compute the weights twice for two results.
    """
    return lax.bitcast_convert_type(total, jnp.uint32) >> ROW_BITS << ROW_BITS | place


def _totals(folded: Array) -> Array:
    return lax.bitcast_convert_type(folded >> ROW_BITS << ROW_BITS, jnp.float32)


def _places(folded: Array) -> Array:
    return folded % 2**ROW_BITS


def pick(weights: list[Array], uniform: Array) -> tuple[Array, Array]:
    """The total of a short list, and an inverse-CDF draw from it. With `uniform` in (0, 1] no weight of 0 is picked."""
    *sums, total = accumulate(weights)
    passed = ((so_far < uniform * total).astype(jnp.uint32) for so_far in sums)
    return total, sum(passed, jnp.zeros(total.shape, jnp.uint32))


def fold(weights: Lazy, width: int, n_rows: int, uniform: Array) -> Array:
    """Lanes x columns: each column's total, with the row that it drew."""

    @stage
    def folded(zeros: Array) -> Array:
        grids = weights().reshape(len(uniform), -1, n_rows, WIDTH)
        total, drawn = pick([grids[:, :, r] for r in range(n_rows)], uniform[:, None, None])
        return _with_place(total, drawn + vectorised(zeros, 3 * n_rows)[None, None])

    # Idle tests cost nothing on these zeros, which are the same in every lane.
    zeros = partial(jnp.zeros, WIDTH, jnp.uint32)
    return folded(stage(zeros)() if 3 * n_rows < LARGE_BODY else zeros()).reshape(len(uniform), -1)


def _pick_column(folded: Array, first: Array, second: Array) -> Array:
    """One of each lane's 16 columns: every four neighbours draw one of themselves, and then the four winners do.

    The compiler can deal four neighbours out to four vectors, but would fetch sixteen one at a time.
    """

    @stage
    def of_neighbours(fours: Array, uniform: Array) -> Array:
        return _with_place(*pick([_totals(fours[:, c]) for c in range(4)], uniform))

    @stage
    def of_winners(fours: Array) -> Array:
        _, winner = pick([_totals(fours[:, c]) for c in range(4)], second)
        return 4 * winner + _places(lax.select_n(winner.astype(jnp.int32), *(fours[:, c] for c in range(4))))

    for_each_four = stage(lambda: jnp.tile(vectorised(first, 1)[:, None], (1, 4)))()
    return of_winners(of_neighbours(folded.reshape(-1, 4), for_each_four.reshape(-1)).reshape(-1, 4))


@stage
def _unfold(folded: Array, column: Array, n_rows: Array) -> Array:
    """From a column of a fold to the place, before that fold, of the weight that it drew."""
    drawn = _places(cells(folded, jnp.arange(len(column), dtype=jnp.uint32), column))
    return (column // WIDTH * n_rows + drawn) * WIDTH + column % WIDTH


def n_uniforms(width: int) -> int:
    """How many a draw takes."""
    return len(folds(width)) + 2


def draw(weights: Lazy, width: int, uniforms: Sequence[Array]) -> Array:
    """A topic for each lane, in proportion to `weights`, which are lanes x `width`."""
    first, second, *for_folds = uniforms
    if width == WIDTH:  # a fold of one row draws nothing
        return _pick_column(fold(weights, width, 1, first), first, second)
    grids = []
    for n_rows, uniform in zip(folds(width), for_folds, strict=True):
        grids.append(fold(weights, width, n_rows, uniform))
        weights = partial(_totals, grids[-1])
    place = _pick_column(grids[-1], first, second)
    for grid, n_rows in zip(grids[::-1], folds(width)[::-1], strict=True):
        place = _unfold(grid, place, jnp.uint32(n_rows))
    return place
