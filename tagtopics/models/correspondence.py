"""CTMB (Tu, Cho and Lee, section III-A) in NumPyro. CorrLDA leaves out the background, and LDA the tags too."""

from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Float, Int


def _symmetric(concentration: float, size: int) -> dist.Dirichlet:
    return dist.Dirichlet(jnp.full(size, float(concentration)))


def topic_counts(n_images: int, n_topics: int, image: ArrayLike, topic: Array) -> Float[Array, "images topics"]:
    """n_t for each image. Background words, whose topic is T, are in no column."""
    return jnp.zeros((n_images, n_topics)).at[image, topic].add(1, mode="drop")


def ctmb(
    *,
    n_images: int,
    n_words: int,
    image_of_word: Int[Array, " words"],
    words: Int[Array, " words"] | None = None,
    n_tags: int = 0,
    image_of_tag: Int[Array, " tags"] | None = None,
    tags: Int[Array, " tags"] | None = None,
    n_topics: int = 130,
    alpha: float = 0.2,
    beta_visual: float = 0.01,
    beta_background: float = 0.01,
    beta_tag: float = 0.1,
    gamma: float | None = 0.5,
) -> Int[Array, " words"]:
    """The correspondence topic model with a background. Returns the visual words' topics.

    `n_words` and `n_tags` are the vocabularies' sizes, V and W. `words` and `tags` are simulated if not given.
    The paper's switch s and topic z are one site, in which T means the background. A tag takes the topic of one of
    its image's foreground words, or any topic if there are none.

    >>> import jax, numpy as np
    >>> from numpyro.infer import Predictive
    >>> shape = dict(n_images=2, n_words=5, image_of_word=np.array([0, 0, 1]), n_tags=3, image_of_tag=np.array([1]))
    >>> Predictive(ctmb, num_samples=4)(jax.random.key(0), n_topics=2, **shape)["words"].shape
    (4, 3)
    """
    tagged = image_of_tag is not None and len(image_of_tag) > 0

    with numpyro.plate("topics", n_topics):
        phi_visual = numpyro.sample("phi_visual", _symmetric(beta_visual, n_words))
        if tagged:
            phi_tag = numpyro.sample("phi_tag", _symmetric(beta_tag, n_tags))
    sources = jnp.asarray(phi_visual)
    if gamma is not None:
        sources = jnp.vstack([sources, numpyro.sample("background", _symmetric(beta_background, n_words))])

    with numpyro.plate("images", n_images):
        mixture = jnp.asarray(numpyro.sample("theta", _symmetric(alpha, n_topics)))
        if gamma is not None:
            foreground = jnp.asarray(numpyro.sample("foreground", dist.Beta(float(gamma), float(gamma))))[:, None]
            mixture = jnp.hstack([foreground * mixture, 1 - foreground])

    with numpyro.plate("visual words", len(image_of_word)):
        z: Any = numpyro.sample("word_topics", dist.Categorical(mixture[image_of_word]))
        numpyro.sample("words", dist.Categorical(sources[z]), obs=words)

    if tagged and image_of_tag is not None:
        n = topic_counts(n_images, n_topics, image_of_word, z)
        n = jnp.where(n.any(1, keepdims=True), n, 1)
        with numpyro.plate("text words", len(image_of_tag)):
            y = numpyro.sample("tag_topics", dist.Categorical((n / n.sum(1, keepdims=True))[image_of_tag]))
            numpyro.sample("tags", dist.Categorical(jnp.asarray(phi_tag)[y]), obs=tags)
    return z


def corrlda(**arguments: Any) -> Int[Array, " words"]:
    """Correspondence LDA (Blei and Jordan): `ctmb` with no background."""
    return ctmb(gamma=None, **arguments)


def lda(*, beta: float = 0.01, **arguments: Any) -> Int[Array, " words"]:
    """Latent Dirichlet allocation (Blei, Ng and Jordan): `corrlda` with no tags."""
    return corrlda(beta_visual=beta, image_of_tag=None, **arguments)
