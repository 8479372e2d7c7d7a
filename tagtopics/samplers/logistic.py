"""A Hamiltonian Monte Carlo step for eta given the topics: logistic regression with a Gaussian prior."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

LEAPS = 8


def step(key: Array, eta: Array, zbar: Array, labels: Array, scale: Array | None) -> Array:
    """It needs no tuning: the mass matrix bounds the posterior's curvature, and does not depend on eta."""
    assert scale is not None
    signed = zbar * labels[:, None]
    root = jnp.linalg.cholesky(signed.T @ signed / 4 + jnp.eye(len(eta), dtype=eta.dtype) / scale**2)
    to_eta = solve_triangular(root, jnp.eye(len(eta), dtype=eta.dtype), lower=True).T

    def energies(shift: Array) -> Array:
        moved = eta + to_eta @ shift
        return jnp.concatenate([-jax.nn.log_sigmoid(signed @ moved), (moved / scale) ** 2 / 2])

    momentum_key, size_key, test_key = jax.random.split(key, 3)
    momentum, start = jax.random.normal(momentum_key, eta.shape, eta.dtype), jnp.zeros_like(eta)
    size = jax.random.uniform(size_key, (), eta.dtype, 0.2, 1.2) * len(eta) ** -0.25
    force = jax.grad(lambda shift: -energies(shift).sum())

    def leap(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        halfway = state[0] + size / 2 * state[1]
        pushed = state[1] + size * force(halfway)
        return halfway + size / 2 * pushed, pushed

    shift, final = lax.fori_loop(0, LEAPS, leap, (start, momentum))
    # Differences are taken term by term, as their sums are too large for float32.
    loss = (energies(shift) - energies(start)).sum() + (final**2 - momentum**2).sum() / 2
    return jnp.where(jax.random.exponential(test_key, (), eta.dtype) > loss, eta + to_eta @ shift, eta)
