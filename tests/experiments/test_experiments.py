import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.svm import SVC

import tagtopics as tt
from tagtopics.experiments import neighbours, recognition, retrieval, svm
from tagtopics.experiments.em import MonteCarloEM
from tagtopics.experiments.ledger import Ledger


def test_a_ledger_runs_only_what_is_missing_and_gives_the_spread(tmp_path):
    ran = []

    def runs(seeds):
        return {
            str(s): lambda s=s: ran.append(s) or [{"method": "=a", "seed": s, "ap": s + d} for d in (0, 2)]
            for s in seeds
        }

    Ledger(tmp_path, "job").rows(runs([0, 1]))
    ledger = Ledger(tmp_path, "job")
    ledger.table("table", ledger.rows(runs([0, 1, 2])), "method")
    assert ran == [0, 1, 2]
    assert (tmp_path / "table.csv").read_text().splitlines() == ["method,measure,mean,std", "'=a,ap,2,1"]
    with pytest.raises(tt.InputError, match="other photos, words or settings"):
        Ledger(tmp_path, "another job")
    with pytest.raises(tt.InputError, match="holds other files"):
        Ledger(tmp_path / "runs", "job")


@pytest.mark.parametrize("kind", [neighbours.Voting, neighbours.TagProp])
def test_neighbours_find_the_tags_and_never_count_an_image_itself(themed, kind):
    corpus, unseen = themed(), themed(9, seed=1)
    fitted = kind(8).fit(corpus := corpus.replace(tags=[[*corpus.tags[0], "unique"], *corpus.tags[1:]]))
    best = np.argsort(-fitted.scores(fitted.votes(unseen)))[:, :2]
    assert [{corpus.tag_vocabulary[tag] for tag in own} for own in best] == list(map(set, unseen.tags))
    assert fitted.votes(corpus, training=True)[0, corpus.tag_vocabulary.index("unique")] == 0


def test_tagprops_gradient(themed, monkeypatch):
    minimize, checked = optimize.minimize, []

    def checking(loss, start, **options):
        steps = 0.05 * np.eye(len(start))
        numerical = [(loss(start + step)[0] - loss(start - step)[0]) / 0.1 for step in steps]
        checked.append(np.testing.assert_allclose(loss(start)[1], numerical, rtol=0.02, atol=1e-5))
        return minimize(loss, start, **options)

    monkeypatch.setattr(optimize, "minimize", checking)
    neighbours.TagProp(30).fit(themed(length=4))
    assert len(checked) == neighbours.ROUNDS


def test_mkl_finds_the_weights_that_a_search_finds():
    rng, labels = np.random.default_rng(0), np.resize([1, -1], 100)
    signal, noise = labels[:, None] + rng.normal(size=(100, 1)) * 0.7, rng.normal(size=(100, 60)) / 16
    kernels = np.array([signal @ signal.T, noise @ noise.T])

    def objective(angle):
        kernel = np.cos(angle) * kernels[0] + np.sin(angle) * kernels[1]
        fit = SVC(C=0.1, kernel="precomputed").fit(kernel, labels)
        duals = fit.dual_coef_[0]
        return np.abs(duals).sum() - duals @ kernel[fit.support_][:, fit.support_] @ duals / 2

    angle = min(np.linspace(0, np.pi / 2, 60), key=objective)
    assert angle < 0.4
    np.testing.assert_allclose(svm.kernel_weights(kernels, 0.1, labels), [np.cos(angle), np.sin(angle)], atol=0.05)


def test_algorithm_1_learns_the_topics(themed):
    model, unseen = MonteCarloEM(4, gamma=5, n_sweeps=150).fit(themed()), themed(9, seed=1)
    assert model.annotate(unseen, 2, "paper").groupby("image").tag.agg(set).tolist() == list(map(set, unseen.tags))
    assert model.log_likelihood_[-1] > model.log_likelihood_[0]


def test_the_ctmb_experiments(themed, tmp_path, monkeypatch):
    monkeypatch.setattr(retrieval, "TOPICS", (1, 4))
    model = tt.CTMB(4, n_sweeps=20)
    retrieval.run(Ledger(tmp_path), *retrieval.hold_out(themed(120)), model, 2, retrieval.PARTS)
    table = pd.read_csv(tmp_path / "accuracy.csv").query("measure == 'keyword_map' and readout != 'as printed'")
    assert (len(table), table["mean"].min() > 0.9) == (8, True)
    assert pd.read_csv(tmp_path / "topics.csv").query("measure == 'held_out'")["mean"].is_monotonic_increasing
    chance = 2 * retrieval.REMOVED / (4 + 2 * retrieval.REMOVED)  # that a tag which an image lacks is a true one
    thinned = pd.read_csv(tmp_path / "refinement.csv").query("tags == 'thinned' and readout == 'default'")
    assert (thinned.query("measure == 'add_precision' and method != 'no topics'")["mean"] > 4 * chance).tolist() == [
        True
    ] * 2
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        "sweeps",
        "topics",
        "reliability",
        "reliability-of-doubts",
    }
    bins = pd.read_csv(tmp_path / "reliability.csv").query("method == 'CTMB' and readout == 'default'")
    assert bins.answers.sum() == 2 * 12 * 5  # seeds x photos x the tags that annotate shows
    assert (bins.share_right == (bins.probability > 0.5)).all()


def test_the_rtm_experiments(themed, tmp_path):
    model = tt.SSRTM(4, n_sweeps=10, n_jobs=1)
    recognition.run(Ledger(tmp_path), themed(), model, 1, recognition.PARTS, ["Farm"])
    table = pd.read_csv(tmp_path / "table.csv").query("measure == 'ap'")
    assert (len(table), table["mean"].min() > 0.8) == (10, True)
    figures = {"categories", "links", "omega", "reliability", "few", "few-reliability"}
    assert {path.stem for path in tmp_path.glob("*.png")} == figures
    curves = pd.read_csv(tmp_path / "few.csv")
    assert (len(curves), curves["mean"].min() > 0.8) == (6 * 5 + 1, True)
    with pytest.raises(tt.InputError, match="Did you mean 'farm'"):
        recognition.run(Ledger(tmp_path), themed(), model, 1, recognition.PARTS, ["farms"])


def test_a_task_is_balanced_and_hides_half_of_its_labels(themed):
    corpus = themed()
    task = recognition.Task.draw(corpus, corpus.label_signs(["farm"])[:, 0], [0])
    assert (task.known.sum(), task.hidden.sum(), len(set(task.corpus.names))) == (0, 0, 40)
    assert task.corpus.labels[20:] == [None] * 20
    assert ["cow" in own for own in task.corpus.tags[20:]] == list(task.hidden > 0)
