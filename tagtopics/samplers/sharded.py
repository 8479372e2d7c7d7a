"""The CTMB family on any number of devices and processes, each device holding a share of the images.

A sweep draws the topics' distributions from their Dirichlet posteriors. Given those the images are independent, so
each device runs `ctmb.step` with fixed topics on its share, and counts its words again. This partially collapsed
sampler is exact, but mixes less in a sweep than the fully collapsed one.
"""

from collections.abc import Callable
from copy import copy
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import PartitionSpec
from numpy.typing import NDArray
from scipy import sparse

from . import ctmb, lone
from .engine import chain, stream
from .engine.plan import Plan
from .engine.stream import Runner
from .processes import AXIS, Team, over, stacked

TOTALS = ("topic_word_counts", "background_word_counts", "topic_tag_counts")  # summed over the shares


def _with_drawn_topics(key: Array, state: stream.State, data: stream.Data) -> tuple[stream.State, stream.Data]:
    """Each device sums and draws one slice of the vocabulary. These are the sweep's only exchanges."""
    (own,), (terms,) = state.word, data.terms
    padded = jnp.pad(own, ((0, -len(own) % lax.axis_size(AXIS)), (0, 0)))
    counts = lax.psum_scatter(padded, AXIS, tiled=True)
    # In log space, as a Gamma(0.01) draw is often 0 in float32.
    log_gamma = jax.random.loggamma(key, counts + terms.beta[None], dtype=jnp.float32)
    log_gamma, rows = lax.all_gather(log_gamma, AXIS, tiled=True)[: len(own)], jnp.arange(len(own))[:, None]
    topics = jax.nn.softmax(log_gamma, axis=0, where=(rows > 0) & (rows <= terms.n_words))
    fixed = terms._replace(beta=jnp.zeros(1, jnp.float32), mass=jnp.ones_like(terms.mass))
    return state._replace(word=[topics], total=[0 * state.total[0]]), data._replace(terms=[fixed])


def _recounted(state: stream.State, data: stream.Data) -> stream.State:
    tokens, table = data.tokens[0][0], jnp.zeros(state.word[0].shape, jnp.int32)
    table = table.at[tokens.word, state.topics[0][0]].add((tokens.image > 0).astype(jnp.int32))
    return state._replace(word=[table], total=[table.sum(0, dtype=jnp.int32)])


def _share_step(kernel: Callable, state: ctmb.State, key: Array, data: ctmb.Data) -> ctmb.State:
    """What one device does."""
    state, data = jax.tree.map(lambda leaf: leaf[0], (state, data))
    word_key, tag_key, key = jax.random.split(jax.random.fold_in(key, lax.axis_index(AXIS)), 3)
    if learning := jnp.issubdtype(state.words.word[0].dtype, jnp.integer):
        words, word_data = _with_drawn_topics(word_key, state.words, data.words)
        tags, tag_data = _with_drawn_topics(tag_key, state.tags, data.tags) if state.tags and data.tags else (None,) * 2
        state, data = ctmb.State(words, tags), data._replace(words=word_data, tags=tag_data)
    state = ctmb.step(key, state, data, kernel)
    if learning:
        tags = _recounted(state.tags, data.tags) if state.tags and data.tags else None
        state = ctmb.State(_recounted(state.words, data.words), tags)
    return jax.tree.map(lambda leaf: leaf[None], state)


@cache
def _mapped(devices: tuple, kernel: Callable) -> Callable:
    split, mesh = PartitionSpec(AXIS), over(devices).mesh
    specs: dict[str, Any] = {"in_specs": (split, PartitionSpec(), split), "out_specs": split}
    return jax.shard_map(partial(_share_step, kernel), mesh=mesh, check_vma=False, **specs)


@cache
def _step(devices: tuple) -> Callable:
    def step(
        key: Array,
        state: ctmb.State,
        data: ctmb.Data,
        kernel: Callable,
        exact: Array | bool = True,
        run: Runner = stream.inline,
    ) -> ctmb.State:
        return run(_mapped(devices, kernel), [(state, key, data)])[0]

    return step


class Sampler:
    """`ctmb.Sampler` for a plan with devices. `words` and `tags` are this process's images only."""

    def __init__(self, words: sparse.csr_array, tags: sparse.csr_array | None, *shared: Any, **rest: Any) -> None:
        plan: Plan = rest["plan"]
        self.counts = words
        self.plan, self.step, self.team = plan, _step(plan.devices), Team(plan.devices)
        self._own = [i for i, device in enumerate(plan.devices) if device.process_index == jax.process_index()]
        work = np.cumsum(words.sum(1) + 1)
        starts = np.searchsorted(work, np.linspace(0, work[-1], len(self._own) + 1), "right")
        self.shares = [
            ctmb.Sampler(words[start:stop], None if tags is None else tags[start:stop], *shared, **rest)
            for start, stop in pairwise(starts)
        ]
        self.n_topics, self.priors = self.shares[0].n_topics, self.shares[0].priors
        self._place_data()

    def _stack[Tree](self, trees: list[Tree]) -> Tree:
        """The shares' trees as one, padded with zeros, which count for nothing, to the largest shapes anywhere."""
        leaves, structure = [jax.tree.leaves(tree) for tree in trees], jax.tree.structure(trees[0])
        everyone = [shapes for own in self.team.values([list(map(np.shape, one)) for one in leaves]) for shapes in own]

        def stack(parts: tuple, shapes: tuple) -> Array:
            extras = (np.max(shapes, 0).astype(int) - np.array(np.shape(part), int) for part in parts)
            padded = [np.pad(p, np.outer(e, [0, 1])) if e.any() else p for p, e in zip(parts, extras, strict=True)]
            return stacked(padded, self.plan.devices)

        by_leaf = zip(zip(*leaves, strict=True), zip(*everyone, strict=True), strict=True)
        return jax.tree.unflatten(structure, [stack(parts, shapes) for parts, shapes in by_leaf])

    def _place_data(self) -> None:
        each = [share.data for share in self.shares]
        if any(self.team.values(any(data.lone for data in each))):
            each = [data._replace(lone=data.lone or lone.NONE) for data in each]
        self.data = self._stack(each)

    def check(self, state: object) -> None:
        """Every state that this sampler reaches is a valid one."""

    def set_priors(self, priors: dict[str, float]) -> None:
        self.shares = list(map(copy, self.shares))  # a copy of this sampler has the same ones
        for share in self.shares:
            share.set_priors(priors)
        self.priors = self.shares[0].priors
        self._place_data()

    def state(self, word_topics: NDArray, tag_topics: NDArray | None = None) -> ctmb.State:
        def split(topics: NDArray | None, streams: list) -> list:
            return (
                np.split(topics, np.cumsum([own.n_tokens for own in streams])[:-1])
                if streams[0] and topics is not None
                else streams
            )

        words, tags = [share.words for share in self.shares], [share.tags for share in self.shares]
        by_share = zip(self.shares, split(word_topics, words), split(tag_topics, tags), strict=True)
        return self._stack([share.state(own_words, own_tags) for share, own_words, own_tags in by_share])

    def init(self, rng: np.random.Generator) -> ctmb.State:
        seed = int(rng.integers(1 << 62))  # one draw, so that the processes' generators stay alike
        pairs = zip(self.shares, self._own, strict=True)
        return self._stack([share.init(np.random.default_rng([seed, device])) for share, device in pairs])

    def _on[Tree](self, device: int, tree: Tree, axis: int) -> Tree:
        def part(leaf: Array) -> NDArray:
            if leaf.is_fully_addressable:
                return np.asarray(leaf)[(slice(None),) * axis + (device,)]
            return next(np.asarray(s.data)[0] for s in leaf.addressable_shards if s.index[0].start == device)

        return jax.tree.map(part, tree)

    def by_image(self, tables: list[Array]) -> NDArray:
        pairs = zip(self.shares, self._own, strict=True)
        return np.vstack([share.by_image(self._on(device, tables, 0)) for share, device in pairs])

    def position(self, state: ctmb.State) -> dict[str, Array]:
        raise NotImplementedError("A state that is spread over devices is read on the host.")

    def sweeps(self, state: ctmb.State) -> dict[str, stream.Sweep]:
        raise NotImplementedError("Each device's sweep has topics of its own drawing.")

    def with_topics(self, state: ctmb.State, word_topics: NDArray, rng: np.random.Generator) -> ctmb.State:
        """For a plan with one device."""
        (share,) = self.shares
        return self._stack([share.with_topics(state, word_topics, rng)])

    def latents(self, state: ctmb.State) -> dict[str, NDArray]:
        draw = self.read(state, assignments=True)
        return {name: draw[name] for name in ("word_topics", "tag_topics") if name in draw}

    def read(self, state: ctmb.State, assignments: bool = False) -> dict[str, NDArray]:
        """As `ctmb.Sampler.read`: this process's images and tokens, and all processes' topics."""
        axis = state.words.total[0].ndim - 2  # 1 in a stack of states
        if not assignments:  # which are most of what a GPU would have to send
            state = ctmb.State(state.words._replace(topics=[]), state.tags)
        pairs = zip(self.shares, self._own, strict=True)
        draws = [share.read(self._on(device, state, axis), assignments) for share, device in pairs]
        each = {name: [draw[name] for draw in draws] for name in draws[0]}
        return {
            name: self.team.arrays(np.array(parts).sum(0, dtype=np.int32)).sum(0)
            if name in TOTALS
            else np.concatenate(parts, axis)
            for name, parts in each.items()
        }


def sampler(*arguments: Any, **options: Any) -> chain.Sampler:
    """The CTMB family's sampler for any plan."""
    return (Sampler if options["plan"].devices else ctmb.Sampler)(*arguments, **options)
