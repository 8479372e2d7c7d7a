"""Collapsed Gibbs for LDA times a user's factors.

    p(topic t) ~ (n_t + alpha_t) (n_vt + beta) / (n_.t + V beta) * prod over the factors of f(n + e_t)

A sweep redraws every word, and then moves the factors' shared parameters by Hamiltonian Monte Carlo.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InputError
from .devices import on_cpu
from .engine import hamiltonian, stream
from .engine.hamiltonian import Tuning
from .engine.plan import Plan
from .engine.schedule import bucket, unlinked_groups
from .engine.stream import Runner, Stream
from .factors import custom
from .factors.custom import Custom
from .factors.links import adjacency, with_words
from .factors.program import Program

STARTS = 200  # that are tried for an image whose factors are impossible
EVENNESS = 100, 1, 0.1, 0.001  # of those starts' topic proportions, in turn
PATTERNS = 1024  # of proportions at each start, among which the images choose
GRAIN = 1 << 24  # a start's proportions are whole multiples of one over this


class Links(NamedTuple):
    ends: Array  # links x 2: the images' rows; 0 for padding
    sign: Array


class Data(NamedTuple):
    words: stream.Data
    factors: list[Custom]  # by share, without their parameters
    alpha: list[Array] | None  # by share, if it varies by image
    links: Links | None
    drawn: Array | None  # None holds the parameters fixed


class State(NamedTuple):
    words: stream.State
    position: Array  # the shared parameters, unconstrained, in one vector
    tuning: Tuning
    acceptance: Array  # of their last proposal


@jax.jit
def _given(position: Array, factors: list[Custom]) -> list[Custom]:
    shared = factors[0].program.shared(position)
    return [replace(of_share, shared=shared) for of_share in factors]


def word_extras(state: State, data: Data) -> list[stream.Extras]:
    extras: list[stream.Extras] = [
        {"factor": factors} if factors.program.factors else {} for factors in _given(state.position, data.factors)
    ]
    return [own | {"alpha": alpha} for own, alpha in zip(extras, data.alpha, strict=True)] if data.alpha else extras


@jax.jit
def log_factors(position: Array, tables: list[Array], data: Data) -> tuple[list[Array], Array]:
    """The log of the image factors for each row of each share's table, and of the pair factors for each link."""
    factors, of_images = _given(position, data.factors), []
    for share, table in zip(factors, tables, strict=True):
        rows = jnp.arange(len(table), dtype=jnp.uint32)
        has_words = table.any(1)
        # Empty rows borrow a real one: a NaN that is masked out would still spoil the gradient.
        rows = jnp.where(has_words, rows, has_words.argmax().astype(jnp.uint32))
        counts = jnp.where(has_words.any(), share.counts(table, rows), 1)
        of_images.append(jnp.where(has_words, share.of_images(counts, rows), 0))
    if data.links is None:
        return of_images, jnp.zeros(0, jnp.float32)
    real = data.links.ends[:, 0] > 0
    ends, sign = (
        jnp.where(real[:, None], data.links.ends, data.links.ends[:1]),
        jnp.where(real, data.links.sign, data.links.sign[0]),
    )
    first, second = (factors[0].counts(tables[0], ends[:, end]) for end in (0, 1))
    return of_images, jnp.where(real, factors[0].of_links(first, second, ends, sign), 0)


def _energies(position: Array, tables: list[Array], data: Data) -> Array:
    of_images, of_links = log_factors(position, tables, data)
    prior = data.factors[0].program.prior_energy(position).astype(jnp.float32)
    return -jnp.concatenate([*of_images, of_links, -prior[None]])


@jax.jit
def _redraw_parameters(key: Array, state: State, data: Data, exact: Array) -> tuple[Array, Tuning, Array]:
    energies = partial(_energies, tables=state.words.image, data=data)
    return hamiltonian.tuned_step(jax.random.fold_in(key, 1 << 30), state.position, state.tuning, energies, ~exact)


@jax.jit
def _typical(key: Array, tables: list[Array], data: Data) -> tuple[Array, Tuning]:
    factors = data.factors[0].program
    position = factors.position(factors.typical(key))
    return position, Tuning.at(key, position, partial(_energies, tables=tables, data=data))


_position = jax.jit(Program.position, static_argnums=0)
_from_prior = jax.jit(Program.from_prior, static_argnums=0)
_parameters = jax.jit(lambda factors, positions: jax.vmap(factors.parameters)(positions), static_argnums=0)


def step(
    key: Array, state: State, data: Data, kernel: Callable, exact: Array | bool = True, run: Runner = stream.inline
) -> State:
    """One sweep: every word, and then the shared parameters. Only a sweep that is not `exact` tunes their steps."""
    words = stream.sweep(key, state.words, data.words, word_extras(state, data), kernel, exact, run)
    state = state._replace(words=words)
    return state if data.drawn is None else State(words, *_redraw_parameters(key, state, data, jnp.asarray(exact)))


class Sampler:
    """A corpus and a user's factors, ready for `step`.

    Args:
        words: images x vocabulary counts.
        program: the user's factors.
        alpha: a number, or images x topics.
        covariates, links: what the factors may read. Links are rows of i, j and sign.
        fixed: topics x words, to hold the topics fixed.
        parameters: the shared parameters by site, to hold them fixed.
    """

    step = staticmethod(step)

    def __init__(
        self,
        words: sparse.csr_array,
        program: Program,
        alpha: float | NDArray,
        beta: float,
        covariates: Mapping[str, NDArray],
        links: NDArray,
        plan: Plan,
        fixed: NDArray | None = None,
        parameters: Mapping[str, NDArray] | None = None,
    ) -> None:
        covariates = {name: _narrowed(name, values) for name, values in covariates.items()}
        self.program, n_topics = program, program.n_topics
        self.counts, self.n_topics, self.lengths = words, n_topics, words.sum(1)
        self.links = with_words(links, self.lengths) if self.program.of_kind(2) else links[:0]
        self.plan, groups, pairs = plan, None, None
        if len(self.links):  # linked images are never redrawn at once
            self.plan, signs = plan._replace(threads=1), adjacency(self.links, len(self.lengths))
            groups = unlinked_groups(self.lengths, signs, plan.batch(int(self.lengths.sum())).used)
            pairs = custom.lay_out(signs, groups)

        self._alpha = alpha if isinstance(alpha, np.ndarray) else None
        self.priors = {"beta_visual": beta} | ({} if isinstance(alpha, np.ndarray) else {"alpha": alpha})
        self.words = Stream(words, *self._spread_priors(), self.plan, fixed, groups)
        by_share: dict[str, list] = {name: self.words.by_share(values, "edge") for name, values in covariates.items()}
        fields: tuple = (
            [
                Custom(self.program, {name: rows[share] for name, rows in by_share.items()}, pairs, [])
                for share in range(self.words.threads)
            ],
            None if self._alpha is None else self.words.by_share(self.words.pad(self._alpha)),
            self._padded_links() if len(self.links) else None,
            np.True_ if self.program.sites and parameters is None else None,
        )
        self.data = Data(self.words.data, *on_cpu(fields))
        self._start = self._first_parameters(parameters)

    def _spread_priors(self) -> tuple[NDArray, float]:
        return np.full(self.n_topics, self.priors.get("alpha", 1)), self.priors["beta_visual"]

    def _padded_links(self) -> Links:
        padded = np.pad(self.links + np.array([1, 1, 0]), ((0, bucket(len(self.links)) - len(self.links)), (0, 0)))
        fields: tuple = padded[:, :2].astype(np.uint32), padded[:, 2].astype(np.float32)
        return Links(*fields)

    def _first_parameters(self, parameters: Mapping[str, NDArray] | None) -> tuple[NDArray, NDArray]:
        """Where chains start, and their first tuning. Neither may depend on a chain's state."""
        if self.data.drawn is None:
            position = np.asarray(_position(self.program, parameters or {}))
            return position, np.ones(len(position) + 1, np.float32)
        even = self.words.pad(self.lengths[:, None] / self.n_topics * np.ones(self.n_topics))
        position, tuning = _typical(jax.random.key(0), self.words.by_share(even), self.data)
        return np.asarray(position), tuning.packed()

    def set_priors(self, priors: dict[str, float]) -> None:
        """Change `beta_visual`, or an `alpha` that is one number."""
        self.priors = self.priors | priors
        terms = on_cpu(self.words.terms(*self._spread_priors()))
        self.data = self.data._replace(words=self.data.words._replace(terms=terms))

    def weakened(self, power: float) -> Self:
        """A copy whose factors are raised to a power above 0."""
        other, weight = copy(self), on_cpu(jnp.float32(power))
        factors: list[Custom] = [custom.Weakened(**vars(share), power=weight) for share in self.data.factors]
        other.data = self.data._replace(factors=factors)
        return other

    def from_prior(self, rng: np.random.Generator) -> dict[str, NDArray]:
        """A draw of the shared parameters from their prior, by site."""
        return jax.device_get(_from_prior(self.program, jax.random.key(rng.integers(1 << 31))))

    def state(
        self, word_topics: NDArray, position: NDArray | None = None, tuning: NDArray | None = None, **sites: NDArray
    ) -> State:
        """The state with these topics, in corpus order; and these `latents`, or these values of the prior's sites."""
        if sites:
            position = np.asarray(_position(self.program, sites))
        position = self._start[0] if position is None else position
        tuned = Tuning.unpacked(self._start[1] if tuning is None else tuning)
        fields: tuple = self.words.state(word_topics), position, tuned, np.float32(1)
        return on_cpu(State(*fields))

    def _impossible(self, state: State) -> tuple[NDArray, NDArray]:
        """Which images and which links have probability 0. It is an error if any is NaN, or infinitely likely."""
        by_share, of_links = log_factors(state.position, state.words.image, self.data)
        of_images = self.words.image_values(by_share)
        of_links = np.asarray(of_links)[: len(self.links)]
        for values, n_images in (of_images, 1), (of_links, 2):
            for at in np.flatnonzero(~(values < np.inf))[:1].tolist():
                value = "NaN" if np.isnan(values[at]) else "infinite"
                raise InputError(
                    f"{self._place(at, n_images)} is {value}. Look in it for a division by 0, the log of a negative "
                    "number, or a covariate with a missing value."
                )
        return np.isinf(of_images), np.isinf(of_links)

    def _place(self, at: int, n_images: int) -> str:
        names = " or ".join(self.program.factors[i].name for i in self.program.of_kind(n_images))
        where = f"image {at}" if n_images == 1 else "the link between images {} and {}".format(*self.links[at])
        return f"For {where}, the factor {names}"

    def check(self, state: State) -> None:
        """Raise an `InputError` if a factor has become NaN."""
        self._impossible(state)

    def init(self, rng: np.random.Generator) -> State:
        """Uniform topics. An image whose factors are then impossible tries other proportions, even and uneven."""
        n_images = len(self.lengths)
        allowed = np.ones((n_images, self.n_topics), bool) if self._alpha is None else self._alpha > 0
        image_of_word, proportions = np.arange(n_images).repeat(self.lengths), allowed.astype(float)
        topics, redrawn = np.zeros(len(image_of_word), np.int32), self.lengths > 0
        first_words = (np.cumsum(self.lengths) - self.lengths)[redrawn]
        for evenness in islice(cycle(EVENNESS), STARTS):
            words = redrawn[image_of_word]
            topics[words] = _pick(proportions, image_of_word[words], self.words.integers(rng, GRAIN)[words])
            images, links = self._impossible(state := self.state(topics))
            if not (images.any() or links.any()):
                return state
            redrawn, ends = images.copy(), rng.permuted(self.links[links, :2], axis=1)
            redrawn[ends[:, 0]] = True
            patterns, chosen = rng.standard_normal((PATTERNS, self.n_topics)), np.zeros(n_images, int)
            chosen[self.lengths > 0] = self.words.integers(rng, PATTERNS)[first_words]
            noise = np.where(allowed, patterns[chosen] / evenness, -1e300)
            fresh = np.exp(noise - noise.max(1, keepdims=True))
            copying = ends[rng.random(len(ends)) < 0.5]  # a link may need its images to be alike
            fresh[copying[:, 0]] = proportions[copying[:, 1]] + 1e-12
            proportions[redrawn] = (fresh * allowed)[redrawn]
        place = self._place(int(images.argmax()), 1) if images.any() else self._place(int(links.argmax()), 2)
        raise InputError(f"{place} is impossible at each of {STARTS} starts: its log probability is minus infinity.")

    def position(self, state: State) -> dict[str, Array]:
        """`read`, with the assignments, in JAX."""
        topics, by_image, by_word = self.words.position(state.words)
        counts = {"image_topic_counts": by_image, "topic_word_counts": by_word}
        return counts | {"word_topics": topics} | self.program.parameters(state.position)

    def with_topics(self, state: State, word_topics: NDArray, rng: np.random.Generator) -> State:
        """The words take these topics, unless alpha or a factor forbids it."""
        new = state._replace(words=on_cpu(self.words.state(word_topics)))
        forbidden = self._alpha is not None and self.by_image(new.words.image)[self._alpha == 0].any()
        return state if forbidden or any(marks.any() for marks in self._impossible(new)) else new

    def latents(self, state: State) -> dict[str, NDArray]:
        """Each word's topic, in corpus order, and the parameters with their tuning."""
        parameters = {"position": np.array(state.position), "tuning": state.tuning.packed()}
        return {"word_topics": self.words.topics(state.words)} | parameters

    def sweeps(self, state: State) -> dict[str, stream.Sweep]:
        """What the driver would be given for each discrete site."""
        return {"word_topics": stream.Sweep(self.words, state.words, self.data.words, word_extras(state, self.data)[0])}

    def by_image(self, tables: list[Array]) -> NDArray:
        """Images x topics, from tables that are laid out as the state's are."""
        return self.words.image_counts(tables)

    def read(self, state: State, assignments: bool = False) -> dict[str, NDArray]:
        """The counts and parameters of a state, or of a stack of states; with `assignments`, each word's topic too."""
        draw = {
            "image_topic_counts": self.by_image(state.words.image),
            "topic_word_counts": self.words.word_counts(state.words),
        }
        if self.program.sites:
            *stack, size = state.position.shape
            for name, values in _parameters(self.program, state.position.reshape(-1, size)).items():
                draw[name] = np.array(values).reshape(*stack, *values.shape[1:]) if stack else np.array(values)[0]
        return draw | ({"word_topics": self.words.topics(state.words)} if assignments else {})


def _pick(weights: NDArray, rows: NDArray, draws: NDArray) -> NDArray:
    """For each draw below `GRAIN`, a column in proportion to the weights of its row."""
    sums = weights.cumsum(1)
    ends = (sums / sums[:, -1:].clip(1e-300) * GRAIN).astype(np.int64) + GRAIN * np.arange(len(weights))[:, None]
    return np.searchsorted(ends.ravel(), GRAIN * rows + draws, "right") % weights.shape[1]


def _narrowed(name: str, values: NDArray) -> NDArray:
    """In the 32 bits that the kernel works in."""
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) >= 2**31:
        raise InputError(f"The covariate {name!r} has whole numbers past 32 bits. Scale it, or number its values.")
    return values.astype({"f": np.float32, "b": np.bool_}.get(values.dtype.kind, np.int32))
