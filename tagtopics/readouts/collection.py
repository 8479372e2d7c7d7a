"""A model's own images, with all that is needed to search them and to tag others. It runs no sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import Content
from ..corpus import Corpus
from ..errors import InputError, suggestion
from ..spelling import fold
from .arrivals import Arrivals, Changes
from .calibration import Calibration
from .clues import KINDS, WITH_TAGS, Clues, Infer, Precedents
from .copies import copied_rows, identical_rows
from .index import Index, best
from .looks import as_looks, blocks
from .refinement import Limits, Suggestion, suggestions
from .regression import Examples, Regression, regress
from .table import Columns
from .tags import TopicTags


def _table_content(table: sparse.csr_array) -> Content:
    return {"parts": [table.data, table.indices, table.indptr], "shape": table.shape}


def _table_from(content: Content) -> sparse.csr_array:
    table = sparse.csr_array(tuple(content["parts"]), tuple(content["shape"]))
    table.check_format()
    return table


def _with_rows(table: sparse.csr_array, rows: NDArray, others: sparse.csr_array) -> sparse.csr_array:
    """The table with `others` at `rows`, which may go on from its end."""
    source = np.arange(max(table.shape[0], rows.max(initial=-1) + 1))
    source[rows] = table.shape[0] + np.arange(len(rows))
    return sparse.vstack([table, others], "csr")[source]


class Originals(NamedTuple):
    """The training images that have been updated since, as they were when the model learned from them."""

    rows: NDArray
    counts: sparse.csr_array
    tags: list[list[str]]
    theta: NDArray
    scores: sparse.csr_array

    def content(self) -> Content:
        return self._asdict() | {"counts": _table_content(self.counts), "scores": _table_content(self.scores)}

    @classmethod
    def from_content(cls, content: Content) -> Self:
        return cls(**content | {"counts": _table_from(content["counts"]), "scores": _table_from(content["scores"])})


@dataclass(eq=False)
class Collection:
    """The first images are those that the model learned from. The rest were added later.

    Attributes:
        by_words: infers images' topics from their words alone.
        regression: from looks to tags, for the default read-out.
        scores: images x tags, by the regression. A training image's are from a fit without it and its copies.
        groups: a number for each training image, which it shares with its copies.
        calibrations: those that have been needed so far, by their kind.
    """

    corpus: Corpus
    theta: NDArray
    tags: TopicTags
    by_words: Infer
    regression: Regression
    scores: sparse.csr_array
    groups: NDArray
    originals: Originals | None = None
    calibrations: dict[str, Calibration] = field(default_factory=dict)

    @classmethod
    def learn(cls, corpus: Corpus, theta: NDArray, n_trained: int, tags: TopicTags, by_words: Infer) -> Self:
        """Fit the default read-out to the first `n_trained` images."""
        given = corpus.tag_counts(tags.vocabulary).sign().astype(np.float32)
        looks = as_looks(theta, tags.topics_help)
        if n_trained == len(corpus):
            return cls(corpus, theta, tags, by_words, *regress(Examples(corpus, looks, given)))
        parts = slice(n_trained), slice(n_trained, None)
        training, added = (Examples(corpus[rows], looks[rows], given[rows]) for rows in parts)
        regression, scores, groups = regress(training)
        scores = sparse.vstack([scores, regression.predict(training, added)], "csr")
        return cls(corpus, theta, tags, by_words, regression, scores, groups)

    def content(self) -> Content:
        """What is saved beside the corpus and the topics."""
        kinds = KINDS if self.tags.vocabulary else ()
        return {
            "regression": self.regression.content(),
            "scores": _table_content(self.scores),
            "groups": self.groups,
            "originals": self.originals and self.originals.content(),
            "calibrations": {kind: self.calibration(kind)._asdict() for kind in kinds},
        }

    @classmethod
    def from_content(cls, content: Content, corpus: Corpus, theta: NDArray, tags: TopicTags, by_words: Infer) -> Self:
        regression, scores = Regression.from_content(content["regression"]), _table_from(content["scores"])
        originals = content["originals"] and Originals.from_content(content["originals"])
        calibrations = {kind: Calibration(**saved) for kind, saved in content["calibrations"].items()}
        return cls(corpus, theta, tags, by_words, regression, scores, content["groups"], originals, calibrations)

    # Indexes

    @cached_property
    def index(self) -> Index:
        """Of the collection's own images."""
        return self._index(self.corpus, self.theta, self.scores)

    @cached_property
    def learned(self) -> Index:
        """Of the training images, with the words and tags that they had in training."""
        index = self.index if len(self.groups) == len(self.corpus) else self.index[np.arange(len(self.groups))]
        if not (originals := self.originals):
            return index
        theta, tags = index.theta.copy(), dict(enumerate(index.corpus.tags))
        theta[originals.rows] = originals.theta
        tags.update(zip(originals.rows.tolist(), originals.tags, strict=True))
        counts = _with_rows(index.corpus.counts, originals.rows, originals.counts)
        corpus = index.corpus.replace(counts=counts, tags=tags.values())
        return self._index(corpus, theta, _with_rows(index.regressed, originals.rows, originals.scores))

    def index_of(self, corpus: Corpus, theta: NDArray) -> Index:
        """Of other images, given their topics."""
        learned, topics_help = self.learned, self.tags.topics_help
        examples = Examples(learned.corpus, as_looks(learned.theta, topics_help), learned.given)
        images = Examples(corpus, as_looks(theta, topics_help), corpus.tag_counts(self.tags.vocabulary))
        return self._index(corpus, theta, self.regression.predict(examples, images))

    def _index(self, corpus: Corpus, theta: NDArray, scores: sparse.csr_array) -> Index:
        tags, frequency = self.tags, self.regression.frequency
        return Index(corpus, theta, tags.vocabulary, tags.probabilities, frequency, scores, tags.topics_help)

    def theta_for(self, corpus: Corpus, readout: str, infer: Infer) -> NDArray:
        """These images' topics, if the read-out heeds them. If not, even shares will do, and no sampler is loaded."""
        if readout == "paper" or self.tags.topics_help:
            return infer(corpus)
        return np.full((len(corpus), self.theta.shape[1]), 1 / self.theta.shape[1])

    def made(self, index: Index) -> bool:
        """Whether an index comes from this fit."""
        return index.topic_tags is self.tags.probabilities

    # Keywords

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {fold(tag): column for column, tag in enumerate(self.tags.vocabulary)}

    def knows(self, tag: str) -> bool:
        return fold(tag) in self._columns

    def tag_columns(self, tags: str | Sequence[str]) -> list[int]:
        """Where these tags are in the vocabulary."""
        if not self.tags.vocabulary:
            raise InputError("This model was trained without tags, so it can be searched only by an image.")
        columns = set()
        for tag in [tags] if isinstance(tags, str) else tags:
            if not isinstance(tag, str):
                raise InputError(f"Tags are strings, not {tag!r}.")
            if not self.knows(tag):
                raise InputError(f"The model does not know the tag {tag!r}.{suggestion(tag, self.tags.vocabulary)}")
            columns.add(self._columns[fold(tag)])
        return sorted(columns)

    # Changes

    def updated(self, new: Corpus, infer: Infer) -> tuple[Self, Changes]:
        """The collection with these images in it, as they now are and where they now are."""
        arrivals = Arrivals(self.corpus, new)
        corpus, stale = arrivals.merged, arrivals.stale
        if not len(stale):
            return replace(self, corpus=corpus) if arrivals.changes.moved else self, arrivals.changes
        index = self.index_of(fresh := corpus[stale], infer(fresh))
        theta = np.pad(self.theta, ((0, arrivals.changes.added), (0, 0)))
        theta[stale] = index.theta
        originals, retrained = self.originals, stale[stale < len(self.groups)]
        if len(retrained):
            rows = np.union1d(originals.rows, retrained) if originals else retrained
            before = self.learned[rows]
            originals = Originals(rows, before.corpus.counts, before.corpus.tags, before.theta, before.regressed)
        scores = _with_rows(self.scores, stale, index.regressed)
        return replace(self, corpus=corpus, theta=theta, scores=scores, originals=originals), arrivals.changes

    # Tags for images

    @cached_property
    def _precedents(self) -> Precedents:
        # Topics that do not help are tied ones, which for training images too go by the words alone.
        return Precedents(self.learned, self.groups, self.tags, self.by_words if self.tags.topics_help else None)

    def calibration(self, kind: str) -> Calibration:
        """One of `KINDS`, fitted to the training images when it is first needed."""
        if kind not in self.calibrations:
            self.calibrations[kind] = self._precedents.calibrate(kind)
        return self.calibrations[kind]

    def annotations(self, index: Index, top: int, readout: str) -> tuple[NDArray, NDArray, NDArray]:
        """Three tables of images x `top`: each image's best tags, their scores and their probabilities."""
        found = []
        for rows in blocks(len(index.corpus), width=len(index.vocabulary)):
            block = index[np.arange(rows.start, rows.stop)]
            scores = block.annotation_scores(slice(None), readout)
            tags = np.array([best(own, top) for own in scores])
            clues = Clues(self._precedents, block, np.full(len(tags), -1), readout)
            pairs = clues.pairs(np.arange(len(tags)).repeat(tags.shape[1]), tags.ravel())
            chances = self.calibration(readout).given(pairs).reshape(tags.shape)
            chances = np.where(block.corpus.lengths[:, None] > 0, chances, index.frequency[tags])
            found.append((tags, np.take_along_axis(scores, tags, 1), chances * (index.frequency[tags] > 0)))
        tags, scores, chances = map(np.vstack, zip(*found, strict=True))
        return tags, scores, chances

    def by_looks(self, corpus: Corpus, readout: str) -> Index:
        """Of other images, as this read-out sees their words."""
        return self.index_of(corpus, self.theta_for(corpus, readout, self.by_words))

    def annotate(self, corpus: Corpus, top: int, threshold: float, readout: str) -> Columns:
        """Those of each image's `top` tags that are probable enough."""
        tags, scores, chances = self.annotations(self.by_looks(corpus, readout), top, readout)
        kept = chances >= threshold
        return {
            "image": np.array([corpus.names[image] for image in np.nonzero(kept)[0]], str),
            "tag": np.array([self.tags.vocabulary[tag] for tag in tags[kept]], str),
            "score": scores[kept],
            "probability": chances[kept],
        }

    def _to_review(self, corpus: Corpus, readout: str) -> tuple[Index, NDArray]:
        """An index in which no image's scores owe anything to its tags; and the training image that each copies.

        An image with no tags has nothing to be vouched for, so its copies may speak.
        """
        learned, tagged = self.learned, corpus.tag_counts(self.tags.vocabulary).sum(1) > 0
        same, teachers = np.full(len(corpus), -1), np.flatnonzero(learned.given.sum(1) > 0)
        if tagged.any() and len(teachers):
            rows = copied_rows(learned.corpus[teachers], corpus[tagged])
            same[tagged] = np.where(rows >= 0, teachers[rows], -1)
        identical = identical_rows(learned.corpus, corpus)
        was_untagged = (identical >= 0) & ~np.isin(identical, teachers)
        stored = np.where((same < 0) & was_untagged, identical, same)
        theta, scores = self._precedents.unprompted.theta[stored], learned.regressed[stored]
        if len(others := np.flatnonzero(stored < 0)):
            index = self.by_looks(corpus[others], readout)
            theta[others], scores = index.theta, _with_rows(scores, others, index.regressed)
        return self._index(corpus, theta, scores), same

    def _suggestions(self, index: Index, same: NDArray, limits: Limits, readout: str) -> Iterator[Suggestion]:
        has_words, tagged = index.corpus.lengths > 0, index.given.sum(1) > 0
        # With no tags at all, the absence of each one is no evidence.
        for kind, chosen in (readout, ~tagged), (WITH_TAGS if readout == "best" else readout, tagged):
            images = np.flatnonzero(chosen & has_words)
            for rows in (images[block] for block in blocks(len(images), width=len(index.vocabulary))):
                clues = Clues(self._precedents, index[rows], same[rows], kind)
                yield from suggestions(clues, self.calibration(kind), rows, limits)

    def refine(self, corpus: Corpus, limits: Limits, readout: str) -> Columns:
        """The tags to add and to doubt, spelled as the corpus spells them."""
        found = sorted(self._suggestions(*self._to_review(corpus, readout), limits, readout), key=lambda row: row.image)
        spelling = {fold(tag): tag for tag in self.tags.vocabulary + corpus.tag_vocabulary}
        return {
            "image": np.array([corpus.names[row.image] for row in found], str),
            "tag": np.array([spelling[fold(self.tags.vocabulary[row.tag])] for row in found], str),
            "score": np.array([row.score for row in found], float),
            "action": np.array([row.action for row in found], str),
        }
