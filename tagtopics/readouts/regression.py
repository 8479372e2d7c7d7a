"""The default read-out of tags: kernel ridge regression from an image's topics and words to its tags.

Its cost grows with the cube of the images, so a large collection is cut into cells of images that look alike. Each cell
has a regression of its own, which also learns from the nearest images outside it. Time and memory are then linear.

The constants were chosen on a ninth of Corel5k's training photos, held out from the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import Content
from ..corpus import Corpus
from .copies import contents, copy_pairs, groups_of
from .looks import Looks, blocks, root_shares

SHARPNESS = 2.0
RIDGE = 0.1
MAX_IMAGES = 6000  # that one regression learns from
CELL_SHARE = 0.75  # of those, at most, are its cell's own
FEW_IMAGES = 4  # for so few, making a dense table of a cell's words takes longer than it saves
LEAST_DISTINCT = 10  # images; with fewer, an image's copies are all that there is to judge it by

# Weights only save time. Past these limits they are not stored, and the same answers are worked out when needed.
MAX_WEIGHTED_TAGS = 2048
MAX_WEIGHTS = 1 << 28  # 1 GB

STORED_SCORES = 1 << 22  # shared among the training images, each of which keeps from 64 to 512
KEPT_RANGE = 64, 512


class Examples(NamedTuple):
    """The training images."""

    corpus: Corpus
    theta: NDArray
    tags: sparse.csr_array  # images x tags: 1 where an image has a tag

    def looks(self, images: NDArray, dense: bool = True) -> Looks:
        return Looks.of(self.corpus.counts[images], self.theta[images], dense)

    @property
    def usable(self) -> NDArray:
        """An image with no tags was probably never tagged, so it says nothing about which are absent."""
        return np.flatnonzero((self.corpus.lengths > 0) & (self.tags.sum(1) > 0))


def _kernel(likeness: NDArray, rate: float) -> NDArray:
    likeness -= 1
    likeness *= rate
    return np.exp(likeness, out=likeness)


def _ridge_inverse(kernel: NDArray) -> NDArray:
    """The inverse of the kernel plus the ridge, in the kernel's own memory."""
    from scipy.linalg import lapack

    kernel.flat[:: len(kernel) + 1] += RIDGE
    factor = lapack.spotrf(kernel.T, lower=True, overwrite_a=True)[0]
    inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0].T  # only its upper triangle is filled
    for rows in blocks(len(inverse), 256):
        inverse[rows, rows] += np.triu(inverse[rows, rows], 1).T
        inverse[rows.stop :, rows] = inverse[rows, rows.stop :].T
    return inverse


def _left_out_shares(inverse: NDArray, groups: NDArray) -> NDArray:
    """Row i: how much each image's tags count towards i's scores, in a fit without i's group. It overwrites `inverse`.

    For the inverse A and a group G, these rows are I - inv(A[G, G]) @ A[G].
    """
    sizes = np.bincount(groups)
    inverse /= np.where(sizes[groups] == 1, -inverse.diagonal(), -1)[:, None]
    for group in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(groups == group)
        inverse[members] = -np.linalg.solve(inverse[np.ix_(members, members)], inverse[members])
    inverse.flat[:: len(inverse) + 1] += 1
    return inverse


def _mix(shares: NDArray, tags: sparse.csr_array, mean: NDArray) -> NDArray:
    """Scores from the shares in which the examples' tags count. The mean makes up the rest."""
    return shares @ tags + (1 - shares.sum(1, keepdims=True)) * mean


def membership(groups: NDArray) -> sparse.csr_array:
    """Groups x images: 1 where an image is in a group."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


class Cell(NamedTuple):
    """One regression."""

    images: NDArray  # the training images that it learned from
    centre: NDArray  # the mean root shares of the words of the cell's own images
    rate: float  # at which the kernel falls with distance
    weights: NDArray | None  # images x tags


def _split(words: sparse.csr_array, rows: NDArray, n_cells: int) -> list[NDArray]:
    """These rows in cells of equal size, cut again and again across the direction in which they vary most."""
    if n_cells == 1:
        return [rows]
    own, place = words[rows], np.random.default_rng(0).standard_normal(len(rows), np.float32)
    for _ in range(20):  # the power method; a rough direction will do
        place = own @ (own.T @ (place - place.mean()))
        place /= np.abs(place).max() or 1
    first, rest = np.split(rows[np.argsort(place, kind="stable")], [len(rows) * (n_cells // 2) // n_cells])
    return _split(words, np.sort(first), n_cells // 2) + _split(words, np.sort(rest), n_cells - n_cells // 2)


def _neighbourhoods(examples: Examples) -> list[tuple[NDArray, NDArray, NDArray]]:
    """For each cell: its own images, those that it learns from, and its centre."""
    usable, words, found = examples.usable, root_shares(examples.corpus.counts), []
    n_cells = 1 if len(usable) <= MAX_IMAGES else int(np.ceil(len(usable) / (CELL_SHARE * MAX_IMAGES)))
    for own in _split(words, usable, n_cells) if len(usable) else []:
        nearness = words @ (centre := words[own].mean(0))
        nearness[own] = np.inf
        nearest = np.argsort(-nearness[usable], kind="stable")[:MAX_IMAGES]
        found.append((own, np.sort(usable[nearest]), centre))
    return found


class _Predictor:
    """A cell, with what it needs of its examples to score new images."""

    def __init__(self, cell: Cell, examples: Examples) -> None:
        self.cell, self.examples, self.tags = cell, examples, examples.tags[cell.images]

    @cached_property
    def anchors(self) -> Looks:
        return self.examples.looks(self.cell.images)

    @cached_property
    def sparse_anchors(self) -> Looks:
        return self.examples.looks(self.cell.images, dense=False)

    @cached_property
    def inverse(self) -> NDArray:
        return _ridge_inverse(_kernel(self.anchors.likeness(self.anchors), self.cell.rate))

    def __call__(self, looks: Looks) -> NDArray:
        anchors = self.sparse_anchors if len(looks.topics) <= FEW_IMAGES else self.anchors
        kernel, mean = _kernel(looks.likeness(anchors), self.cell.rate), self.tags.mean(0)
        if self.cell.weights is None:
            return _mix(kernel @ self.inverse, self.tags, mean)
        return mean + kernel @ self.cell.weights


@dataclass(eq=False)
class Regression:
    """The cells' regressions, and how many of an image's scores are worth keeping."""

    cells: list[Cell]
    frequency: NDArray  # the share of the tagged training images that have each tag
    n_kept: int
    _last_used: dict[int, _Predictor] = field(default_factory=dict)  # one at most, as each is large

    def thinned(self, scores: NDArray, given: sparse.csr_array) -> sparse.csr_array:
        """Scores held to [0, 1], without those that cannot matter.

        An image keeps those of its `given` tags, its highest, and those that are highest for a tag so rare. So a rare
        tag is not crowded out of the images that look most like it.
        """
        scores = scores.clip(0, 1).astype(np.float32)
        if scores.shape[1] > self.n_kept:
            kept, half = given.toarray() > 0, self.n_kept // 2
            for merit in scores, scores / np.sqrt(self.frequency.clip(1e-9), dtype=np.float32):
                np.put_along_axis(kept, np.argpartition(merit, -half, axis=1)[:, -half:], True, axis=1)
            scores *= kept
        return sparse.csr_array(scores)

    def predict(self, examples: Examples, images: Examples) -> sparse.csr_array:
        """Images x tags. The images' own tags say only which scores must be kept."""
        if not self.cells:
            return sparse.csr_array(images.tags.shape, dtype=np.float32)
        counts, centres = images.corpus.counts, np.array([cell.centre for cell in self.cells])
        nearest = (root_shares(counts) @ centres.T - (centres**2).sum(1) / 2).argmax(1)
        scores = []
        for number in np.unique(nearest).tolist():
            predictor = self._last_used.get(number) or _Predictor(self.cells[number], examples)
            self._last_used, served = {number: predictor}, np.flatnonzero(nearest == number)
            for rows in (served[block] for block in blocks(len(served), width=len(self.frequency))):
                scores.append(self.thinned(predictor(images.looks(rows)), images.tags[rows]))
        return sparse.vstack(scores, "csr")[np.argsort(np.argsort(nearest, kind="stable"))]

    def content(self) -> Content:
        return {"cells": [cell._asdict() for cell in self.cells], "frequency": self.frequency, "n_kept": self.n_kept}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls([Cell(**cell) for cell in content["cells"]], content["frequency"], content["n_kept"])


def _left_out_scores(inverse: NDArray, tags: sparse.csr_array, groups: NDArray) -> Callable[[NDArray], NDArray]:
    """A function from some of a cell's images to their scores. Their groups are taken out of the mean too."""
    shares, totals = _left_out_shares(inverse, groups), tags.sum(0)
    group_tags, n_others = membership(groups) @ tags, len(groups) - np.bincount(groups)

    def scores(rows: NDArray) -> NDArray:
        group = groups[rows]
        mean = (totals - group_tags[group].toarray()) / n_others[group, None].clip(1)
        return _mix(shares[rows], tags, mean)

    return scores


def regress(examples: Examples) -> tuple[Regression, sparse.csr_array, NDArray]:
    """Fit the regression.

    Returns:
        The regression; each training image's scores, from a fit without that image and its copies; and a number for
        each image, which it shares with those copies.
    """
    (n_images, n_tags), neighbourhoods = examples.tags.shape, _neighbourhoods(examples)
    frequency = examples.tags.sum(0) / max(np.count_nonzero(examples.tags.sum(1)), 1)
    regression = Regression([], frequency.astype(float), int(np.clip(STORED_SCORES // n_images, *KEPT_RANGE)))
    n_weights = n_tags * sum(len(images) for _, images, _ in neighbourhoods)
    has_weights = n_tags <= MAX_WEIGHTED_TAGS and n_weights <= MAX_WEIGHTS
    seek_copies = len(set(contents(examples.corpus.counts))) >= LEAST_DISTINCT
    scores, scored, copies = [], [], [np.zeros((2, 0), int)]

    for own, images, centre in neighbourhoods:
        anchors, tags = examples.looks(images), examples.tags[images]
        likeness = anchors.word_likeness(anchors)
        pairs = copy_pairs(examples.corpus[images], likeness) if seek_copies else copies[0]
        copies.append(images[pairs])
        likeness = anchors.likeness(anchors, by_words=likeness)
        rate = SHARPNESS / max(1 - float(likeness.mean()), 0.05)
        inverse = _ridge_inverse(_kernel(likeness, rate))
        weights = inverse @ (tags.toarray() - tags.mean(0)) if has_weights else None
        regression.cells.append(Cell(images, centre, rate, weights))

        left_out = _left_out_scores(inverse, tags, groups_of(pairs, len(images)))
        for rows in (np.searchsorted(images, own[block]) for block in blocks(len(own), width=n_tags)):
            scores.append(regression.thinned(left_out(rows), tags[rows]))
        scored.append(own)

    if len(others := np.setdiff1d(np.arange(n_images), examples.usable)):
        rest = Examples(examples.corpus[others], examples.theta[others], examples.tags[others])
        scores.append(regression.predict(examples, rest))
    order = np.argsort(np.concatenate([*scored, others]))
    return regression, sparse.vstack(scores, "csr")[order], groups_of(np.hstack(copies), n_images)
