"""The fast driver: a step redraws one token from each of 32 images, and a sweep is one native loop.

A step removes its tokens and proposes a topic for each from the shared part of the conditional. Two
Metropolis-Hastings tests then make it exact. Each token is tested against its model's factor, which is thus
evaluated for two topics and not all. Then the batch is tested for what its tokens did not see of each other.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import gcd

import jax.numpy as jnp
from jax import Array, lax

from . import drawing
from .compiler import bump, cells, loop, one_kernel, put, row, stage, take, vectorised
from .conditional import Block, Counts, Terms, Tokens, tallied, weight
from .uniforms import uniform

LANES = 32
UNROLLED = 4  # lanes that are counted in one turn of a loop


def propose(
    counts: Counts, terms: Terms, image: Array, word: Array, old: Array, draws: list[Array]
) -> tuple[Array, Array | int]:
    """New topics from the shared weights, and the log ratio that corrects for any slack.

    A strong factor can want a word in a topic that has never held it. Slack lets that be proposed.
    """
    width, scale = (
        len(counts.total),
        stage(lambda: terms.scale(counts._replace(total=vectorised(counts.total.astype(jnp.float32), 2))))(),
    )
    proposing = terms
    if (slack := terms.slack) is not None:
        slackened = stage(lambda: terms.beta + slack / vectorised(jnp.where(scale > 0, scale, 1), 2))()
        proposing = terms._replace(beta=slackened)

    def weights() -> Array:
        n_t, n_vt = take(terms.image_table(counts), image), take(counts.word, word)
        if counts.fixed and slack is None:  # `n_vt` is then the word's probability
            return weight(n_t, terms.alpha_of(image), n_vt, 0, 1)
        return weight(n_t, terms.alpha_of(image), n_vt, proposing.beta[None], scale[None])

    new = drawing.draw(weights, width, draws)
    if slack is None:
        return new, 0

    def true_over_proposed(topic: Array) -> Array:
        n_vt = cells(counts.word, word, topic)
        return (n_vt + terms.beta_of(topic)) / (n_vt + proposing.beta_of(topic))

    return new, jnp.log(true_over_proposed(new) / true_over_proposed(old))


@stage
def _earlier_twins(keys: Array) -> Array:
    """For each lane, a bit for each lane before it that holds the same key."""
    twins = jnp.zeros(len(keys), jnp.uint32)
    for lane in reversed(range(len(keys))):
        twins = 2 * twins + (keys == keys[lane])
    return twins & ((1 << jnp.arange(len(keys), dtype=jnp.uint32)) - 1)


def unseen(counts: Counts, terms: Terms, word: Array, topics: Sequence[Array]) -> list[Array]:
    """For each of `topics`: each token's weight when the lanes before it are counted, over its weight when not."""
    live, same_word = word > 0, _earlier_twins(word)

    def ratios(topic: Array) -> Array:
        same_topic = _earlier_twins(jnp.where(live, topic, len(counts.total)))
        n_vt, beta = cells(counts.word, word, topic), stage(terms.beta_of)(topic)
        total = stage(lambda: take(counts.total + terms.mass, topic))()
        gain = 1 + lax.population_count(same_topic & same_word).astype(jnp.int32) / (n_vt + beta)
        loss = 1 + lax.population_count(same_topic).astype(jnp.int32) / total
        return jnp.where(live, gain / loss, 1)

    return list(map(ratios, topics))


def count_all(counts: Counts, image: Array, word: Array, topic: Array, sign: int) -> Counts:
    """`count` for every lane, on flat tables."""
    width, together = len(counts.total), gcd(len(image), UNROLLED)
    n_turns = len(image) // together

    def one(lane: Array, tables: list[Array]) -> list[Array]:
        image_row, word_row, column = row(image, lane), row(word, lane), row(topic, lane)
        amount = sign * jnp.minimum(image_row, 1).astype(jnp.int32)
        places = image_row * width + column, word_row * width + column, column
        return [bump(table, amount, place) for table, place in zip(tables, places, strict=False)]

    def several(turn: Array, tables: list[Array]) -> list[Array]:
        for offset in range(together):  # the remainder shows the compiler that a lane is in range
            tables = one(turn % n_turns * together + offset, tables)
        return tables

    tables = [table.reshape(-1) for table in counts[: 1 if counts.fixed else 3]]
    tables = loop(0, n_turns, several, tables)
    return Counts(*(new.reshape(old.shape) for new, old in zip(tables, counts, strict=False)), *counts[len(tables) :])


def sweep(
    block: Block, key: Array, tokens: Tokens, terms: Terms, exact: Array, unseen: Callable[..., list[Array]] = unseen
) -> Block:
    """Redraw every token once. Without `exact` the batch test is skipped, which is for warm-up only.

    `unseen` is a parameter so that validation can plant a fault in it.
    """
    factor = terms.factor
    n_proposing = drawing.n_uniforms(len(terms.mass))
    n_draws = n_proposing + (factor is not None)

    def draw(index: Array, place: int) -> Array:
        return uniform(key, tokens.seeds(index), place)

    def step(index: Array, carry: tuple[Block, object]) -> tuple[Block, object]:
        (counts, topics, tally), memo = carry
        image, word = row(tokens.image, index), row(tokens.word, index)
        old = stage(row)(topics, index)  # read now: a read fused past the write would copy the whole array
        draws = [stage(partial(draw, index, place))() for place in range(n_draws)]
        counts = count_all(counts, image, word, old, -1)
        proposed, correction = propose(counts, terms, image, word, old, draws[:n_proposing])

        passed = proposed
        if factor is not None:
            log_ratio, memo = factor.log_ratio(memo, counts.image, image, old, proposed)
            passed = stage(lambda: jnp.where(jnp.log(draws[n_proposing]) <= log_ratio + correction, proposed, old))()

        @stage  # for the reason that `loop` gives
        def test_batch() -> Array:
            after, before = unseen(counts, terms, word, (passed, old))
            log_ratio = jnp.log(after / before).sum()
            return jnp.where(jnp.log(draw(index, n_draws)[0]) <= log_ratio, passed, old)

        new = passed if counts.fixed else lax.cond(exact, test_batch, lambda: passed)
        if factor is not None:
            memo = factor.leave(memo, new != old)
        if tally is not None:
            tally = tallied(tally, image > 0, passed == proposed, ((new == passed) | (image == 0)).all())
        return Block(count_all(counts, image, word, new, +1), put(topics, new, index), tally), memo

    def group(index: Array, block: Block) -> Block:
        start, stop = row(tokens.bounds, index), row(tokens.bounds, index + 1)
        memo = None if factor is None else factor.enter(block.counts.image, index, row(tokens.image, start))
        return loop(start, stop, step, (block, memo))[0]

    return one_kernel(partial(loop, 0, tokens.n_groups, group), block)
