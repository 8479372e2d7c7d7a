"""What a model's topics say of tags."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

FEW_TAGS = 3  # a topic that has this many counts half in `left_out`


class TopicTags(NamedTuple):
    """Each topic's distribution over tags."""

    vocabulary: list[str]
    probabilities: NDArray  # topics x vocabulary (Eq. 8)
    totals: NDArray  # by topic: how many of the training tags it holds
    beta: float  # the prior that smoothed them
    topics_help: bool = True  # the default read-out. Those tied to tags only guess at its answer, and add nothing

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

        For its own tags a topic with few others counts for less, since the image may have drawn those there too.

        Args:
            theta: images x topics.
            own: images x tags: how often the image and its copies had each tag in training.
            training_theta: the images' topics in training.
        """
        probabilities = theta @ self.probabilities
        image, tag = np.nonzero(own)
        mass = self.totals + len(self.vocabulary) * self.beta
        counts = (self.probabilities[:, tag].T * mass - self.beta).clip(0)
        share = counts / mass * training_theta[image] + 1e-12  # how likely each topic is to have given the tag
        share = np.minimum(share / share.sum(1, keepdims=True) * own[image, tag, None], counts)
        trusted = theta[image] * (self.totals + self.beta) / (self.totals + FEW_TAGS)
        by_topic = (counts - share + self.beta) / (mass - share)
        probabilities[image, tag] = (trusted * by_topic).sum(1) / trusted.sum(1)
        return probabilities
