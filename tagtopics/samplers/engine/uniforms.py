"""The fast driver's random numbers: each is a hash of the sweep's key, its token's seed, and which draw it is.

JAX's generators work in the same way, but take a fifth of a sweep with few topics. The key is still theirs.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt

GOLDEN = 0x9E3779B9  # 2^32 over the golden ratio, whose multiples are spread evenly
ROUNDS = (17, 0xED5AD4BB), (11, 0xAC4C1B51), (15, 0x31848BAB)
LAST_SHIFT = 14


def _scrambled(bits: Array) -> Array:
    """Wellons's public-domain triple32. It is one-to-one, and any bit in flips each bit out half the time."""
    for shift, multiplier in ROUNDS:
        bits = (bits ^ bits >> shift) * jnp.uint32(multiplier)
    return bits ^ bits >> LAST_SHIFT


def random_bits(key: Array, seeds: UInt[Array, " lanes"], place: int) -> UInt[Array, " lanes"]:
    """32 bits for each seed. Each `place` gives other ones."""
    first, *_, last = jax.random.key_data(key)
    return _scrambled(_scrambled(seeds ^ first) + last + jnp.uint32(place * GOLDEN % 2**32))


def uniform(key: Array, seeds: UInt[Array, " lanes"], place: int) -> Float[Array, " lanes"]:
    """A draw from (0, 1] for each seed."""
    return ((random_bits(key, seeds, place) >> 8).astype(jnp.int32) + 1) * jnp.float32(2**-24)
