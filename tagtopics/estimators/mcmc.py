"""Our samplers as a kernel for NumPyro's `MCMC`."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.infer.mcmc import MCMCKernel
from numpyro.primitives import Messenger

from .. import models
from ..errors import InputError
from ..models.custom import allowed_topics
from ..samplers.engine.chain import Sampler, State, quick_key
from ..samplers.gibbs import Info, SamplingAlgorithm, as_algorithm
from .base import Estimator
from .correspondence import CTMB, LDA, CorrLDA
from .custom import TopicModel
from .definition import Arguments
from .quantities import topic_prior
from .relational import RTM, SSRTM
from .reverse import Posed, pose
from .tied import TiedLDA
from .training import exact_flags


class GibbsState(NamedTuple):
    """What `MCMC` carries from draw to draw. `extra_fields=("info",)` collects the sweeps' diagnostics."""

    i: Array
    z: State
    info: Info
    rng_key: Array


def _defaults(*functions: Callable[..., object]) -> Arguments:
    parameters = (parameter for function in functions for parameter in inspect.signature(function).parameters.values())
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _estimator(function: Callable[..., object], given: Arguments) -> tuple[Estimator, Arguments]:
    """The estimator that samples a model function, and all the arguments that the function comes to use."""
    words = _defaults(models.ctmb, models.lda)
    if function is models.topic_model:
        return TopicModel(), _defaults(function) | given
    if function is models.tied_lda:
        return TiedLDA(), _defaults(function) | given
    if function is models.lda:
        return LDA(), words | given
    if function in (models.ctmb, models.corrlda):
        has_background = function is models.ctmb and (words | given)["gamma"] is not None
        return CTMB() if has_background else CorrLDA(), words | given
    if function not in (models.ssrtm, models.srtm, models.slda, models.rtm):
        raise InputError(
            "CollapsedGibbs takes one of the functions in tagtopics.models. For a model of your own, write factors "
            "and pass them to tagtopics.models.topic_model."
        )
    arguments = words | _defaults(models.ssrtm) | given
    if function is models.srtm and "labelled" not in given:
        arguments["labelled"] = np.arange(arguments["n_images"])
    return RTM() if arguments["labelled"] is None else SSRTM(), arguments


class _GivenCounts(Messenger):
    """Draws each Dirichlet or Beta site from its posterior: its prior with the counts of what it gave."""

    def __init__(self, function: Callable[..., object], counts: dict[str, Array]) -> None:
        self.counts = counts
        super().__init__(function)

    def process_message(self, msg: dict) -> None:
        if msg["type"] != "sample" or (counts := self.counts.get(msg["name"])) is None:
            return
        prior = msg["fn"].base_dist if isinstance(msg["fn"], dist.ExpandedDistribution) else msg["fn"]
        if isinstance(prior, dist.Beta):
            msg["fn"] = dist.Beta(prior.concentration1 + counts[0], prior.concentration0 + counts[1])
        else:
            msg["fn"] = dist.Dirichlet(prior.concentration + counts)


def _counts_by_site(position: dict[str, Array], alpha: float | np.ndarray) -> dict[str, Array]:
    n = position["image_topic_counts"]
    counts = {"theta": n, "phi_visual": position["topic_word_counts"]}
    if "topic_tag_counts" in position:
        counts["phi_tag"] = position["topic_tag_counts"]
    if "background_word_counts" in position:
        counts["background"] = position["background_word_counts"]
        counts["foreground"] = jnp.stack([n.sum(1), position["image_background_counts"]])
    return counts | {site: n[cells] for site, cells in allowed_topics(np.broadcast_to(alpha, n.shape)).items()}


class CollapsedGibbs(MCMCKernel):
    """The fast collapsed sampler, as a NumPyro `MCMCKernel`.

    It draws the tokens' topics with the Dirichlet parameters integrated out, and then those parameters given the
    topics. So `get_samples()` has all of the model's own sites, and `Predictive` and `log_likelihood` take it.

    Args:
        model: one of the functions in `tagtopics.models`, such as `ctmb` or `topic_model`; or a `functools.partial` of
            one. Pass its other arguments to `MCMC.run`, by name.

    Attributes:
        model: that function.

    A chain has one thread, and its warm-up neither anneals nor repairs topics, as an estimator's `sample` does.

    >>> from numpyro.infer import MCMC
    >>> mcmc = MCMC(CollapsedGibbs(models.lda), num_warmup=10, num_samples=20, progress_bar=False)
    >>> mcmc.run(jax.random.key(0), n_topics=2, **models.word_arguments(tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]])))
    >>> {name: draws.shape for name, draws in mcmc.get_samples().items()}
    {'phi_visual': (20, 2, 4), 'theta': (20, 2, 2), 'word_topics': (20, 33)}
    """

    sample_field = "z"
    default_fields = ("z",)

    def __init__(self, model: Callable[..., object]) -> None:
        self.model = model
        self._function: Callable[..., object] = model.func if isinstance(model, partial) else model
        self._bound = model.keywords if isinstance(model, partial) else {}
        _estimator(self._function, {"n_images": 0})

    def _prepare(self, model_args: tuple, model_kwargs: Arguments) -> None:
        if model_args or any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(model_kwargs)):
            raise InputError("CollapsedGibbs takes the model's arguments by name, and without jit_model_args.")
        self._given = self._bound | model_kwargs
        prototype, self._arguments = _estimator(self._function, self._given)
        self._posed: Posed = pose(prototype.set_params(driver="batched"), self._arguments)
        if self._function is models.tied_lda:
            self._arguments["alpha"] = topic_prior(self._posed.model.define(self._posed.corpus), {})
        self._sampler: Sampler = self._posed.model.sampler(self._posed.corpus)
        self._gibbs: SamplingAlgorithm = as_algorithm(self._sampler)
        jax.eval_shape(lambda: handlers.seed(self._function, 0)(**self._given))  # it refuses arguments that it lacks

    def init(
        self, rng_key: Array, num_warmup: int, init_params: dict | None, model_args: tuple, model_kwargs: Arguments
    ) -> GibbsState:
        """Lay the corpus out and choose a start, as `MCMC` asks. `init_params` may give the latent topics."""
        if init_params is not None and not ("word_topics" in init_params and jnp.ndim(init_params["word_topics"])):
            raise InputError("init_params must have word_topics, and tag_topics if the model has them.")
        keys = (
            rng_key if jax.dtypes.issubdtype(rng_key.dtype, jax.dtypes.prng_key) else jax.random.wrap_key_data(rng_key)
        )

        def one(key: Array, given: dict | None) -> State:
            if given is not None:
                return self._sampler.state(**self._posed.for_sampler(jax.tree.map(np.asarray, given)))
            # Under `pmap` the keys are not known yet. The chains then part at their first sweep, from uniform topics.
            return self._gibbs.init(jax.random.key(0) if isinstance(key, jax.core.Tracer) else key)

        # Laying out is NumPy's work, so it is done outside whatever JAX is tracing.
        with jax.core.eval_context():
            self._prepare(model_args, model_kwargs)
            if keys.ndim:
                starts = [one(keys[i], jax.tree.map(lambda x, i=i: x[i], init_params)) for i in range(len(keys))]
                start = jax.tree.map(lambda *leaves: np.stack(leaves), *starts)
            else:
                start = jax.tree.map(np.asarray, one(keys, init_params))
        self._n_approximate = exact_flags(num_warmup).count(False)
        info = Info(*jnp.ones((len(Info._fields), *keys.shape), jnp.float32))
        return GibbsState(jnp.zeros(keys.shape, jnp.int32), (jax.tree.map(jnp.asarray, start), rng_key), info, rng_key)

    def sample(self, state: GibbsState, model_args: tuple, model_kwargs: Arguments) -> GibbsState:
        """One sweep, as `MCMC` asks. Only the first three quarters of the warm-up are approximate."""

        def sweep(state: GibbsState) -> GibbsState:
            next_key, sweep_key, parameter_key = jax.random.split(state.rng_key, 3)
            topics, info = self._gibbs.step(sweep_key, state.z[0], state.i < self._n_approximate)
            return GibbsState(state.i + 1, (topics, parameter_key), info, next_key)

        return jax.vmap(sweep)(state) if jnp.ndim(state.i) else sweep(state)

    def postprocess_fn(self, model_args: tuple, model_kwargs: Arguments) -> Callable[[tuple], dict[str, Array]]:
        """The function that turns a state into the model's sites, as `MCMC` asks."""

        def sites(z: tuple[State, Array]) -> dict[str, Array]:
            topics, key = z
            position = self._gibbs.position(topics)
            model = handlers.substitute(self._function, self._posed.for_numpyro(position))
            model = _GivenCounts(model, _counts_by_site(position, self._arguments["alpha"]))
            trace = handlers.trace(handlers.seed(model, quick_key(key))).get_trace(**self._given)
            drawn = {name: site for name, site in trace.items() if site["type"] in ("sample", "deterministic")}
            return {name: site["value"] for name, site in drawn.items() if not site.get("is_observed")}

        return sites

    def get_diagnostics_str(self, state: GibbsState) -> str:
        """A line for `MCMC`'s progress bar."""
        return f"{jnp.mean(state.info.moved):.0%} of words moved"
