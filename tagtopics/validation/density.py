"""A NumPyro model's density with its Dirichlet and Beta sites integrated out, from the model function alone.

For any value of the parameters, p(x) = p(x, parameters) / p(parameters | x). In a conjugate model the joint is a
monomial in the parameters, so its gradient gives the exponents of their posterior. No count is taken by hand.
"""

from collections.abc import Callable
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import lax
from numpy.typing import NDArray
from numpyro.infer.util import log_density
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..errors import InputError
from .sites import Problem, Site, trace_sites

Latents = dict[str, NDArray]

MAX_STATES = 200_000


def collapsed(model: Callable, problem: Problem, latents: Latents, only: tuple[str, ...] | None = None) -> NDArray:
    """log p(observations, latents) in float64, for a stack of latents. `only` keeps just those sites' factors."""
    sites = {name: site for name, site in trace_sites(model, problem).unobserved.items() if name not in latents}
    if other := [name for name, site in sites.items() if site.family not in (dist.Dirichlet, dist.Beta)]:
        raise InputError(f"The site {other[0]!r} is neither Dirichlet nor Beta, so it cannot be integrated out.")
    rng = np.random.default_rng(0)

    def somewhere(site: Site, side: int) -> NDArray:
        if site.family is dist.Beta:
            return rng.uniform(0.2, 0.4, site.shape) + 0.4 * side
        return rng.dirichlet(np.full(site.shape[-1], 5.0), site.shape[:-1])

    points = {name: np.stack([somewhere(site, side) for side in (0, 1)]) for name, site in sites.items()}

    def one(latent: dict, points: dict) -> jax.Array:
        def joint(parameters: dict) -> jax.Array | int:
            total, trace = log_density(model, (), problem, parameters | latent)
            return (
                total
                if only is None
                else sum(trace[n]["fn"].log_prob(trace[n]["value"]).sum() for n in only if n in trace)
            )

        values, slopes = jax.vmap(jax.value_and_grad(joint))(points)
        for name, x in points.items():
            if only is not None and name not in only:
                continue
            if sites[name].family is dist.Beta:  # slope * x (1 - x) = (a - 1) - (a + b - 2) x
                line = slopes[name] * x * (1 - x)
                total = (line[0] - line[1]) / (x[1] - x[0])
                posterior: dist.Distribution = dist.Beta(1 + line[0] + total * x[0], 1 + total * (1 - x[0]) - line[0])
            else:
                posterior = dist.Dirichlet(1 + slopes[name][0] * x[0])
            values -= jnp.stack([posterior.log_prob(at).sum() for at in x])
        return values

    with jax.enable_x64(True):
        stack = {name: values.astype(float if values.dtype.kind == "f" else int) for name, values in latents.items()}
        size = n_states if (n_states := len(stack["word_topics"])) <= 1 << 15 else 1 << 10  # to bound memory
        # Fresh arrays: JAX remembers the 32-bit form of a NumPy array that it has seen.
        problem = jax.tree.map(lambda leaf: jnp.array(leaf) if isinstance(leaf, np.ndarray) else leaf, problem)
        in_blocks = jax.jit(lambda stack, points: lax.map(lambda latent: one(latent, points), stack, batch_size=size))
        first, second = np.asarray(in_blocks(stack, points)).T
    possible = first > -1e300  # NumPyro's stand-in for log 0; also false for the NaN that log 0 leaves in a slope
    if not np.allclose(first[possible], second[possible], rtol=1e-9, atol=1e-9):
        raise InputError("The model is not conjugate: its collapsed density depends on the parameters.")
    return np.where(possible, first, -np.inf)


class Enumeration:
    """Every assignment of a tiny problem, with its exact posterior probability."""

    def __init__(self, model: Callable, problem: Problem) -> None:
        self.sites = {
            name: (site.shape[0], site.choices) for name, site in trace_sites(model, problem).discrete.items()
        }
        self.radix = tuple(n for tokens, n in self.sites.values() for _ in range(tokens))
        if np.prod(self.radix, dtype=float) > MAX_STATES:
            raise InputError(f"This problem has more than {MAX_STATES:,} states, which is too many to enumerate.")
        self.flat = np.array(list(product(*map(range, self.radix))))
        edges = np.cumsum([tokens for tokens, _ in self.sites.values()])[:-1]
        self.latents = dict(zip(self.sites, np.split(self.flat, edges, axis=1), strict=True))
        self.log_joint = collapsed(model, problem, self.latents)
        if not np.isfinite(self.log_joint).any():
            raise InputError("The model gives every state of the checks' tiny corpus probability 0.")
        weights = np.exp(self.log_joint - self.log_joint.max())
        self.probability = weights / weights.sum()

    def index(self, latents: Latents) -> NDArray:
        """The row of each stacked state; -1 if a topic is out of range."""
        flat = np.hstack([latents[name] for name in self.sites])
        inside = ((flat >= 0) & (flat < self.radix)).all(1)
        return np.where(inside, np.ravel_multi_index(tuple(flat.T), self.radix, mode="clip"), -1)

    def alternatives(self, states: NDArray, token: int) -> NDArray:
        """The rows that differ from these at most in one token, counted through all the sites."""
        stride = int(np.prod(self.radix[token + 1 :]))
        return (states - self.flat[states, token] * stride)[:, None] + stride * np.arange(self.radix[token])

    def components(self) -> NDArray:
        """For each state, a number that it shares with those that single moves can reach; -1 if it is impossible."""
        states = np.flatnonzero(np.isfinite(self.log_joint))
        # A token's alternatives all reach each other, so joining each to the first possible one is enough.
        targets = []
        for token in range(len(self.radix)):
            rows = self.alternatives(states, token)
            first_possible = np.isfinite(self.log_joint[rows]).argmax(1)
            targets.append(rows[np.arange(len(rows)), first_possible])
        edges = np.ones(len(states) * len(targets)), (np.tile(states, len(targets)), np.concatenate(targets))
        labels = connected_components(sparse.csr_array(edges, (len(self.flat),) * 2), directed=False)[1]
        return np.where(np.isfinite(self.log_joint), labels, -1)

    def connected(self) -> bool:
        """Whether single-site moves can reach every possible state."""
        return len(set(self.components()) - {-1}) == 1
