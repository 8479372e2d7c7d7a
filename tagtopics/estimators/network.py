"""Which images are linked: by the corpus's own links, or else by the tags that they share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from ..errors import check_number
from ..features.links import frequent_tags, tag_links
from .engine import Engine

NO_LINKS = np.zeros((0, 3), np.int32)


@dataclass(frozen=True)
class Linker:
    """Each image picks `n_links` others, going by the `n_tags` commonest tags. Links are (i, j, sign) rows."""

    n_links: int
    n_tags: int
    engine: Engine

    def check(self) -> None:
        check_number("n_links", self.n_links, 0, 10_000, whole=True)
        check_number("n_tags", self.n_tags, 1, 10**7, whole=True)

    def vocabulary(self, corpus: Corpus) -> list[str]:
        """The tags that links are made from."""
        return frequent_tags(corpus, self.n_tags)

    def within(self, corpus: Corpus, vocabulary: list[str] | None = None) -> NDArray:
        """Links among a corpus's images."""
        if corpus.links is not None:
            return corpus.links
        return self._pick(_tags(corpus, self.vocabulary(corpus) if vocabulary is None else vocabulary))

    def within_folds(self, corpus: Corpus, folds: NDArray) -> NDArray:
        """Each fold a network of its own, as new images will be."""
        if corpus.links is not None:
            first, second, _ = corpus.links.T
            in_one_fold = folds[first] == folds[second]
            return corpus.links[in_one_fold]
        tags = _tags(corpus, self.vocabulary(corpus))
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        networks = []
        for rows in members:
            first, second, signs = self._pick(tags[rows]).T
            networks.append(np.column_stack([rows[first], rows[second], signs]))
        return np.vstack(networks)

    def reaching(self, new: Corpus, training: Corpus, vocabulary: list[str]) -> NDArray:
        """New images choose among themselves and the training images, which are numbered after them."""
        if new.links is not None:
            return new.links
        return self._pick(sparse.vstack([_tags(new, vocabulary), _tags(training, vocabulary)], "csr"), len(new))

    def _pick(self, tags: sparse.csr_array, n_choosers: int | None = None) -> NDArray:
        return tag_links(tags, self.n_links, self.engine.rng(10), n_choosers)


def _tags(corpus: Corpus, vocabulary: list[str]) -> sparse.csr_array:
    """An image with no words can have no link, so it is not offered one."""
    tags = (corpus.tag_counts(vocabulary) * (corpus.lengths > 0)[:, None]).tocsr()
    tags.eliminate_zeros()
    return tags
