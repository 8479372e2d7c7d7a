"""Logistic regression for a category's labels, and the cross-validation that chooses omega."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..parallel import spread

OMEGAS = 1.0, 10.0, 100.0, 300.0, 1000.0
N_FOLDS = 5
FOLD_IMAGES = 200  # of each fold, for each category
ENOUGH_HELD_OUT = 100  # images on the smaller side of the rarest category, to calibrate by
MOST_HELD_OUT = 3000  # images; no further fold is begun past this

type Features = NDArray | sparse.csr_array  # images x features


def logistic(features: Features, signs: NDArray, scale: float) -> tuple[NDArray, float]:
    """The most probable weights under Normal(0, scale), and a free intercept. Rows with sign 0 are passed over.

    An average image counts as half a positive and half a negative, which keeps the intercept finite.
    """
    from sklearn.linear_model import LogisticRegression

    features, signs = features[signs != 0], signs[signs != 0]
    average = np.tile(features.sum(0) / max(len(signs), 1), (2, 1))
    wide = sparse.issparse(features)
    rows = sparse.vstack([features, sparse.csr_array(average)], "csr") if wide else np.vstack([features, average])
    fit = LogisticRegression(
        alpha=scale**-2, solver="lbfgs" if wide or rows.shape[1] == 1 else "newton-cholesky", max_iter=1000
    )
    fit.fit(rows, [*signs, -1, 1], [1] * len(signs) + [0.5, 0.5])
    return fit.coef_[0].astype(float), float(fit.intercept_[0])


def fit_eta(zbar: NDArray, signs: NDArray, scale: float) -> NDArray:
    """The most probable eta under the model's own prior: an intercept plus a weight for each topic, all Normal.

    zbar sums to 1, so the intercept is a level common to all of eta. The labels must have both signs.
    """
    from sklearn.linear_model import LogisticRegression

    used = (signs != 0) & zbar.any(1)
    with_intercept = np.column_stack([zbar[used], np.ones(used.sum())])
    fit = LogisticRegression(alpha=scale**-2, fit_intercept=False, solver="newton-cholesky", max_iter=1000)
    *weights, intercept = fit.fit(with_intercept, signs[used]).coef_[0]
    return np.array(weights) + intercept


def fold_signs(signs: NDArray, folds: NDArray, order: NDArray) -> NDArray:
    """The labels that cross-validation uses: the first of each fold in `order`, as balanced as that fold allows."""
    used = np.zeros_like(signs)
    for fold in range(N_FOLDS):
        own = order[folds[order] == fold]
        own_signs = signs[own]
        fewer, more = sorted([own[own_signs == 1], own[own_signs == -1]], key=len)
        fewer = fewer[: FOLD_IMAGES // 2]
        chosen = np.concatenate([fewer, more[: FOLD_IMAGES - len(fewer)]])
        used[chosen] = signs[chosen]
    return used


def fold_margins(features: Features, signs: NDArray, folds: NDArray) -> NDArray:
    """Each image's log odds, from a fit that saw no label of its fold."""
    margins = np.zeros(len(signs))
    for fold in range(N_FOLDS):
        weights, intercept = logistic(features, signs * (folds != fold), 1.0)
        margins[folds == fold] = features[folds == fold] @ weights + intercept
    return margins


def calibration_folds(signs: NDArray) -> NDArray:
    """Each image's fold, the same for all the categories in `signs`; -1 if it is unlabelled, or not needed.

    The images are dealt out in the order of their rarest categories, so that each category is spread over the folds.
    """
    labelled = np.random.default_rng(0).permutation(np.flatnonzero(signs[:, 0]))
    n_in = (signs > 0).sum(0)
    by_rarity = signs[labelled][:, np.argsort(-n_in, kind="stable")]
    folds = np.full(len(signs), -1)
    folds[labelled[np.lexsort(by_rarity.T)]] = np.arange(len(labelled)) % N_FOLDS
    fewest = np.minimum(n_in, len(labelled) - n_in).min()
    needed = N_FOLDS * min(ENOUGH_HELD_OUT / fewest, MOST_HELD_OUT / len(labelled))
    return np.where(folds < needed, folds, -1)


def held_out_margins(features: Features, signs: NDArray, folds: NDArray) -> NDArray:
    """Each image's log odds from a fit without its fold, or NaN if it is in none.

    Holding out a rare category's image lowers the odds that the fit starts from, and shrinks its weights, which
    grow with each of a handful of examples. Both are undone here.
    """

    def log_odds(signs: NDArray) -> float:
        return np.log(((signs > 0).sum() + 0.5) / ((signs < 0).sum() + 0.5))

    n_rarer = min(int((signs > 0).sum()), int((signs < 0).sum()))
    margins, fewest = np.full(len(signs), np.nan), max(n_rarer, N_FOLDS)
    for fold in range(folds.max() + 1):
        weights, intercept = logistic(features, shown := signs * (folds != fold), np.sqrt(fewest / (fewest - 1)))
        margins[folds == fold] = features[folds == fold] @ weights + intercept + log_odds(signs) - log_odds(shown)
    return margins


def choose_omega(zbars: dict[float, NDArray], signs: list[NDArray], folds: NDArray, n_jobs: int | None = 1) -> float:
    """The omega with the least held-out log loss over these categories. `zbars` must have seen no label."""

    def loss(omega: float) -> float:
        roots = np.sqrt(zbars[omega])
        return sum(np.logaddexp(0, -own * fold_margins(roots, own, folds)).sum() for own in signs)

    return list(zbars)[np.argmin(list(spread(loss, zbars, n_jobs)))]
