import re
import sys
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jax.experimental.serialize_executable import serialize
from scipy import sparse, stats

from tagtopics.estimators.unseen import FEW_LANES
from tagtopics.models import rtm_log_joint
from tagtopics.samplers import ctmb, rtm
from tagtopics.samplers.engine import batched, chain, drawing, plain, schedule
from tagtopics.samplers.engine.compiler import compiled
from tagtopics.samplers.engine.conditional import Counts, Terms, Tokens
from tagtopics.samplers.engine.plan import Plan
from tagtopics.samplers.engine.uniforms import random_bits, uniform
from tagtopics.samplers.factors.links import adjacency

lengths = st.lists(st.integers(0, 9) | st.integers(0, 300), min_size=1, max_size=50).map(np.array)


@jax.jit
def draw(weights, uniforms):
    return drawing.draw(lambda: weights, weights.shape[1], uniforms)


def random_counts(rng, lengths, n_words):
    return sparse.csr_array(rng.multinomial(lengths, rng.dirichlet(np.full(n_words, 0.3))).astype(np.int32))


def random_links(rng, n_images, n_links):
    pairs = np.unique(np.sort(rng.integers(n_images, size=(n_links, 2))), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return np.column_stack([pairs, rng.choice([-1, 1], len(pairs))])


def example_sampler(family, n_images=200, threads=1):
    rng = np.random.default_rng(0)
    words = random_counts(rng, rng.integers(20, 60, n_images), 100)
    if family == "rtm":
        return rtm.Sampler(words, random_links(rng, n_images, 900), 40, 0.2, 0.01).given(np.ones(n_images), 3)
    if family == "query":
        fixed = rng.dirichlet(np.ones(100), 41), None
        return ctmb.Sampler(words[:1], None, 40, 0.2, 0.01, None, 0.01, 0.5, plan=Plan(lanes=FEW_LANES), fixed=fixed)
    if family == "lda":
        return ctmb.Sampler(words, None, 40, 0.2, 0.01, plan=Plan(threads=threads))
    tags = random_counts(rng, rng.integers(0, 4, n_images), 9)
    return ctmb.Sampler(words, tags, 40, 0.2, 0.01, 0.1, 0.01, 0.5, plan=Plan(threads=threads))


@given(lengths, st.integers(1, 32), st.integers(0, 200))
def test_schedules_hold_each_token_once_and_keep_images_apart(lengths, lanes, n_links):
    signs = adjacency(random_links(np.random.default_rng(0), len(lengths), n_links), len(lengths))
    groups = schedule.unlinked_groups(lengths, signs, lanes)
    assert not any(signs[group][:, group].nnz for group in groups)
    image_of = np.arange(len(lengths)).repeat(lengths)
    for slots, _ in schedule.wrapped(lengths, lanes), schedule.side_by_side(lengths, groups, lanes):
        assert sorted(slots[slots >= 0]) == list(range(lengths.sum()))
        assert all(len(set(image_of[step[step >= 0]])) == (step >= 0).sum() for step in slots)


@pytest.mark.parametrize("width", [16, 48, 288])
@given(
    weights=st.lists(st.sampled_from([0, 0, 1e-30, 1e-7, 1.0, 1e16]), min_size=48, max_size=48), place=st.integers(0)
)
def test_a_uniform_at_either_end_never_draws_a_weight_of_zero(width, weights, place):
    weights = np.resize(np.float32(weights), width)
    weights[place % width] += 1e-30
    ends = np.float32(list(product([2**-24, 1], repeat=drawing.n_uniforms(width))))
    assert (weights[np.asarray(draw(np.tile(weights, (len(ends), 1)), list(ends.T)))] > 0).all()


@pytest.mark.parametrize("n_topics", [5, 40, 240, 401, 1000, 1990])
def test_draws_follow_the_weights_through_every_fold(n_topics):
    """Each test's false-alarm rate is 0.001."""
    rng, width = np.random.default_rng(0), drawing.table_width(n_topics)
    weights = np.pad(rng.uniform(0.2, 1, n_topics) * rng.choice([1, 5], n_topics), (0, width - n_topics))
    table = jnp.tile(weights.astype(np.float32), (2000, 1))
    uniforms = 1 - rng.random((50, drawing.n_uniforms(width), len(table)), np.float32)
    seen = np.bincount(np.concatenate([draw(table, list(some)) for some in uniforms]), minlength=n_topics)
    assert len(seen) == n_topics
    assert stats.chisquare(seen, seen.sum() * weights[:n_topics] / weights.sum()).pvalue > 0.001


@pytest.mark.parametrize("generator", ["philox4x32", "threefry2x32"])
def test_a_steps_draws_are_uniform_and_independent(generator):
    """Each test's false-alarm rate is 0.001."""
    key, tokens = jax.random.key(0, impl=generator), Tokens(np.zeros((1, 32)), None, None, None)

    def of_step(step):
        return jnp.stack([uniform(key, tokens.seeds(step), place) for place in range(3)])

    draws = np.array(jax.lax.map(of_step, jnp.arange(4000, dtype="uint32")))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    two_steps = np.corrcoef(draws.reshape(2000, -1).T)[np.triu_indices(192, 1)]
    assert np.abs(two_steps).max() * np.sqrt(2000) < stats.norm.isf(0.001 / 2 / len(two_steps))


@pytest.mark.parametrize("flipped", ["seed", "the key's first word", "its second"])
def test_any_bit_that_goes_into_a_draw_flips_each_bit_half_the_time(flipped):
    """Each test's false-alarm rate is 0.001."""
    inputs = np.random.default_rng(0).integers(1 << 32, size=(3, 2000), dtype=np.uint32)
    row, bits = ["seed", "the key's first word", "its second"].index(flipped), np.uint32(1) << np.uint32(range(32))

    @jax.jit
    def drawn(inputs):
        return jax.vmap(lambda one: random_bits(jax.random.wrap_key_data(one[1:]), one[:1], 0)[0], 1)(inputs)

    changes = np.array([drawn(inputs) ^ drawn(inputs ^ (np.arange(3)[:, None] == row) * bit) for bit in bits])
    flips = (changes[..., None] & bits > 0).sum(1)
    assert np.abs(flips - 1000).max() < stats.binom(2000, 0.5).isf(0.001 / 2 / flips.size) - 1000


@pytest.mark.parametrize("n_topics", [10, 130, 401, 1000])
def test_a_sweep_draws_each_token_from_its_conditional(n_topics):
    """One-word images with fixed topics, through the whole kernel. Each test's false-alarm rate is 0.001."""
    rng, word = np.random.default_rng(0), np.arange(20_000) % 2
    topics = rng.dirichlet([5, 5], n_topics)
    words = sparse.csr_array(np.eye(2, dtype=np.int32)[word])
    sampler = ctmb.Sampler(words, None, n_topics, 0.2, 0.01, plan=Plan(lanes=32), fixed=(topics, None))
    states = chain.sweeps(sampler, sampler.init(rng), rng, [True] * 3)
    cells = np.concatenate([sampler.latents(state)["word_topics"] * 2 + word for state in states])
    expected = (topics / topics.sum(0) * len(cells) / 2).ravel()
    assert stats.chisquare(np.bincount(cells, minlength=len(expected)), expected, ddof=1).pvalue > 0.001


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=9),
    st.sampled_from([1, 2, 40]),
    st.sampled_from([1, 2, 15]),
    st.sampled_from([1e-8, 0.1, 1e8]),
    st.sampled_from([1e-8, 0.1, 1e8]),
    st.sampled_from(["ctmb", "rtm"]),
)
@example([1], 1, 1, 1e-8, 1e-8, "ctmb")
@example([3, 50_000, 0, 2], 40, 15, 1e-8, 1e-8, "ctmb")
@example([2**15, 2**15 - 1], 1, 1, 0.1, 0.1, "rtm")  # the most that 16 bits hold in one cell
@example([2**15, 2**15], 1, 1, 0.1, 0.1, "rtm")
@example([3, 40_000, 0, 2], 40, 15, 1e8, 1e-8, "rtm")
def test_counts_always_add_up(lengths, n_words, n_topics, alpha, beta, family):
    rng = np.random.default_rng(0)
    words, plan = random_counts(rng, lengths, n_words), Plan(threads=2, lanes=32)
    if family == "rtm":
        links = np.abs(random_links(rng, len(lengths), 2))
        sampler = rtm.Sampler(words, links, n_topics, alpha, beta, plan).given(np.ones(len(lengths)), 300, None, 3.0)
    else:
        tags = random_counts(rng, np.full(len(lengths), 2), 3)
        sampler = ctmb.Sampler(words, tags, n_topics, alpha, beta, beta, beta, alpha, plan=plan)
    *_, state = chain.sweeps(sampler, sampler.init(rng), rng, [False, True, True])
    draw = sampler.read(state, assignments=True)
    topics = draw["word_topics"]
    assert ((topics >= 0) & (topics < n_topics + (family == "ctmb"))).all()
    assert np.isfinite(draw.get("eta", 0)).all()
    rebuilt = sampler.state(*(draw[name] for name in ("word_topics", "tag_topics") if name in draw))
    for tables, expected in zip(state.words[1:4], rebuilt.words[1:4], strict=True):
        np.testing.assert_array_equal(tables, expected)
    np.testing.assert_array_equal(draw["image_topic_counts"].sum(1) + draw.get("image_background_counts", 0), lengths)
    by_word = draw["topic_word_counts"].sum(0) + draw.get("background_word_counts", 0)
    np.testing.assert_array_equal(by_word, words.sum(0))


def test_threads_give_what_their_jobs_give_in_turn():
    sampler = example_sampler("ctmb", threads=2)
    first, second = (sampler.init(np.random.default_rng(0)) for _ in range(2))
    key = chain.new_key(np.random.default_rng(1), sampler.plan)
    in_turn = ctmb.step(key, first, sampler.data, jax.jit(batched.sweep))
    jax.tree.map(np.testing.assert_array_equal, in_turn, chain.sweep(sampler, second, np.random.default_rng(1), True))


def kernel_calls(sampler):
    calls = []

    def record(kernel, jobs):
        calls.extend(jobs)
        return [job[0] for job in jobs]

    rng = np.random.default_rng(0)
    sampler.step(chain.new_key(rng, sampler.plan), sampler.init(rng), sampler.data, batched.sweep, True, record)
    return calls


@pytest.mark.parametrize("family", ["lda", "ctmb", "rtm", "query"])
def test_no_table_is_copied(family):
    for job in kernel_calls(example_sampler(family)):
        text = compiled(batched.sweep).lower(*job).compile().as_text()
        copied = set(re.findall(r"= \w+\[([\d,]*)\]\S* copy\(", text))
        counts, topics, _ = job[0]
        assert copied
        assert not copied & {",".join(map(str, table.shape)) for table in (counts.image, counts.word, topics)}


@pytest.mark.skipif(sys.platform != "linux", reason="It counts Linux's object files.")
@pytest.mark.parametrize("family", ["lda", "ctmb", "rtm", "query"])
def test_a_sweep_is_one_native_function(family):
    """In pieces it is as right, and several times slower."""
    for job in kernel_calls(example_sampler(family)):
        program, *_ = serialize(compiled(batched.sweep).lower(*job).compile())
        assert program.count(b"\x7fELF") == 1


def test_a_slightly_larger_corpus_needs_no_new_compilation():
    shapes = [jax.tree.map(jnp.shape, kernel_calls(example_sampler("ctmb", n))) for n in (180, 200)]
    assert shapes[0] == shapes[1]


def test_links_start_possible_among_very_short_images():
    rng = np.random.default_rng(0)
    links = random_links(rng, 100, 300)
    sampler = rtm.Sampler(random_counts(rng, np.full(100, 6), 20), links, 30, 0.1, 0.01)
    zbar = sampler.read(sampler.init(rng))["image_topic_counts"] / 6
    s = np.minimum(zbar[links[:, 0]], zbar[links[:, 1]]).sum(1)
    assert (np.where(links[:, 2] > 0, s, 1 - s) > 1e-9).all()


def test_a_hubs_factor_takes_in_every_link():
    """Its 159 links fill ten chunks, and three runs of them."""
    rng, n_images = np.random.default_rng(0), 160
    links = np.column_stack([np.zeros(159, int), np.arange(1, n_images), rng.choice([-1, 1], 159)])
    sampler = rtm.Sampler(random_counts(rng, rng.integers(20, 40, n_images), 9), links, 5, 0.2, 0.1).given(omega=3)
    state, places = sampler.init(rng), sampler.words.places()
    step, lane, tokens, factor = (
        places.step[0],
        places.lane[0],
        sampler.words.data.tokens[0][0],
        sampler.data.supervision,
    )
    image, old, counts = tokens.image[step], state.words.topics[0][0][step], state.words.image[0]

    @jax.jit
    def log_ratios():
        memo = factor.enter(counts, jnp.sum(tokens.bounds[1:] <= step, dtype=jnp.uint32), image)
        return factor.log_ratio(memo, counts.at[image, old].add(-1), image, old, (old + 1) % 5)[0]

    def log_factor(topics):
        draw, given = sampler.read(sampler.state(topics)), {"labels": np.zeros(n_images), "links": links}
        return np.subtract(*(rtm_log_joint(draw, alpha=0.2, beta=0.1, omega=omega, **given) for omega in (3, 0)))

    before = sampler.latents(state)["word_topics"]
    after = np.r_[(before[0] + 1) % 5, before[1:]]
    assert log_ratios()[lane] == pytest.approx(log_factor(after) - log_factor(before), abs=1e-3)


@pytest.mark.parametrize("driver", [batched, plain])
def test_a_users_own_jax_settings_do_no_harm(driver):
    """64-bit mode is usual beside NumPyro."""
    words, links = sparse.csr_array(np.int32([[1, 0], [2, 3], [1, 1]])), np.array([[1, 2, 1]])
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"):
        for sampler in (
            ctmb.Sampler(words, words, 3, 0.5, 0.5, 0.5, 0.5, 0.5, plan=Plan(driver)),
            ctmb.Sampler(words, words, 3, 0.5, 0.5, 0.5, plan=Plan(driver)),
            rtm.Sampler(words, links, 3, 0.5, 0.5, Plan(driver)).given(np.array([1, -1, 0]), 2, None, 3.0),
        ):
            rng = np.random.default_rng(0)
            (stack,) = chain.draws(sampler, sampler.init(rng), rng, np.ones(20, int), assignments=True)
            assert len(np.unique(stack["word_topics"], axis=0)) > 5


def test_the_batch_test_sees_every_lane():
    """Against the tokens added one at a time, each seeing those before it."""
    rng, beta, mass = np.random.default_rng(0), 0.3, 1.5
    by_word = np.pad(rng.integers(4, size=(5, 3)), ((1, 0), (0, 13))).astype(np.int32)
    word, topic = rng.integers(1, 6, batched.LANES), rng.integers(3, size=batched.LANES)
    counts, terms = Counts(None, by_word, by_word.sum(0)), Terms(None, np.full(16, beta), np.full(16, mass), None, 5)
    (found,) = batched.unseen(*jax.tree.map(jnp.asarray, (counts, terms, word, [topic])))
    seen = by_word.copy()
    for v, t, ratio in zip(word, topic, found, strict=True):
        with_them, without = ((table[v, t] + beta) / (table[:, t].sum() + mass) for table in (seen, by_word))
        assert ratio == pytest.approx(with_them / without, rel=1e-5)
        seen[v, t] += 1
