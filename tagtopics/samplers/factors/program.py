"""A user's factors as plain JAX functions of topic counts, checked once on the way in."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.extend.core import ClosedJaxpr
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike
from numpy.typing import NDArray
from numpyro import handlers
from numpyro.infer import init_to_median
from numpyro.infer.util import compute_log_probs, constrain_fn, potential_energy, unconstrain_fn
from numpyro.ops.provenance import eval_provenance

from ...errors import InputError
from ...factors import Factor

Arrays = dict[str, Array]

_built: ContextVar[dict[tuple, "Program"]] = ContextVar("built")

RESERVED_STARTS = "theta", "phi_", "background", "foreground"  # of the sites that samplers integrate out
RESERVED = (
    "image_topic_counts",
    "topic_word_counts",
    "largest_topic",
    "theta",
    "phi_visual",
    "word_topics",
    "words",
    "position",
    "tuning",
    "log_joint",
    "log_likelihood",
)


@dataclass(frozen=True)
class Program:
    """Two programs are equal if they compute the same. So a function is compiled again if a global of its has changed.

    Attributes:
        hidden: observed sites that are left out, as new images lack their covariates.
        sites: each shared parameter's shape once it is unconstrained.
    """

    factors: tuple[Factor, ...] = field(compare=False)
    n_topics: int
    hidden: frozenset[str] = frozenset()
    sites: tuple[tuple[str, tuple[int, ...]], ...] = ()
    fingerprint: str = ""

    def prior(self) -> list[Arrays]:
        """NumPyro code for all the shared parameters. Returns what each factor's prior returned."""
        priors = dict.fromkeys(factor.prior for factor in self.factors if factor.prior)
        returned = {prior: prior(self.n_topics) for prior in priors}
        for prior, values in returned.items():
            if not isinstance(values, Mapping):
                name = getattr(prior, "__name__", "of a factor")
                raise InputError(
                    f'The prior {name} must return its parameters by name, such as {{"weights": weights}}.'
                )
        return [dict(returned[factor.prior]) if factor.prior else {} for factor in self.factors]

    def parameters(self, position: Array) -> Arrays:
        """The prior's sites, from one flat vector of unconstrained numbers."""
        return constrain_fn(self.prior, (), {}, self._unflatten(position)) if self.sites else {}

    def position(self, parameters: Mapping[str, ArrayLike]) -> Array:
        """The reverse of `parameters`."""
        values = {name: jnp.asarray(parameters[name], jnp.float32) for name, _ in self.sites}
        return ravel_pytree(unconstrain_fn(self.prior, (), {}, values) if values else {})[0].astype(jnp.float32)

    def _unflatten(self, position: Array) -> Arrays:
        return ravel_pytree({name: jnp.zeros(shape, position.dtype) for name, shape in self.sites})[1](position)

    def prior_energy(self, position: Array) -> Array:
        """Minus the log prior of the unconstrained parameters."""
        return potential_energy(self.prior, (), {}, self._unflatten(position))

    def typical(self, key: Array) -> Arrays:
        """About the prior's median: a start that a wide prior does not throw far off."""
        model = handlers.substitute(handlers.seed(self.prior, key), substitute_fn=init_to_median(num_samples=255))
        return {name: site["value"] for name, site in _latent(handlers.trace(model).get_trace()).items()}

    def from_prior(self, key: Array) -> Arrays:
        """A draw of the prior's sites."""
        trace = handlers.trace(handlers.seed(self.prior, key)).get_trace()
        return {name: site["value"] for name, site in _latent(trace).items()}

    def shared(self, position: Array) -> list[Arrays]:
        """For each factor, the parameters that it may take."""
        return handlers.substitute(self.prior, self.parameters(position))()

    def call(self, index: int, counts: Sequence[Array], offered: Arrays) -> None:
        """Run one factor on one image's or one link's counts."""
        factor = self.factors[index]
        factor.function(*counts, **{name: offered[name] for name in factor.wants(offered)})

    def log_factor(self, index: int, counts: Sequence[Array], offered: Arrays) -> Array:
        """The sum of the log probabilities of its sites."""
        terms = compute_log_probs(self.call, (index, counts, offered), {}, {})[0]
        return jnp.asarray(sum(term for name, term in terms.items() if name not in self.hidden), jnp.float32)

    def of_kind(self, n_images: int) -> list[int]:
        """The places of the image factors (1), or of the pair factors (2)."""
        return [index for index, factor in enumerate(self.factors) if factor.n_images == n_images]


def _latent(trace: Mapping[str, dict]) -> dict[str, dict]:
    return {name: site for name, site in trace.items() if site["type"] == "sample" and not site["is_observed"]}


def _check_sites(factor: Factor, trace: Mapping[str, dict]) -> None:
    sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
    if not sites:
        raise InputError(f"The factor {factor.name} has no effect. Call numpyro.factor or numpyro.sample in it.")
    for name, site in sites.items():
        where = f"The site {name!r} of the factor {factor.name}"
        if not site["is_observed"]:
            raise InputError(f"{where} is not observed. Give it obs=, or sample it in the factor's prior.")
        shape = jnp.shape(site["fn"].log_prob(site["value"]))
        if isinstance(site["fn"], dist.Unit):
            expected = () if not site["cond_indep_stack"] else shape
        else:
            expected = jnp.shape(site["value"])[: jnp.ndim(site["value"]) - site["fn"].event_dim]
        if shape != expected:
            raise InputError(
                f"{where} is not a scalar for each observation: its log probability has the shape {shape}. "
                "Is a sum over the topics missing?"
            )


def _shapes_of_parameters(program: Program) -> tuple[tuple[str, tuple[int, ...]], ...]:
    def unconstrained() -> Arrays:
        sites = _latent(handlers.trace(handlers.seed(program.prior, 0)).get_trace())
        for name, site in sites.items():
            if site["fn"].support.is_discrete:
                raise InputError(f"The shared parameter {name!r} is discrete. Only continuous ones can be drawn.")
        return unconstrain_fn(program.prior, (), {}, {name: site["value"] for name, site in sites.items()})

    return tuple((name, value.shape) for name, value in sorted(jax.eval_shape(unconstrained).items()))


def example_call(factor: Factor, covariates: Mapping[str, ArrayLike], n_topics: int) -> tuple[list[Array], Arrays]:
    """Counts and covariates of the shapes that a factor gets."""
    rows = {
        name: jnp.asarray(values)[0 if factor.n_images == 1 else jnp.zeros(2, int)]
        for name, values in covariates.items()
    }
    sign = {"sign": jnp.float32(1)} if factor.n_images == 2 else {}
    return [jnp.ones(n_topics, jnp.float32)] * factor.n_images, rows | sign


def _traced(
    program: Program, covariates: Mapping[str, NDArray], visit: Callable[[int, dict, Arrays], object]
) -> "ClosedJaxpr":
    """The computation that `visit(index, trace, offered)` makes for every factor, without running it."""

    def run(position: Array, covariates: Arrays) -> list:
        results: list[object] = [program.prior_energy(position)] if program.sites else []
        for index, (factor, shared) in enumerate(zip(program.factors, program.shared(position), strict=True)):
            counts, offered = example_call(factor, covariates, program.n_topics)
            factor.check_arguments(offered := offered | shared)
            try:
                trace = handlers.trace(handlers.seed(program.call, 0)).get_trace(index, counts, offered)
            except (TypeError, IndexError) as error:
                raise InputError(
                    f"The factor {factor.name} fails on JAX arrays of {program.n_topics} topics' counts: {error}"
                ) from error
            results.append(visit(index, trace, offered))
        return results

    size = sum(int(np.prod(shape)) for _, shape in program.sites)
    return jax.make_jaxpr(run)(np.zeros(size, np.float32), {name: rows[:1] for name, rows in covariates.items()})


def build(
    factors: Sequence[Factor], n_topics: int, covariates: Mapping[str, NDArray], hidden: frozenset[str] = frozenset()
) -> Program:
    """Check the factors against these covariates, and make them a `Program`."""
    shapes = tuple((name, values.shape[1:], values.dtype.kind) for name, values in covariates.items())
    built, key = _built.get({}), (tuple(factors), n_topics, shapes, hidden)
    if key not in built:
        built[key] = _build(factors, n_topics, covariates, hidden)
    return built[key]


@contextmanager
def unchanging() -> Iterator[None]:
    """While this lasts, factors are taken to compute what they did at first, and are not traced again."""
    token = _built.set({})
    try:
        yield
    finally:
        _built.reset(token)


def _build(
    factors: Sequence[Factor], n_topics: int, covariates: Mapping[str, NDArray], hidden: frozenset[str]
) -> Program:
    program = Program(tuple(factors), n_topics, hidden)
    program = replace(program, sites=_shapes_of_parameters(program))
    names = [*RESERVED, *(name for name, _ in program.sites)]

    def check(index: int, trace: dict, offered: Arrays) -> list[Array]:
        _check_sites(program.factors[index], trace)
        names.extend(trace)
        counts = example_call(program.factors[index], {}, n_topics)[0]
        return [program.log_factor(index, counts, offered)]

    computation = _traced(program, covariates, check)
    twice = [name for name in names if names.count(name) > 1]
    if twice := twice + [name for name, _ in program.sites if name.startswith(RESERVED_STARTS)]:
        raise InputError(f"The name {twice[0]!r} is taken, by the model itself or by another site. Choose another.")
    digest = hashlib.sha256(f"{[factor.n_images for factor in factors]} {computation}".encode())
    for constant in computation.consts:
        digest.update(np.asarray(constant).tobytes())
    return replace(program, fingerprint=digest.hexdigest())


def observations(program: Program, covariates: Mapping[str, NDArray]) -> dict[str, str | None]:
    """Each site of the factors, with the covariate that it would simulate if that were None; else None."""
    found: dict[str, str | None] = {}

    def note(index: int, trace: dict, offered: Arrays) -> None:
        for name, site in trace.items():
            if site["type"] == "sample":
                is_plain = program.factors[index].n_images == 1 and site["scale"] is None
                found[name] = next((c for c in covariates if is_plain and site["value"] is offered[c]), None)

    _traced(program, covariates, note)
    for covariate in set(found.values()) - {None}:
        readers = [site for site, (_, read) in _dependence(program, covariates, str(covariate)).items() if read]
        if len(readers) > 1:  # another site's density would have to be given the simulated value
            found |= dict.fromkeys(readers)
    return found


def sites_observing(
    factors: Sequence[Factor], n_topics: int, covariates: Mapping[str, NDArray], lacking: set[str]
) -> frozenset[str]:
    """The sites to leave out for images that lack some covariates. It is an error if any other site needs them."""
    if not lacking:
        return frozenset()
    program = build(factors, n_topics, covariates)
    used: dict[str, set[str]] = {}
    observed: dict[str, set[str]] = {}
    for covariate in sorted(lacking):
        for site, (in_value, in_density) in _dependence(program, covariates, covariate).items():
            observed.setdefault(site, set()).update([covariate] * in_value)
            used.setdefault(site, set()).update([covariate] * in_density)
    for site, needed in used.items():
        if needed and not observed[site]:
            raise InputError(f"These images lack the covariate {min(needed)!r}, which the site {site!r} needs.")
    return frozenset(site for site, names in observed.items() if names)


def _dependence(program: Program, covariates: Mapping[str, NDArray], covariate: str) -> dict[str, tuple[bool, bool]]:
    """For each site, whether its observed value and its log density are computed from this covariate."""
    found = {}

    def note(index: int, trace: dict, offered: Arrays) -> None:
        counts = example_call(program.factors[index], {}, program.n_topics)[0]

        def sites(**given: Array) -> dict[str, tuple[Array, Array]]:
            terms, traced = compute_log_probs(program.call, (index, counts, offered | given), {}, {})
            return {name: (traced[name]["value"], term) for name, term in terms.items()}

        for name, sources in eval_provenance(sites, **{covariate: offered[covariate]}).items():
            found[name] = covariate in sources[0], covariate in sources[1]

    _traced(program, covariates, note)
    return found
