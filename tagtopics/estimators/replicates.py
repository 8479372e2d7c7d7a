"""The data drawn again from one posterior draw, to be held against the real data.

Tokens keep their topics. Words and tags are too many to store, so both are given as a few counts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..models.likelihood import proportions
from ..models.tokens import bag
from .definition import Definition, Draw
from .factored import Factored
from .linked import Relational
from .quantities import Quantities


class Variable(NamedTuple):
    axes: tuple[str, ...]
    values: NDArray


def _of_words(counts: sparse.csr_array) -> dict[str, Variable]:
    return {
        "word_totals": Variable(("word",), counts.sum(0).astype(np.int32)),
        "distinct_words": Variable(("image",), np.diff(counts.indptr).astype(np.int32)),
    }


def _of_tags(counts: sparse.csr_array) -> dict[str, Variable]:
    totals = counts.sum(0).astype(np.int32)
    partners = np.diff((counts.T @ counts).tocsr().indptr) - (totals > 0)  # other tags that it shares an image with
    return {"tag_totals": Variable(("tag",), totals), "tag_partners": Variable(("tag",), partners.astype(np.int32))}


def _redrawn(by_image: NDArray, sources: NDArray, rng: np.random.Generator) -> sparse.csr_array:
    """Images x vocabulary counts, from the images' counts of tokens in each source."""
    n_images, n_items = len(by_image), sources.shape[1]
    images = [np.arange(n_images).repeat(column) for column in by_image.T]
    items = [rng.permutation(np.arange(n_items).repeat(row)) for row in rng.multinomial(by_image.sum(0), sources)]
    return bag(np.concatenate(images), np.concatenate(items), n_images, n_items)


def labelled_images(definition: Relational) -> NDArray:
    """Those whose labels the model explains: an image with no words has none."""
    has_words = definition.corpus.lengths > 0
    return np.zeros(0, int) if definition.signs is None else np.flatnonzero(definition.signs * has_words)


def modelled_links(definition: Relational) -> NDArray:
    """Those that the model explains, as rows of i, j and sign."""
    ends = definition.links[:, :2]
    have_words = (definition.corpus.lengths[ends] > 0).all(1)
    return definition.links[have_words & (definition.omega > 0)]


def observed(definition: Definition, example: Draw) -> dict[str, Variable]:
    """The real data, in the form of a replicate."""
    corpus = definition.corpus
    found = _of_words(corpus.counts)
    if "topic_tag_counts" in example:
        found |= _of_tags(corpus.tag_counts())
    if isinstance(definition, Relational):
        if definition.signs is not None and len(images := labelled_images(definition)):
            found["labels"] = Variable(("labelled_image",), (definition.signs[images] > 0).astype(np.int8))
        if len(links := modelled_links(definition)):
            found["links"] = Variable(("link",), (links[:, 2] > 0).astype(np.int8))
    if isinstance(definition, Factored):
        for site, covariate in definition.observing.items():
            values = corpus.covariates[covariate].astype(float)  # whole numbers may be given to a continuous site
            found[site] = Variable(("image", *(f"{site}_dim_{axis}" for axis in range(values.ndim - 1))), values)
    return found


def replicate(drawn: Quantities) -> Draw:
    """New data, by the names that `observed` gives."""
    definition, draw, rng = drawn.definition, drawn.draw, drawn.rng
    by_image, sources = draw["image_topic_counts"], drawn.components
    if "background" in drawn.names:
        by_image = np.column_stack([by_image, draw["image_background_counts"]])
        sources = np.vstack([sources, drawn.background])
    counted = _of_words(_redrawn(by_image, sources, rng))
    if "topic_tags" in drawn.names:
        counted |= _of_tags(_redrawn(draw["image_tag_topic_counts"], drawn.topic_tags, rng))
    found = {name: variable.values for name, variable in counted.items()}
    if isinstance(definition, Relational):
        images, (i, j, _) = labelled_images(definition), modelled_links(definition).T
        zbar = proportions(draw["image_topic_counts"]).astype(np.float32)
        found["labels"] = rng.random(len(images)) < drawn.category_probability[images]
        found["links"] = rng.random(len(i)) < np.minimum(zbar[i], zbar[j]).sum(1)
    return found | (definition.simulate(draw, rng) if isinstance(definition, Factored) else {})
