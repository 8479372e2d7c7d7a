import arviz
import matplotlib
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray
from scipy import stats
from scipy.special import expit

import tagtopics as tt
from tagtopics.estimators.alignment import Follower
from tagtopics.estimators.symmetry import symmetry
from tagtopics.validation import convergence, diagnose, predictive

KEEP = ["theta", "components", "topic_tags", "image_topic_counts", "word_topics"]


@pytest.fixture(scope="module")
def posterior(themed):
    return tt.CorrLDA(3, beta_visual=0.5).sample(themed(), 4, 100, 100, 2, KEEP)


def test_chains_share_one_numbering(posterior, themed):
    draws = posterior["posterior"]
    by_chain = draws["theta"].mean("draw").argmax("topic").values
    assert (by_chain == np.tile(by_chain[0, :3], 20)).all()
    assert (draws["topic_tags"].sel(tag="cow").argmax("topic") == by_chain[0, 1]).all()
    assert (draws["components"].isel(word=slice(8, 12)).sum("word").argmax("topic") == by_chain[0, 2]).all()
    recounted = (draws["word_topics"].values.reshape(4, 100, 60, 30, 1) == np.arange(3)).sum(3)
    np.testing.assert_array_equal(recounted, draws["image_topic_counts"])
    assert not posterior["sample_stats"]["renumbered"].any()
    assert draws["image"].values.tolist() == themed().names


def test_raw_draws_are_the_same_chains_unaligned(posterior, themed):
    raw = tt.CorrLDA(3, beta_visual=0.5).sample(themed(), 4, 100, 100, 2, ["image_topic_counts", "word_topics"])
    assert list(raw.children) == ["posterior"]
    counts, aligned = (tree["posterior"]["image_topic_counts"].values for tree in (raw, posterior))
    np.testing.assert_array_equal(np.sort(counts), np.sort(aligned))
    assert (counts != aligned).any()


def test_theta_is_drawn_and_not_a_mean(posterior):
    """Given the counts it is Dirichlet. The false-alarm rate is 0.001."""
    theta, n = (posterior["posterior"][name].values[..., 0, 0].ravel() for name in ("theta", "image_topic_counts"))
    assert stats.kstest(stats.beta.cdf(theta.astype(float), n + 0.2, 30 - n + 0.4), "uniform").pvalue > 0.001


def test_a_true_switch_is_undone_and_twins_are_left_alone():
    rng, truth = np.random.default_rng(0), np.array([[9.0, 1, 1], [1, 9, 1], [1, 9, 1]])
    by_word, by_image = rng.poisson(20 * truth, (60, 3, 3)), rng.poisson(110, (60, 2, 3))
    by_word[30:] = by_word[30:, [1, 0, 2]]
    follower = Follower(np.zeros(3), 3)
    follower.follow({"topic_word_counts": by_word, "image_topic_counts": by_image})
    assert np.array(follower.orders).tolist() == [[0, 1, 2]] * 30 + [[1, 0, 2]] * 30


def regression(n_topics):
    unrelated = numpyro.sample("trend", dist.Normal(0, 0.01).expand([3]).to_event(1))
    return {"weights": numpyro.sample("weights", dist.Normal(0, 2).expand([n_topics]).to_event(1)), "trend": unrelated}


def rated(n, rating, weights, trend):
    numpyro.sample("rating", dist.Normal(weights @ n / n.sum() + trend @ np.arange(3.0), 0.3), obs=rating)


def first_is_rated(n, rating):
    numpyro.sample("rating", dist.Normal(n[0] / n.sum(), 0.3), obs=rating)


@pytest.mark.parametrize(
    ("model", "alike"),
    [
        (tt.SLDA(3, eta=[1, -1, 1]), (0, 2)),
        (tt.TopicModel(3, alpha=[0.1, 0.1, 2]), (0, 1)),
        (tt.TopicModel(3, factors=[tt.ImageFactor(first_is_rated)]), (1, 2)),
    ],
)
def test_topics_that_the_model_tells_apart_are_not_interchangeable(model, alike, themed):
    corpus = themed(3).replace(labels=[["a"], [], None], covariates={"rating": [1.0, 0, 0]})
    example = {"image_topic_counts": np.full((3, 3), 10, np.int32)}
    groups = symmetry(model.define(corpus), example, np.random.default_rng(0)).groups
    assert np.argwhere(np.triu(groups[:, None] == groups, 1)).tolist() == [list(alike)]


def test_only_interchangeable_topics_trade_numbers():
    by_word = np.array([np.eye(3), np.eye(3)[[1, 2, 0]]]) * 50
    follower = Follower(np.array([0, 1, 0]), 3)
    follower.follow({"topic_word_counts": by_word, "image_topic_counts": by_word.swapaxes(1, 2)})
    assert follower.orders[1].tolist() == [2, 1, 0]


def test_a_users_weights_follow_their_topics_and_the_ratings_are_checked(themed):
    corpus = themed().replace(covariates={"rating": np.arange(60) % 3 - 1})
    model = tt.TopicModel(3, beta=0.5, factors=[tt.ImageFactor(rated, regression)])
    posterior = model.sample(corpus, 4, 50, 100, keep=["theta", "weights", "trend"])
    draws = posterior["posterior"].dataset.mean("draw")
    assert draws["trend"].dims == ("chain", "trend_dim_0")
    topic_of_theme = draws["theta"][0, :3].argmax("topic").values
    np.testing.assert_allclose(draws["weights"].sel(topic=topic_of_theme), [[-1, 0, 1]] * 4, atol=0.25)
    errors = posterior["posterior_predictive"]["rating"] - posterior["observed_data"]["rating"]
    assert 0.28 < errors.std() < 0.36
    assert "rating with words" in predictive(posterior, model.define(corpus)).picture["observed"]


def test_arviz_summarises_and_plots_it(posterior):
    matplotlib.use("agg")
    summary = arviz.summary(posterior, var_names=["topic_tags"])
    assert "topic_tags[0, cow]" in summary.index
    assert summary.r_hat.astype(float).max() < 1.05
    arviz.plot_trace(posterior, var_names=["log_joint"])
    arviz.plot_ppc_dist(posterior, var_names=["distinct_words"], kind="ecdf", num_samples=3)
    matplotlib.pyplot.close("all")


def test_predictive_checks_see_tags_labels_and_links_that_the_model_misses(themed):
    def misses(model, corpus, **options):
        picture = diagnose(model, corpus, 2, 20, 50, 1, **options)[1].picture
        gaps = {name: picture["observed"][name] - values for name, values in picture["replicated"].items()}
        return {name for name, gap in gaps.items() if abs(gap.mean()) > 4 * gap.std() + 1e-9}

    corpus, rng = themed(), np.random.default_rng(0)
    in_pairs = corpus.replace(tags=[[f"{number}a", f"{number}b"] for number in rng.integers(8, size=60)])
    assert misses(tt.CorrLDA(3, beta_visual=0.5), in_pairs) == {"distinct pairs of tags"}
    assert misses(tt.SLDA(3, beta=0.5), corpus, category="farm") == set()
    assert misses(tt.SLDA(3, beta=0.5, eta=[0, 0, 0]), corpus, category="farm") == {"labels with words"}
    unlike = corpus.replace(links=[(i, i + step, 1 if step == 1 else -1) for i in range(57) for step in (1, 3)])
    assert "links with words" in misses(tt.RTM(3, beta=0.5, omega=0.01), unlike)


def test_convergence_says_why_chains_disagree():
    noise = np.random.default_rng(0).normal(size=(4, 3000))
    slow = np.apply_along_axis(np.convolve, 1, noise, np.ones(100), "valid")[:, :300]
    for log_joint, verdict in [
        (noise, "largest"),
        (noise + np.linspace(0, 5, 3000), "still climbing"),
        (noise + np.array([[0], [0], [0], [-20]]), "different modes"),
        (slow, "mixing slowly"),
    ]:
        tree = xarray.DataTree.from_dict({"posterior": xarray.Dataset({"log_joint": (("chain", "draw"), log_joint)})})
        assert convergence(tree).note.startswith(verdict)


def test_intervals_of_tags_are_the_exact_ones_for_one_topic(themed):
    corpus = themed()
    table = tt.CorrLDA(1, n_sweeps=4).fit(corpus).credible_intervals(themed(2, 1), 0.8, 2, 1000, 0)
    assert table.image.tolist() == ["1-0"] * 6 + ["1-1"] * 6
    np.testing.assert_allclose(table[["low", "high"]], [stats.beta.interval(0.8, 20.1, 100.5)] * 12, atol=0.006)


def test_intervals_of_categories_widen_with_less_evidence(themed):
    model = tt.SLDA(3, beta=0.5, n_sweeps=20).fit(themed())
    new = tt.Corpus(np.eye(12, dtype=int)[[0, 0]] * [[30], [0]] + np.eye(12, dtype=int)[[4, 4]] * [[0], [1]])
    clear, vague = (rows.iloc[0] for _, rows in model.credible_intervals(new, 0.98, 2, 300, 50).groupby("image"))
    assert (clear.category, vague.category) == ("coast", "farm")
    assert vague.low < expit(-1) < 0.5 < clear.low
    with pytest.raises(tt.InputError, match="theta"):
        tt.LDA(3, n_sweeps=2).fit(themed()).credible_intervals()
