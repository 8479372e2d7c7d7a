"""From images' topics, words and tags to their categories: a recogniser's two read-outs."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import Content
from ..parallel import spread
from ..progress import track
from .axes import Axes
from .evidence import Evidence
from .label_sets import LabelSets, Verdicts
from .labels import N_FOLDS, calibration_folds, fold_margins, fold_signs, held_out_margins, logistic

LOOKS = 1.0, 2.5  # weights of the topics and words against the tags; pretrained words usually want the higher
JURY = 8  # categories at most, which choose between those for all
LUCK = (
    40  # over the labels' number squared, the gain that the unusual one needs: 0.1 with 20, and next to none with 200
)
TOPIC_WEIGHT = 0.5  # against the words. The axes carry most of what the topics say


def _by_category[Item](items: Sequence[Item], n_categories: int) -> Sequence[Item]:
    """One item serves all the categories, if they share their topics."""
    return [items[0]] * n_categories if len(items) == 1 else items


def _log_odds(signs: NDArray) -> NDArray:
    return np.log((signs > 0).sum(0) / (signs < 0).sum(0))


def _held_out_precision(features: sparse.csr_array, scale: NDArray, signs: NDArray) -> float:
    """One category's average precision in cross-validation. Log loss would reward mere confidence."""
    from sklearn.metrics import average_precision_score

    order = np.random.default_rng(0).permutation(len(signs))
    folds = np.argsort(order) % N_FOLDS
    used = np.flatnonzero(fold_signs(signs, folds, order))
    margins = fold_margins(features[used] @ sparse.diags_array(scale), signs[used], folds[used])
    return average_precision_score(signs[used], margins)


class Regressions(NamedTuple):
    """The default read-out: for each category, a logistic regression on the evidence and on its main axes."""

    weights: NDArray  # categories x (topics, words, tags, axes)
    offsets: NDArray  # categories x (the intercept, what typical looks add, the labelled images' log odds)
    axes: Axes | None  # None in a model that was saved before there were any
    label_sets: LabelSets

    @classmethod
    def fit(cls, evidence: Evidence, signs: NDArray, n_jobs: int | None = 1, axes: Axes | None = None) -> Self:
        """Learn the categories, and calibrate them on held-out folds.

        Args:
            evidence: of the labelled and the unlabelled images.
            signs: images x categories: +1, -1, or 0 if the image is unlabelled.
            n_jobs: threads, over which the categories are spread.
            axes: `Axes.fit(evidence)`, if that is at hand.
        """
        from threadpoolctl import threadpool_limits

        axes, labelled = axes or Axes.fit(evidence), signs[:, 0] != 0
        blocks = [*evidence.blocks, sparse.csr_array(axes.places(evidence))]
        features, signs = sparse.hstack(blocks, "csr")[labelled], signs[labelled]
        widths, folds = [block.shape[1] for block in blocks], calibration_folds(signs)
        n_looks, average = widths[0] + widths[1], features.sum(0) / len(signs)

        def scales(own: NDArray, looks: float) -> NDArray:
            return np.repeat([TOPIC_WEIGHT * looks, looks, 1, axes.weight((own > 0).mean())], widths)

        def gain_from_looks(own: NDArray) -> float:
            usual, higher = (_held_out_precision(features, scales(own, looks), own) for looks in LOOKS)
            return higher - usual

        def category(own: NDArray, looks: float) -> tuple[NDArray, NDArray, NDArray]:
            scale = scales(own, looks)
            weights, intercept = logistic(scaled := features @ sparse.diags_array(scale), own, 1.0)
            weights *= scale
            offsets = np.array([intercept, average[:n_looks] @ weights[:n_looks], _log_odds(own)])
            return weights, offsets, held_out_margins(scaled, own, folds)

        with threadpool_limits(1):
            jury = signs.T[:: -(-signs.shape[1] // JURY)]
            gain = np.mean(list(spread(gain_from_looks, jury, n_jobs)))
            needed = (-LUCK if evidence.pretrained else LUCK) / len(signs) ** 2
            learn = partial(category, looks=LOOKS[1] if gain > needed else LOOKS[0])
            learned = track(spread(learn, signs.T, n_jobs), "Learning categories", signs.shape[1])
            weights, offsets, held_out = map(np.array, zip(*learned, strict=True))
        tried, truth = folds >= 0, signs > 0
        return cls(weights, offsets, axes, LabelSets.fit(held_out.T[tried], truth[tried], truth, rescale=True))

    def verdicts(self, evidence: Sequence[Evidence]) -> Verdicts:
        """`evidence` is one for all the categories, or one for each. An image with no words looks typical."""
        places = self.axes.places(evidence[0]) if self.axes else np.zeros((len(evidence[0].topics), 0))

        def margins(own: Evidence, weights: NDArray, offsets: NDArray) -> NDArray:
            ends = np.cumsum([own.topics.shape[1], own.words.shape[1], own.tags.shape[1]])
            (by_topic, by_word, by_tag, by_axis), (intercept, typical, _) = np.split(weights, ends), offsets
            looks = np.where(own.has_words, own.topics @ by_topic + own.words @ by_word, typical)
            return intercept + looks + own.tags @ by_tag + places @ by_axis

        each = map(margins, _by_category(evidence, len(self.weights)), self.weights, self.offsets, strict=True)
        return self.label_sets.verdicts(np.column_stack(list(each)))


def _topic_margins(zbars: Sequence[NDArray], etas: NDArray, odds: NDArray) -> NDArray:
    each = zip(_by_category(zbars, len(etas)), etas, odds, strict=True)
    return np.column_stack([np.where(zbar.any(1), zbar @ eta, wordless) for zbar, eta, wordless in each])


class TopicsAlone(NamedTuple):
    """The paper's read-out: a category's log odds are eta . zbar (Eq. 1)."""

    etas: NDArray  # categories x topics
    odds: NDArray  # by category: the labelled images' log odds, which an image with no words gets
    label_sets: LabelSets

    @classmethod
    def fit(cls, etas: NDArray, zbar: NDArray, signs: NDArray) -> Self:
        """Only how many categories an image tends to have is learned here."""
        labelled, odds = signs[:, 0] != 0, _log_odds(signs)
        truth, margins = signs[labelled] > 0, _topic_margins([zbar[labelled]], etas, odds)
        return cls(etas, odds, LabelSets.fit(margins, truth, truth, rescale=False))

    def verdicts(self, zbars: Sequence[NDArray]) -> Verdicts:
        """`zbars` has the images' topic shares: one table for all the categories, or one for each."""
        return self.label_sets.verdicts(_topic_margins(zbars, self.etas, self.odds))


class Classifier(NamedTuple):
    """Both read-outs, as they are saved."""

    best: Regressions
    paper: TopicsAlone

    def content(self) -> Content:
        best, label_sets = self.best, {"best": self.best.label_sets._asdict(), "paper": self.paper.label_sets._asdict()}
        axes = best.axes and best.axes._asdict()
        return {"weights": best.weights, "offsets": best.offsets, "axes": axes, "label_sets": label_sets}

    @classmethod
    def from_content(cls, content: Content, etas: NDArray) -> Self:
        best, paper = (LabelSets(**content["label_sets"][readout]) for readout in ("best", "paper"))
        axes, offsets = Axes(**content["axes"]) if content.get("axes") else None, content["offsets"]
        return cls(Regressions(content["weights"], offsets, axes, best), TopicsAlone(etas, offsets[:, 2], paper))
