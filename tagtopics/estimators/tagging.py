"""CTMB and CorrLDA: annotate images, and refine their tags."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from ..errors import InputError, check_choice, check_number
from . import refinement
from .index import Index, best
from .regression import Looks, Regression, blocks, regress
from .search import READOUTS, Searchable, frame

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(eq=False)
class Tagger(Searchable):
    def check_settings(self) -> None:
        super().check_settings()
        check_choice("conditional", self.conditional, ("exact", "paper"))

    def _read_out(self, corpus: Corpus, fitted: dict[str, Any]) -> dict[str, Any]:
        if "topic_tags_" not in fitted:
            return {"tags_": []}
        tags = corpus.tag_counts().sign()
        regression, left_out = regress(corpus.counts, fitted["theta_"], tags, self._rng(4))
        return {
            "tags_": list(corpus.tag_vocabulary),
            "tag_frequency_": tags.sum(0) / max(np.count_nonzero(tags.sum(1)), 1),
            "regression_": regression._asdict(),
            "left_out_": [left_out.data, left_out.indices, left_out.indptr],
        }

    @cached_property
    def _anchors(self) -> Looks:
        images = self.regression_["images"]
        return Looks.of(self.corpus.counts[images], self.theta_[images])

    def _index(self, corpus: Corpus, theta: NDArray, training: bool = False) -> Index:
        if not self.tags_:
            return super()._index(corpus, theta)
        if training:
            regressed = sparse.csr_array(tuple(self.left_out_), (len(corpus), len(self.tags_)))
            regressed.check_format()
        else:
            regressed = Regression(**self.regression_).predict(self._anchors, corpus.counts, theta, len(self.tags_))
        return Index(corpus, theta, self.tags_, self.topic_tags_, self.tag_frequency_, regressed)

    def _added(self, index: Index) -> dict[str, Any]:
        if not self.tags_:
            return {}
        scores = sparse.vstack([self._training_index.regressed, index.regressed], "csr")
        return {"left_out_": [scores.data, scores.indices, scores.indptr]}

    def _tagged(self, X: Any, readout: str, top: int = 1) -> Corpus:
        check_choice("readout", readout, READOUTS)
        check_number("top", top, 1, 10**9, whole=True)
        corpus = self._unseen(self.corpus if X is None else X)
        if not self.tags_:
            raise InputError("This model was trained on images without tags, so it has none to give.")
        return corpus

    def tag_probabilities(self, X: Any) -> NDArray:
        """Eq. 9, P(tag | visual words): images x `tags_`. The images' own tags are ignored."""
        return self.transform(self._tagged(X, "paper"), use_tags=False) @ self.topic_tags_

    def annotate(self, X: Any, top: int = 5, readout: str = "best") -> "DataFrame":
        """Each image's best tags, as columns `image`, `tag` and `score`. The images' own tags are ignored.

        The default score is a tag's likelihood weighted by its rarity; `readout="paper"` gives Eq. 9.
        """
        index = self.index(self._tagged(X, readout, top), use_tags=False)
        tags, scores = [], []
        for rows in blocks(len(index.corpus), max((1 << 21) // len(self.tags_), 1)):
            for own in index.annotation_scores(rows, readout):
                tags.append(chosen := best(own, top))
                scores.append(own[chosen])
        names = [name for name in index.corpus.names for _ in tags[0]]
        return frame(image=names, tag=[self.tags_[tag] for tag in np.concatenate(tags)], score=np.concatenate(scores))

    def refine(self, X: Any = None, top: int = 5, threshold: float = 0.3, readout: str = "best") -> "DataFrame":
        """Tags to add and tags to doubt, as columns `image`, `tag`, `score` and `action`.

        A tag is scored from the image's words and its other tags, with itself left out. At most `top` are added to
        an image, each with a chance of `threshold` or more. Without `X`, the training images are refined.
        """
        check_number("threshold", threshold, 0, 1)
        corpus, training = self._tagged(X, readout, top), self._training_index[np.arange(self.n_trained_)]
        index = self._index(corpus, self.transform(corpus, use_tags=False))
        same = refinement.training_rows(training.corpus, corpus)
        learned = self.regression_["columns"], self.tag_totals_, self.priors_["beta_tag"]
        rows = [
            row
            for block in refinement.scores_left_out(training, index, same, *learned, readout)
            for row in refinement.suggestions(index, *block, top, threshold, readout)
        ]
        image, tag, score, action = zip(*rows, strict=True) if rows else ((),) * 4
        return frame(
            image=np.array(image, str), tag=np.array(tag, str), score=np.array(score), action=np.array(action, str)
        )


@dataclass(eq=False)
class CorrLDA(Tagger):
    """Correspondence LDA: `CTMB` without the background."""

    alpha: float = 0.2
    beta_visual: float = 0.01
    beta_tag: float = 0.1
    conditional: str = "exact"

    name = "corrlda"

    def priors(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("alpha", "beta_visual", "beta_tag")}


@dataclass(eq=False)
class CTMB(Tagger):
    """The correspondence topic model with a background (Tu, Cho and Lee). The defaults are the paper's.

    Args:
        n_topics: T.
        alpha, beta_visual, beta_background, beta_tag, gamma: the symmetric priors on an image's topics, a topic's
            visual words, the background's, a topic's tags, and an image's share of foreground.
        conditional: "paper" draws from Eqs. 2 and 3 as printed, which ignore the tags and miss the posterior.
        n_sweeps: passes over the corpus. The last quarter are exact, and averaged.
        learn_priors: re-estimate the priors during the warm-up, starting from those given.
        driver: "auto" is "wide" on a GPU from 4,096 images, and else "batched" on the CPU's threads. "sharded" uses
            all of JAX's devices and processes. "plain" is the token-by-token sampler, for teaching.
        n_jobs: threads. A fit is reproducible for a given number of them.

    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, tags=[["sea"], ["grass"]] * 5)
    >>> CTMB(n_topics=2, n_sweeps=20).fit(corpus).annotate([[5, 5, 0, 0]], top=1).tag.tolist()
    ['sea']
    """

    alpha: float = 0.2
    beta_visual: float = 0.01
    beta_background: float = 0.01
    beta_tag: float = 0.1
    gamma: float = 0.5
    conditional: str = "exact"

    name = "ctmb"

    def priors(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("alpha", "beta_visual", "beta_background", "beta_tag", "gamma")}
