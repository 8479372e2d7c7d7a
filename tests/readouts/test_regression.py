import numpy as np
import pytest
from scipy import sparse

import tagtopics as tt
from tagtopics.readouts import regression
from tagtopics.readouts.looks import Looks


def examples_of(corpus):
    theta = np.random.default_rng(0).dirichlet([50, 50], len(corpus))
    return regression.Examples(corpus, theta, corpus.tag_counts().astype(np.float32))


def subjects(n_subjects, n_each, n_tags, seed=0):
    """Each subject has a few words and `n_tags` tags of its own, and `n_each` images. Every tag is right."""
    words = np.random.default_rng(0).dirichlet(np.full(300, 0.03), n_subjects)
    subject = np.arange(n_subjects * n_each) % n_subjects
    tags = [[f"{own}-{tag}" for tag in range(n_tags)] for own in subject]
    return tt.Corpus(np.random.default_rng(seed).multinomial(40, words[subject]), tags)


def test_left_out_scores_equal_a_fit_without_the_image_and_its_copies(themed):
    corpus = themed(14)[[0, 0, 0, *range(1, 14)]]
    fitted, left_out, groups = regression.regress(examples := examples_of(corpus))
    assert np.bincount(groups).tolist() == [3] + [1] * 13
    looks = Looks.of(corpus.counts, examples.theta)
    kernel = np.exp(fitted.cells[0].rate * (looks.likeness(looks) - 1))
    for image in 1, 5:
        rest = groups != groups[image]
        tags, ridge = examples.tags.toarray()[rest], regression.RIDGE * np.eye(rest.sum())
        direct = tags.mean(0) + kernel[image, rest] @ np.linalg.solve(
            kernel[rest][:, rest] + ridge, tags - tags.mean(0)
        )
        np.testing.assert_allclose(left_out.toarray()[image], direct.clip(0, 1), atol=1e-4)


def test_rare_tags_are_treated_as_the_commonest_are(tmp_path):
    """3,000 tags, of which an image keeps the scores of 512."""
    tt.CorrLDA(4, n_sweeps=4).fit(subjects(100, 6, 30)).save(path := tmp_path / "m.npz")
    model, unseen = tt.load(path), subjects(100, 1, 30, seed=1)
    assert path.stat().st_size < 4e6
    assert model.refine().empty
    found = model.annotate(unseen, top=30)
    assert (found.tag.str.split("-").str[0] == found.image).mean() > 0.98
    assert found.probability.median() > 0.8
    index = model.index(unseen.replace(tags=None))
    firsts = [model.search(tags=f"{subject}-29", within=index, top=1).image[0] for subject in range(100)]
    assert firsts == unseen.names
    lacking = model.refine(unseen.replace(tags=[own[:-1] for own in unseen.tags]))
    assert lacking.tag.tolist() == [own[-1] for own in unseen.tags]


def test_answers_do_not_depend_on_whether_weights_are_stored(themed, monkeypatch):
    examples, unseen = examples_of(themed()), examples_of(themed(9, seed=1))
    stored = regression.regress(examples)[0]
    monkeypatch.setattr(regression, "MAX_WEIGHTED_TAGS", 0)
    worked_out = regression.regress(examples)[0]
    assert worked_out.cells[0].weights is None
    first, second = (own.predict(examples, unseen).toarray() for own in (stored, worked_out))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_thinning_keeps_the_given_the_likeliest_and_the_unusually_likely():
    fitted = regression.Regression([], np.array([0.5, 0.4, 0.3, 0.001, 0.1]), n_kept=2)
    kept = fitted.thinned(np.array([[0.6, 0.5, 0.4, 0.1, 0.01]]), sparse.csr_array([[0, 0, 0, 0, 1]]))
    assert kept.indices.tolist() == [0, 3, 4]


def test_a_large_collection_is_learned_from_whole(monkeypatch):
    """Each subject has two images, so a sample of a quarter would miss over half of them."""
    monkeypatch.setattr(regression, "MAX_IMAGES", 50)
    examples, unseen = examples_of(subjects(100, 2, 1)), examples_of(subjects(100, 1, 1, seed=1))
    fitted, left_out, _ = regression.regress(examples)
    assert {len(cell.images) for cell in fitted.cells} == {50}
    assert len(np.unique([cell.images for cell in fitted.cells])) == 200
    for scores, own in (fitted.predict(examples, unseen), unseen), (left_out, examples):
        assert (scores.argmax(1) == own.tags.argmax(1)).mean() > 0.85


def test_one_image_is_scored_as_in_a_batch_without_a_dense_table_of_its_cell(monkeypatch):
    monkeypatch.setattr(regression, "MAX_IMAGES", 50)
    examples, corpus = examples_of(subjects(100, 2, 1)), subjects(100, 1, 1, seed=1)
    fitted, unseen = regression.regress(examples)[0], examples_of(corpus)
    together = fitted.predict(examples, unseen).toarray()
    monkeypatch.delattr(regression._Predictor, "anchors")
    for row in range(0, 100, 9):
        alone = regression.Examples(corpus[[row]], unseen.theta[[row]], unseen.tags[[row]])
        np.testing.assert_allclose(fitted.predict(examples, alone).toarray()[0], together[row], atol=1e-5)


@pytest.mark.parametrize("counts", [[[0, 0], [2, 1]], [[1, 2], [0, 0]]])
def test_one_tagged_image_is_enough(counts):
    model = tt.CorrLDA(2, n_sweeps=4).fit(tt.Corpus(counts, [["a"], []]))
    assert model.annotate([[1, 1]]).probability.between(0, 1).all()
    assert "doubt" not in model.refine().action.tolist()
