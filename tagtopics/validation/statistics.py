"""Summaries of a state that do not depend on how its topics are numbered, and tests on their means."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .sites import Problem

BATCHES = 25


def _table(rows: NDArray, n_rows: int, columns: NDArray, n_columns: int) -> NDArray:
    """A stack of contingency tables. Values out of range are counted nowhere."""
    rows, columns = np.broadcast_arrays(rows, columns)
    inside = (rows >= 0) & (rows < n_rows) & (columns >= 0) & (columns < n_columns)
    cell = (np.arange(len(rows))[:, None] * n_rows + rows) * n_columns + columns
    return np.bincount(cell[inside], minlength=len(rows) * n_rows * n_columns).reshape(-1, n_rows, n_columns)


def counts(sites: Problem) -> dict[str, NDArray]:
    """A problem and a stack of its latents, as the counts that `models.likelihood` takes."""
    z, n_topics = sites["word_topics"], sites["n_topics"]
    by_image = _table(sites["image_of_word"], sites["n_images"], z, n_topics + 1)
    by_word = _table(z, n_topics + 1, sites["words"], sites["n_words"])
    draw = {"image_topic_counts": by_image[..., :-1], "topic_word_counts": by_word[:, :-1]}
    if "gamma" in sites:
        draw |= {"image_background_counts": by_image[..., -1], "background_word_counts": by_word[:, -1]}
    if "tag_topics" in sites:
        draw["image_tag_topic_counts"] = _table(sites["image_of_tag"], sites["n_images"], sites["tag_topics"], n_topics)
        draw["topic_tag_counts"] = _table(sites["tag_topics"], n_topics, sites["tags"], sites["n_tags"])
    if "omega" in sites or "labelled" in sites:
        draw["eta"] = np.broadcast_to(sites.get("eta", 0.0), (len(z), n_topics))
    return draw


def summaries(sites: Problem) -> dict[str, NDArray]:
    """One value for each state in the stack. Observations may be stacked too."""
    draw = counts(sites)
    n, by_word = draw["image_topic_counts"], draw["topic_word_counts"]
    zbar, sizes = n / n.sum(-1, keepdims=True).clip(1), n.sum(1)
    found = {
        "topics within images": (n * zbar).sum((1, 2)),
        "words within topics": (by_word**2 / sizes.clip(1)[..., None]).sum((1, 2)),
        "largest topic": sizes.max(1),
    }
    if "gamma" in sites:
        background = draw["image_background_counts"]
        found["background size"] = background.sum(1)
        found["background within images"] = np.abs(background - n.sum(-1)).sum(1)
    if "tag_topics" in sites:
        by_tag = draw["topic_tag_counts"]
        found["tags with their words"] = (draw["image_tag_topic_counts"] * zbar).sum((1, 2))
        found["tags within topics"] = (by_tag**2 / by_tag.sum(-1, keepdims=True).clip(1)).sum((1, 2))
    if "labelled" in sites:
        margin = (zbar[:, sites["labelled"]] @ draw["eta"][..., None])[..., 0]
        found["labels with eta"] = np.tanh((2 * sites["labels"] - 1) * margin / 2).sum(1)
        found["size of eta"] = np.abs(draw["eta"]).sum(1)
    if "pairs" in sites:
        s = np.minimum(*(zbar[:, ends] for ends in sites["pairs"].T)).sum(-1)
        found["positive links"], found["negative links"] = (
            (s * sites["links"]).sum(1),
            (s * (1 - sites["links"])).sum(1),
        )
    return {name: np.round(values, 9) for name, values in found.items()}  # so that ties are exact


def batch_means(series: NDArray, n_batches: int = BATCHES) -> NDArray:
    """Nearly independent stand-ins for a chain's autocorrelated draws."""
    return series[len(series) % n_batches :].reshape(n_batches, -1).mean(1)


def standard_error(values: NDArray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def z_score(difference: float, error: float, degrees: float) -> float:
    """A t statistic on the normal scale, so that one threshold serves every check."""
    if abs(difference) < 1e-9:
        return 0.0
    tail = stats.t.sf(abs(difference) / max(error, 1e-300), degrees)
    return float(np.sign(difference) * stats.norm.isf(max(tail, 1e-300)))


def two_sample(first: NDArray, second: NDArray) -> float:
    """Welch's test on two sets of independent values."""
    a, b = standard_error(first) ** 2, standard_error(second) ** 2
    degrees = (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1)) if a + b else 1
    return z_score(first.mean() - second.mean(), np.sqrt(a + b), degrees)
