"""Which visual words look alike.

A large codebook cuts one material into many words, and a rare word is tied to the few photos that it came from. Grass
beside a cow then has other words than grass beside a sheep, and looks like part of the cow. A word's *relatives*, the
nearest centres in its channel, join the two again.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..codebook import Codebook

SHARE, MOST = 0.05, 100  # of a channel's words are each one's relatives
BLOCK = 1024  # images at a time


def _of_channel(centres: NDArray) -> sparse.csr_array:
    from sklearn.neighbors import NearestNeighbors

    n_relatives = min(int(SHARE * len(centres)), MOST)
    if not n_relatives or centres.shape[1] == 1:  # one number is an index, as in dinov2's summary, and not a look
        return sparse.eye_array(len(centres), format="csr")
    distances, nearest = NearestNeighbors(n_neighbors=n_relatives + 1).fit(centres).kneighbors(centres)
    weights = np.exp(-np.square(distances / distances[:, -1:].clip(1e-12)), dtype=float)
    weights /= weights.sum(1, keepdims=True)
    starts = np.arange(len(centres) + 1) * (n_relatives + 1)
    return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), (len(centres), len(centres)))


def relatives(codebook: Codebook) -> sparse.csr_array:
    """Words x words: a distribution over each word and its relatives, in which the nearer ones weigh more."""
    return sparse.block_diag([_of_channel(centres) for centres in codebook.centres], "csr")


def _a_relative(words: NDArray, table: sparse.csr_array, rng: np.random.Generator) -> NDArray:
    """A draw from each word's row of `relatives`. As rows sum to 1, row v's running total goes from v to v + 1."""
    chosen = np.searchsorted(table.data.cumsum(dtype=float), words + rng.random(len(words)))
    first, last = table.indptr[words], table.indptr[words + 1] - 1
    return table.indices[chosen.clip(first, last)]


def blurred(counts: sparse.csr_array, codebook: Codebook, share: float) -> sparse.csr_array:
    """Images x words counts in which this share of the words are swapped for relatives, alike on every call."""
    table, rng, parts = relatives(codebook), np.random.default_rng(0), []
    for start in range(0, counts.shape[0], BLOCK):
        block = counts[start : start + BLOCK].tocoo()
        images, words = block.row.repeat(block.data), block.col.repeat(block.data)
        swapped = rng.random(len(words)) < share
        words[swapped] = _a_relative(words[swapped], table, rng)
        parts.append(sparse.csr_array((np.ones(len(words), np.int32), (images, words)), block.shape))
    return sparse.vstack(parts, "csr")
