"""How well a fitted model does on images whose tags or categories are known."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from ..corpus import Corpus
from ..errors import InputError, check_choice
from ..estimators.index import Index
from ..estimators.regression import blocks
from ..estimators.search import READOUTS, Searchable, frame

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_QUERIES = 1000


def mean_average_precision(truth: NDArray, scores: NDArray) -> float:
    """Over the rows, each a query with a relevant item."""
    return float(np.mean([average_precision_score(*query) for query in zip(truth, scores, strict=True)]))


def annotation_metrics(truth: NDArray, scores: NDArray, top: int = 5) -> dict[str, float]:
    """The Corel5k protocol: each image gets its `top` tags; precision and recall are means over the tags."""
    given = np.zeros(truth.shape, bool)
    np.put_along_axis(given, np.argsort(-scores, axis=1, kind="stable")[:, :top], True, axis=1)
    pairs = (np.pad(table, ((0, 0), (0, 1))) for table in (truth, given))  # one column would be read as binary
    precision, recall = (values[:-1] for values in precision_recall_fscore_support(*pairs, zero_division=0)[:2])
    p, r = precision.mean(), recall.mean()
    return {"precision": p, "recall": r, "f1": 2 * p * r / (p + r or 1), "n_plus": np.count_nonzero(recall)}


def _tag_metrics(model: Any, corpus: Corpus, index: Index, readout: str) -> dict[str, float]:
    truth = corpus.tag_counts(index.vocabulary)
    shared = np.flatnonzero((truth.sum(0) > 0) & (index.frequency > 0))
    if not len(shared):
        return {}
    truth = truth[:, shared].toarray() > 0
    scores = np.vstack([index.annotation_scores(rows, readout)[:, shared] for rows in blocks(len(corpus), 256)])
    keyword_map = mean_average_precision(truth.T, (scores * (corpus.lengths > 0)[:, None]).T)
    return annotation_metrics(truth, scores) | {"keywords": len(shared), "keyword_map": keyword_map}


def _image_metrics(model: Searchable, corpus: Corpus, index: Index, readout: str) -> dict[str, float]:
    """Each image ranks the training images; those that share a category with it are relevant."""
    categories = model.corpus.categories
    own, theirs = ((c.label_signs(categories) > 0).astype(np.float32) for c in (corpus, model.corpus))
    queries = np.flatnonzero(own.any(1))
    if not len(queries):
        return {}
    queries = queries[:: -(-len(queries) // MAX_QUERIES)]
    mu, total = 0.5 if index.vocabulary else 0, 0.0
    for rows in (queries[block] for block in blocks(len(queries), 128)):
        scores = model.index().image_scores(index[rows], mu, readout)
        total += mean_average_precision(own[rows] @ theirs.T > 0, scores) * len(rows)
    return {"image_map": total / len(queries)}


def evaluate(model: Any, corpus: Corpus, readout: str = "best") -> "DataFrame":
    """Every metric that the corpus's tags and labels allow, as columns `metric` and `value`. See docs/accuracy.md."""
    check_choice("readout", readout, READOUTS)
    if not isinstance(corpus, Corpus):
        raise InputError("Evaluation needs a Corpus, with the true tags or labels.")
    index = model.index(corpus, use_tags=False)
    metrics = _tag_metrics(model, corpus, index, readout) | _image_metrics(model, corpus, index, readout)
    metrics["held_out_log_likelihood"] = model.score(corpus)
    return frame(metric=list(metrics), value=np.array(list(metrics.values()), float))
