"""Any model's collapsed Gibbs sampler in BlackJAX's shape: `init` and `step`, for your own `jit` and `lax.scan`."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import sequential_vmap
from jaxtyping import Float, Int

from ..corpus import Corpus
from ..errors import InputError
from ..fields import Table
from .engine import stream
from .engine.chain import Sampler, State, quick_key
from .engine.compiler import jit
from .engine.conditional import Tally
from .engine.plan import Plan


class Info(NamedTuple):
    """What happened in one sweep. Each rate is 1 where the model makes no such test.

    Attributes:
        token_acceptance: the share of words whose proposed topic passed the model's factor.
        batch_acceptance: the share of batches that passed the test for what their words did not see of each other.
        parameter_acceptance: the chance that the proposal for eta, or for the shared parameters, had.
        moved: the share of words whose topic changed.
    """

    token_acceptance: Float[Array, ""]
    batch_acceptance: Float[Array, ""]
    parameter_acceptance: Float[Array, ""]
    moved: Float[Array, ""]


class SamplingAlgorithm(NamedTuple):
    """A sampler as three functions.

    Attributes:
        init: `init(key)` returns a random state of positive probability. Call it outside `jit`.
        step: `step(key, state)` makes one exact sweep, and returns the new state and an `Info`. It is pure. With
            `warmup=True` the sweep is approximate, and tunes the steps of any shared parameters.
        position: `position(state)` returns a dict of the state's latent sites, such as `word_topics`, in corpus order,
            and its `image_topic_counts` and `topic_word_counts`. It is pure too.
    """

    init: Callable[[Array], State]
    step: Callable[..., tuple[State, Info]]
    position: Callable[[State], dict[str, Array]]


class HasSampler(Protocol):
    def sampler(self, X: Corpus | Table, plan: Plan | None = None, category: str | None = None) -> Sampler: ...


def _rate(accepted: Int[Array, ""], tested: Int[Array, ""]) -> Float[Array, ""]:
    return jnp.where(tested > 0, accepted / jnp.maximum(tested, 1), 1).astype(jnp.float32)


def as_algorithm(sampler: Sampler) -> SamplingAlgorithm:
    """The three functions of a sampler that has one thread."""
    if sampler.plan.threads > 1 or sampler.plan.devices:
        raise InputError('Under your own jit a chain runs on one thread, with the driver "batched" or "plain".')

    # Copies that are tied to no device, so that `pmap` may run a chain on each.
    data = jax.tree.map(lambda leaf: jnp.asarray(np.asarray(leaf)), sampler.data)

    def init(key: Array) -> State:
        return sampler.init(np.random.default_rng(np.asarray(jax.random.key_data(key)).tolist()))

    @sequential_vmap  # a sweep is one native loop, which cannot take a batch of chains
    def sweep(key: Array, state: State, exact: Array) -> tuple[State, Info]:
        counting = state._replace(words=state.words._replace(tally=Tally(*jnp.zeros(4, jnp.int32))))
        new = sampler.step(quick_key(key), counting, data, sampler.plan.driver.sweep, exact, stream.inline)
        tally, before, after = new.words.tally, sampler.position(state), sampler.position(new)
        info = Info(
            _rate(tally.tokens_accepted, tally.tokens),
            _rate(tally.batches_accepted, tally.batches),
            new.acceptance,
            _rate((before["word_topics"] != after["word_topics"]).sum(), tally.tokens),
        )
        return new._replace(words=new.words._replace(tally=None)), info

    on_its_own = jit(sweep)

    def step(key: Array, state: State, warmup: Array | bool = False) -> tuple[State, Info]:
        exact = jnp.logical_not(warmup)
        is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((key, state, exact)))
        return (sweep if is_traced else on_its_own)(key, state, exact)

    return SamplingAlgorithm(init, step, sampler.position)


def collapsed_gibbs(model: HasSampler, corpus: Corpus | Table, category: str | None = None) -> SamplingAlgorithm:
    """The sampler that a model's `fit` and `sample` run, as pure functions.

    Args:
        model: any estimator, such as `CTMB(20)` or a `TopicModel`. Its settings are used, and any fit is ignored.
        corpus: a `Corpus`, or a table of counts.
        category: for a model that recognises, the category to model.

    `step` works under any `jit`, `lax.scan` or `vmap`. It is quickest when called directly, or under `samplers.jit`.

    >>> gibbs = collapsed_gibbs(tt.LDA(2), [[9, 8, 0, 0], [0, 0, 7, 9]])
    >>> def sweep(state, key):
    ...     state, info = gibbs.step(key, state)
    ...     return state, (gibbs.position(state)["image_topic_counts"], info.moved)
    >>> keys = jax.random.split(jax.random.key(1), 100)
    >>> state, (counts, moved) = jax.lax.scan(sweep, gibbs.init(jax.random.key(0)), keys)
    >>> counts.shape
    (100, 2, 2)
    """
    return as_algorithm(model.sampler(corpus, category=category))
