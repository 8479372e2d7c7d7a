"""A user's own model."""

from copy import copy
from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC, NUTS, Predictive
from scipy import stats
from scipy.special import gammaln

import tagtopics as tt
from tagtopics.estimators import checkpoint
from tagtopics.samplers import Plan
from tagtopics.samplers.engine import chain
from tagtopics.validation import Builtin, validate


def regression(n_topics):
    return {"weights": numpyro.sample("weights", dist.Normal(0, 2).expand([n_topics]).to_event(1))}


def rated(n, rating, weights):
    numpyro.sample("rating", dist.Normal(weights @ n / n.sum(), 0.3), obs=rating)


def leads(n, m, sign, rating):
    """Not symmetric in its images, and it reads a covariate of each."""
    numpyro.factor("leads", sign * (rating[0] - 2 * rating[1]) * (n[0] - 0.5 * m[1]) / 2)


RATED = [tt.ImageFactor(rated, regression)]


@pytest.fixture(scope="module")
def corpus(themed):
    return themed(90).replace(covariates={"rating": np.arange(90) % 3 - 1.0})


@pytest.fixture(scope="module")
def model(corpus):
    return tt.TopicModel(3, factors=RATED, n_sweeps=100).fit(corpus)


def test_against_brute_force():
    """Alpha by image, an image factor and a pair factor at once. The false-alarm rate is 0.001."""
    image, word, rating = np.array([0, 0, 1, 2, 2]), np.array([0, 1, 0, 1, 1]), np.array([0.8, -0.4, 0.3, 9])
    alpha = np.array([[0.5, 1.5, 0], [1, 1, 1], [0, 0.7, 2], [1, 1, 1]])

    def weight(z):
        n, by_word = np.zeros((4, 3)), np.zeros((3, 2))
        np.add.at(n, (image, z), 1)
        np.add.at(by_word, (z, word), 1)
        log = gammaln(n + alpha)[alpha > 0].sum() + gammaln(by_word + 0.5).sum() - gammaln(by_word.sum(1) + 1).sum()
        log += sum(-((n[i, 1] / n[i].sum() - rating[i]) ** 2) / 2 for i in range(3))
        log += sum(s * (rating[i] - 2 * rating[j]) * (n[i, 0] - n[j, 1] / 2) / 2 for i, j, s in [(0, 1, 1), (1, 2, -1)])
        return np.exp(log) * (n[alpha == 0] == 0).all()

    def near(n, rating):
        numpyro.sample("near", dist.Normal(n[1] / n.sum(), 1), obs=rating)

    links = [(1, 0, 1), (1, 2, -1), (0, 3, 1)]
    corpus = tt.Corpus([[1, 1], [1, 0], [0, 2], [0, 0]], links=links, covariates={"rating": rating})
    model = tt.TopicModel(
        3, lambda corpus: alpha, 0.5, [tt.ImageFactor(near), tt.PairFactor(leads)], driver=Plan(lanes=32)
    )
    z = model.sample(corpus, 1, 4000, 10, 15, keep=["word_topics"])["posterior"]["word_topics"].values[0]
    exact = np.array([weight(np.array(state)) for state in product(range(3), repeat=5)])
    found = np.bincount(np.ravel_multi_index(z.T, (3,) * 5), minlength=len(exact))
    assert not found[exact == 0].any()
    assert stats.chisquare(found[exact > 0], exact[exact > 0] / exact.sum() * len(z)).pvalue > 0.001


def test_parameters_are_learned_and_new_images_need_no_rating(model, themed):
    unseen = themed(9, seed=1)
    np.testing.assert_allclose(model.transform(unseen) @ model.parameters_["weights"], np.arange(9) % 3 - 1, atol=0.25)
    blind = copy(model)  # words then say nothing, so only a rating can
    blind.components_ = np.full((3, 12), 1 / 12)
    both = tt.Corpus([[1] * 12] * 2, covariates={"rating": [-1.0, 1.0]})
    assert blind.transform(both, n_sweeps=400) @ model.parameters_["weights"] == pytest.approx([-1, 1], abs=0.3)
    assert np.isfinite(model.score(unseen))


def test_saving_stores_no_code(model, corpus, tmp_path):
    model.save(path := tmp_path / "m.npz")
    np.testing.assert_array_equal(tt.load(path, factors=RATED).transform(corpus[:9]), model.transform(corpus[:9]))
    with pytest.raises(tt.InputError, match=r"given its own again: load\(path, factors=\[ImageFactor\(rated\)\]\)"):
        tt.load(path)
    with pytest.raises(tt.InputError, match="other factors"):
        tt.load(path, factors=[tt.PairFactor(leads)])


def test_a_fit_on_threads_resumes_to_the_same_result(corpus, tmp_path, monkeypatch):
    model, sweep, calls = tt.TopicModel(3, factors=RATED, n_sweeps=12, driver=Plan(threads=2)), chain.sweep, []
    unbroken = replace(model).fit(corpus)

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) in (5, 12):
            raise KeyboardInterrupt
        return sweep(*arguments)

    monkeypatch.setattr(checkpoint, "EVERY", 0)
    monkeypatch.setattr(checkpoint, "COST", np.inf)
    monkeypatch.setattr(chain, "sweep", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            model.fit(corpus, checkpoint=tmp_path / "c")
    model.fit(corpus, checkpoint=tmp_path / "c")
    assert len(calls) == 14
    np.testing.assert_array_equal(model.parameters_["weights"], unbroken.parameters_["weights"])


def test_the_specification_simulates_and_refuses_enumeration(model, corpus):
    definition = model.define(corpus[:4])
    given = {"weights": np.array([[5.0, 5.0, 5.0]] * 200)}
    draws = Predictive(definition.function, given)(jax.random.key(0), **definition.arguments | {"covariates": {}})
    assert (draws["rating"].mean(), draws["rating"].std()) == pytest.approx((5, 0.3), abs=0.04)
    with pytest.raises(tt.InputError, match="CollapsedGibbs"):
        MCMC(NUTS(definition.function), num_warmup=1, num_samples=1).run(jax.random.key(0), **definition.arguments)


def test_a_changed_global_is_seen_and_any_operation_works(corpus):
    favourite = [0]

    def pulled(n):
        numpyro.factor("pulled", 5 * n[favourite[0]] + 0 * jnp.sort(n)[0])  # a sort cannot be part of a single kernel

    for favourite[0] in 0, 1:
        model = tt.TopicModel(2, beta=1, factors=[tt.ImageFactor(pulled)], n_sweeps=12).fit(corpus[:5])
        assert (model.theta_.argmax(1) == favourite[0]).all()


def test_a_hard_constraint_finds_a_start(corpus):
    def mostly_one_topic(n):
        numpyro.factor("mostly one topic", jnp.where(n.max() >= 0.9 * n.sum(), 0, -jnp.inf))

    model = tt.TopicModel(3, factors=[tt.ImageFactor(mostly_one_topic)], n_sweeps=4).fit(corpus)
    assert (model.theta_.max(1) > 0.88).all()


def factor(function):
    return {"factors": [tt.ImageFactor(lambda n: numpyro.factor("f", function(n)))]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (factor(lambda n: jnp.log(-n.sum())), "For image 0, the factor <lambda> is NaN"),
        (factor(lambda n: jnp.sqrt(26 - n.max())), "is NaN"),  # only once the topics have formed
        (factor(lambda n: n), "not a scalar"),
        (factor(lambda n: -jnp.inf * n.sum()), "impossible at each of 200 starts"),
        (factor(lambda n: n @ np.ones(5)), "fails on JAX arrays of 3 topics"),
        ({"factors": [tt.ImageFactor(lambda n: n.sum())]}, "has no effect"),
        ({"factors": [tt.ImageFactor(lambda n: numpyro.sample("s", dist.Normal()))]}, "is not observed"),
        ({"factors": [tt.ImageFactor(lambda n, ratings: None)]}, "Did you mean 'rating'"),
        ({"factors": [tt.ImageFactor(rated, lambda n_topics: 1)]}, "by name"),
        ({"factors": RATED * 2}, "'rating' is taken"),
        ({"factors": [tt.PairFactor(leads)]}, "it has none"),
        ({"factors": [rated]}, "factors must be a list"),
        ({"alpha": lambda corpus: np.ones((90, 2))}, "90 images x 3 topics"),
        ({"alpha": lambda corpus: np.zeros((90, 3))}, "forbids every topic for image 0"),
        ({"alpha": [1, -1, 1]}, "alpha is -1"),
    ],
)
def test_clear_errors(corpus, settings, message):
    with pytest.raises(tt.InputError, match=message):
        tt.TopicModel(3, n_sweeps=40, **settings).fit(corpus)


def test_a_covariate_that_is_not_observed_cannot_be_left_out(corpus):
    weighted = tt.ImageFactor(lambda n, rating: numpyro.factor("f", rating * n[0] / 30))
    with pytest.raises(tt.InputError, match="lack the covariate 'rating'"):
        tt.TopicModel(3, factors=[weighted], n_sweeps=2).fit(corpus).transform(corpus.counts)


def test_validate_can_fail_for_a_users_model(model):
    def careless(problem):
        return problem | {"covariates": {"rating": problem["covariates"]["rating"] + 0.1}}

    verdicts = [
        validate(model, sampler, checks=["conditionals"])[0].passed
        for sampler in (None, Builtin(alter_problem=careless))
    ]
    assert verdicts == [True, False]
    with pytest.raises(tt.InputError, match="pass validate a corpus="):
        validate(tt.TopicModel(3, factors=RATED))
