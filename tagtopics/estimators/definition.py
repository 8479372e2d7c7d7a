"""A model as a value: what the engine and the validator both take.

An estimator holds settings. Given a corpus it returns a `Definition`, which states the model twice: as a NumPyro
function, and as a sampler. The two statements share no code, so their agreement is evidence that both are right.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..corpus import Corpus
from ..models.tokens import Arguments as Arguments

if TYPE_CHECKING:
    from ..samplers.engine.chain import Sampler
    from ..samplers.engine.plan import Plan

Draw = dict[str, NDArray]  # a state's counts, by the names that `sample` gives them
Fitted = dict[str, Any]  # attributes by name
Settings = dict[str, Any]  # an estimator's, by name
Priors = dict[str, float]


class Topics(NamedTuple):
    """What a fit learned, to be held fixed while the topics of new images are inferred."""

    sources: NDArray  # the topics' word distributions, and then the background's if there is one
    tags: NDArray | None  # topics x tags
    priors: Priors
    parameters: dict[str, NDArray]  # those that a user's factors share


class Definition(Protocol):
    """One model of one corpus."""

    @property
    def corpus(self) -> Corpus:
        """The images, as the model sees them."""

    @property
    def function(self) -> Callable[..., object]:
        """The NumPyro specification."""

    @property
    def arguments(self) -> Arguments:
        """Its keyword arguments for this corpus."""

    def sampler(self, plan: "Plan", topics: Topics | None = None) -> "Sampler":
        """The collapsed Gibbs sampler. Given `topics`, it holds them fixed."""

    def summaries(self, draw: Draw, priors: Priors) -> Draw:
        """Scalars that do not depend on how topics are numbered: `log_joint`, `log_likelihood`, and others."""

    def estimates(self, draw: Draw, priors: Priors) -> Draw:
        """The posterior means that one draw implies, by the names of the fitted attributes that average them."""


def smoothed(counts: NDArray, prior: float | NDArray) -> NDArray:
    """The posterior mean of each row's Dirichlet. A row that can hold nothing stays 0."""
    weights = np.add(counts, prior, dtype=np.result_type(counts, prior, 1.0))
    weights /= weights.sum(-1, keepdims=True).clip(1e-300)
    return weights
