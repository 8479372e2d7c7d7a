"""ss-RTM and s-RTM (Niu, Hua, Gao and Tian, Eqs. 1 to 3) in NumPyro; sLDA leaves out links, and RTM labels."""

from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Int
from numpyro import handlers

from .correspondence import lda, topic_counts


def ssrtm(
    *,
    n_images: int,
    image_of_word: Int[Array, " words"],
    labelled: Int[Array, " labels"] | None = None,
    labels: Int[Array, " labels"] | None = None,
    pairs: Int[Array, "links 2"] | None = None,
    links: Int[Array, " links"] | None = None,
    n_topics: int = 30,
    omega: float = 1.0,
    eta: ArrayLike | None = None,
    eta_scale: float = 10.0,
    **lda_arguments: Any,
) -> Int[Array, " words"]:
    """The semi-supervised relational topic model, for one category. Returns the visual words' topics.

    The images in `labelled` have `labels`, and those in `pairs` have `links`: 1 for positive and 0 for negative, or
    simulated if not given. `eta` is drawn unless it is given. Simulation ignores `omega`, as the model is
    normalised only at 1. An image with no words has no label or link factor.
    """
    z = lda(n_images=n_images, image_of_word=image_of_word, n_topics=n_topics, **lda_arguments)
    n = topic_counts(n_images, n_topics, image_of_word, z)
    length = n.sum(1)

    if labelled is not None:
        if eta is None:
            eta = numpyro.sample("eta", dist.Normal(0.0, eta_scale).expand([n_topics]).to_event(1))
        zbar = n / jnp.maximum(length, 1)[:, None]
        if len(labelled):
            with numpyro.plate("labelled images", len(labelled)), handlers.mask(mask=length[labelled] > 0):
                numpyro.sample("labels", dist.Bernoulli(logits=zbar[labelled] @ jnp.asarray(eta)), obs=labels)

    if pairs is not None and len(pairs) and omega:
        i, j = pairs[:, 0], pairs[:, 1]
        both = length[i] * length[j]
        s = jnp.minimum(n[i] * length[j, None], n[j] * length[i, None]).sum(1) / jnp.maximum(both, 1)
        with numpyro.plate("pairs", len(pairs)), handlers.mask(mask=both > 0), handlers.scale(scale=omega):
            link = numpyro.sample("links", dist.Bernoulli(probs=s), obs=links)
            # Bernoulli clamps its probability, which would leave psi = 0 merely unlikely.
            numpyro.factor("possible", jnp.where(s == 1 - link, -jnp.inf, 0.0))
    return z


def srtm(*, n_images: int, **arguments: Any) -> Int[Array, " words"]:
    """The supervised relational topic model: `ssrtm` with every image labelled."""
    arguments.setdefault("labelled", jnp.arange(n_images))
    return ssrtm(n_images=n_images, **arguments)


def slda(**arguments: Any) -> Int[Array, " words"]:
    """Supervised LDA with a logistic label: `ssrtm` with no links."""
    return ssrtm(pairs=None, **arguments)


def rtm(**arguments: Any) -> Int[Array, " words"]:
    """The relational topic model, with this paper's link function: `ssrtm` with no labels."""
    return ssrtm(labelled=None, **arguments)
