"""Baselines for learning from few labels, each with the settings that it may choose from."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from ..corpus import Corpus
from ..readouts.looks import root_shares
from .svm import histogram_kernels

TAG_WEIGHTS = 0.3, 1, 3  # of the tags' kernel, against the words'
SVM_COSTS = 0.1, 0.3, 1, 3
REGRESSION_COSTS = 1, 10, 100
NEIGHBOURS = 0.03, 0.1, 0.3  # as shares of the images
SPREADS = 0.6, 0.9, 0.99  # label spreading's alpha

#: From the labelled images' rows and their classes, numbered from 0, to images x classes: higher is likelier.
Learner = Callable[[NDArray, NDArray], NDArray]
Rivals = dict[str, dict[str, Learner]]  # by method, and then by setting


def _svm(kernel: NDArray, cost: float, known: NDArray, classes: NDArray) -> NDArray:
    """For two classes."""
    fit = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(known, known)], classes)
    return np.outer(fit.decision_function(kernel[:, known]), [-1, 1])


def _regression(features: sparse.csr_array, cost: float, known: NDArray, classes: NDArray) -> NDArray:
    return LogisticRegression(alpha=1 / cost, max_iter=1000).fit(features[known], classes).predict_proba(features)


def _spreading(graph: sparse.csr_array, alpha: float, known: NDArray, classes: NDArray) -> NDArray:
    targets = np.full(graph.shape[0], -1)
    targets[known] = classes
    model = LabelSpreading(kernel=lambda *_: sparse.csr_matrix(graph), alpha=alpha)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early suits it
        return model.fit(np.zeros((len(targets), 1)), targets).label_distributions_


def _graph(pairs: NDArray, n_images: int) -> sparse.csr_array:
    one_way = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (n_images, n_images))
    return one_way + one_way.T


def _nearest(kernel: NDArray, share: float) -> sparse.csr_array:
    """The graph that joins each image to the share of the others that are most like it."""
    n_images, n_nearest = len(kernel), max(int(share * len(kernel)), 1)
    to_others = np.where(np.eye(n_images, dtype=bool), -np.inf, kernel)
    nearest = np.argpartition(-to_others, n_nearest)[:, :n_nearest]
    return _graph(np.column_stack([np.arange(n_images).repeat(n_nearest), nearest.ravel()]), n_images)


def _regressions(features: sparse.csr_array) -> dict[str, Learner]:
    return {f"cost {cost}": partial(_regression, features, cost) for cost in REGRESSION_COSTS}


def on_words_and_tags(corpus: Corpus) -> Rivals:
    """For a task of one category. They get the same root shares of words, and unit vectors of tags, as we do."""
    tags = sparse.csr_array(corpus.tag_counts().sign().astype(float))
    tags = normalize(tags) if tags.shape[1] else tags
    by_tags, (linear, gaussian) = (tags @ tags.T).toarray(), histogram_kernels(corpus.counts.toarray())
    svms: dict[str, Learner] = {}
    spreads: dict[str, Learner] = {}
    for weight in TAG_WEIGHTS:
        kernels = {"linear": linear + weight * by_tags, "Gaussian": gaussian + weight * by_tags}
        for name, cost in product(kernels, SVM_COSTS):
            svms[f"tags {weight}, {name}, cost {cost}"] = partial(_svm, kernels[name], cost)
        graphs = {share: _nearest(kernels["linear"], share) for share in NEIGHBOURS}
        for share, alpha in product(graphs, SPREADS[:2]):
            spreads[f"tags {weight}, neighbours {share}, alpha {alpha}"] = partial(_spreading, graphs[share], alpha)
    regressions = _regressions(sparse.hstack([root_shares(corpus.counts), tags], "csr"))
    return {"SVM": svms, "logistic regression": regressions, "label spreading": spreads}


def on_words_and_links(corpus: Corpus) -> Rivals:
    """For a network, whose links must be positive. The smoothing is that of Wu et al. (ICML 2019)."""
    assert corpus.links is not None
    words, graph = root_shares(corpus.counts), _graph(corpus.links[:, :2], len(corpus))
    with_loops = graph + sparse.eye_array(len(corpus))
    by_degree = sparse.diags_array(with_loops.sum(1) ** -0.5)
    hop = by_degree @ with_loops @ by_degree
    return {
        "logistic regression, two hops": _regressions(sparse.csr_array(hop @ (hop @ words))),
        "logistic regression": _regressions(words),
        "label spreading": {f"alpha {alpha}": partial(_spreading, graph, alpha) for alpha in SPREADS},
    }
