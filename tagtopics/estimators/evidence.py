"""From an image's topics, words and tags to its categories' probabilities, by either read-out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from .labels import logistic
from .regression import Looks


class Evidence(NamedTuple):
    """What the default read-out sees beside the topics."""

    words: sparse.csr_array  # root shares
    tags: sparse.csr_array  # unit vectors

    @classmethod
    def of(cls, corpus: Corpus, link_tags: list[str]) -> "Evidence":
        tags = corpus.tag_counts(link_tags).sign()
        words = Looks.of(corpus.counts, np.zeros((len(corpus), 0)), dense=False).words
        return cls(words, (tags / np.sqrt(tags.sum(1).clip(1))[:, None]).astype(np.float32).tocsr())

    def learn(self, zbar: NDArray, signs: NDArray) -> dict[str, Any]:
        """One category's fitted attributes."""
        features = sparse.hstack([sparse.csr_array(np.sqrt(zbar, dtype=np.float32)), self.words, self.tags], "csr")
        weights, intercept = logistic(features, signs, 1.0)
        visual = features.shape[1] - self.tags.shape[1]
        typical = (features[:, :visual] @ weights[:visual])[signs != 0].mean()
        odds = np.log((signs > 0).sum() / (signs < 0).sum())
        return {"readout_": weights, "offsets_": np.array([intercept, typical, odds])}

    def margins(self, zbar: NDArray, eta: NDArray, weights: NDArray, offsets: NDArray) -> NDArray:
        """Log odds by the default read-out, and by Eq. 1. An image with no words is taken to look typical."""
        by_topic, by_word, by_tag = np.split(weights, [len(eta), len(eta) + self.words.shape[1]])
        (intercept, typical, odds), has_words = offsets, zbar.any(1)
        visual = np.where(has_words, np.sqrt(zbar) @ by_topic + self.words @ by_word, typical)
        return np.array([intercept + visual + self.tags @ by_tag, np.where(has_words, zbar @ eta, odds)])


def to_probabilities(margins: NDArray, exclusive: bool) -> NDArray:
    chances = np.exp(-np.logaddexp(0, -margins.clip(-500)))
    return chances / chances.sum(1, keepdims=True) if exclusive else chances
