"""The models' likelihoods with their Dirichlet and Beta parameters integrated out, in float64.

A `draw` maps names to counts, as `sample` names them. Leading axes, such as chain and draw, carry through.
"""

from collections.abc import Mapping
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln, log_expit, xlogy

Draw = Mapping[str, NDArray]


def polya(counts: NDArray, prior: float | NDArray) -> NDArray:
    """log p(tokens), summed over rows that each have a Dirichlet prior: (..., rows, kinds) -> (...).

    The prior is one number, or rows x kinds, in which 0 forbids a kind.
    """
    if isinstance(prior, np.ndarray) and prior.ndim:
        allowed, mass = np.where(prior > 0, prior, 1), prior.sum(-1) + ~prior.any(-1)
        cells = np.where((prior == 0) & (counts > 0), -np.inf, gammaln(counts + allowed) - gammaln(allowed))
        return cells.sum((-2, -1)) + (gammaln(mass) - gammaln(counts.sum(-1) + mass)).sum(-1)
    mass = prior * counts.shape[-1]
    if counts.ndim == 2:  # most cells are 0, and add nothing
        flat = counts.ravel("K")
        used = flat.take(np.flatnonzero(flat > 0))
    else:
        used = counts.reshape(*counts.shape[:-2], prod(counts.shape[-2:]))
    rising = gammaln(np.arange(used.max(initial=0) + 1) + prior) - gammaln(prior)  # a look-up is far quicker
    return rising[used].sum(-1) + (gammaln(mass) - gammaln(counts.sum(-1) + mass)).sum(-1)


def visual_log_likelihood(
    draw: Draw, *, beta_visual: float, beta_background: float | None = None, **_: float
) -> NDArray:
    """The log probability of the words given their topics: CTMB's Eq. 11, with the Gamma function that it leaves off.

    >>> draw = {"topic_word_counts": np.array([[1, 0], [0, 0]]), "image_topic_counts": np.array([[1, 0]])}
    >>> print(np.exp(visual_log_likelihood(draw, beta_visual=1.0)).round(3))
    0.5
    """
    total = polya(draw["topic_word_counts"], beta_visual)
    if beta_background is not None:
        total = total + polya(draw["background_word_counts"][..., None, :], beta_background)
    return total


def ctmb_log_joint(
    draw: Draw,
    *,
    alpha: float,
    beta_tag: float | None = None,
    gamma: float | None = None,
    log_likelihood: NDArray | None = None,
    **priors: float,
) -> NDArray:
    """The log probability of CTMB's words, tags and their topics; of CorrLDA's without `gamma`; of LDA's without tags.

    `log_likelihood` is the draw's `visual_log_likelihood`, if that is known already.

    >>> draw = {"topic_word_counts": np.array([[1, 0], [0, 0]]), "image_topic_counts": np.array([[1, 0]])}
    >>> print(np.exp(ctmb_log_joint(draw, alpha=1.0, beta_visual=1.0)).round(3))
    0.25
    """
    n = draw["image_topic_counts"]
    total = polya(n, alpha) + (visual_log_likelihood(draw, **priors) if log_likelihood is None else log_likelihood)
    if gamma is not None:
        total = total + polya(np.stack([n.sum(-1), draw["image_background_counts"]], -1), gamma)
    if beta_tag is not None and "topic_tag_counts" in draw:
        n1, m = n.sum(-1, keepdims=True), draw["image_tag_topic_counts"]
        choice = np.where(n1 > 0, n / np.maximum(n1, 1), 1 / n.shape[-1])
        total = total + polya(draw["topic_tag_counts"], beta_tag) + xlogy(m, choice).sum((-2, -1))
    return total


def completion_log_likelihood(held_out: sparse.csr_array, mixture: NDArray, sources: NDArray) -> NDArray:
    """For each image, the sum over its held-out words of log p(word | the image's other words).

    `mixture` (images x sources) is the posterior mean of each source's share of the next word, and `sources`
    (sources x words) the topics, then the background if there is one.

    >>> held_out, mixture = sparse.csr_array([[2, 0]]), np.array([[0.5, 0.5]])
    >>> np.exp(completion_log_likelihood(held_out, mixture, np.eye(2).clip(1e-9))).round(3)
    array([0.25])
    """
    rows = max((1 << 22) // held_out.shape[1], 1)
    blocks = (slice(start, start + rows) for start in range(0, len(mixture), rows))
    return np.concatenate([(held_out[block] * np.log(mixture[block] @ sources)).sum(1) for block in blocks])


def proportions(counts: NDArray) -> NDArray:
    """zbar; zeros for an image with no words."""
    return counts / counts.sum(-1, keepdims=True).clip(1e-300)


def _eta_log_prior(eta: NDArray, scale: float) -> NDArray:
    """eta is an intercept plus a weight for each topic, so its covariance is scale^2 (I + 1 1')."""
    n_topics = eta.shape[-1]
    distance = ((eta**2).sum(-1) - eta.sum(-1) ** 2 / (n_topics + 1)) / scale**2
    return -(distance + np.log(n_topics + 1) + n_topics * np.log(2 * np.pi * scale**2)) / 2


def label_log_joint(zbar: NDArray, eta: NDArray, labels: NDArray, eta_scale: float | None) -> NDArray:
    """The log probability of one category's labels given the topic shares and eta; with `eta_scale`, and of eta."""
    margin = labels * (zbar @ eta[..., None])[..., 0]
    total = (log_expit(margin) * ((labels != 0) & zbar.any(-1))).sum(-1)
    return total if eta_scale is None else total + _eta_log_prior(eta, eta_scale)


def rtm_log_joint(
    draw: Draw,
    *,
    alpha: float,
    beta: float,
    labels: NDArray,
    links: NDArray,
    omega: float,
    eta_scale: float | None = None,
) -> NDArray:
    """The log probability of ss-RTM's words, topics, labels and links, given eta (Eq. 3); with `eta_scale`, and of eta.

    `labels` are +1, -1 or 0 by image, and `links` are rows of i, j and sign.

    >>> draw = {"topic_word_counts": np.array([[1, 0], [0, 0]]), "image_topic_counts": np.array([[1, 0]])}
    >>> data = {"labels": np.array([1]), "links": np.zeros((0, 3), int), "omega": 1.0}
    >>> print(np.exp(rtm_log_joint(draw | {"eta": np.zeros(2)}, alpha=1.0, beta=1.0, **data)).round(3))
    0.125
    """
    n, eta = draw["image_topic_counts"], draw["eta"].astype(float)
    length = n.sum(-1, dtype=np.int64)
    total = ctmb_log_joint(draw, alpha=alpha, beta_visual=beta)
    total = total + label_log_joint(proportions(n), eta, labels, eta_scale)
    for block in np.array_split(links, len(links) * eta.size // (1 << 21) + 1):
        i, j, sign = block.T
        both = length[..., i] * length[..., j]
        overlap = np.minimum(n[..., i, :] * length[..., j, None], n[..., j, :] * length[..., i, None]).sum(-1)
        psi = np.where(sign > 0, overlap, both - overlap) / both.clip(1)
        total = total + xlogy(omega * (both > 0), psi).sum(-1)
    return total
