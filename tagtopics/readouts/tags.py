"""What a model's topics say of tags."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class TopicTags(NamedTuple):
    """Each topic's distribution over tags."""

    vocabulary: list[str]
    probabilities: NDArray  # topics x vocabulary (Eq. 8)
    totals: NDArray  # by topic: how many of the training tags it holds
    beta: float  # the prior that smoothed them
    helpful: bool = True  # to the default read-out. Topics tied to tags only guess at its answer, and make it no better

    @classmethod
    def none(cls, n_topics: int) -> Self:
        """For a model without tags."""
        return cls([], np.zeros((n_topics, 0)), np.zeros(n_topics), 1)

    def top(self, topic: int, most: int = 3) -> list[str]:
        """A topic's likeliest tags, without those that are under a quarter as likely as its first."""
        chances = self.probabilities[topic]
        return [self.vocabulary[tag] for tag in np.argsort(-chances)[:most] if chances[tag] >= chances.max() / 4]

    @property
    def counts(self) -> NDArray:
        """Topics x vocabulary: the training tags that each topic holds, which is Eq. 8 without its smoothing."""
        mass = self.totals + len(self.vocabulary) * self.beta
        return (self.probabilities * mass[:, None] - self.beta).clip(0)

    def left_out(self, theta: NDArray, own: NDArray, training_theta: NDArray) -> NDArray:
        """Each tag's probability given an image's words (Eq. 9), less what the image itself taught the topics of it.

        Args:
            theta: images x topics.
            own: images x tags: how often the image and its copies had each tag in training.
            training_theta: the images' topics in training.
        """
        probabilities = theta @ self.probabilities
        image, tag = np.nonzero(own)
        mass = self.totals + len(self.vocabulary) * self.beta
        counts = (self.probabilities[:, tag].T * mass - self.beta).clip(0)
        share = counts * training_theta[image] + 1e-12
        share = np.minimum(share / share.sum(1, keepdims=True) * own[image, tag, None], counts)
        probabilities[image, tag] = (theta[image] * (counts - share + self.beta) / (mass - share)).sum(1)
        return probabilities
