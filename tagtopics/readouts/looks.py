"""How alike two images look, by their visual words and their topics."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

TOPIC_WEIGHT = 0.3  # of theta in the likeness of two images; the word histogram has the rest
MAX_DENSE_WORDS = 1 << 13
BLOCK = 1024  # images at a time
BLOCK_CELLS = 1 << 21  # or fewer, so that a table with a row for each has no more cells than this


def blocks(size: int, step: int = BLOCK, width: int = 1) -> list[slice]:
    """Slices that cover `size` rows, at most `step` at a time, and fewer if each row is `width` cells wide."""
    step = max(min(step, BLOCK_CELLS // max(width, 1)), 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def root_shares(counts: sparse.csr_array) -> sparse.csr_array:
    """The square root of each word's share of its image. An image with no words has zeros."""
    lengths = np.repeat(counts.sum(1), np.diff(counts.indptr)).astype(np.float32)
    roots = np.sqrt(counts.data / lengths, dtype=np.float32)
    return sparse.csr_array((roots, counts.indices, counts.indptr), counts.shape)


def as_looks(theta: NDArray, topics_help: bool) -> NDArray:
    """The topics by which to compare images: these, or else one that they all share."""
    return theta if topics_help else np.ones((len(theta), 1))


class Looks(NamedTuple):
    """Square roots of proportions, whose dot products are Hellinger affinities. An image with no words has zeros."""

    topics: NDArray
    words: NDArray | sparse.csr_array  # dense if that is much quicker

    @classmethod
    def of(cls, counts: sparse.csr_array, theta: NDArray | None = None, dense: bool = True) -> Self:
        """Without `theta`, only `word_likeness` has a meaning."""
        words, has_words = root_shares(counts), counts.sum(1)[:, None] > 0
        topics = np.zeros((counts.shape[0], 0)) if theta is None else np.sqrt(theta, dtype=np.float32) * has_words
        return cls(topics, words.toarray("F") if dense and counts.shape[1] <= MAX_DENSE_WORDS else words)

    def word_likeness(self, other: "Looks") -> NDArray:
        """From 0 to 1, for each of these images against each of the others, by the words alone."""
        product = self.words @ other.words.T
        return product if isinstance(product, np.ndarray) else product.toarray()

    def likeness(self, other: "Looks", by_words: NDArray | None = None) -> NDArray:
        """The same by words and topics. `by_words` is `word_likeness`, if it is at hand, and is overwritten."""
        likeness = self.word_likeness(other) if by_words is None else by_words
        likeness *= 1 - TOPIC_WEIGHT
        likeness += TOPIC_WEIGHT * self.topics @ other.topics.T
        return likeness
