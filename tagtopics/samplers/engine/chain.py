"""Repeat a sampler's `step`: from Python when a sweep uses several threads, else under `lax.scan`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Protocol

import jax
import numpy as np
from jax import Array, lax
from jax.sharding import make_single_device_sharding
from numpy.typing import NDArray
from scipy import sparse

from ..devices import cpu
from .compiler import compiled
from .plan import Plan
from .stream import Sweep

CHUNK_BYTES = 1 << 25  # of stacked states, so that memory does not grow with the number of draws
CHUNK_DRAWS = 256
QUICK_CELLS = 100_000  # of images x words that are not 0
GENERATOR = "philox4x32"  # on the CPU it compiles sooner than JAX's default


type State = Any  # each family of models has a NamedTuple of its own, whose `words` is a `stream.State`
Draw = dict[str, NDArray]


class Sampler(Protocol):
    """A corpus laid out for one model, with the pure function that sweeps it."""

    plan: Plan
    counts: sparse.csr_array  # images x words
    n_topics: int
    priors: dict[str, float]

    @property
    def data(self) -> tuple:
        """The arrays that never change."""

    @property
    def step(self) -> Callable[..., State]:
        """The pure function `step(key, state, data, kernel, exact, run)`."""

    def init(self, rng: np.random.Generator) -> State:
        """A random state of positive probability."""

    @property
    def state(self) -> Callable[..., State]:
        """Makes the state that has the given `latents`."""

    def with_topics(self, state: State, word_topics: NDArray, rng: np.random.Generator) -> State:
        """A state of positive probability in which the words have these topics, or nearly; or else the one given."""

    def latents(self, state: State) -> Draw:
        """All that is needed to make a state again: each token's topic, and any parameters."""

    def read(self, state: State, assignments: bool = False) -> Draw:
        """The counts of a state, or of a stack of states; with `assignments`, each token's topic too."""

    def position(self, state: State) -> dict[str, Array]:
        """`read`, with the assignments, in JAX and so under `jit`. It takes a plan of one thread."""

    def sweeps(self, state: State) -> dict[str, Sweep]:
        """What the driver would be given for each discrete site. It takes a plan of one thread."""

    def by_image(self, tables: list[Array]) -> NDArray:
        """Images x topics, from tables that are laid out as a state's are."""

    def check(self, state: State) -> None:
        """Raise an `InputError` if a user's code has led to a state that makes no sense."""

    def set_priors(self, priors: dict[str, float]) -> None:
        """Change some of `priors`."""


def new_key(rng: np.random.Generator, plan: Plan) -> Array:
    """A JAX key for one sweep, or one run of sweeps."""
    bits: Any = rng.integers(1 << 32, size=2, dtype=np.uint32)
    return jax.random.wrap_key_data(bits, impl="threefry2x32") if plan.devices else _key_on_cpu()(bits)


def quick_key(key: Array) -> Array:
    """From a user's key, one of the generator that compiles soonest."""
    return jax.random.wrap_key_data(jax.random.bits(key, (2,), np.uint32), impl=GENERATOR)


@cache
def _key_on_cpu() -> Callable[[NDArray], Array]:
    """Compiled, since copying and wrapping the bits one after the other takes as long as a small sweep."""
    return jax.jit(partial(jax.random.wrap_key_data, impl=GENERATOR), out_shardings=make_single_device_sharding(cpu()))


@cache
def _helper(number: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


def _on_threads(kernel: Callable, jobs: Sequence[tuple]) -> list:
    """JAX runs one thread's calls in turn, so each job is started from a thread of its own. None is waited for."""
    others = [_helper(number).submit(compiled(kernel), *job) for number, job in enumerate(jobs[1:])]
    return [compiled(kernel)(*jobs[0]), *(other.result() for other in others)]


def sweep(sampler: Sampler, state: State, rng: np.random.Generator, exact: bool) -> State:
    """The next state, on the plan's threads. It overwrites this one.

    A quick sweep may still be running when this returns, so that Python prepares the next one meanwhile. So may one on
    several threads, since the next will wait for its totals.
    """
    state = sampler.step(new_key(rng, sampler.plan), state, sampler.data, sampler.plan.driver.sweep, exact, _on_threads)
    is_quick = sampler.counts.nnz < QUICK_CELLS and not sampler.plan.devices
    return state if is_quick or len(state.words.image) > 1 else jax.block_until_ready(state)


def sweeps(sampler: Sampler, state: State, rng: np.random.Generator, exact: Sequence[bool]) -> Iterator[State]:
    """Yield the state after a sweep for each flag."""
    for flag in exact:
        yield (state := sweep(sampler, state, rng, flag))


def _advance(
    state: State, keys: Array, data: tuple, counts: Array, step: Callable, kernel: Callable
) -> tuple[State, State]:
    def draw(state: State, chunk: tuple[Array, Array]) -> tuple[State, State]:
        key, n_sweeps = chunk
        state = lax.fori_loop(0, n_sweeps, lambda i, s: step(jax.random.fold_in(key, i), s, data, kernel), state)
        return state, state

    return lax.scan(draw, state, (jax.random.split(keys, len(counts)), counts))


def draws(
    sampler: Sampler, state: State, rng: np.random.Generator, gaps: NDArray, assignments: bool = False
) -> Iterator[dict[str, NDArray]]:
    """Yield stacks of draws from exact sweeps under `lax.scan`; draw i follows `gaps[i]` more sweeps."""
    if sampler.plan.threads > 1:  # threads are started from Python
        for gap in gaps:
            *_, state = sweeps(sampler, state, rng, [True] * gap)
            yield {name: values[None] for name, values in sampler.read(state, assignments).items()}
        return
    size = sum(leaf.nbytes for leaf in jax.tree.leaves(state))
    chunk = int(np.clip(CHUNK_BYTES // size, 1, CHUNK_DRAWS))
    advance = compiled(_advance, "step", "kernel")
    for start in range(0, len(gaps), chunk):
        wanted = gaps[start : start + chunk].astype(np.int32)
        counts = np.pad(wanted, (0, chunk - len(wanted)))
        state, stack = advance(
            state, new_key(rng, sampler.plan), sampler.data, counts, sampler.step, sampler.plan.driver.sweep
        )
        yield {name: values[: len(wanted)] for name, values in sampler.read(stack, assignments).items()}


def _repeat(state: State, key: Array, data: tuple, bounds: Array, step: Callable, kernel: Callable) -> State:
    return lax.fori_loop(bounds[0], bounds[1], lambda i, s: step(jax.random.fold_in(key, i), s, data, kernel), state)


def repeat(sampler: Sampler, state: State, key: Array, numbers: range) -> State:
    """The state after an exact sweep for each number, on one thread. A key must not be used twice with one number."""
    bounds = np.array([numbers.start, numbers.stop], np.int32)
    run = compiled(_repeat, "step", "kernel")
    return run(state, key, sampler.data, bounds, sampler.step, sampler.plan.driver.sweep)
