"""Keeps NumPyro from giving a wrong posterior for the words' topics.

Some of its methods run on a model that they cannot handle, and say nothing:

- Enumeration (NUTS, `TraceEnum_ELBO`, `infer_discrete`) sums out each word's topic on its own. That is wrong once
  anything depends on an image's topic counts, which tie its words together.
- SVI takes a wrong gradient through topics that are drawn, unless the guide draws them and the loss allows for it.
- `MixedHMC` is biased: in NumPyro 0.23 it can give under 0.01 for a fair coin that sets the scale of a Gaussian.

`draw_topics` and `topic_counts` raise an error instead, so a model that is built on them needs no guard of its own.
"""

import traceback

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Float, Int
from numpyro.primitives import Messenger

from ..errors import InputError

USE_GIBBS = (
    "Use a Gibbs kernel: MCMC(tagtopics.CollapsedGibbs(model), ...), or the slower "
    "MCMC(numpyro.infer.DiscreteHMCGibbs(NUTS(model)), ...), without config_enumerate."
)


def _callers() -> set[str]:
    """The NumPyro classes and functions that are running the model. NumPyro tells a model nothing of them."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    own = (frame for frame in frames if frame.f_globals.get("__name__", "").startswith("numpyro."))
    return {frame.f_code.co_qualname.split(".")[0] for frame in own}


def _losses() -> set[str]:
    """Those of the callers that are SVI's losses."""
    return {name for name in _callers() if name.endswith("_ELBO") or name == "RenyiELBO"}


def choosing_start() -> bool:
    """Whether one of NumPyro's Gibbs kernels is running the model to get its first state."""
    return "prototype_trace" in _callers()


def starting_single_site_kernel() -> bool:
    """Whether that kernel is one that redraws one topic at a time."""
    return choosing_start() and "DiscreteGibbs" in _callers()


class _SoundLoss(Messenger):
    """Refuses a discrete site that SVI's loss neither sums out nor takes from the guide with a score function."""

    def process_message(self, msg: dict) -> None:
        if msg["type"] == "sample":
            self.settings = msg["infer"]

    def postprocess_message(self, msg: dict) -> None:
        if msg["type"] != "sample" or msg["is_observed"] or not (losses := _losses()):
            return
        from_guide = msg["infer"] is not self.settings  # replaying a guide's site replaces them
        summed_out = msg["infer"].get("enumerate") == "parallel" and losses == {"TraceEnum_ELBO"}
        if not summed_out and not (from_guide and losses <= {"TraceEnum_ELBO", "TraceGraph_ELBO"}):
            raise InputError(
                f"SVI with this guide and {min(losses)} would fit the discrete site {msg['name']!r} wrongly. "
                f"{USE_GIBBS} For plain LDA, SVI is right with config_enumerate(model) and TraceEnum_ELBO."
            )


def draw_topics(name: str, mixture: Float[Array, "words topics"]) -> Int[Array, " words"]:
    """`numpyro.sample(name, Categorical(mixture))`, which refuses the methods that would get it wrong."""
    if "MixedHMC" in _callers():
        raise InputError(f"NumPyro's MixedHMC does not leave the posterior exactly invariant. {USE_GIBBS}")
    with _SoundLoss():
        return jnp.asarray(numpyro.sample(name, dist.Categorical(mixture)))


def topic_counts(n_images: int, n_topics: int, image: ArrayLike, topic: Array) -> Float[Array, "images topics"]:
    """How many of each image's words are in each topic: n_t.

    Args:
        n_images: The number of images.
        n_topics: The number of topics, T. Background words, whose topic is T, are in no column.
        image: The image of each word.
        topic: The topic of each word, as `lda` or `ctmb` returns it.

    Returns:
        The counts, with a row an image and a column a topic.

    Raises:
        InputError: NumPyro is enumerating the topics, or fitting them by SVI.

    >>> topic_counts(2, 2, jnp.array([0, 0, 1]), jnp.array([1, 1, 0])).tolist()
    [[0.0, 2.0], [1.0, 0.0]]
    """
    # Enumeration adds an axis. The lengths of the axes would not tell: they may happen to broadcast.
    if jnp.ndim(topic) != jnp.ndim(image) or _losses():
        raise InputError(
            "Tags, labels, links and other factors depend on an image's topic counts, so NumPyro cannot sum out or "
            "approximate each word's topic on its own, as NUTS, HMC, SVI and infer_discrete would. " + USE_GIBBS
        )
    return jnp.zeros((n_images, n_topics)).at[image, topic].add(1, mode="drop")
