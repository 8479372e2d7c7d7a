"""A user's factors in the conditional: the ratio of their values with a token in its proposed topic and in its old one.

Nothing is known of the functions, so each is evaluated whole. Its value before the move is kept from the last step.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray
from scipy import sparse

from ..engine.compiler import bump, loop, put, row, stage, take
from ..engine.schedule import bucket, padded_bounds
from ..engine.sums import with_vector_sums
from .program import Arrays, Program

CHUNK = 32  # links that are evaluated together


class Pairs(NamedTuple):
    """Each group's links, in chunks. A link is there twice, once in the group of each of its images."""

    lane: Array  # chunks x links: the lane of the group's own image
    other: Array  # likewise: the other image's row; 0 for padding
    sign: Array  # likewise: +1 or -1
    bounds: Array  # group g has chunks bounds[g] to bounds[g + 1]
    room: Array  # its length is the most chunks that a group may have


class Values(NamedTuple):
    """Log factors: as they were before the last step, and as that step proposed to make them."""

    before: Array
    proposed: Array

    def now(self, moved: Array) -> Array:
        return jnp.where(moved, self.proposed, self.before)


class LinkMemo(NamedTuple):
    """While a group is swept its neighbours stand still, so its links' counts are gathered once and then kept up."""

    first: Array  # the group's first chunk
    n_chunks: Array
    counts: Array  # chunks x 2 x (links x topics): both images' counts, with the last step's proposals made
    values: Values  # chunks x links
    old: Array  # by lane: the topic that the last step proposed to leave
    new: Array  # and to take


class Memo(NamedTuple):
    image: Array  # by lane: whose values these are
    moved: Array  # by lane: whether the last step's proposal was taken
    images: Values  # by lane
    links: LinkMemo | None


def _log_ratio(proposed: Array, now: Array) -> Array:
    """A move to NaN is taken and never undone, so that the fault is still there when the state is checked."""
    return jnp.where(jnp.isnan(proposed), jnp.inf, jnp.where(jnp.isnan(now), -jnp.inf, proposed - now))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Custom:
    """All of a model's factors, for the images in one table. Row 0 is a stand-in for padding."""

    program: Program = field(metadata={"static": True})
    covariates: Arrays  # a row for each of the table's
    pairs: Pairs | None
    shared: list[Arrays]  # by factor: its parameters

    def of_images(self, counts: Array, image: Array) -> Array:
        """The log of the image factors, for rows of topic counts."""

        def one(n: Array, covariates: Arrays) -> Array:
            each = (self.program.log_factor(i, [n], covariates | self.shared[i]) for i in self.program.of_kind(1))
            return sum(each, jnp.float32(0))

        return jax.vmap(with_vector_sums(one))(
            counts, {name: take(rows, image) for name, rows in self.covariates.items()}
        )

    def of_links(self, first: Array, second: Array, ends: Array, sign: Array) -> Array:
        """The log of the pair factors. `ends` has the two images' rows for each link, the lower first."""

        def one(n: Array, m: Array, offered: Arrays) -> Array:
            each = (self.program.log_factor(i, [n, m], offered | self.shared[i]) for i in self.program.of_kind(2))
            return sum(each, jnp.float32(0))

        offered = {name: take(rows, ends) for name, rows in self.covariates.items()} | {"sign": sign}
        return jax.vmap(with_vector_sums(one))(first, second, offered)

    def counts(self, image_counts: Array, image: Array, topic: Array | None = None) -> Array:
        """These images' topic counts as floats, with one more word in `topic`."""
        n = take(image_counts, image)[:, : self.program.n_topics].astype(jnp.float32)
        return n if topic is None else n + (jnp.arange(n.shape[1], dtype=topic.dtype)[None] == topic[:, None])

    def _ends(self, image: Array, chunk: Array) -> Array:
        """Links x 2: the rows of a chunk's images, the lower first."""
        assert self.pairs
        own, other = take(image, row(self.pairs.lane, chunk)), row(self.pairs.other, chunk)
        return jnp.stack([jnp.minimum(own, other), jnp.maximum(own, other)], 1)

    def _of_chunk(self, counts: Array, chunk: Array, image: Array, first: Array) -> Array:
        """The log of the pair factors for one of a group's chunks. `counts` is as in `LinkMemo`."""
        assert self.pairs
        # Each image's counts are copied as one flat run, which is several times faster than row by row.
        n, m = (stage(row)(counts, chunk, jnp.uint32(end)).reshape(CHUNK, -1) for end in (0, 1))
        values = self.of_links(n, m, self._ends(image, first + chunk), row(self.pairs.sign, first + chunk))
        return jnp.where(row(self.pairs.other, first + chunk) > 0, values, 0)

    def enter(self, image_counts: Array, group: Array, image: Array) -> Memo:
        nothing, none = jnp.zeros(len(image), jnp.float32), jnp.zeros_like(image)
        memo = Memo(none, jnp.zeros(len(image), bool), Values(nothing, nothing), None)
        if self.pairs is None:
            return memo
        first, room = row(self.pairs.bounds, group), len(self.pairs.room)
        n_chunks = row(self.pairs.bounds, group + 1) - first

        def gather(chunk: Array, tables: tuple[Array, Array]) -> tuple[Array, Array]:
            counts, values = tables
            rows = self._ends(image, first + chunk).T.reshape(-1)
            counts = put(counts, stage(self.counts)(image_counts, rows).reshape(2, -1), chunk)
            return counts, put(values, stage(self._of_chunk)(counts, chunk, image, first), chunk)

        blank = jnp.zeros((room, CHUNK), jnp.float32)
        counts = jnp.zeros((room, 2, CHUNK * self.program.n_topics), jnp.float32)
        counts, values = loop(0, n_chunks, gather, (counts, blank))
        return memo._replace(links=LinkMemo(first, n_chunks, counts, Values(values, values), none, none))

    def log_ratio(self, memo: Memo, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, Memo]:
        total = jnp.zeros(len(image), jnp.float32)
        if self.program.of_kind(1):
            now = lax.cond(
                (image == memo.image).all(),
                lambda: memo.images.now(memo.moved),
                stage(lambda: self.of_images(self.counts(image_counts, image, old), image)),  # a lane has a new image
            )
            proposed = stage(self.of_images)(stage(self.counts)(image_counts, image, new), image)
            total, memo = _log_ratio(proposed, now), memo._replace(image=image, images=Values(now, proposed))
        if memo.links is None:
            return total, memo
        total, links = self._add_links(total, memo.links, memo.moved, image, old, new)
        return total, memo._replace(links=links)

    def _add_links(
        self, total: Array, memo: LinkMemo, moved: Array, image: Array, old: Array, new: Array
    ) -> tuple[Array, LinkMemo]:
        """Add each link's log ratio to its lane's total."""
        assert self.pairs
        pairs, n_topics = self.pairs, self.program.n_topics
        # Two moves of a word: from the last proposal to wherever that word ended up, and then this proposal.
        moves = stage(lambda: jnp.stack([memo.new, jnp.where(moved, memo.new, memo.old), old, new], 1))()

        def weigh(chunk: Array, carry: tuple[Array, Array, Values]) -> tuple[Array, Array, Values]:
            total, counts, values = carry
            lanes, others = row(pairs.lane, memo.first + chunk), row(pairs.other, memo.first + chunk)
            own_end = 2 * chunk + (take(image, lanes) > others)
            starts = stage(lambda: (own_end * CHUNK + jnp.arange(CHUNK, dtype=jnp.uint32)) * n_topics)()

            def move(link: Array, cells: Array) -> Array:
                for place, amount in enumerate(map(jnp.float32, [-1, 1, -1, 1])):
                    cells = bump(cells, amount, row(starts, link) + row(moves, row(lanes, link), place))
                return cells

            counts = loop(0, CHUNK, move, counts.reshape(-1)).reshape(counts.shape)
            now = stage(lambda: Values(*(row(table, chunk) for table in values)).now(take(moved, lanes)))()
            proposed = stage(self._of_chunk)(counts, chunk, image, memo.first)
            ratios = stage(_log_ratio)(proposed, now)
            total = loop(0, CHUNK, lambda link, total: bump(total, row(ratios, link), row(lanes, link)), total)
            return total, counts, Values(put(values.before, now, chunk), put(values.proposed, proposed, chunk))

        total, counts, values = loop(0, memo.n_chunks, weigh, (total, memo.counts, memo.values))
        return total, memo._replace(counts=counts, values=values, old=old, new=new)

    def leave(self, memo: Memo, moved: Array) -> Memo:
        return memo._replace(moved=moved)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Weakened(Custom):
    """The same factors, raised to a power."""

    power: Array

    def of_images(self, counts: Array, image: Array) -> Array:
        return self.power * super().of_images(counts, image)

    def of_links(self, first: Array, second: Array, ends: Array, sign: Array) -> Array:
        return self.power * super().of_links(first, second, ends, sign)


def lay_out(signs: sparse.csr_array, groups: list[list[int]]) -> Pairs:
    """From the network's signs, both ways, and its groups of unlinked images."""
    images = np.array([image for group in groups for image in group], int)
    lanes = np.array([lane for group in groups for lane in range(len(group))], int)
    group_of = np.arange(len(groups)).repeat(list(map(len, groups)))
    signs = signs[images]
    degree = np.diff(signs.indptr)
    n_links = np.bincount(group_of, degree, len(groups)).astype(int)
    bounds = np.cumsum([0, *-(-n_links // CHUNK)])
    # A group's links follow on from the start of its first chunk.
    place = np.arange(signs.nnz) + (bounds[:-1] * CHUNK - (np.cumsum(n_links) - n_links)).repeat(n_links)

    def table(values: NDArray, dtype: type) -> NDArray:
        flat: NDArray = np.zeros(bucket(bounds[-1]) * CHUNK, dtype)
        flat[place] = values
        return flat.reshape(-1, CHUNK)

    tables: list = [table(lanes.repeat(degree), np.uint32), table(signs.indices + 1, np.uint32)]
    tables += [table(signs.data, np.float32), padded_bounds(bounds), np.zeros(bucket(np.diff(bounds).max()), bool)]
    return Pairs(*tables)
