"""A collection of images with what a model has inferred of them, and the scores that rank it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from .looks import Looks, as_looks
from .query import Query, added_up, score
from .table import Columns

TOPIC_SHARE = 0.1  # of Eq. 9 in a tag's default score; the regression has the rest
RARITY = 0.3  # tags are weighted by their frequency to the minus this
EXHAUSTIVE = 20_000  # images; in a larger collection, a query's words are compared with a shortlist's only
SHORTLIST = 1000  # or 20 for each result, if that is more


@dataclass(eq=False)
class Index:
    corpus: Corpus
    theta: NDArray
    vocabulary: list[str]
    topic_tags: NDArray  # topics x vocabulary
    frequency: NDArray  # the share of the tagged training images that have each tag
    regressed: sparse.csr_array  # images x vocabulary
    topics_help: bool = True  # whether the default read-out heeds theta. `readout="paper"` always does

    def __getitem__(self, rows: NDArray) -> "Index":
        return replace(self, corpus=self.corpus[rows], theta=self.theta[rows], regressed=self.regressed[rows])

    @cached_property
    def given(self) -> sparse.csr_array:
        """1 where an image has a tag."""
        return self.corpus.tag_counts(self.vocabulary).sign().astype(np.float32)

    @property
    def rarity(self) -> NDArray:
        """1 for the commonest tags, and more for the others; 0 for a tag that is never used."""
        used = self.frequency > 0
        return used * (self.frequency.max(initial=0) / np.where(used, self.frequency, 1)) ** RARITY

    def probabilities(self, rows: slice) -> NDArray:
        """Eq. 9."""
        return self.theta[rows] @ self.topic_tags

    def blend(self, regressed: NDArray, probabilities: NDArray) -> NDArray:
        """An estimate, from 0 to 1, that an image would be given a tag."""
        if not self.topics_help:
            return regressed.astype(float)
        return (1 - TOPIC_SHARE) * regressed + TOPIC_SHARE * self.chance(probabilities)

    def chance(self, probabilities: NDArray) -> NDArray:
        """That a tag is among an image's, if it has as many as the average image and Eq. 9 gives each."""
        return 1 - (1 - probabilities.clip(max=1)) ** float(self.frequency.sum())

    def tag_scores(self, rows: slice, readout: str) -> NDArray:
        probabilities = self.probabilities(rows)
        return probabilities if readout == "paper" else self.blend(self.regressed[rows].toarray(), probabilities)

    def annotation_scores(self, rows: slice, readout: str) -> NDArray:
        return self.tag_scores(rows, readout) * (1 if readout == "paper" else self.rarity)

    @cached_property
    def _by_tag(self) -> tuple[sparse.csc_array, sparse.csc_array, NDArray]:
        return self.given.tocsc(), self.regressed.tocsc(), self.theta.astype(np.float32)

    def keyword_scores(self, query: Query, readout: str) -> NDArray:
        """How well each image answers a query. The paper adds up the keywords' probabilities (Eq. 10 at mu = 1)."""
        if readout == "paper":
            scores = score(query, self._tag_probability, added_up, _short_of_the_best)
        else:
            scores = score(query, self._tag_match)
        return scores * (self.corpus.lengths > 0)

    def _tag_probability(self, tag: int) -> NDArray:
        return self.theta @ self.topic_tags[:, tag]

    def _tag_match(self, tag: int) -> NDArray:
        """Half for having the tag, and half for looking like it."""
        given, regressed, theta = self._by_tag
        looks = self.blend(regressed[:, [tag]].toarray()[:, 0], theta @ self.topic_tags[:, tag].astype(np.float32))
        return (given[:, [tag]].toarray()[:, 0] + looks) / 2

    @cached_property
    def _looks(self) -> Looks:
        return Looks.of(self.corpus.counts, as_looks(self.theta, self.topics_help), dense=len(self.corpus) <= 1024)

    @cached_property
    def _meanings(self) -> sparse.csr_array:
        """Given and likely tags, the rare ones weighted up, as unit vectors."""
        weighted = (self.given + self.regressed / 2) @ sparse.diags_array(self.rarity.astype(np.float32))
        return sparse.diags_array(1 / np.sqrt(weighted.power(2).sum(1)).clip(1e-9)) @ weighted

    @cached_property
    def _root_topics(self) -> NDArray:
        return np.sqrt(self.theta, dtype=np.float32)

    def _textual(self, queries: "Index") -> NDArray:
        return self._meanings @ queries._meanings.toarray().T

    def _mix(self, visual: NDArray, textual: NDArray, mu: float, rows: NDArray | slice = slice(None)) -> NDArray:
        """Queries x images, from two tables of images x queries."""
        return ((1 - mu) * visual + mu * textual).T * (self.corpus.lengths[rows] > 0)

    def shortlists(self, top: int) -> bool:
        """Whether a search by an image first narrows the collection down by topics."""
        return len(self.corpus) > max(EXHAUSTIVE, 20 * top)

    def nearest(
        self, query: "Index", mu: float, readout: str, top: int, weights: NDArray | None = None
    ) -> tuple[NDArray, NDArray]:
        """The rows that may be among the `top` for one image, in order, and their `image_scores` times `weights`."""
        weights = np.ones(len(self.corpus), np.float32) if weights is None else weights
        if readout == "paper" or not self.shortlists(top):
            return np.arange(len(self.corpus)), self.image_scores(query, mu, readout)[0] * weights
        textual = self._textual(query)
        rough = self._mix(self._root_topics @ query._root_topics.T, textual, mu)[0] * weights
        rows = np.sort(np.argpartition(-rough, size := max(SHORTLIST, 20 * top))[:size])
        looks = Looks.of(self.corpus.counts[rows], as_looks(self.theta[rows], self.topics_help), dense=False)
        return rows, self._mix(looks.likeness(query._looks), textual[rows], mu, rows)[0] * weights[rows]

    def image_scores(self, queries: "Index", mu: float, readout: str) -> NDArray:
        """Queries x images. Eq. 10; by default, with Hellinger affinity and the cosine for its two dot products."""
        if readout == "best":
            return self._mix(self._looks.likeness(queries._looks), self._textual(queries), mu)
        by_tags = self.topic_tags @ (queries.theta @ self.topic_tags).T  # r_q . r_d, without forming r_d
        return self._mix(self.theta @ queries.theta.T, self.theta @ by_tags, mu)

    def best_for_keywords(self, query: Query, top: int, readout: str) -> Columns:
        return self._best(np.arange(len(self.corpus)), self.keyword_scores(query, readout), top)

    def best_for_image(self, query: "Index", mu: float, top: int, readout: str, weights: NDArray | None) -> Columns:
        return self._best(*self.nearest(query, mu if self.vocabulary else 0, readout, top, weights), top)

    def _best(self, rows: NDArray, scores: NDArray, top: int) -> Columns:
        chosen = best(scores - (self.corpus.lengths == 0)[rows], top)
        return {"image": [self.corpus.names[i] for i in rows[chosen]], "score": scores[chosen].astype(float)}


def _short_of_the_best(scores: NDArray) -> NDArray:
    """The topics' "not". No tag's probability comes near 1, so it is taken as a share of the highest."""
    return 1 - scores / (scores.max() or 1)


def best(scores: NDArray, top: int) -> NDArray:
    """The indices of the highest scores, best first; of equal scores, the earlier."""
    cut = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    candidates = np.flatnonzero(scores >= cut)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]
