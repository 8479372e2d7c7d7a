"""The links' factor of Eqs. 4 and 8: prod over an image's links of psi^omega.

psi is s for a positive link and 1 - s for a negative one, with s = sum_k min(n_k / N, n'_k / N'). It is kept as the
integer psi N N'. While a group of unlinked images is swept its neighbours stand still, so their counts are gathered
once, into chunks: 16 links of each of 8 adjacent lanes. Time and memory are then linear in the number of links.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from ..engine.compiler import cells, loop, put, row, stage, take, vectorised
from ..engine.schedule import bucket, padded_bounds

LINKS, BLOCK = 16, 8  # a chunk's links for each lane, and its lanes
RUN = 4  # chunks that share one logarithm. A product of this many ratios of 31-bit numbers cannot leave float32
MAX_WORDS = 46_000  # in a linked image: N N' fits 32 bits


class Memo(NamedTuple):
    first: Array  # the group's first chunk
    runs: tuple[Array, Array]  # its first run, and the next group's
    theirs: Array  # (chunks x lanes x topics) x links: n'_k N
    length: Array  # chunks x lanes x links: N'
    psi: Array  # chunks x (lanes x links): psi N N', before the last step. Loops over flat rows are vectorised
    change: Array  # likewise: what the last step proposed to add to it
    moved: Array  # by lane: whether it did


class Links(NamedTuple):
    omega: Array
    neighbour: Array  # chunks x lanes x links: an image's row, or 0
    sign: Array  # likewise: +1, -1 or 0
    block: Array  # by chunk: which lanes it covers
    runs: Array  # run r has chunks runs[r] to runs[r + 1], which cover the same lanes
    bounds: Array  # group g has runs bounds[g] to bounds[g + 1]
    room: Array  # its length is the most chunks that a group may have

    def enter(self, image_counts: Array, lengths: Array, group: Array, image: Array) -> Memo:
        runs = row(self.bounds, group), row(self.bounds, group + 1)
        first, lanes = row(self.runs, runs[0]), self.sign.shape[1]
        n_chunks = row(self.runs, runs[1]) - first

        def gather(chunk: Array, tables: tuple) -> tuple:
            neighbour, sign, block = (row(table, first + chunk) for table in (self.neighbour, self.sign, self.block))
            own = row(image.reshape(-1, lanes), block)
            n, other_n = take(lengths, own)[:, None], take(lengths, neighbour)
            theirs = take(image_counts, neighbour).swapaxes(1, 2) * n[:, None]
            overlap = jnp.minimum(theirs, take(image_counts, own)[..., None] * other_n[:, None]).sum(1, dtype=jnp.int32)
            psi = jnp.where(sign == 0, 1, jnp.where(sign > 0, overlap, n * other_n - overlap))
            return tuple(put(table, value, chunk) for table, value in zip(tables, (theirs, other_n, psi), strict=True))

        zeros = jnp.zeros((len(self.room), lanes, LINKS), jnp.int32)
        theirs = jnp.zeros((len(self.room), lanes, image_counts.shape[1], LINKS), jnp.int32)
        theirs, length, psi = loop(0, n_chunks, gather, (theirs, zeros, zeros))
        psi, no_change = (table.reshape(len(self.room), -1) for table in (psi, zeros))
        return Memo(first, runs, theirs.reshape(-1, LINKS), length, psi, no_change, jnp.zeros(len(image), jnp.int32))

    def log_ratio(self, memo: Memo, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, Memo]:
        lanes, width = self.sign.shape[1], image_counts.shape[1]

        @stage
        def look_up(topic: Array) -> tuple[Array, Array]:
            """By lane: the topic's row within a chunk of `theirs`, and n_k."""
            lane = jnp.arange(len(image), dtype=jnp.uint32) % lanes
            return lane * width + topic, cells(image_counts, image, topic)

        before, after = ([each.reshape(-1, lanes) for each in look_up(topic)] for topic in (old, new))
        moved = stage(lambda: vectorised(jnp.tile(memo.moved[:, None], (1, LINKS)), 1))().reshape(-1, lanes * LINKS)

        @stage
        def proposed_change(chunk: Array, block: Array) -> Array:
            length = row(memo.length, chunk)

            def gain(at: Array, n_k: Array) -> Array:
                """What a token in topic k adds to s N N'."""
                theirs = take(memo.theirs, chunk * (lanes * width) + row(at, block))
                return jnp.clip(theirs - row(n_k, block)[:, None] * length, 0, length)

            return row(self.sign, memo.first + chunk) * (gain(*after) - gain(*before))

        def weigh_run(run: Array, carry: tuple) -> tuple:
            start, stop = (row(self.runs, run + end) - memo.first for end in (0, 1))
            block = row(self.block, memo.first + start)

            def weigh(chunk: Array, carry: tuple) -> tuple:
                product, psis, changes = carry
                psi = stage(lambda: row(psis, chunk) + row(moved, block) * row(changes, chunk))()
                product, change = _times_ratios(product, psi, proposed_change(chunk, block).reshape(-1))
                return product, put(psis, psi, chunk), put(changes, change, chunk)

            sums, *tables = carry
            product, *tables = loop(start, stop, weigh, (jnp.ones(lanes * LINKS, jnp.float32), *tables))
            return put(sums, stage(lambda: row(sums, block) + jnp.log(product))(), block), *tables

        sums = jnp.zeros((len(image) // lanes, lanes * LINKS), jnp.float32)
        sums, psi, change = loop(*memo.runs, weigh_run, (sums, memo.psi, memo.change))
        total = stage(lambda sums: sum(sums[:, link] for link in range(LINKS)))(sums.reshape(-1, LINKS))
        return self.omega * total, memo._replace(psi=psi, change=change)


@stage
def _times_ratios(product: Array, psi: Array, change: Array) -> tuple[Array, Array]:
    """The product times a chunk's ratios. `change` is handed on, so that it is stored from its flat form."""
    return product * ((psi + change).astype(jnp.float32) / psi.astype(jnp.float32)), change


def with_words(links: NDArray, lengths: NDArray) -> NDArray:
    """The links whose two images both have words. The others have no factor."""
    first, second, _ = links.T
    have_words = (lengths[first] > 0) & (lengths[second] > 0)
    return links[have_words]


def adjacency(links: NDArray, n_images: int) -> sparse.csr_array:
    """Signs, both ways."""
    one_way = sparse.csr_array((links[:, 2], (links[:, 0], links[:, 1])), (n_images, n_images))
    return (one_way + one_way.T).tocsr()


def lay_out(signs: sparse.csr_array, groups: list[list[int]], n_lanes: int) -> Links:
    """Each group's links in chunks, at omega = 1."""
    lanes = math.gcd(BLOCK, n_lanes)
    images = np.array([image for group in groups for image in group], int)
    block, lane = np.divmod([g * n_lanes + lane for g, group in enumerate(groups) for lane in range(len(group))], lanes)
    signs = signs[images]
    degree = np.diff(signs.indptr)
    n_chunks = np.zeros(len(groups) * n_lanes // lanes, int)  # by block of lanes, through all the groups
    np.maximum.at(n_chunks, block, -(-degree // LINKS))
    starts = np.cumsum([0, *n_chunks])
    rank, link = np.divmod(np.arange(signs.nnz) - signs.indptr[:-1].repeat(degree), LINKS)
    place = starts[block].repeat(degree) + rank, lane.repeat(degree), link

    shape = bucket(starts[-1]), lanes, LINKS
    neighbour, sign, blocks = np.zeros(shape, np.uint32), np.zeros(shape, np.int32), np.zeros(shape[0], np.uint32)
    neighbour[place], sign[place] = signs.indices + 1, signs.data
    blocks[: starts[-1]] = (np.arange(len(n_chunks)) % (n_lanes // lanes)).repeat(n_chunks)
    rank_of_chunk = np.arange(starts[-1]) - starts[:-1].repeat(n_chunks)
    runs = np.append(np.flatnonzero(rank_of_chunk % RUN == 0), starts[-1])
    by_group = starts[:: n_lanes // lanes]
    room = np.zeros(bucket(np.diff(by_group).max()), bool)
    padded_runs = np.pad(runs, (0, shape[0] + 1 - len(runs)), "edge").astype(np.uint32)
    fields: tuple = (
        np.float32(1),
        neighbour,
        sign,
        blocks,
        padded_runs,
        padded_bounds(runs.searchsorted(by_group)),
        room,
    )
    return Links(*fields)


def impossible(counts: NDArray, links: NDArray) -> NDArray:
    """Which links have psi = 0."""
    lengths = counts.sum(1, dtype=np.int32)

    def block(links: NDArray) -> NDArray:
        i, j, sign = links.T
        overlap = np.minimum(counts[i] * lengths[j, None], counts[j] * lengths[i, None]).sum(1)
        return overlap == np.where(sign > 0, 0, lengths[i] * lengths[j])

    return np.concatenate([block(part) for part in np.array_split(links, len(links) // 20_000 + 1)])
