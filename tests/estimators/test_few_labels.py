import numpy as np
from scipy import linalg
from sklearn.metrics import roc_auc_score

import tagtopics as tt
from tagtopics.experiments.few import relearning
from tagtopics.readouts import axes
from tagtopics.readouts.categories import Regressions
from tagtopics.readouts.evidence import Evidence
from tagtopics.readouts.labels import logistic


def faint(n_images, seed, linked=False):
    """Two classes that differ a little in each of 300 words. Nine links in ten stay within a class."""
    rng, side = np.random.default_rng(seed), np.arange(n_images) % 2
    words = 1 + (0.5 if linked else 1.2) * (np.arange(300) % 2 == side[:, None])
    first = np.arange(n_images).repeat(3)
    second = (first + 2 * rng.integers(1, n_images // 2, len(first)) + (rng.random(len(first)) < 0.1)) % n_images
    links = np.unique(np.sort([first, second], 0).T, axis=0) if linked else None
    return tt.Corpus(rng.multinomial(40, words / words.sum(1, keepdims=True)), links=links), side


def without_topics(corpus, **options):
    return Evidence.of(corpus, np.ones((len(corpus), 1)), [], **options)


def first_signs(side, n_labels):
    return ((2 * side - 1) * (np.arange(len(side)) < n_labels))[:, None]


def test_unlabelled_images_make_a_few_labels_go_further():
    (corpus, side), (unseen, truth) = faint(600, 0), faint(400, 1)
    evidence, signs = without_topics(corpus), first_signs(side, 6)
    found = Regressions.fit(evidence, signs).verdicts([without_topics(unseen)]).probabilities
    weights, _ = logistic(evidence.words, signs[:, 0], 1.0)
    assert roc_auc_score(truth, found) > roc_auc_score(truth, without_topics(unseen).words @ weights) + 0.05


def test_a_corpus_own_links_carry_evidence_to_neighbours():
    (corpus, side), (unseen, truth) = faint(400, 0, linked=True), faint(400, 1, linked=True)

    def auc(use_links):
        regressions = Regressions.fit(without_topics(corpus, use_links=use_links), first_signs(side, 20))
        return roc_auc_score(truth, regressions.verdicts([without_topics(unseen)]).probabilities)

    assert auc(True) > auc(False) + 0.05


def test_smoothing_is_a_walk_on_positive_links_between_usable_images():
    links, usable = np.array([[0, 1, 1], [1, 2, 1], [0, 3, -1], [2, 4, 1]]), np.arange(5) < 4
    step = linalg.block_diag([[1 / 2, 1 / 2, 0], [1 / 3, 1 / 3, 1 / 3], [0, 1 / 2, 1 / 2]], np.eye(2))
    stops = [axes.FOLLOW**hops * (1 - axes.FOLLOW) for hops in range(axes.HOPS)] + [axes.FOLLOW**axes.HOPS]
    walk = sum(chance * np.linalg.matrix_power(step, hops) for hops, chance in enumerate(stops))
    np.testing.assert_allclose(axes.smoothed(np.eye(5), links, usable), walk)


def test_images_that_are_all_alike_have_no_axes_and_get_even_odds():
    evidence = without_topics(tt.Corpus([[3, 1]] * 8))
    regressions = Regressions.fit(evidence, first_signs(np.arange(8) % 2, 4))
    assert regressions.axes.directions.shape[1] == 0
    np.testing.assert_allclose(regressions.verdicts([evidence]).probabilities, 0.5, atol=0.01)


def test_the_default_read_outs_topics_see_no_label_so_one_fit_serves_for_any(themed):
    corpus = themed()
    fewer = corpus.replace(labels=corpus.labels[:9] + [None] * 51)
    many, few = (tt.SSRTM(4, n_sweeps=40).fit(own) for own in (corpus, fewer))
    np.testing.assert_array_equal(many.zbar_, few.zbar_)
    np.testing.assert_allclose(relearning(many)(fewer.label_signs(many.categories_)), few.transduction_)
    assert not np.allclose(many.transduction_, few.transduction_, atol=0.01)


def test_categories_share_their_topics_and_the_paper_read_out_is_eq_1(themed):
    corpus = themed().replace(labels=[["a"] * (i % 3 > 0) + ["b"] * (i % 3 < 2) for i in range(60)])
    draws = []
    model = tt.SSRTM(4, n_sweeps=40, omega=2).fit(corpus, callback=draws.append)
    assert (len(draws), model.components_.shape, len(model.top_words(3))) == (4, (2, 4, 12), 12)
    np.testing.assert_array_equal(*model.components_)
    zbar = np.mean([draw["image_topic_counts"] for draw in draws[2:]], 0) / 30
    weights = np.exp(zbar @ model.eta_.T)  # of being in a alone, and in b alone
    one, several = np.exp(model.classifier.paper.label_sets.by_size[1:])
    both = several * weights.prod(1, keepdims=True)
    expected = (one * weights + both) / (one * weights.sum(1, keepdims=True) + both)
    np.testing.assert_allclose(model.paper_transduction_, expected)


def test_a_few_labels_leave_pretrained_words_their_higher_weight(themed):
    corpus = themed()
    evidence = Evidence.of(corpus, np.ones((60, 1)), corpus.tag_vocabulary)
    signs = corpus.label_signs(["farm"]) * (np.arange(60) < 20)[:, None]

    def words_against_tags(pretrained):
        (weights,) = Regressions.fit(evidence._replace(pretrained=pretrained), signs).weights
        return np.linalg.norm(weights[1:13]) / np.linalg.norm(weights[13:19])

    assert words_against_tags(True) > 4 * words_against_tags(False)
