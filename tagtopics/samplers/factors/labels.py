"""The relational models' factor: sigmoid(y eta . n / N) for each category's label, times the links' factor."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..engine.compiler import stage, take
from .links import Links
from .links import Memo as LinkMemo


class LabelMemo(NamedTuple):
    slope: Array  # lanes x categories: y / N
    score: Array  # likewise: eta . n, with the lane's token
    change: Array  # likewise: what the last step proposed to add to it


class Memo(NamedTuple):
    labels: LabelMemo | None
    links: LinkMemo | None


class Supervision(NamedTuple):
    """The factor that comes from an image's labels and links. A chain that lacks either spends no time on it."""

    lengths: Array  # by image: N
    labels: Array | None  # images x categories: y, or 0 if it is unlabelled
    links: Links | None
    eta: Array  # topics x categories: the weights of the labels

    def enter(self, image_counts: Array, group: Array, image: Array) -> Memo:
        links = self.links and self.links.enter(image_counts, self.lengths, group, image)
        if self.labels is None:
            return Memo(None, links)
        score = (take(image_counts, image)[..., None] * self.eta[None]).sum(1)
        slope = take(self.labels, image) / jnp.maximum(take(self.lengths, image), 1)[:, None]
        return Memo(LabelMemo(slope, score, jnp.zeros_like(score)), links)

    def log_ratio(self, memo: Memo, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, Memo]:
        (labels, links), total = memo, jnp.zeros(len(image), jnp.float32)
        if labels is not None:
            labels = labels._replace(change=take(self.eta, new) - take(self.eta, old))
            total += _log_ratios(*(table.reshape(-1) for table in labels)).reshape(len(image), -1).sum(1)
        if self.links is not None and links is not None:
            of_links, links = self.links.log_ratio(links, image_counts, image, old, new)
            total += of_links
        return total, Memo(labels, links)

    def leave(self, memo: Memo, moved: Array) -> Memo:
        labels, links = memo
        return Memo(
            labels and labels._replace(score=labels.score + moved[:, None] * labels.change),
            links and links._replace(moved=moved.astype(jnp.int32)),
        )


@stage
def _log_ratios(slope: Array, score: Array, change: Array) -> Array:
    """On flat arrays, which are vectorised whatever the number of categories.

    sigmoid(x) is exp(min(x, 0)) / (1 + exp(-|x|)), so a ratio of two needs only one logarithm.
    """
    after, before = slope * (score + change), slope * score
    remainder = (1 + jnp.exp(-jnp.abs(before))) / (1 + jnp.exp(-jnp.abs(after)))
    return jnp.minimum(after, 0) - jnp.minimum(before, 0) + jnp.log(remainder)
