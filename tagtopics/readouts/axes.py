"""The main axes along which a collection's images differ. They need no labels, so every image helps to find them.

A regression with 20 labels cannot tell which of thousands of words and tags matter. But a category tends to lie along
a direction in which topics, words and tags vary together. So the regression also gets each image's place on the
principal components of all three, with the first few stretched most.

If the corpus has links of its own, such as citations, each image's place is first averaged with its neighbours'.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .evidence import Evidence

N_CANDIDATES, N_AXES = 128, 48  # directions that are kept before the averaging over links, and after it
SHARES = 0.25, 0.25, 0.5  # of the variance, for topics, words and tags
STRETCH = 4.0  # an axis is as long as its standard deviation to this power
LENGTH = 0.5  # of a typical image's place, where its words and its tags each have length 1
LINKED_STRETCH, LINKED_LENGTH = 1.5, 2.0  # averaging already favours the first axes, and makes them more telling
HOPS, FOLLOW = 10, 0.9  # a walk over links: its most steps, and its chance of taking another
TINY = 1e-9


def smoothed(values: NDArray, links: NDArray, usable: NDArray) -> NDArray:
    """Each row's mean over the places where a random walk on the positive links may stop (personalised PageRank)."""
    positive = links[links[:, 2] > 0, :2]
    ends = positive[usable[positive].all(1)]
    one_way = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (len(values),) * 2)
    neighbours = one_way + one_way.T + sparse.eye_array(len(values))
    step = sparse.diags_array(1 / neighbours.sum(1)) @ neighbours
    mean = values
    for _ in range(HOPS):
        mean = FOLLOW * (step @ mean) + (1 - FOLLOW) * values
    return mean


def _scale(block: sparse.csr_array, share: float) -> float:
    """What gives the block's columns this much variance together; 0 if they are constant, as a lone topic is."""
    block = block.astype(float)
    variance = block.power(2).sum() / block.shape[0] - np.square(block.sum(0) / block.shape[0]).sum()
    return np.sqrt(share / variance) if variance > TINY else 0.0


class Axes(NamedTuple):
    """A linear map from an image's topics, words and tags to its place on the axes."""

    directions: NDArray  # (topics, words, tags) x axes
    centres: NDArray  # (topics, words, tags): their means
    linked: bool  # whether places are averaged over links

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        """The axes of the images that have words."""
        from sklearn.utils.extmath import randomized_svd

        blocks = [block[evidence.has_words] for block in evidence.blocks]
        by_block = list(map(_scale, blocks, SHARES, strict=True))
        scales = np.repeat(by_block, [block.shape[1] for block in blocks]).astype(np.float32)
        features = sparse.hstack(blocks, "csr")
        _, _, rows = randomized_svd(features @ sparse.diags_array(scales), N_CANDIDATES, n_iter=3, random_state=0)
        linked = evidence.links is not None and bool((evidence.links[:, 2] > 0).any())
        candidates = cls(rows.T * scales[:, None], features.sum(0) / features.shape[0], linked)

        places = candidates._projected(evidence)[evidence.has_words]
        _, deviations, turn = np.linalg.svd(places / np.sqrt(len(places)), full_matrices=False)
        kept = np.flatnonzero(deviations[:N_AXES] > np.sqrt(TINY))
        lengths = deviations[kept] ** (LINKED_STRETCH if linked else STRETCH)
        stretch = lengths / np.linalg.norm(lengths) / deviations[kept]  # the variances then add up to 1
        return candidates._replace(directions=(candidates.directions @ turn[kept].T * stretch).astype(np.float32))

    def _projected(self, evidence: Evidence) -> NDArray:
        n_looks = len(self.centres) - evidence.tags.shape[1]
        by_looks, by_tags = np.split(self.directions, [n_looks])
        looks = sparse.hstack(evidence.blocks[:2], "csr") @ by_looks - self.centres[:n_looks] @ by_looks
        places = looks * evidence.has_words[:, None] + evidence.tags @ by_tags - self.centres[n_looks:] @ by_tags
        return (
            smoothed(places, evidence.links, evidence.has_words)
            if self.linked and evidence.links is not None
            else places
        )

    def weight(self, share: float) -> float:
        """How much the axes count for a category that has this share of the labelled images.

        A rare category adds little to the collection's variance, so it is less likely to lie along them. But they are
        all that the regression sees of a corpus's own links.
        """
        return 1.0 if self.linked else 2 * np.sqrt(share * (1 - share))

    def places(self, evidence: Evidence) -> NDArray:
        """Images x axes. An image with no words is taken to look typical."""
        places = self._projected(evidence)
        if not self.linked:
            return LENGTH * places
        # An average of many neighbours is shorter than one of few, and yet no less sure.
        return LINKED_LENGTH * places / np.linalg.norm(places, axis=1, keepdims=True).clip(np.sqrt(TINY))
