"""Collapsed Gibbs for ss-RTM and s-RTM (Eqs. 4 and 8); sLDA leaves out the links, and RTM the labels.

    p(topic k) ~ (n_k + alpha) (n_kw + beta) / (n_k. + V beta) * sigmoid(y (eta . n + eta_k) / N) * prod psi^omega

The first term is `conditional.weight` (the paper prints K beta for V beta), and the other two are `Supervision`.
If several categories share the topics, each has its own y and eta, and its own sigmoid in the product.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from ..errors import InputError
from . import logistic
from .devices import on_cpu
from .engine import stream
from .engine.hamiltonian import Move
from .engine.plan import Plan
from .engine.schedule import unlinked_groups
from .engine.stream import Runner, Stream
from .factors.labels import Supervision
from .factors.links import MAX_WORDS, adjacency, impossible, lay_out, with_words

REPAIR_ROUNDS = 1000
SLACK = 0.3  # of a uniform word distribution, in the proposals for linked images


class Data(NamedTuple):
    words: stream.Data
    supervision: Supervision
    eta_scale: Array | None = None  # None holds eta fixed
    slack: Array | None = None


class State(NamedTuple):
    words: stream.State
    eta: Array  # by topic, without the tables' padding; or a row for each of several categories
    acceptance: Array  # of eta's last proposal


@jax.jit
def _padded(eta: Array, like: Array) -> Array:
    by_topic = jnp.atleast_2d(eta).T
    return jnp.pad(by_topic, ((0, len(like) - len(by_topic)), (0, 0)))


def word_extras(state: State, data: Data) -> list[stream.Extras]:
    if data.supervision.labels is None:
        return [{"factor": data.supervision.links and data.supervision, "slack": data.slack}]
    return [{"factor": data.supervision._replace(eta=_padded(state.eta, data.supervision.eta)), "slack": data.slack}]


@jax.jit
def _redraw_eta(key: Array, state: State, data: Data) -> Move:
    assert data.eta_scale is not None
    assert data.supervision.labels is not None
    zbar = state.words.image[0][:, : len(state.eta)] / jnp.maximum(data.supervision.lengths, 1)[:, None]
    labels = data.supervision.labels[:, 0]
    return logistic.step(jax.random.fold_in(key, 1 << 30), state.eta, zbar, labels, data.eta_scale)


def step(
    key: Array, state: State, data: Data, kernel: Callable, exact: Array | bool = True, run: Runner = stream.inline
) -> State:
    """One sweep: every visual word, then eta unless it is fixed."""
    words = stream.sweep(key, state.words, data.words, word_extras(state, data), kernel, exact, run)
    state = state._replace(words=words)
    return state if data.eta_scale is None else State(words, *_redraw_eta(key, state, data))


class Sampler:
    """A corpus and its network, ready for `step`. `given` sets the labels and omega, sharing the layout.

    `links` are (i, j, sign) triples, each pair once. `fixed` (topics x words) holds the topics fixed.
    `frozen` has the topic counts of further images, numbered after the corpus's, which links may reach.
    """

    step = staticmethod(step)

    def __init__(
        self,
        words: sparse.csr_array,
        links: NDArray | None,
        n_topics: int,
        alpha: float,
        beta: float,
        plan: Plan | None = None,
        fixed: NDArray | None = None,
        frozen: NDArray | None = None,
    ) -> None:
        self.plan = (plan or Plan())._replace(threads=1)
        self.counts, self.n_topics, self.n_images = words, n_topics, words.shape[0]
        self.priors = {"alpha": alpha, "beta_visual": beta}
        self.frozen = np.zeros((0, n_topics), np.int32) if frozen is None else frozen.astype(np.int32)
        words = sparse.vstack([words, sparse.csr_array((len(self.frozen), words.shape[1]), dtype=np.int32)], "csr")
        self._tokens = words.sum(1)
        self.lengths = np.concatenate([self._tokens[: self.n_images], self.frozen.sum(1)]).astype(np.int32)
        links = np.zeros((0, 3), np.int32) if links is None else links
        self.links = with_words(links, self.lengths)
        if len(long := np.intersect1d(self.links[:, :2], np.flatnonzero(self.lengths > MAX_WORDS))):
            raise InputError(
                f"Image {long[0]} has more than the limit of {MAX_WORDS:,} visual words for a linked image."
            )

        signs = adjacency(self.links, len(self.lengths))
        groups = unlinked_groups(self._tokens, signs, self.plan.batch(int(self._tokens.sum())).used)
        self.words = Stream(words, np.full(n_topics, alpha), beta, self.plan, fixed, groups)
        self.labels, self.omega, self.eta, self.eta_scale = np.zeros(self.n_images), 1.0, np.zeros(n_topics), None
        (lengths,) = self.words.by_share(self.lengths)
        fields: tuple = (
            lengths,
            None,
            lay_out(signs, groups, self.words.lanes) if len(self.links) else None,
            self.words.pad(self.eta)[:, None],
        )
        self.data = Data(self.words.data, on_cpu(Supervision(*fields)))
        self._links = self.data.supervision.links

    def given(
        self,
        labels: NDArray | None = None,
        omega: float = 1,
        eta: NDArray | None = None,
        eta_scale: float | None = None,
    ) -> Self:
        """`labels` are +1, -1 or 0 for unlabelled. eta is drawn if it has a scale, and else stays where it starts.

        For several categories, `labels` has a column for each, and `eta` a row, which is not drawn.
        """
        other, has_labels = copy(self), labels is not None or eta_scale is not None
        labels = np.zeros(self.n_images) if labels is None else labels
        other.labels = (labels.T * (self.lengths[: self.n_images] > 0)).T
        other.omega, other.eta = omega, np.zeros((*labels.shape[1:], self.n_topics)) if eta is None else eta
        other.eta_scale = eta_scale  # type: ignore[assignment]
        columns = other.labels.reshape(self.n_images, -1).astype(np.float32)
        (rows,) = self.words.by_share(np.pad(columns, ((0, len(self.frozen)), (0, 0))))
        numbers = omega, eta_scale, SLACK / self.words.n_words
        arrays: list = [rows if has_labels else None, *(None if x is None else np.float32(x) for x in numbers)]
        signs, weight, scale, slack = on_cpu(arrays)
        links = self._links._replace(omega=weight) if self._links and omega else None
        supervision = self.data.supervision._replace(labels=signs, links=links)
        other.data = Data(self.data.words, supervision, scale, slack if links else None)
        return other

    def state(self, word_topics: NDArray, eta: NDArray | None = None) -> State:
        """The state with these topics, in corpus order."""
        words = self.words.state(word_topics)
        image = np.asarray(words.image[0])  # not yet on a device
        image[1 + self.n_images : 1 + len(self.lengths), : self.n_topics] = self.frozen
        fields: tuple = words, np.float32(self.eta if eta is None else eta), np.float32(1)
        return on_cpu(State(*fields))

    def with_eta(self, state: State, eta: NDArray) -> State:
        """The same topics with another eta."""
        return state._replace(eta=on_cpu(jnp.asarray(eta, jnp.float32)))

    def init(self, rng: np.random.Generator, word_topics: NDArray | None = None) -> State:
        """Start from these topics or from uniform ones, with a few changed if a link would have probability 0."""
        topics = rng.integers(self.n_topics, size=self.words.n_tokens) if word_topics is None else word_topics.copy()
        state = self.state(topics)
        if self.data.supervision.links is None:
            return state
        counts, first = self.words.image_counts(state.words.image), np.cumsum(self._tokens) - self._tokens
        room = self._tokens / np.bincount(self.links[:, :2].ravel(), minlength=len(first)).clip(1)
        suspects = self.links
        for repairs in range(REPAIR_ROUNDS):
            if not len(broken := suspects[impossible(counts, suspects)]):
                return self.state(topics) if repairs else state
            i, j, sign = broken.T
            own, other = np.where(rng.random(len(i)) * (room[i] + room[j]) < room[i], (i, j), (j, i))
            token, once = np.unique(first[own] + rng.integers(self._tokens[own]), return_index=True)
            shared = (counts[other] * rng.random((len(other), self.n_topics))).argmax(1)
            new = np.where(sign > 0, shared, rng.integers(self.n_topics, size=len(sign)))[once]
            np.add.at(counts, (own[once], topics[token]), -1)
            np.add.at(counts, (own[once], new), 1)
            topics[token] = new
            is_suspect = np.isin(self.links[:, :2], broken[:, :2]).any(1)
            suspects = self.links[is_suspect]
        raise InputError(
            f"With {self.n_topics} topics, no assignment was found in which every link is possible; see the link "
            f"between images {broken[0, 0]} and {broken[0, 1]}. Use more topics, or drop images of very few words."
        )

    def read(self, state: State, assignments: bool = False) -> dict[str, NDArray]:
        """The counts of a state, or of a stack of states; with `assignments`, each token's topic too."""
        draw = {
            "image_topic_counts": self.by_image(state.words.image),
            "topic_word_counts": self.words.word_counts(state.words),
            "eta": np.array(state.eta),
        }
        return draw | (self.latents(state) if assignments else {})

    def position(self, state: State) -> dict[str, Array]:
        """`read`, with the assignments, in JAX."""
        topics, by_image, by_word = self.words.position(state.words)
        counts = {"image_topic_counts": by_image[: self.n_images], "topic_word_counts": by_word}
        return counts | {"word_topics": topics, "eta": state.eta}

    def with_topics(self, state: State, word_topics: NDArray, rng: np.random.Generator) -> State:
        """The words take these topics, but for a few that would make a link impossible."""
        return self.init(rng, word_topics)._replace(eta=state.eta)

    def latents(self, state: State) -> dict[str, NDArray]:
        """Each word's topic, in corpus order, and eta."""
        return {"word_topics": self.words.topics(state.words), "eta": np.array(state.eta)}

    def sweeps(self, state: State) -> dict[str, stream.Sweep]:
        """What the driver would be given for each discrete site."""
        return {"word_topics": stream.Sweep(self.words, state.words, self.data.words, word_extras(state, self.data)[0])}

    def by_image(self, tables: list[Array]) -> NDArray:
        """Images x topics, from tables that are laid out as the state's are."""
        return self.words.image_counts(tables)[..., : self.n_images, :]

    def check(self, state: object) -> None:
        """Every state that this sampler reaches is a valid one."""

    def set_priors(self, priors: dict[str, float]) -> None:
        """Change `alpha`, or `beta_visual`."""
        self.priors = self.priors | priors
        terms = self.words.terms(np.full(self.n_topics, self.priors["alpha"]), self.priors["beta_visual"])
        self.data = self.data._replace(words=self.data.words._replace(terms=on_cpu(terms)))
