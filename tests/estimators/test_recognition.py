import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import tagtopics as tt
from tagtopics.features import links as linking
from tagtopics.readouts import labels

SMALL = {"n_topics": 4, "n_sweeps": 40}


def hide(corpus, shown):
    return corpus.replace(labels=corpus.labels[:shown] + [None] * (len(corpus) - shown))


@pytest.mark.parametrize("kind", [tt.SSRTM, tt.SRTM, tt.SLDA])
def test_recognise_save_and_load(kind, themed, tmp_path):
    model, unseen = kind(n_topics=4).fit(hide(themed(), 30)), themed(12, seed=1)
    assert model.categories_ == ["alps", "coast", "farm"]
    assert model.predict(unseen) == model.predict(unseen, readout="paper") == unseen.labels
    model.save(tmp_path / "m.npz")
    probabilities = tt.load(tmp_path / "m.npz").predict_proba(unseen.replace(labels=None))
    np.testing.assert_array_equal(probabilities, model.predict_proba(unseen))
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert tt.evaluate(model, unseen).set_index("metric").value.mean_ap == 1


def test_links_carry_labels_to_images_whose_words_say_nothing():
    rng, side = np.random.default_rng(0), np.arange(80) % 2
    words = np.where(np.arange(80)[:, None] < 40, np.eye(2)[side].repeat(3, 1) + 0.1, 1)
    counts = rng.multinomial(20, words / words.sum(1, keepdims=True))
    corpus = hide(tt.Corpus(counts, [[f"t{s}"] for s in side], [["it"] * s for s in side]), 40)
    # Not two topics: shares then lie on a line, and cannot pass those of a negative neighbour.
    linked = tt.SSRTM(n_topics=6, beta=1).fit(corpus)
    assert linked.omega_[0] > 1
    assert roc_auc_score(side[40:], linked.paper_transduction_[40:]) > 0.95
    assert roc_auc_score(side[40:], linked.predict_proba(corpus[40:], readout="paper")) > 0.95
    assert roc_auc_score(side[40:], tt.SLDA(n_topics=6, beta=1).fit(corpus).paper_transduction_[40:]) < 0.8


def test_srtm_never_sees_unlabelled_images(themed):
    corpus = hide(themed(), 30)
    other = corpus.replace(counts=sparse.vstack([corpus.counts[:30], themed(30, seed=5).counts]))
    first, second = (tt.SRTM(**SMALL, omega=2).fit(own) for own in (corpus, other))
    np.testing.assert_array_equal(first.components_, second.components_)


def test_a_rare_category_has_sensible_probabilities(themed):
    corpus = themed(300).replace(
        labels=[["rare", "common"] if i % 20 == 0 else ["common"] * (i % 7 > 0) for i in range(300)]
    )
    model = tt.SLDA(**SMALL).fit(corpus)
    for probabilities in model.transduction_, model.paper_transduction_:
        np.testing.assert_allclose(probabilities.mean(0), [0.865, 0.05], atol=0.015)


@pytest.mark.parametrize("kind", [tt.SSRTM, tt.SRTM])
def test_flipping_a_held_out_folds_labels_leaves_its_fit_identical(kind, themed, monkeypatch):
    seen, original = [], labels.fold_margins

    def spy(zbar, signs, folds):
        seen.append((folds, original(zbar, signs, folds)))
        return seen[-1][1]

    monkeypatch.setattr(labels, "fold_margins", spy)
    monkeypatch.setattr(labels, "FOLD_IMAGES", 8)
    corpus, truth = themed(), np.arange(60) % 3 == 0
    model = kind(**SMALL, n_jobs=1)  # so that the omegas are seen in order
    model.fit(corpus.replace(labels=[["it"] * int(own) for own in truth]))
    held_out = seen[0][0] == 2
    model.fit(corpus.replace(labels=[["it"] * int(own) for own in truth ^ held_out]))
    assert len(seen) == 2 * len(labels.OMEGAS)
    for (_, before), (_, after) in zip(seen[: len(labels.OMEGAS)], seen[len(labels.OMEGAS) :], strict=True):
        np.testing.assert_array_equal(before[held_out], after[held_out])
        assert not np.allclose(before[~held_out], after[~held_out])


def test_images_with_no_tags_or_no_words_and_no_links_at_all(themed):
    corpus = hide(themed(), 40)
    counts = corpus.counts.toarray()
    counts[[0, 50]] = 0
    for tags in [[]] * 5 + corpus.tags[5:], None:
        model = tt.SSRTM(**SMALL).fit(corpus.replace(counts=counts, tags=tags))
        assert np.isfinite([model.transduction_, model.paper_transduction_]).all()
        assert np.isfinite(model.log_joint_).all()
        assert np.isfinite(model.predict_proba(np.zeros((2, 12)))).all()
    assert not len(model.links_)


def test_errors(themed):
    corpus = themed()
    for model, bad, message in [
        (tt.SSRTM(), corpus.replace(labels=None), "No image has a category"),
        (tt.SSRTM(), corpus.replace(labels=[["a"]] * 30 + [None] * 30), "'a' has no negative"),
        (tt.SLDA(), tt.Corpus([[0], [1]], labels=[["a"], []]), "'a' has no positive"),
        (tt.SSRTM(omega=-1), corpus, "omega must be"),
        (tt.RTM(omega="cv"), corpus, "omega must be"),
        (tt.SSRTM(eta=[1, 2]), corpus, "eta must be 100"),
        (tt.RTM(n_topics=1, n_sweeps=2), corpus, "every link is possible"),
        (tt.RTM(n_sweeps=2), tt.Corpus([[50_000], [1]], links=[(0, 1, 1)]), "limit of 46,000"),
    ]:
        with pytest.raises(tt.InputError, match=message):
            model.fit(bad)
    with pytest.raises(tt.InputError, match="which category"):
        tt.SSRTM().sample(corpus)


def test_sample_holds_or_draws_eta(themed):
    options = {"chains": 1, "draws": 20, "warmup": 5, "keep": ["eta"], "category": "Farm"}
    held, drawn = (
        tt.SSRTM(2, eta=eta, omega=2).sample(themed(9), **options)["posterior"]["eta"] for eta in ([1, -2], None)
    )
    assert (held == [1, -2]).all()
    assert (drawn.std("draw") > 0).all()


def test_rtm(themed):
    model = tt.RTM(**SMALL).fit(themed())
    same, different = model.link_probabilities([(0, 3), (0, 1)])
    assert same > 0.5 > different
    assert tt.evaluate(model, themed(30, seed=1)).value[0] > 0.75
    with pytest.raises(tt.InputError, match="0 to 59"):
        model.link_probabilities([(0, 60)])


@pytest.fixture
def tags():
    tags = np.random.default_rng(0).random((200, 25)) < 0.5 / np.arange(1, 26)
    return sparse.csr_array(tags.astype(np.int32))


def test_links_follow_the_shared_tags(tags):
    links = linking.tag_links(tags, 6, np.random.default_rng(0))
    shared = (tags @ tags.T).toarray() * (1 - np.eye(200))
    i, j, sign = links.T
    assert (i < j).all()
    assert len(set(zip(i, j, strict=True))) == len(links)
    assert ((shared[i, j] > 0) == (sign > 0)).all()
    assert tags.sum(1)[links[:, :2]].all()
    signs = np.zeros((200, 200))
    signs[i, j] = signs[j, i] = sign
    for own, theirs in zip(shared, signs, strict=True):
        most = np.sort(own[own > 0])[::-1][:3]
        assert np.sort(own[theirs > 0])[::-1][:3].tolist() == most.tolist()
        assert (theirs < 0).sum() >= len(most)
    np.testing.assert_array_equal(links, linking.tag_links(tags, 6, np.random.default_rng(0)))
    assert not np.array_equal(links, linking.tag_links(tags, 6, np.random.default_rng(1)))


def test_very_common_tags_are_searched_in_part(tags, monkeypatch):
    tags = sparse.vstack([tags] * 10, "csr")
    monkeypatch.setattr(linking, "CANDIDATES", 1000)
    assert linking._split_common(tags).shape[1] > 25
    i, j, sign = linking.tag_links(tags, 6, np.random.default_rng(0)).T
    best = np.zeros(2000)
    for ends in i, j:
        np.maximum.at(best, ends, (tags[i] * tags[j]).sum(1))
    assert (((tags[i] * tags[j]).sum(1) > 0) == (sign > 0)).all()
    assert (best == tags.sum(1)).mean() > 0.95  # each image has nine twins to find
