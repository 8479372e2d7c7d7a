"""The methods of the models that hold a collection of images, and search it: CTMB, CorrLDA and LDA."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus, as_corpus
from ..errors import InputError, check_choice, check_number
from ..fields import Table
from ..readouts.arrivals import Changes
from ..readouts.collection import Collection
from ..readouts.index import Index
from ..readouts.query import Query, parse
from ..readouts.table import READOUTS, Columns, frame
from .unseen import INFERENCE_SWEEPS

if TYPE_CHECKING:
    from pandas import DataFrame

QUERY_SWEEPS = {"best": 30, "paper": INFERENCE_SWEEPS}  # the default leans little on a query's topics


class Searches(ABC):
    """Searches the training images, and any that are added, by keywords or by an example."""

    corpus_: Corpus
    theta_: NDArray

    @abstractmethod
    def _theta(self, X: Corpus | Table, use_tags: bool = True, n_sweeps: int = INFERENCE_SWEEPS) -> NDArray: ...

    @abstractmethod
    def _unseen(self, X: Corpus | Table) -> Corpus: ...

    @abstractmethod
    def _collect(self) -> Collection: ...

    @cached_property
    def collection(self) -> Collection:
        """The read-out behind `search`, `annotate` and `refine`. It is built when one of them first needs it."""
        return self._collect()

    def index(self, X: Corpus | Table = None, use_tags: bool = True, n_sweeps: int = INFERENCE_SWEEPS) -> Index:
        """Infer a collection's topics and tags once, to pass as `within` to many searches.

        Args:
            X: a `Corpus`, or a table of counts; by default the model's own images.
            use_tags, n_sweeps: as for `transform`.

        >>> model = tt.LDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]])
        >>> others = model.index([[0, 0, 5, 5], [5, 5, 0, 0]])
        >>> model.search([4, 4, 0, 0], within=others, top=1).image.tolist()
        ['1']
        """
        if X is None:
            return self.collection.index
        corpus = self._unseen(X)
        theta = self._theta(corpus, use_tags, n_sweeps)
        return self.collection.index_of(corpus if use_tags else corpus.replace(tags=None), theta)

    def add(self, X: Corpus | Table) -> Self:
        """Put more images into the collection that `search` and `refine` use, without training again.

        Args:
            X: a `Corpus`, or a table of counts. A photo that is there already takes its present pixels, tags and
                labels; if it comes with no tags or labels, it keeps those that it had. One whose file has moved is
                found by its content, and not listed twice. A name that is taken by another photo is made distinct.

        >>> model = tt.LDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]])
        >>> len(model.add([[5, 5, 0, 0]]).corpus)
        3
        """
        self.update(X)
        return self

    def update(self, X: Corpus | Table) -> Changes:
        """`add`, but it returns how many of the images were added, updated, moved and unchanged.

        >>> tt.LDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]]).update([[9, 8, 0, 0], [5, 5, 0, 0]])
        Changes(added=1, updated=0, moved=0, unchanged=1)
        """
        self.collection, changes = self.collection.updated(self._unseen(X), self._theta)
        self.corpus_, self.theta_ = self.collection.corpus, self.collection.theta
        return changes

    def search(
        self,
        image: Corpus | Table = None,
        tags: str | Sequence[str] | None = None,
        mu: float = 0.5,
        top: int = 10,
        within: Corpus | Index | None = None,
        readout: str = "best",
    ) -> "DataFrame":
        """The images that best match keywords, an example image, or both.

        Args:
            image: a photo's path, a corpus of one image, or its counts. Its own tags are ignored.
            tags: a query, such as "water sunset" or "polar bear or (snow not people)"; or a list of tags, each taken
                literally and all wanted. Quotes keep a tag whole, if it holds a comma or is itself "and".
            mu: for an image query, the weight of tags against looks, from 0 to 1.
            top: how many results to give.
            within: a corpus, or an `index` of one, to search instead of the training images.
            readout: "paper" ranks by the topics alone, as the CTMB paper does (its Eq. 10).

        Returns:
            Columns `image` and `score`, the best first. Images with no visual words score 0, and so do those with a
            tag that the query rules out.

        Raises:
            InputError: if the query is malformed, or has a word that is in no tag. The message suggests near tags.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]], tags=[["sea"], ["grass"]], names=["a.jpg", "b.jpg"])
        >>> tt.CTMB(2, n_sweeps=20).fit(corpus).search(tags="grass", top=1).image.tolist()
        ['b.jpg']
        """
        return frame(self.search_columns(image, tags, mu, top, within, readout))

    def search_columns(
        self,
        image: Corpus | Table = None,
        tags: str | Sequence[str] | None = None,
        mu: float = 0.5,
        top: int = 10,
        within: Corpus | Index | None = None,
        readout: str = "best",
    ) -> Columns:
        """`search`, with its result as a dict of columns. Importing pandas takes longer than a keyword search.

        >>> tt.LDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]]).search_columns([0, 0, 1, 1], top=1)["image"]
        ['1']
        """
        check_number("mu", mu, 0, 1)
        check_number("top", top, 1, 10**9, whole=True)
        check_choice("readout", readout, READOUTS)
        wanted = self.keyword_query(tags)
        example = None if image is None else self._example(image)
        has_example = example is not None and example.lengths[0] > 0
        if not (wanted or has_example):
            if example is None:
                raise InputError("Give an image, tags or both to search for.")
            raise InputError("The query image has no visual words: it is too small, or too flat for keypoints.")
        index = within if isinstance(within, Index) else self.index(within)
        if not self.collection.made(index):
            raise InputError("This index was made by another model, or before this one was last fitted.")
        if wanted and not has_example:
            return index.best_for_keywords(wanted, top, readout)
        assert example is not None
        # Plain keywords become the example's own tags. "or" and "not" cannot, so they weight the results instead.
        keywords = wanted.keywords if wanted else []
        weights = index.keyword_scores(wanted, readout) if wanted and not keywords else None
        example = example.replace(tags=[[index.vocabulary[column] for column in keywords]])
        example, infer = self._unseen(example), partial(self._theta, n_sweeps=QUERY_SWEEPS[readout])
        theta = infer(example) if index.shortlists(top) else self.collection.theta_for(example, readout, infer)
        return index.best_for_image(self.collection.index_of(example, theta), mu, top, readout, weights)

    def keyword_query(self, tags: str | Sequence[str] | None) -> Query | None:
        """How `search` understands its `tags`: as a tree, or None if there are none. It raises the same errors.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]], tags=[["sea"], ["grass"]])
        >>> tt.CTMB(2, n_sweeps=20).fit(corpus).keyword_query("sea or grass").op
        'or'
        """
        if tags is None or not len(tags):
            return None
        if isinstance(tags, str) and (vocabulary := self.collection.tags.vocabulary):
            return parse(tags, vocabulary)
        return Query.all_of(self.collection.tag_columns(tags))

    def _example(self, image: Corpus | Table) -> Corpus:
        if isinstance(image, str | os.PathLike):
            from ..io.sources import read

            image = read(image, like=self.corpus_, n_jobs=1, photos_only=True)
        elif not isinstance(image, Corpus) and np.ndim(image) == 1:
            image = image.reshape(1, -1) if sparse.issparse(image) else np.atleast_2d(image)
        if len(query := as_corpus(image)) != 1:
            raise InputError(f"A query is one image, not {len(query)}.")
        return query
