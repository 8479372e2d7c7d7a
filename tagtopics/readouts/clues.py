"""What speaks for an image's having a tag: its looks and its other tags, with the image and its copies left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from .calibration import Calibration, Pairs
from .index import Index
from .looks import blocks
from .regression import membership
from .tags import TopicTags

LEAST_USES = 3  # a tag that the model has seen on fewer other images is never taken for a mistake
CALIBRATION_IMAGES = 6000
FEW_WORDS = 200  # in training a tag keeps one word in its topic, which matters among fewer than these
# What a calibration goes by: either read-out, or the default and the image's other tags. Models save their
# calibrations under these names, so a kind whose features change needs a new one.
WITH_TAGS = "looks and tags"
KINDS = "paper", "best", WITH_TAGS
RESOLUTION = 0.003  # the regression cannot tell lower scores apart, so they must not make a doubt surer

Infer = Callable[[Corpus], NDArray]  # gives images their topics


def _log_odds(chances: NDArray, floor: float = 1e-4) -> NDArray:
    """Kept finite at 0 and 1."""
    return np.log((chances + floor) / (1.03 - chances))


@dataclass(eq=False)
class Precedents:
    """How the training images are tagged. An image and its copies are a group, and count once."""

    learned: Index
    groups: NDArray
    topics: TopicTags
    by_words: Infer | None = None  # for a model whose training images' topics owe something to their tags

    @cached_property
    def unprompted(self) -> Index:
        """The training images, with topics in which a tag does not speak for itself."""
        learned = self.learned
        prompted = np.flatnonzero((learned.corpus.lengths < FEW_WORDS) & (learned.given.sum(1) > 0))
        if self.by_words is None or not len(prompted):
            return learned
        theta = learned.theta.copy()
        theta[prompted] = self.by_words(learned.corpus[prompted])
        return replace(learned, theta=theta)

    @cached_property
    def group_counts(self) -> sparse.csr_array:
        """Groups x tags: how many of a group have each tag. A last, empty row serves images that are in no group."""
        counts = membership(self.groups) @ self.learned.given
        return sparse.vstack([counts, sparse.csr_array((1, counts.shape[1]), dtype=np.float32)], "csr")

    @cached_property
    def uses(self) -> NDArray:
        return self.group_counts.sign().sum(0)

    @cached_property
    def n_tagged(self) -> int:
        return max(int(np.count_nonzero(self.group_counts.sum(1))), 1)

    @cached_property
    def together(self) -> sparse.csr_array:
        """Tags x tags: how many groups have both."""
        has = self.group_counts.sign()
        return (has.T @ has).tocsr().sorted_indices()

    def calibrate(self, kind: str) -> Calibration:
        """Fit to the training images' own tags. Of the many unlikely pairs, a weighted sample is enough."""
        rng, n_tags = np.random.default_rng(0), len(self.uses)
        usable = np.flatnonzero((self.learned.corpus.lengths > 0) & (self.learned.given.sum(1) > 0))
        images = np.sort(rng.permutation(usable)[:CALIBRATION_IMAGES]) if len(usable) else np.arange(1)
        group_sizes, samples = np.bincount(self.groups)[self.groups], []
        for rows in (images[block] for block in blocks(len(images), width=n_tags)):
            clues = Clues(self, self.unprompted[rows], rows, kind)
            chance = np.where(clues.given, 1, (2 * clues.promise).clip(min(4 / n_tags, 1), 1))
            known = clues.uses > 0  # a tag that no other image has could not have been offered
            image, tag = np.nonzero((rng.random(chance.shape) < chance) & known)
            n_copies = group_sizes[rows]
            counts = 1 / (chance[image, tag] * n_copies[image])
            samples.append((*clues.pairs(image, tag), clues.given[image, tag], counts))
        features, exposure, given, counts = map(np.concatenate, zip(*samples, strict=True))
        return Calibration.fit(Pairs(features, exposure), given, counts)


class Clues:
    """A block of images, with a table of images x tags for each kind of clue.

    Args:
        precedents: the training images.
        index: these images, inferred from their words alone. A copy of a training image has that one's scores.
        same: for each image, the training image to leave out with its group, or -1.
        kind: one of `KINDS`.
    """

    def __init__(self, precedents: Precedents, index: Index, same: NDArray, kind: str) -> None:
        self.precedents, self.index, self.kind = precedents, index, kind
        self.given = index.given.toarray() > 0
        own_group = np.where(same >= 0, precedents.groups[same], -1)
        own_counts = precedents.group_counts[own_group].toarray()
        self.own = (own_counts > 0).astype(np.float32)
        self.uses = precedents.uses - self.own
        by_topics = precedents.topics.left_out(index.theta, own_counts, precedents.learned.theta[same])
        self.looks = index.chance(by_topics) if kind == "paper" else index.blend(index.regressed.toarray(), by_topics)

    @property
    def promise(self) -> NDArray:
        """A quick guess at each pair's probability, to pick those that are worth a closer look."""
        if self.kind != WITH_TAGS:
            return self.looks
        shares = self.index.given * (1 / (self.precedents.uses + 2))
        by_tags = (shares.tocsr() @ self.precedents.together).toarray()
        return np.maximum(self.looks, by_tags / self.given.sum(1, keepdims=True).clip(1))

    def pairs(self, image: NDArray, tag: NDArray) -> Pairs:
        """What a calibration needs to know of these pairs."""
        precedents, looks, uses = self.precedents, self.looks[image, tag], self.uses[image, tag]
        frequency = (uses + 0.5) / (precedents.n_tagged + 1)
        odds = _log_odds(looks, RESOLUTION) if self.kind == WITH_TAGS else _log_odds(looks)
        rarity, surest = -np.log(frequency), self.looks.max(1)[image]
        features = [odds, np.ones(len(tag)), np.sqrt(looks), rarity, odds * rarity / 5, surest]
        if self.kind == WITH_TAGS:
            *shares, lift = self._other_tags(image, tag, frequency)
            features = [odds + lift, *features[1:], *shares, lift]  # as naive Bayes, until the collection says more
        exposure = np.column_stack([uses / precedents.uses.sum().clip(1), np.full(len(tag), 1 / len(precedents.uses))])
        return Pairs(np.column_stack(features), exposure * (uses >= LEAST_USES)[:, None])

    def _other_tags(self, image: NDArray, tag: NDArray, frequency: NDArray) -> list[NDArray]:
        """Features of how often the training images that have one of an image's other tags have this one too."""
        pair, other = self.index.given[image].nonzero()
        pair, other = pair[other != tag[pair]], other[other != tag[pair]]
        n_others, strongest = np.bincount(pair, minlength=len(tag)), np.zeros(len(tag))
        pictured, asked = image[pair], tag[pair]
        both = self.precedents.together[other, asked] if len(pair) else np.zeros(0)
        both = both - self.own[pictured, other] * self.own[pictured, asked]
        uses = self.uses[pictured, other]
        shares, lifts = both / (uses + 2), np.log((both + 0.5) / (uses * frequency[pair] + 0.5))
        np.maximum.at(strongest, pair, shares)
        mean_share, mean_lift = (np.bincount(pair, each, len(tag)) / n_others.clip(1) for each in (shares, lifts))
        # An image with no other tag has only its looks to go by.
        by_looks = _log_odds(self.looks[image, tag], RESOLUTION)
        shares_odds = [np.where(n_others, _log_odds(each), by_looks) for each in (strongest, mean_share)]
        return [*shares_odds, np.where(n_others, mean_lift * np.sqrt(n_others), by_looks - _log_odds(frequency))]
