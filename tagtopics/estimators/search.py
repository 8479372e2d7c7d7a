"""Searching a collection by keywords, by an image, or by both."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus, as_corpus, fold
from ..errors import InputError, check_choice, check_number, suggestion
from ..paths import relative
from .index import Index, best
from .refinement import training_rows
from .topics import INFERENCE_SWEEPS, TopicModel

if TYPE_CHECKING:
    from pandas import DataFrame

READOUTS = ("best", "paper")
QUERY_SWEEPS = {"best": 30, "paper": INFERENCE_SWEEPS}  # the default leans little on a query's topics


def frame(**columns: Any) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(columns)


@dataclass(eq=False)
class Searchable(TopicModel):
    def _index(self, corpus: Corpus, theta: NDArray, training: bool = False) -> Index:
        """For a model without tags."""
        return Index(corpus, theta, [], np.zeros((theta.shape[1], 0)), np.zeros(0), sparse.csr_array((len(corpus), 0)))

    @cached_property
    def _training_index(self) -> Index:
        return self._index(self.corpus, self.theta_, training=True)

    def index(self, X: Any = None, use_tags: bool = True, n_sweeps: int = INFERENCE_SWEEPS) -> Index:
        """Infer a collection's topics and tags once, to pass as `within` to many searches."""
        if X is None:
            return self._training_index
        corpus = self._unseen(X)
        return self._index(
            corpus if use_tags else corpus.replace(tags=None), self.transform(corpus, use_tags, n_sweeps)
        )

    def _added(self, index: Index) -> dict[str, Any]:
        """The fitted attributes that a subclass extends when images are added."""
        return {}

    def add(self, X: Any) -> Self:
        """Put more images into the collection that `search` and `refine` use, without training again.

        A photo that is there already is passed over. A name that is taken by another photo is made distinct.
        """
        old, new = self.corpus, self._unseen(X)
        known = set(map(old.path, range(len(old)))) - {None}
        same = training_rows(old, new)
        fresh = [
            i for i, row in enumerate(same) if new.path(i) not in known and (row < 0 or old.names[row] != new.names[i])
        ]
        if not fresh:
            return self
        index = self.index(new := new[fresh])
        names, folders, taken = list(new.names), list(new.folders), set(old.names)
        for i, name in enumerate(names):
            if name in taken and (path := new.path(i)):
                home = old.folders[0] or Path.cwd()
                names[i], folders[i] = relative(path, home), home
            elif name in taken:
                names[i] = f"{name} #{len(old) + i}"
        joined = old.replace(
            counts=sparse.vstack([old.counts, new.counts]),
            tags=old.tags + new.tags,
            labels=old.labels + new.labels,
            names=old.names + names,
            folders=old.folders + folders,
            tag_vocabulary=old.tag_vocabulary + new.tag_vocabulary,
        )
        vars(self).update(self._added(index), corpus_=joined, theta_=np.vstack([self.theta_, index.theta]))
        vars(self).pop("_training_index", None)
        return self

    def tag_columns(self, tags: str | Sequence[str]) -> list[int]:
        """Where these tags are in `tags_`."""
        vocabulary = self._training_index.vocabulary
        if not vocabulary:
            raise InputError("This model was trained without tags, so it can be searched only by an image.")
        columns = []
        for tag in [tags] if isinstance(tags, str) else tags:
            if not isinstance(tag, str):
                raise InputError(f"Tags are strings, not {tag!r}.")
            if fold(tag) not in vocabulary:
                raise InputError(f"The model does not know the tag {tag!r}.{suggestion(fold(tag), vocabulary)}")
            columns.append(vocabulary.index(fold(tag)))
        return sorted(set(columns))

    def _query(self, image: Any) -> Corpus:
        if isinstance(image, str | os.PathLike):
            from ..io.sources import read

            image = read(image, like=self, n_jobs=1)
        elif not isinstance(image, Corpus):
            image = image.reshape(1, -1) if sparse.issparse(image) and image.ndim == 1 else image
            image = as_corpus(image if sparse.issparse(image) else np.atleast_2d(image))
        if len(image) != 1:
            raise InputError(f"A query is one image, not {len(image)}.")
        return image

    def search(
        self,
        image: Any = None,
        tags: str | Sequence[str] | None = None,
        mu: float = 0.5,
        top: int = 10,
        within: Any = None,
        readout: str = "best",
    ) -> "DataFrame":
        """The best matches, as columns `image` and `score`. Images with no visual words score 0.

        Args:
            image: a photo's path, a corpus of one image, or its counts. Its own tags are ignored.
            tags: keywords that the model knows.
            mu: for an image query, the weight of tags against looks, from 0 to 1.
            within: a corpus, or an `index` of one, to search instead of the training images.
            readout: "paper" for Eq. 10 as printed.
        """
        return frame(**self.search_columns(image, tags, mu, top, within, readout))

    def search_columns(
        self, image: Any, tags: str | Sequence[str] | None, mu: float, top: int, within: Any, readout: str
    ) -> dict[str, Any]:
        """`search` without pandas, which takes longer to import than a keyword search takes to run."""
        check_number("mu", mu, 0, 1)
        check_number("top", top, 1, 10**9, whole=True)
        check_choice("readout", readout, READOUTS)
        columns = [] if tags is None or not len(tags) else self.tag_columns(tags)
        if image is None and not columns:
            raise InputError("Give an image, tags or both to search for.")
        query = None if image is None else self._query(image)
        if query is not None and not query.lengths[0] and not columns:
            raise InputError("The query image has no visual words: it is too small, or too flat for keypoints.")
        index = within if isinstance(within, Index) else self.index(within)
        if index.vocabulary and index.topic_tags is not self._training_index.topic_tags:
            raise InputError("This index was made by another model, or before this one was last fitted.")
        if query is None or not query.lengths[0]:
            rows, scores = np.arange(len(index.corpus)), index.keyword_scores(columns, readout)
        else:
            query = query.replace(tags=[[index.vocabulary[column] for column in columns]])
            queries = self.index(query, n_sweeps=QUERY_SWEEPS[readout])
            rows, scores = index.nearest(queries, mu if index.vocabulary else 0, readout, top)
        chosen = best(scores - (index.corpus.lengths == 0)[rows], top)
        return {"image": [index.corpus.names[i] for i in rows[chosen]], "score": scores[chosen].astype(float)}
