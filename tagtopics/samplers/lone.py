"""CorrLDA's one joint move. A tagged image of one word has all its tokens in one topic, so none can move alone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from .conditional import Counts, Terms, count, weight
from .stream import State, Stream


class Tokens(NamedTuple):
    """Some tokens of each such image, as images x tokens arrays. Padding has image row 0."""

    step: Array
    lane: Array
    image: Array
    word: Array


class Images(NamedTuple):
    words: Tokens
    tags: Tokens


_NOTHING: Any = np.zeros((4, 1, 1), np.uint32)
NONE = Images(Tokens(*_NOTHING), Tokens(*_NOTHING))  # for a device's share that has no such image


def locate(images: NDArray, words: Stream, n_words: NDArray, tags: Stream, n_tags: NDArray) -> Images | None:
    def tokens(stream: Stream, lengths: NDArray) -> Tokens:
        offsets = np.arange(lengths[images].max())
        real = offsets < lengths[images, None]
        place = stream.places()[(np.cumsum(lengths) - lengths)[images, None] + offsets * real]
        laid = stream.data.tokens[0][0]
        where = np.unravel_index(place, laid.image.shape)
        fields: list = [*where, *(np.asarray(rows)[where] * real for rows in (laid.image, laid.word))]
        return Tokens(*(field.astype(np.uint32) for field in fields))

    return Images(tokens(words, n_words), tokens(tags, n_tags)) if len(images) else None


def _count(counts: Counts, tokens: Tokens, topic: Array, sign: int) -> Counts:
    return lax.scan(lambda c, token: (count(c, token.image, token.word, topic, sign), None), counts, tokens)[0]


def _assigned(topics: Array, tokens: Tokens, topic: Array) -> Array:
    return topics.at[jnp.where(tokens.image > 0, tokens.step, len(topics)), tokens.lane].set(topic, mode="drop")


def _log_weights(counts: Counts, terms: Terms, tokens: Tokens) -> Array:
    """The probability of all the tokens in each topic: each sees those before it."""
    earlier = jnp.tril(tokens.word[:, None] == tokens.word[None], -1).sum(1)
    collapsed = not counts.fixed

    def one(word: Array, same_word: Array, before: Array) -> Array:
        scale = terms.scale(counts._replace(total=counts.total + collapsed * before))
        return jnp.where(
            word > 0, jnp.log(weight(1, 0, counts.word[word] + collapsed * same_word, terms.beta, scale)), 0
        )

    return jax.vmap(one)(tokens.word, earlier, jnp.arange(len(earlier))).sum(0)


@jax.jit
def move(key: Array, words: State, tags: State, word_terms: Terms, tag_terms: Terms, images: Images) -> tuple:
    """Redraw each such image's word and tags together, from their joint conditional."""

    def redraw(states: list, image: tuple[Array, Images]) -> tuple[list, None]:
        key, tokens = image
        old = states[0][1][tokens.words.step[0], tokens.words.lane[0]]
        without = [_count(counts, own, old, -1) for (counts, _), own in zip(states, tokens, strict=True)]
        log_weights = jnp.log(word_terms.alpha) + sum(map(_log_weights, without, (word_terms, tag_terms), tokens))
        new = jax.random.categorical(key, log_weights).astype(jnp.uint32)
        return [
            (_count(counts, own, new, +1), _assigned(topics, own, new))
            for counts, (_, topics), own in zip(without, states, tokens, strict=True)
        ], None

    states = [(Counts(s.image[0], s.word[0], s.total[0]), s.topics[0][0]) for s in (words, tags)]
    states = lax.scan(redraw, states, (jax.random.split(key, len(images.words.step)), images))[0]
    return tuple(State([[topics]], *([table] for table in counts)) for counts, topics in states)
