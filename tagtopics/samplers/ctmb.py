"""Collapsed Gibbs for CTMB; CorrLDA leaves out the background, and LDA the tags too.

With counts that exclude the token, and C(n) = prod_t (n_t / N1)^m_t (or T^-M if N1 = 0) for the image's tags:

    p(topic t)    ~ (n_t + alpha) (n_vt + beta_v) / (n_.t + V beta_v) * (N1 + gamma) / (N1 + T alpha) * C(n + e_t)
    p(background) ~ (N2 + gamma)  (n_v + beta_b) / (n_bg + V beta_b)  * C(n)
    p(tag in t)   ~ n_t           (n_wt + beta_w) / (m_.t + W beta_w)

The first two columns are `conditional.weight`, with the background as topic T. The third is `Tagging`.
Tu, Cho and Lee print Eqs. 2 and 3 without C; `conditional="paper"` does the same.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import sparse

from . import lone
from .engine import stream
from .engine.plan import Plan
from .engine.stream import Runner, Stream
from .factors.tags import Tagging


class Data(NamedTuple):
    words: stream.Data
    tags: stream.Data | None
    tagging: list[Tagging] | None  # by share
    tag_rows: list[Array]  # by share: each image's row in the tags' table; 0 for padding
    heard: Array  # 1 if the words' conditional includes C, else 0
    topics: Array  # 1 in the columns that are topics
    lone: lone.Blocks


class State(NamedTuple):
    words: stream.State
    tags: stream.State | None

    @property
    def acceptance(self) -> Array:
        """These models have no parameters to propose."""
        return jnp.float32(1)


def word_extras(state: State, data: Data) -> list[stream.Extras]:
    if data.tagging is None:
        return [{} for _ in data.tag_rows]
    if state.tags is None:
        return [{"factor": tagging} for tagging in data.tagging]
    tables = _tags_by_share(state.tags.image[0], data.tag_rows, data.heard)
    return [{"factor": tagging._replace(tag_counts=m)} for tagging, m in zip(data.tagging, tables, strict=True)]


@jax.jit
def _tags_by_share(by_image: Array, tag_rows: list[Array], heard: Array) -> list[Array]:
    return [by_image[rows] * heard for rows in tag_rows]


@jax.jit
def tag_extras(state: State, data: Data) -> list[stream.Extras]:
    """A tag picks among its image's foreground words, or among all topics if there are none."""
    assert state.tags is not None
    n_t = jnp.zeros_like(state.tags.image[0])
    for rows, table in zip(data.tag_rows, state.words.image, strict=True):
        n_t = n_t.at[rows].set(table * data.topics[None])
    return [{"mixture": jnp.where(n_t.any(1, keepdims=True), n_t, data.topics[None])}]


def step(
    key: Array, state: State, data: Data, kernel: Callable, exact: Array | bool = True, run: Runner = stream.inline
) -> State:
    """One sweep: every visual word, then every tag."""
    word_key, tag_key, lone_key = stream.split(key, 3) if data.tags else (key,) * 3
    words = stream.sweep(word_key, state.words, data.words, word_extras(state, data), kernel, exact, run)
    state = state._replace(words=words)
    if state.tags is None or data.tags is None:
        return state
    tags = stream.sweep(tag_key, state.tags, data.tags, tag_extras(state, data), kernel, exact, run)
    if data.lone:
        words, tags = lone.move(lone_key, words, tags, data.words.terms, data.tags.terms[0], data.lone)
    return State(words, tags)


class Sampler:
    """A corpus and a model's settings, ready for `step`.

    `words` and `tags` are images x vocabulary counts; `tags=None` leaves tags out, and `gamma=None` the background.
    `fixed` holds the topics at (visual-word distributions, the background's last; tag distributions).
    """

    step = staticmethod(step)

    def __init__(
        self,
        words: sparse.csr_array,
        tags: sparse.csr_array | None,
        n_topics: int,
        alpha: float,
        beta_visual: float,
        beta_tag: float | None = None,
        beta_background: float | None = None,
        gamma: float | None = None,
        conditional: str = "exact",
        plan: Plan | None = None,
        fixed: tuple[NDArray, NDArray | None] | None = None,
    ) -> None:
        self.plan, self.counts = plan or Plan(), words
        self.n_topics, self.background = n_topics, gamma is not None
        self._lengths = lengths = words.sum(1).astype(np.int32)
        self._n_tags = n_tags = np.zeros_like(lengths) if tags is None else tags.sum(1).astype(np.int32)
        heard = np.int32(conditional == "exact")
        tags_bind_words = conditional == "exact" and not self.background
        lone_images = np.flatnonzero((lengths == 1) & (n_tags > 0) & tags_bind_words)

        given = {"alpha": alpha, "beta_visual": beta_visual, "beta_tag": beta_tag, "beta_background": beta_background}
        self.priors = {name: value for name, value in (given | {"gamma": gamma}).items() if value is not None}
        # The factor reads the background's column, so CorrLDA keeps one, with a prior weight of 0.
        self._columns = columns = n_topics + int(self.background or tags is not None)
        word_topics, tag_topics = (None, None)
        if fixed is not None:
            word_topics, tag_topics = (t if t is None else np.pad(t, ((0, columns - len(t)), (0, 0))) for t in fixed)
        word_priors, tag_priors, switch = self._spread_priors()
        self.words = Stream(words, *word_priors, self.plan, word_topics)
        self.tags = None if tags is None else Stream(tags, *tag_priors, self.plan._replace(threads=1), tag_topics)

        shares = zip(self.words.by_share(lengths), self.words.by_share(n_tags * heard), strict=True)
        shared: tuple = np.uint32(n_topics), switch["alpha"], switch["gamma"]
        fields: tuple = (
            [Tagging(*(shared + by_image)) for by_image in shares] if columns > n_topics else None,
            self.words.by_share(np.arange(1, len(lengths) + 1, dtype=np.int32)),
            heard,
            (np.arange(self.words.width) < n_topics).astype(np.int32),
            lone.locate(lone_images, self.words, lengths, self.tags, n_tags) if self.tags else {},
        )
        self.data = Data(self.words.data, self.tags.data if self.tags else None, *self.plan.place(fields))

    def _spread_priors(self) -> tuple[tuple[NDArray, NDArray | float], tuple[NDArray, float], dict]:
        """Each column's alpha and beta, for words and for tags; and the priors that `Tagging` holds."""
        p, n_topics = self.priors, self.n_topics
        is_topic = np.arange(self._columns) < n_topics
        alphas = np.where(is_topic, p["alpha"], p.get("gamma", 0.0))
        betas = np.where(is_topic, p["beta_visual"], p["beta_background"]) if self.background else p["beta_visual"]
        switch = {"alpha": np.float32(p["alpha"]), "gamma": np.float32(p.get("gamma", n_topics * p["alpha"]))}
        return (alphas, betas), (0 * alphas, p.get("beta_tag", 1)), switch

    def check(self, state: object) -> None:
        """Every state that this sampler reaches is a valid one."""

    def set_priors(self, priors: dict[str, float]) -> None:
        self.priors, data, place = self.priors | priors, self.data, self.plan.place
        word_priors, tag_priors, switch = self._spread_priors()
        self.data = data._replace(
            words=data.words._replace(terms=place(self.words.terms(*word_priors))),
            tags=self.tags.data._replace(terms=place(self.tags.terms(*tag_priors))) if self.tags else None,
            tagging=data.tagging and [tagging._replace(**place(switch)) for tagging in data.tagging],
        )

    def state(self, word_topics: NDArray, tag_topics: NDArray | None = None) -> State:
        """The state with these topics, in corpus order. The background is topic T."""
        tags = self.tags.state(np.asarray(tag_topics)) if self.tags else None
        return self.plan.place(State(self.words.state(word_topics), tags))

    def init(self, rng: np.random.Generator) -> State:
        """Uniform topics, half of the words in the background, and each tag following one of its image's words."""
        topics = self.words.integers(rng, self.n_topics, np.uint16)
        if self.background:
            topics[self.words.integers(rng, 2, bool)] = self.n_topics
        if not self.tags:
            return self.state(topics)
        image = np.repeat(np.arange(len(self._lengths)), self._n_tags)
        tag_topics, has_words = self.tags.integers(rng, self.n_topics), self._lengths[image] > 0
        first = np.cumsum(self._lengths) - self._lengths
        followed = (first[image] + self.tags.integers(rng, self._lengths[image].clip(1)))[has_words]
        topics[followed] = self.tags.integers(rng, self.n_topics)[has_words]
        tag_topics[has_words] = topics[followed]
        return self.state(topics, tag_topics)

    def sweeps(self, state: State) -> dict[str, stream.Sweep]:
        """What the driver would be given for each discrete site."""
        found = {
            "word_topics": stream.Sweep(self.words, state.words, self.data.words, word_extras(state, self.data)[0])
        }
        if self.tags and state.tags and self.data.tags:
            found["tag_topics"] = stream.Sweep(self.tags, state.tags, self.data.tags, tag_extras(state, self.data)[0])
        return found

    def by_image(self, tables: list[Array]) -> NDArray:
        """Images x topics, from tables that are laid out as the state's are."""
        return self.words.image_counts(tables)[:, : self.n_topics]

    def _named[Table: (NDArray, Array)](
        self, by_image: Table, by_word: Table, tags: tuple[Table, Table] | None
    ) -> dict[str, Table]:
        """The streams' tables, with the background's column apart from the topics'."""
        topics = self.n_topics
        draw = {"image_topic_counts": by_image[..., :topics], "topic_word_counts": by_word[..., :topics, :]}
        if self.background:
            draw |= {"image_background_counts": by_image[..., -1], "background_word_counts": by_word[..., -1, :]}
        if tags:
            draw |= {"image_tag_topic_counts": tags[0][..., :topics], "topic_tag_counts": tags[1][..., :topics, :]}
        return draw

    def read(self, state: State, assignments: bool = False) -> dict[str, NDArray]:
        """The counts of a state, or of a stack of states; with `assignments`, each token's topic too."""
        tags = None
        if self.tags and state.tags:
            tags = self.tags.image_counts(state.tags.image), self.tags.word_counts(state.tags)
        draw = self._named(self.words.image_counts(state.words.image), self.words.word_counts(state.words), tags)
        return draw | (self.latents(state) if assignments else {})

    def position(self, state: State) -> dict[str, Array]:
        """`read`, with the assignments, in JAX."""
        word_topics, by_image, by_word = self.words.position(state.words)
        if not (self.tags and state.tags):
            return self._named(by_image, by_word, None) | {"word_topics": word_topics}
        tag_topics, *tags = self.tags.position(state.tags)
        return self._named(by_image, by_word, (tags[0], tags[1])) | {
            "word_topics": word_topics,
            "tag_topics": tag_topics,
        }

    def with_topics(self, state: State, word_topics: NDArray, rng: np.random.Generator) -> State:
        """The words take these topics, and each tag that of a random one of its image's foreground words."""
        if not self.tags:
            return self.state(word_topics)
        image = np.repeat(np.arange(len(self._lengths)), self._n_tags)
        foreground = np.flatnonzero(word_topics < self.n_topics)
        first, last = (np.searchsorted(foreground, np.cumsum([0, *self._lengths]))[image + end] for end in (0, 1))
        tag_topics, has_words = rng.integers(self.n_topics, size=len(image)), last > first
        followed = rng.integers(first[has_words], last[has_words])
        tag_topics[has_words] = word_topics[foreground[followed]]
        return self.state(word_topics, tag_topics)

    def latents(self, state: State) -> dict[str, NDArray]:
        """Each token's topic, in corpus order."""
        tags = {"tag_topics": self.tags.topics(state.tags)} if self.tags and state.tags else {}
        return {"word_topics": self.words.topics(state.words)} | tags
