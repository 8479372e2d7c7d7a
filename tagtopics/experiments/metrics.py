"""How well a fitted model does on images whose tags or categories are known."""

import logging
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

from ..corpus import Corpus
from ..errors import InputError, check_choice
from ..estimators.base import Estimator
from ..estimators.recognising import Recognises
from ..estimators.relational import RTM
from ..estimators.searching import Searches
from ..estimators.transforming import Transforms
from ..readouts.collection import Collection
from ..readouts.copies import CERTAIN, copied_rows, identical_rows
from ..readouts.index import Index
from ..readouts.label_sets import Verdicts
from ..readouts.looks import blocks
from ..readouts.table import READOUTS, frame

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_QUERIES = 1000
N_BINS = 10  # of probability, equally wide


def reliability(probabilities: NDArray, right: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For each bin of probability that has rows: how many, their mean probability, and the share that are right."""
    bins = (probabilities.ravel() * N_BINS).astype(int).clip(max=N_BINS - 1)
    sizes, stated, observed = (
        np.bincount(bins, values, N_BINS) for values in (None, probabilities.ravel(), right.ravel())
    )
    used = sizes > 0
    return sizes[used], stated[used] / sizes[used], observed[used] / sizes[used]


def calibration_error(probabilities: NDArray, right: NDArray) -> float:
    """The expected calibration error: how far a row's probability is from the share that are right among its like."""
    sizes, stated, observed = reliability(probabilities, right)
    return float(np.average(np.abs(stated - observed), weights=sizes)) if len(sizes) else np.nan


def annotation_outcomes(collection: Collection, index: Index, corpus: Corpus, readout: str) -> tuple[NDArray, NDArray]:
    """The probabilities of the rows that `annotate` shows for the tagged images, and whether each is right."""
    tags, _, probabilities = collection.annotations(index, 5, readout)
    right = corpus.tag_counts(index.vocabulary)[np.arange(len(tags))[:, None], tags].toarray() > 0
    tagged = np.array(list(map(bool, corpus.tags)))
    return probabilities[tagged], right[tagged]


def mean_average_precision(truth: NDArray, scores: NDArray) -> float:
    """Over the rows, each a query with a relevant item."""
    return float(np.mean([average_precision_score(*query) for query in zip(truth, scores, strict=True)]))


def annotation_metrics(truth: NDArray, scores: NDArray, top: int = 5) -> dict[str, float]:
    """The Corel5k protocol: each image gets its `top` tags; precision and recall are means over the tags."""
    given = np.zeros(truth.shape, bool)
    np.put_along_axis(given, np.argsort(-scores, axis=1, kind="stable")[:, :top], True, axis=1)
    pairs = (np.pad(table, ((0, 0), (0, 1))) for table in (truth, given))  # one column would be read as binary
    by_tag = precision_recall_fscore_support(*pairs, average=None, zero_division=0)
    precision, recall = (values[:-1] for values in by_tag[:2])
    p, r = precision.mean(), recall.mean()
    return {"precision": p, "recall": r, "f1": 2 * p * r / (p + r or 1), "n_plus": np.count_nonzero(recall)}


def _tag_metrics(collection: Collection, corpus: Corpus, index: Index, readout: str) -> dict[str, float]:
    truth = corpus.tag_counts(index.vocabulary)
    shared = np.flatnonzero((truth.sum(0) > 0) & (index.frequency > 0))
    if not len(shared):
        return {}
    truth = truth[:, shared].toarray() > 0
    scores = np.vstack([index.annotation_scores(rows, readout)[:, shared] for rows in blocks(len(corpus), 256)])
    keyword_map = mean_average_precision(truth.T, (scores * (corpus.lengths > 0)[:, None]).T)
    error = calibration_error(*annotation_outcomes(collection, index, corpus, readout))
    more = {"keywords": len(shared), "keyword_map": keyword_map, "calibration_error": error}
    return annotation_metrics(truth, scores) | more


def image_map(known: Index, unseen: Index, own: NDArray, theirs: NDArray, mu: float, readout: str) -> float:
    """Each unseen image ranks the known ones. It has a row of marks in `own`; those that share one are relevant."""
    queries, total = np.flatnonzero(own @ theirs.any(0)), 0.0
    queries, marks = queries[:: max(-(-len(queries) // MAX_QUERIES), 1)], theirs.T.astype(np.float32)
    for rows in (queries[block] for block in blocks(len(queries), 128)):
        total += mean_average_precision(own[rows] @ marks > 0, known.image_scores(unseen[rows], mu, readout)) * len(
            rows
        )
    return total / len(queries) if len(queries) else np.nan


def _image_metrics(known: Index, corpus: Corpus, index: Index, readout: str) -> dict[str, float]:
    own, theirs = (images.label_signs(known.corpus.categories) > 0 for images in (corpus, known.corpus))
    mu = 0.5 if index.vocabulary else 0
    return {"image_map": image_map(known, index, own, theirs, mu, readout)} if own.any() else {}


def _verdicts(model: Recognises, corpus: Corpus, readout: str) -> Verdicts:
    """Unlabelled training images have theirs from training, where they had their links to the labelled ones."""
    rows = identical_rows(model.corpus, corpus)
    if not model.transductive or ((rows < 0) | (corpus.lengths == 0)).any():
        return model.verdicts(corpus, readout)
    if readout == "paper":
        return Verdicts(model.paper_transduction_[rows], model.paper_chosen_[rows])
    return Verdicts(model.transduction_[rows], model.chosen_[rows])


def _recognition_metrics(model: Recognises, corpus: Corpus, readout: str) -> dict[str, float]:
    signs = corpus.label_signs(model.categories_)
    labelled = signs[:, 0] != 0
    truth = signs[labelled] > 0
    if not truth.any():
        raise InputError(
            "No image that the model did not learn from is labelled with any of its categories: "
            f"{', '.join(model.categories_)}."
        )
    probabilities, chosen = (table[labelled] for table in _verdicts(model, corpus, readout))
    columns = zip(model.categories_, truth.T, probabilities.T, strict=True)
    precisions = {f"ap:{name}": average_precision_score(own, scores) for name, own, scores in columns if own.any()}
    likeliest = np.arange(len(truth)), probabilities.argmax(1)
    return {
        "mean_ap": float(np.mean(list(precisions.values()))),
        "accuracy": (chosen == truth).all(1).mean(),
        "calibration_error": calibration_error(probabilities, truth),
        "top_calibration_error": calibration_error(probabilities[likeliest], truth[likeliest]),
    } | precisions


def _link_metrics(model: RTM, corpus: Corpus) -> dict[str, float]:
    """With their links and tags hidden, how well new images' topics tell positive links from random pairs."""
    links = model.linker.within(corpus)
    if not len(positive := links[links[:, 2] > 0, :2]):
        raise InputError("RTM is evaluated on links, and these images have no links and share no tags.")
    zbar = np.asarray(model.transform(corpus.replace(tags=None, links=[])))
    first, second = positive[:, 0], positive[:, 1]
    others = (first + np.random.default_rng(0).integers(1, len(corpus), len(positive))) % len(corpus)
    scores = [np.minimum(zbar[first], zbar[ends]).sum(1) for ends in (second, others)]
    return {"link_auc": roc_auc_score(np.repeat([1, 0], len(positive)), np.concatenate(scores))}


def _learned_from(model: Estimator) -> Corpus:
    """The images that a score would flatter. A recogniser never saw the answers for its unlabelled ones."""
    if isinstance(model, Searches):
        return model.collection.learned.corpus
    if isinstance(model, Recognises):
        return model.corpus[np.array([names is not None for names in model.corpus.labels])]
    return model.corpus


def _not_learned_from(model: Estimator, corpus: Corpus) -> Corpus:
    learned = _learned_from(model)
    corpus = learned.match_words(corpus, owner=type(model).__name__)
    seen = copied_rows(learned, corpus, CERTAIN) >= 0
    blank = {name for name, length in zip(learned.names, learned.lengths, strict=True) if not length}
    seen |= (corpus.lengths == 0) & np.array([name in blank for name in corpus.names])  # only a name tells these apart
    if seen.all():
        raise InputError(
            f"The model learned from all {len(corpus):,} of these photos, or from copies of them, so a score would "
            "flatter it. Evaluate it on photos that were kept out of its training."
        )
    if seen.any():
        message = "Left out %d of the %d photos, as the model learned from them or from copies of them."
        logging.getLogger("tagtopics").warning(message, seen.sum(), len(corpus))
    return corpus[~seen] if seen.any() else corpus


def evaluate(model: Estimator, corpus: Corpus, readout: str = "best") -> "DataFrame":
    """Score a fitted model by every metric that a corpus's tags and labels allow. docs/accuracy.md defines them.

    Args:
        model: any fitted model.
        corpus: images with their true tags or labels. Those that the model learned from are known by their content,
            whatever their names and tags now are, and are left out with a warning.
        readout: "paper" scores the papers' equations as printed.

    Returns:
        Columns `metric` and `value`. The last row, `photos`, is how many were not left out.

    Raises:
        InputError: if the model learned from them all.
    """
    check_choice("readout", readout, READOUTS)
    if not isinstance(corpus, Corpus):
        raise InputError("Evaluation needs a Corpus, with the true tags or labels.")
    corpus = _not_learned_from(model, corpus)
    metrics: dict[str, float] = {}
    if isinstance(model, Searches):
        index = model.collection.by_looks(corpus.replace(tags=None), readout)
        metrics |= _tag_metrics(model.collection, corpus, index, readout)
        metrics |= _image_metrics(model.collection.learned, corpus, index, readout)
    if isinstance(model, Transforms):
        metrics["held_out_log_likelihood"] = model.score(corpus)
    if isinstance(model, Recognises):
        metrics |= _recognition_metrics(model, corpus, readout)
    if isinstance(model, RTM):
        metrics |= _link_metrics(model, corpus)
    metrics["photos"] = len(corpus)
    return frame({"metric": list(metrics), "value": np.array(list(metrics.values()), float)})
