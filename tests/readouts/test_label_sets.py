from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import tagtopics as tt


def noisy(classes, seed, strength):
    """Each class prefers four of the forty words."""
    words = np.ones((len(classes), 40)) + strength * (np.arange(40) // 4 == classes[:, None])
    return np.random.default_rng(seed).multinomial(60, words / words.sum(1, keepdims=True))


def test_probabilities_equal_a_sum_over_every_set():
    from tagtopics.readouts.label_sets import LabelSets

    margins, by_size = np.array([[0.3, -1, 2, -40], [-30, -32, -35, -31]]), np.array([-1, 0.5, -2])
    sets = np.array(list(product([0, 1], repeat=4)))
    weights = np.exp(margins @ sets.T + by_size[sets.sum(1).clip(max=2)])
    found = LabelSets(np.ones(4), np.zeros(4), by_size, np.full(4, 0.5)).verdicts(margins).probabilities
    np.testing.assert_allclose(found, weights @ sets / weights.sum(1, keepdims=True))


@pytest.mark.parametrize("readout", ["best", "paper"])
def test_one_odd_label_changes_few_decisions(readout):
    classes = np.arange(160) % 6
    labels, unseen = [[f"c{own}"] for own in classes[:60]], noisy(classes[60:], 1, 3)

    def predicted(first):
        corpus = tt.Corpus(noisy(classes[:60], 0, 3), labels=[first, *labels[1:]])
        return tt.SLDA(8, n_sweeps=20).fit(corpus).predict(unseen, readout)

    truth = [[f"c{own}"] for own in classes[60:]]
    exclusive, *others = (
        np.mean(list(map(list.__eq__, predicted(own), truth, strict=True))) for own in (["c0"], [], ["c0", "c1"])
    )
    assert exclusive > 0.6
    assert min(others) > exclusive - 0.08


def test_a_rare_category_is_predicted_and_its_probabilities_are_honest():
    def sample(n_images, seed):
        rare = np.arange(n_images) % 51 == 0
        return noisy(np.where(rare, 0, -1), seed, 3.5), rare

    (counts, rare), (unseen, truth) = sample(255, 0), sample(1020, 1)
    model = tt.SLDA(4, n_sweeps=20).fit(tt.Corpus(counts, labels=[["rare"] * int(own) for own in rare]))
    probabilities, chosen = model.predict_proba(unseen)[:, 0], np.array(list(map(bool, model.predict(unseen))))
    assert roc_auc_score(truth, probabilities) > 0.97
    assert chosen[truth].mean() >= 0.4
    assert truth[chosen].mean() >= 0.5
    assert probabilities.mean() == pytest.approx(truth.mean(), abs=0.01)
