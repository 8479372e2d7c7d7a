"""One kind of token (visual words, or tags) laid out for a driver, and swept on one thread or several.

With P threads, thread p owns every P-th image and takes the P parts of the vocabulary in turn, so no two threads
write to one table. What still couples them is n_.t. But a Dirichlet splits exactly into independent Dirichlets,
one over the parts and one within each. A sweep draws the small one over the parts given the counts, and leaves
the rest collapsed: the threads are then independent, and the sweep exact.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from . import plain, seeds
from .compiler import one_kernel, stage
from .conditional import Block, Counts, Tally, Terms, Tokens
from .drawing import table_width
from .plan import Plan
from .schedule import bucket, padded_bounds, side_by_side, whole, wrapped

#: Calls a kernel once for each tuple of arguments. The calls are independent.
Runner = Callable[[Callable, Sequence[tuple]], list]
Extras = dict[str, Any]  # a model's own fields of `Terms`


def inline(kernel: Callable, jobs: Sequence[tuple]) -> list:
    """The runner to use under `jit` and `lax.scan`, for a plan with one thread."""
    return [kernel(*job) for job in jobs]


def _widened(table: Array | NDArray) -> np.dtype:
    """The type in which a table is handed out: 32-bit integers, or its own floats."""
    return jnp.promote_types(table.dtype, jnp.int32)


class Data(NamedTuple):
    tokens: list[list[Tokens]]  # by share of the images, then part of the vocabulary
    terms: list[Terms]  # by part


class State(NamedTuple):
    topics: list[list[Array]]  # by share, then part
    image: list[Array]  # by share
    word: list[Array]  # by part
    total: list[Array]  # by part
    tally: Tally | None = None  # if it is there, sweeps add to it

    def block(self, share: int, part: int) -> Block:
        """What a thread works on in one turn."""
        return Block(Counts(self.image[share], self.word[part], self.total[part]), self.topics[share][part])

    def with_block(self, share: int, part: int, block: Block) -> "State":
        """A copy with that block in its place."""
        topics, image, word, total = [list(row) for row in self.topics], *map(list, (self.image, self.word, self.total))
        (image[share], word[part], total[part]), topics[share][part] = block.counts, block.topics
        return State(topics, image, word, total, self.tally if block.tally is None else block.tally)


class Places(NamedTuple):
    share: NDArray
    part: NDArray
    step: NDArray
    lane: NDArray


class Sweep(NamedTuple):
    """All that a driver is given, for one kind of token on one thread."""

    stream: "Stream"
    state: State
    data: Data
    extras: Extras

    def log_conditionals(self, alter: Callable[[Terms], Terms]) -> NDArray:
        """Tokens x topics, in corpus order: each token's conditional up to a constant. It takes the plain driver."""
        terms = alter(self.data.terms[0]._replace(**self.extras))
        by_step = plain.log_conditionals(self.state.block(0, 0), self.data.tokens[0][0], terms)
        return np.asarray(by_step)[self.stream.places().step]


class Stream:
    """Converts between corpus order (image by image, words ascending) and the padded arrays that drivers use.

    `alpha` has one entry a topic, and `beta` too unless they share one number.
    `fixed` (topics x words) replaces the collapsed word counts.
    `groups` lists images that may share a step, if not all may.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        alpha: NDArray,
        beta: NDArray | float,
        plan: Plan,
        fixed: NDArray | None = None,
        groups: list[list[int]] | None = None,
    ) -> None:
        if plan.threads > 1 and (fixed is not None or groups is not None or plan.devices):
            raise ValueError("Fixed topics, linked images and a device's share take one thread.")
        self.n_images, self.n_words = counts.shape
        self.n_topics, self.n_tokens, self.fixed = len(alpha), int(counts.sum()), fixed
        self.threads = min(plan.threads, self.n_words)
        self.width = table_width(self.n_topics)
        self._plan = plan
        self._seeds = seeds.token_seeds(counts) if plan.apart and fixed is not None and groups is None else None
        self.image_rows, self.word_rows = (bucket(1 - (-size // self.threads), 128) for size in counts.shape)
        # With many topics a sweep waits on memory, so narrower counts are quicker. Devices add theirs up, in 32 bits.
        self._word_type = np.int32 if plan.devices or counts.sum(0).max(initial=0) >= 2**16 else np.uint16

        image = np.repeat(np.arange(self.n_images, dtype=np.int32), np.diff(counts.indptr))
        first = np.cumsum(counts.data, dtype=np.int32) - counts.data
        block = (image % self.threads * self.threads + counts.indices % self.threads).astype(np.int16)
        chosen = [block == b for b in range(self.threads**2)]
        blocks = [self._lay(image[c], counts.indices[c], counts.data[c], first[c], groups) for c in chosen]
        steps = bucket(max(len(block[0]) for block in blocks), least=64 if plan.driver.LANES > 1 else 16)
        widest = max(block[0].shape[1] for block in blocks)
        self.lanes = lanes = min(bucket(widest, 32), plan.batch(self.n_tokens).room)

        def padded(array: NDArray, fill: int) -> NDArray:
            extra = (0, steps - array.shape[0]), (0, lanes - array.shape[1])
            return np.pad(array, extra, constant_values=fill)

        self._numbers: list[list[NDArray]] = [[] for _ in range(self.threads)]
        tokens: list[list[Tokens]] = [[] for _ in range(self.threads)]
        for index in range(len(blocks)):
            numbers, images, words, bounds = blocks.pop(0)
            self._numbers[index // self.threads].append(padded(numbers, -1))
            arrays: tuple = padded(images, 0), padded(words, 0), padded_bounds(bounds), np.uint32(len(bounds) - 1)
            seed: Any = None if self._seeds is None else padded(np.pad(self._seeds, (0, 1))[numbers], 0)
            tokens[index // self.threads].append(Tokens(*arrays)._replace(seed=seed))
        self.data = plan.place(Data(tokens, self.terms(alpha, beta)))

    def _lay(
        self, image: NDArray, word: NDArray, repeats: NDArray, first: NDArray, groups: list | None
    ) -> tuple[NDArray, ...]:
        """One block's token numbers, image rows and word rows, each steps x lanes, and its groups' bounds."""
        lengths = np.bincount(image, repeats, self.n_images).astype(np.int64)
        lanes = self._plan.batch(int(lengths.sum())).used
        if groups is None:
            slots, bounds = wrapped(lengths, lanes) if self._seeds is None else whole(lengths, lanes)
        else:
            slots, bounds = side_by_side(lengths, groups, lanes)
        number = np.repeat(first - (np.cumsum(repeats, dtype=np.int32) - repeats), repeats)
        number += np.arange(len(number), dtype=np.int32)
        rows = (np.repeat(np.uint32(ids // self.threads + 1), repeats) for ids in (image, word))
        return np.pad(number, (0, 1), constant_values=-1)[slots], *(np.pad(r, (0, 1))[slots] for r in rows), bounds

    def integers(self, rng: np.random.Generator, high: int | NDArray, dtype: type = np.int64) -> NDArray:
        """A random whole number below `high` for each token, in corpus order, as the plan's `apart` asks."""
        if self._seeds is None:
            return rng.integers(high, size=self.n_tokens, dtype=dtype)
        return seeds.integers(rng, self._seeds, high).astype(dtype)

    def terms(self, alpha: NDArray, beta: NDArray | float) -> list[Terms]:
        """For each part of the vocabulary."""
        ones = np.ones(self.n_topics)

        def part(n_words: int) -> Terms:
            prior, mass = (beta, n_words * beta * ones) if self.fixed is None else (0, ones)
            betas = self.pad(prior, 1) if isinstance(prior, np.ndarray) else np.full(1, prior, np.float32)
            columns: tuple = self.pad(alpha), betas, self.pad(mass, 1), self.pad(ones), np.int32(n_words)
            return Terms(*columns)

        return [part(len(range(first, self.n_words, self.threads))) for first in range(self.threads)]

    def pad(self, per_topic: NDArray, fill: float = 0) -> NDArray:
        """An array whose last axis is the topics, as wide as the tables."""
        extra = [(0, 0)] * (per_topic.ndim - 1) + [(0, self.width - per_topic.shape[-1])]
        return np.pad(per_topic.astype(np.float32), extra, constant_values=fill)

    def by_share(self, per_image: NDArray, mode: Literal["constant", "edge"] = "constant") -> list[NDArray]:
        """An array with a row for each image, as the threads' tables order it. Padding is 0, or the nearest row."""
        shares = (per_image[share :: self.threads] for share in range(self.threads))
        rest = [(0, 0)] * (per_image.ndim - 1)
        return [
            np.pad(share, [(1, self.image_rows - 1 - len(share)), *rest], mode if len(share) else "constant")
            for share in shares
        ]

    def image_values(self, by_share: Sequence[Array]) -> NDArray:
        """The reverse of `by_share`, for one number an image."""
        return self._joined([np.asarray(values)[:, None] for values in by_share], self.n_images)[:, 0]

    def state(self, topics: NDArray) -> State:
        """The state in which the tokens, in corpus order, have these topics."""
        topics = np.asarray(topics)
        if topics.shape != (self.n_tokens,) or ((topics < 0) | (topics >= self.n_topics)).any():
            raise ValueError(f"Expected {self.n_tokens} topics, each from 0 to {self.n_topics - 1}.")
        lookup = np.pad(topics.astype(np.uint16), (0, 1))
        placed: list = [[lookup[numbers].astype(np.uint32) for numbers in share] for share in self._numbers]
        image, word = (np.zeros((self.threads, n * self.width), np.int32) for n in (self.image_rows, self.word_rows))
        for share, part in np.ndindex(self.threads, self.threads):
            tokens, topic = self.data.tokens[share][part], placed[share][part]
            for table, rows in (image[share], tokens.image), (word[part], tokens.word):
                np.add.at(table, (np.asarray(rows) * self.width + topic).ravel(), np.int32(1))
        image, word = (table.reshape(self.threads, -1, self.width) for table in (image, word))
        image[:, 0] = word[:, 0] = 0
        total = word.sum(1, dtype=np.int32)
        if self.fixed is None:
            word = word.astype(self._word_type, copy=False)
        else:
            word, total = np.zeros(word.shape, np.float32), 0 * total
            word[0, 1 : 1 + self.n_words, : self.n_topics] = self.fixed.T
        return State(placed, list(image), list(word), list(total))

    def places(self) -> Places:
        """Where each token, in corpus order, is in a state's `topics`."""
        where = np.empty((4, self.n_tokens), np.int32)
        for share, part in np.ndindex(self.threads, self.threads):
            numbers = self._numbers[share][part]
            step, lane = np.nonzero(numbers >= 0)
            where[:, numbers[step, lane]] = np.broadcast_arrays(share, part, step, lane)
        return Places(*where)

    def _joined(self, tables: Sequence, size: int) -> NDArray:
        parts = [np.asarray(table)[..., 1:, : self.n_topics] for table in tables]
        joined = np.empty((*parts[0].shape[:-2], size, parts[0].shape[-1]), _widened(parts[0]))
        for index, part in enumerate(parts):
            joined[..., index :: self.threads, :] = part[..., : len(range(index, size, self.threads)), :]
        return joined

    def position(self, state: State) -> tuple[Array, Array, Array]:
        """In JAX, for one thread: the tokens' topics, and the counts as images x topics and topics x words."""
        places = self.places()
        topics = state.topics[0][0][places.step, places.lane].astype(jnp.int32)
        by_image, by_word = state.image[0][1 : 1 + self.n_images], state.word[0][1 : 1 + self.n_words]
        return topics, by_image[:, : self.n_topics], by_word[:, : self.n_topics].T.astype(_widened(by_word))

    # These three also read the stacked states that `lax.scan` returns.

    def image_counts(self, tables: Sequence) -> NDArray:
        return self._joined(tables, self.n_images)

    def word_counts(self, state: State) -> NDArray:
        return self._joined(state.word, self.n_words).swapaxes(-1, -2)

    def topics(self, state: State) -> NDArray:
        topics = np.empty((*state.topics[0][0].shape[:-2], self.n_tokens + 1), np.int32)
        for share, part in np.ndindex(self.threads, self.threads):
            numbers = self._numbers[share][part]
            topics[..., numbers] = np.asarray(state.topics[share][part])[..., : len(numbers), : numbers.shape[1]]
        return topics[..., :-1]


@partial(jax.jit, static_argnums=1)
def split(key: Array, n_keys: int) -> list[Array]:
    """`jax.random.split`, as a list. As one kernel it compiles in half the time."""
    return one_kernel(lambda keys: list(stage(lambda: jax.random.split(keys[0], n_keys))()), [key])


def _shares(key: Array, totals: list[Array], terms: list[Terms]) -> list:
    """A draw of how each topic divides among the parts of the vocabulary.

    Threads run from Python, so NumPy can draw it: JAX's Gamma takes as long to compile as a whole sweep.
    """
    if len(totals) == 1:
        return [terms[0].share]
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    shape = np.array(totals, float) + np.array([part.mass for part in terms])
    log_gamma = np.log(rng.gamma(shape + 1)) - rng.exponential(1 / shape)  # Gamma(shape) itself may underflow
    return list(np.exp(log_gamma - np.logaddexp.reduce(log_gamma)).astype(np.float32))


def sweep(
    key: Array, state: State, data: Data, extras: Sequence[Extras], kernel: Callable, exact: Array | bool, run: Runner
) -> State:
    """Redraw every token once. `extras` holds, for each share of the images, the model's own fields of `Terms`."""
    threads = len(state.image)
    if threads > 1 and state.tally is not None:
        raise ValueError("Moves are tallied on one thread only.")
    *keys, share_key = split(key, threads**2 + 1) if threads > 1 else (key, key)
    shares = _shares(share_key, state.total, data.terms)
    for turn in range(threads):
        pairs = [(share, (share + turn) % threads) for share in range(threads)]
        jobs = [
            (
                state.block(share, part)._replace(tally=state.tally),
                keys[share * threads + part],
                data.tokens[share][part],
                data.terms[part]._replace(share=shares[part], **extras[share]),
                exact,
            )
            for share, part in pairs
        ]
        for (share, part), block in zip(pairs, run(kernel, jobs), strict=True):
            state = state.with_block(share, part, block)
    return state
