"""Measures of data on which a model may miss. Each takes a stack of data sets, as `sample` gives its replicates."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..estimators.definition import Definition, Draw
from ..estimators.factored import Factored
from ..estimators.linked import Relational
from ..estimators.replicates import labelled_images, modelled_links

BLOCK = 10_000  # links whose images' words are compared at once


def _looks(definition: Definition) -> sparse.csr_array:
    """The square roots of each image's word shares. The product of two rows is 1 if they are the same."""
    corpus = definition.corpus
    return (corpus.counts / corpus.lengths.clip(1)[:, None]).sqrt().tocsr()


def _dependence(values: NDArray, looks: sparse.csr_array) -> NDArray:
    """The size of the covariance between the images' words and a value for each image."""
    return np.linalg.norm((values - values.mean(1, keepdims=True)) @ looks, axis=1) / looks.shape[0]


def _of_links(positive: NDArray, definition: Relational) -> Draw:
    looks, ends = _looks(definition), modelled_links(definition)[:, :2]
    blocks = np.array_split(ends.T, len(ends) // BLOCK + 1, axis=1)
    likeness = np.concatenate([(looks[first] * looks[second]).sum(1) for first, second in blocks])
    degrees = [np.bincount(ends[marks > 0].ravel(), minlength=looks.shape[0]) for marks in positive]
    return {
        "positive links": positive.sum(1, int),
        "unevenness of links": np.std(degrees, axis=1),
        "links with words": positive @ (likeness - likeness.mean()) / len(ends),
    }


def discrepancies(data: Draw, definition: Definition) -> Draw:
    """A value of each measure for each data set in the stack."""
    found = {
        "distinct words in images": data["distinct_words"].sum(1, int),
        "unevenness of words": np.linalg.norm(data["word_totals"], axis=1),
    }
    if isinstance(definition, Factored):
        for site in definition.observing:
            values = data[site].reshape(*data[site].shape[:2], -1)
            found[f"mean of {site}"], found[f"spread of {site}"] = values.mean((1, 2)), values.std(1).mean(1)
            found[f"{site} with words"] = _dependence(values.mean(2), _looks(definition))
    elif isinstance(definition, Relational):
        if "labels" in data:
            found["positive labels"] = data["labels"].sum(1, int)
            found["labels with words"] = _dependence(data["labels"], _looks(definition)[labelled_images(definition)])
        if "links" in data:
            found |= _of_links(data["links"], definition)
    elif "tag_totals" in data:
        found["distinct pairs of tags"] = data["tag_partners"].sum(1, int) // 2
        found["unevenness of tags"] = np.linalg.norm(data["tag_totals"], axis=1)
    return found
