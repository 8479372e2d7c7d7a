"""CorrLDA's one joint move. A tagged image of one word has all its tokens in one topic, so none can move alone."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from .engine import conditional
from .engine.conditional import Block, Counts, Terms, count, weight
from .engine.stream import Places, State, Stream


class Tokens(NamedTuple):
    """Some tokens of each such image, as images x tokens arrays. Padding has image row 0."""

    step: Array
    lane: Array
    image: Array
    word: Array


class Images(NamedTuple):
    words: Tokens
    tags: Tokens


Blocks = dict[tuple[int, int], Images]  # by share and part

_NOTHING: list = list(np.zeros((4, 1, 1), np.uint32))
NONE = {(0, 0): Images(Tokens(*_NOTHING), Tokens(*_NOTHING))}  # for a device's share that has no such image


def locate(images: NDArray, words: Stream, n_words: NDArray, tags: Stream, n_tags: NDArray) -> Blocks:
    """The tokens of these images, filed under the thread's share and the vocabulary's part that hold their word."""
    if not len(images):
        return {}
    word_places, tag_places = words.places(), tags.places()

    def tokens(chosen: NDArray, laid: conditional.Tokens, places: Places, lengths: NDArray) -> Tokens:
        offsets = np.arange(lengths[chosen].max())
        real = offsets < lengths[chosen, None]
        numbers = (np.cumsum(lengths) - lengths)[chosen, None] + offsets * real
        step, lane = places.step[numbers], places.lane[numbers]
        image, word = (np.asarray(rows)[step, lane] * real for rows in (laid.image, laid.word))
        fields: list = [field.astype(np.uint32) for field in (step, lane, image, word)]
        return Tokens(*fields)

    word = (np.cumsum(n_words) - n_words)[images]
    shares, parts = word_places.share[word], word_places.part[word]
    blocks = {}
    for share, part in sorted(set(zip(shares.tolist(), parts.tolist(), strict=True))):
        chosen = images[(shares == share) & (parts == part)]
        its_word = tokens(chosen, words.data.tokens[share][part], word_places, n_words)
        blocks[share, part] = Images(its_word, tokens(chosen, tags.data.tokens[0][0], tag_places, n_tags))
    return blocks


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


def _redraw(key: Array, blocks: list[Block], terms: list[Terms], images: Images) -> list[Block]:
    """Each image in turn. The lists hold the words' block or terms, and then the tags'."""

    def one(blocks: list[Block], image: tuple[Array, Images]) -> tuple[list[Block], None]:
        key, tokens = image
        old = blocks[0].topics[tokens.words.step[0], tokens.words.lane[0]]
        without = [_count(block.counts, kind, old, -1) for block, kind in zip(blocks, tokens, strict=True)]
        of_kinds = [_log_weights(*kind) for kind in zip(without, terms, tokens, strict=True)]
        log_weights = jnp.log(terms[0].alpha) + sum(of_kinds)
        new = jax.random.categorical(key, log_weights).astype(jnp.uint32)
        return [
            Block(_count(counts, kind, new, +1), _assigned(block.topics, kind, new))
            for counts, block, kind in zip(without, blocks, tokens, strict=True)
        ], None

    return lax.scan(one, blocks, (jax.random.split(key, len(images.words.step)), images))[0]


@jax.jit
def move(
    key: Array, words: State, tags: State, word_terms: list[Terms], tag_terms: Terms, lone: Blocks
) -> tuple[State, State]:
    """Redraw each such image's word and tags together, from their joint conditional."""
    for block_key, ((share, part), images) in zip(jax.random.split(key, len(lone)), lone.items(), strict=True):
        # A topic's total is spread over the parts of the vocabulary. Those of the other parts stand still.
        others = [words.total[p] + word_terms[p].mass for p in range(len(word_terms)) if p != part]
        terms = word_terms[part]._replace(mass=sum(others, word_terms[part].mass))
        blocks = [words.block(share, part), tags.block(0, 0)]
        word_block, tag_block = _redraw(block_key, blocks, [terms, tag_terms], images)
        words, tags = words.with_block(share, part, word_block), tags.with_block(0, 0, tag_block)
    return words, tags
