"""Which images are copies of each other: identical, re-encoded, resized, or frames of one burst.

An image's copies are its nearest images, if the next nearest is much further away and their words agree. The words of
two photos must agree nearly as well as two samples of one distribution do. Bare counts may well be such samples, so
they must agree better than that.

The constants were chosen on altered copies of Corel5k's training photos.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from .looks import Looks, blocks


class Strictness(NamedTuple):
    gap: float  # the most that a copy's distance may be, as a share of the next image's
    by_chance: float  # that two independent samples agree well enough to pass as copies


LIKELY = Strictness(0.65, 0.01)
CERTAIN = Strictness(0.3, 1e-6)  # for when a mistake costs more than a miss
MOST_DISPERSION = 2.4  # of two photos' words; independent samples have 1
MOST_COPIES = 48  # of one image, beside identical ones; and at most an eighth of the images


def contents(counts: sparse.csr_array) -> list[int]:
    """A number for each image, which is the same for images with the very same words."""
    words, times = counts.indices.astype(np.int32), counts.data.astype(np.int32)
    spans = zip(counts.indptr, counts.indptr[1:], strict=False)
    return [hash((words[start:stop].tobytes(), times[start:stop].tobytes())) for start, stop in spans]


def identical_rows(known: Corpus, corpus: Corpus) -> NDArray:
    """For each image, the known one with the very same words, or -1. Of several, the one with its name."""
    named = {key: row for row, key in enumerate(zip(known.names, contents(known.counts), strict=True))}
    unnamed = {content: row for (_, content), row in named.items()}
    keys = zip(corpus.names, contents(corpus.counts), strict=True)
    return np.array([named.get(key, unnamed.get(key[1], -1)) for key in keys])


def _disagreement(first: sparse.csr_array, second: sparse.csr_array) -> tuple[NDArray, NDArray]:
    """For each pair of rows, the statistic of Pearson's test of homogeneity, and its degrees of freedom."""
    balance = np.sqrt(second.sum(1) / first.sum(1).clip(1)).clip(1e-9)[:, None]
    totals = (first + second).astype(float)
    totals.data = 1 / totals.data
    statistic = ((first * balance - second * (1 / balance)).power(2) * totals).sum(1)
    return statistic, (np.diff(totals.indptr) - 1).clip(1)


def _nearest(likeness: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """The columns of each row's highest values, in order, and those values."""
    most = min(most, likeness.shape[1])
    columns = np.argpartition(likeness, -most, axis=1)[:, -most:]
    order = np.argsort(-np.take_along_axis(likeness, columns, 1), axis=1)
    columns = np.take_along_axis(columns, order, 1)
    return columns, np.take_along_axis(likeness, columns, 1)


def _before_a_gap(likeness: NDArray, gap: float) -> NDArray:
    """Of each image's neighbours, nearest first, those that come before a jump in distance."""
    distances = (1 - likeness).clip(1e-4)
    is_gap = distances[:, :-1] < gap * distances[:, 1:]
    return np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]


def _n_neighbours(n_images: int) -> int:
    return int(np.clip(n_images // 8, 1, MOST_COPIES)) + 1


def _near_copies(
    corpus: Corpus, known: Corpus, neighbours: NDArray, likeness: NDArray, strictness: Strictness
) -> tuple[NDArray, NDArray]:
    """Pairs of an image and a known one, from each image's `neighbours` in order and their `likeness` to it."""
    from scipy.special import chdtr

    image, rank = np.nonzero(_before_a_gap(likeness, LIKELY.gap))
    other = neighbours[image, rank]
    are_photos = known.codebook is not None and known.codebook.settings["name"] != "custom"
    copied = _before_a_gap(likeness, strictness.gap)[image, rank] & are_photos
    for pairs in blocks(len(image)):
        statistic, freedom = _disagreement(corpus.counts[image[pairs]], known.counts[other[pairs]])
        copied[pairs] &= statistic < MOST_DISPERSION * freedom
        copied[pairs] |= chdtr(freedom, statistic) < strictness.by_chance
    return image[copied], other[copied]


def copy_pairs(corpus: Corpus, likeness: NDArray) -> NDArray:
    """Pairs of copies within a corpus, as 2 x pairs, given its images' `word_likeness` to each other."""
    most = _n_neighbours(len(corpus)) + 1  # the nearest is the image itself, or an identical one
    nearest = zip(*(_nearest(likeness[rows], most) for rows in blocks(len(corpus))), strict=True)
    neighbours, values = (np.vstack(part)[:, 1:] for part in nearest)
    _, first, kind = np.unique(contents(corpus.counts), return_index=True, return_inverse=True)
    identical = np.arange(len(corpus)), first[kind]
    return np.hstack([identical, _near_copies(corpus, corpus, neighbours, values, LIKELY)])


def groups_of(pairs: NDArray, n_images: int) -> NDArray:
    """A number for each image, which it shares with its copies and with theirs."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs.astype(np.int32))), (n_images, n_images))
    return connected_components(graph, directed=False)[1]


def copied_rows(known: Corpus, corpus: Corpus, strictness: Strictness = LIKELY) -> NDArray:
    """For each image, a known one that it is a copy of, or -1. An image with no words is a copy of none."""
    rows = np.where(corpus.lengths > 0, identical_rows(known, corpus), -1)
    unmatched, most = np.flatnonzero((rows < 0) & (corpus.lengths > 0)), _n_neighbours(len(known))
    for chosen in (unmatched[block] for block in blocks(len(unmatched))):
        looks, columns, values = Looks.of(corpus.counts[chosen]), [], []
        for part in blocks(len(known), 4096):
            nearest, likeness = _nearest(looks.word_likeness(Looks.of(known.counts[part])), most)
            columns.append(nearest + part.start)
            values.append(likeness)
        order, likeness = _nearest(np.hstack(values), most)
        neighbours = np.take_along_axis(np.hstack(columns), order, 1)
        image, other = _near_copies(corpus[chosen], known, neighbours, likeness, strictness)
        _, nearest_pair = np.unique(image, return_index=True)
        copied = image[nearest_pair]
        rows[chosen[copied]] = other[nearest_pair]
    return rows
