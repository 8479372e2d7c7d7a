"""The CTMB paper's baselines, on the same words: neighbour voting (Li et al.) and TagProp (Guillaumin et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ..corpus import Corpus
from ..readouts.looks import blocks

EPSILON = 1e-5
ROUNDS = 2  # of weights, then sigmoids


class Distances:
    """Two for each channel of the words: 1 - Hellinger affinity, and 1 - the cosine of log tf-idf vectors."""

    def __init__(self, training: Corpus) -> None:
        sizes = list(map(len, training.codebook.centres)) if training.codebook else [training.n_words]
        self.cuts, self.idf = np.cumsum(sizes)[:-1], TfidfTransformer(sublinear_tf=True).fit(training.counts)
        self.known = list(self._vectors(training.counts))

    def _vectors(self, counts: sparse.csr_array) -> Iterator[NDArray]:
        for table in counts.sqrt(), self.idf.transform(counts):
            yield from (
                normalize(part) for part in np.split(table.astype(np.float32).toarray(), self.cuts, 1) if part.size
            )

    def nearest(self, counts: sparse.csr_array, k: int, themselves: bool) -> tuple[NDArray, NDArray]:
        """Images x k neighbours, by the sum of the distances; and distances x images x k."""

        def block(rows: slice) -> tuple[NDArray, NDArray]:
            each = [1 - own @ known.T for own, known in zip(self._vectors(counts[rows]), self.known, strict=True)]
            total = np.sum(each, 0)
            if themselves:
                np.fill_diagonal(total[:, rows], np.inf)
            chosen = np.argpartition(total, min(k, total.shape[1] - 1), 1)[:, : min(k, total.shape[1] - 1)]
            return chosen, np.array([np.take_along_axis(own, chosen, 1) for own in each])

        chosen, distances = zip(*map(block, blocks(counts.shape[0])), strict=True)
        return np.vstack(chosen), np.concatenate(distances, 1)


@dataclass
class Voting:
    """A tag's score is its share of the k nearest images, less its share of all."""

    k: int

    def fit(self, training: Corpus) -> Self:
        self.distances, self.tags = Distances(training), training.tag_counts().sign()
        return self

    def _votes(self, neighbours: NDArray, weights: NDArray) -> NDArray:
        starts = np.arange(len(neighbours) + 1) * neighbours.shape[1]
        mixing = sparse.csr_array((weights.ravel(), neighbours.ravel(), starts), (len(neighbours), self.tags.shape[0]))
        return (mixing @ self.tags).toarray()

    def _weigh(self, distances: NDArray) -> NDArray:
        return np.full(distances.shape[1:], 1 / distances.shape[2])

    def votes(self, corpus: Corpus, training: bool = False) -> NDArray:
        """Images x tags: the share of the neighbours that have each. A training image is not its own neighbour."""
        neighbours, distances = self.distances.nearest(corpus.counts, self.k, training)
        return self._votes(neighbours, self._weigh(distances))

    def scores(self, votes: NDArray) -> NDArray:
        return votes - self.tags.mean(0)


@dataclass
class TagProp(Voting):
    """Its sigma-ML variant: neighbours weighted by a learned sum of distances, and a sigmoid for each tag.

    Both maximise the leave-one-out likelihood, in which present and absent tags weigh the same in all.
    """

    def _weights(self, metric: NDArray, distances: NDArray) -> NDArray:
        return softmax(-np.tensordot(metric.astype(np.float32), distances, 1), axis=1)

    def _chances(self, votes: NDArray) -> tuple[NDArray, NDArray | float]:
        """And the slope of their logits."""
        if self.sigmoids is None:
            chances = EPSILON + (1 - 2 * EPSILON) * votes.clip(0, 1)
            return chances, 1 / (chances * (1 - chances))
        return expit(self.sigmoids[0] * votes + self.sigmoids[1]).clip(1e-12, 1 - 1e-12), self.sigmoids[0]

    def fit(self, training: Corpus) -> Self:
        super().fit(training)
        neighbours, distances = self.distances.nearest(training.counts, self.k, True)
        truth = self.tags.toarray() > 0
        costs = np.where(truth, 1 / truth.sum(), 1 / max((~truth).sum(), 1))
        offered = self.tags[neighbours.ravel()].tocoo()  # (image and neighbour, tag)
        cell = offered.row // neighbours.shape[1] * np.int64(truth.shape[1]) + offered.col

        def loss(metric: NDArray) -> tuple[float, NDArray]:
            weights = self._weights(metric, distances)
            chances, slope = self._chances(self._votes(neighbours, weights))
            by_vote = (costs * (chances - truth) * slope).ravel()[cell]
            by_weight = np.bincount(offered.row, by_vote, weights.size).reshape(weights.shape)
            by_logit = weights * (by_weight - (weights * by_weight).sum(1, keepdims=True))
            gradient = -np.tensordot(distances, by_logit.astype(np.float32), 2).astype(float)
            return -(costs * np.log(np.where(truth, chances, 1 - chances))).sum(), gradient

        def sigmoid(votes: NDArray, own: NDArray, cost: NDArray) -> tuple[float, float]:
            if own.all() or not own.any():
                return 0, 20 if own.any() else -20
            fit = LogisticRegression(alpha=0.01, solver="newton-cholesky").fit(votes[:, None], own, cost * truth.sum())
            return fit.coef_[0, 0], fit.intercept_[0]

        self.metric = np.full(len(distances), 30 / len(distances))
        self.sigmoids: NDArray | None = None
        for _ in range(ROUNDS):
            bounds, options = [(0, None)] * len(distances), {"maxiter": 15}
            self.metric = optimize.minimize(loss, self.metric, jac=True, bounds=bounds, options=options).x
            votes = self._votes(neighbours, self._weights(self.metric, distances))
            self.sigmoids = np.transpose(list(map(sigmoid, votes.T, truth.T, costs.T, strict=True)))
        return self

    def _weigh(self, distances: NDArray) -> NDArray:
        return self._weights(self.metric, distances)

    def scores(self, votes: NDArray) -> NDArray:
        return self._chances(votes)[0]
