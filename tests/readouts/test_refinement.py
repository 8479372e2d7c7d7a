import numpy as np
import pytest
from PIL import Image

import tagtopics as tt
from tagtopics.readouts.calibration import Calibration, Pairs, sigmoid
from tagtopics.readouts.clues import WITH_TAGS

N_THEMES = 6


def varied(n_images, seed=0):
    """Like photos: an image has words of its own, beside those of its theme."""
    rng, theme = np.random.default_rng(seed), np.arange(n_images) % N_THEMES
    themes = np.random.default_rng(0).dirichlet(np.full(400, 0.1), N_THEMES)
    counts = rng.multinomial(300, (themes[theme] + rng.dirichlet(np.full(400, 0.1), n_images)) / 2)
    return counts, [[f"Theme {own}", f"Also {own}"] for own in theme]


def planted(tags, n_wrong):
    """The first images are also given the next theme's tag."""
    wrong = {(str(i), f"Theme {(i + 1) % N_THEMES}") for i in range(n_wrong)}
    return [own + [f"Theme {(i + 1) % N_THEMES}"] * (i < n_wrong) for i, own in enumerate(tags)], wrong


def listed(table, action):
    return set(table[table.action == action][["image", "tag"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(("n_copies", "changed_share"), [(1, 0), (4, 0), (1, 0.15), (3, 0.15)])
def test_copies_do_not_vouch_for_a_wrong_tag(n_copies, changed_share):
    (counts, tags), rng = varied(120), np.random.default_rng(1)
    tags, wrong = planted(tags, 6)
    kept = rng.binomial(np.tile(counts[:6], (n_copies + 1, 1)), 1 - changed_share)
    copies = kept + rng.multinomial(300 - kept.sum(1), np.full(400, 1 / 400))
    corpus = tt.Corpus(np.vstack([counts, copies[6:]]), tags + tags[:6] * n_copies)
    model = tt.CorrLDA(N_THEMES, n_sweeps=20).fit(corpus)
    doubts = listed(model.refine(), "doubt")
    assert doubts >= wrong
    assert len(doubts) == 6 * (n_copies + 1)
    assert listed(model.refine(tt.Corpus(copies[:6], tags[:6])), "doubt") == wrong  # copies that it has not seen


def test_resized_and_re_encoded_photos_are_copies(scenes, tmp_path):
    from tagtopics.readouts.copies import copied_rows

    corpus = tt.read(scenes / "photos.csv", n_words=600)
    for i in range(4):
        photo = Image.open(corpus.path(i))
        photo.save(tmp_path / f"{i}-a.jpg", quality=70)
        photo.resize((photo.width * 9 // 8, photo.height * 9 // 8)).save(tmp_path / f"{i}-b.png")
    assert copied_rows(corpus[:30], tt.read(tmp_path, like=corpus)).tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert (copied_rows(corpus[:30], corpus[30:]) >= 0).sum() <= 1


@pytest.mark.parametrize("n_wrong", [0, 60])
def test_the_rate_of_mistakes_is_estimated(n_wrong):
    counts, tags = varied(300)
    false = np.random.default_rng(0).integers(1, N_THEMES, 300)
    tags = [own[:2] + [f"Theme {(i + false[i]) % N_THEMES}"] * (i < n_wrong) for i, own in enumerate(tags)]
    wrong = {(str(i), own[2]) for i, own in enumerate(tags[:n_wrong])}
    model = tt.CorrLDA(N_THEMES, n_sweeps=20).fit(tt.Corpus(counts, tags))
    table = model.refine(doubt=0.5)
    assert len(listed(table, "doubt") ^ wrong) <= n_wrong / 10
    assert model.collection.calibration(WITH_TAGS).rates.sum() == pytest.approx(n_wrong / 300, abs=0.06)


def test_annotations_are_right_as_often_as_their_probability_says():
    """Each true tag is given with a chance of 0.6, so of the top two 0.6 are right, and of the others none."""
    rng = np.random.default_rng(0)
    (counts, tags), (unseen, truth) = varied(600), varied(60, seed=1)
    tags = [["photo", *(tag for tag in own if rng.random() < 0.6)] for own in tags]
    model = tt.CorrLDA(N_THEMES, n_sweeps=20).fit(tt.Corpus(counts, tags))
    found = model.annotate(unseen, top=6).query("tag != 'photo'")
    fits = np.array([tag in truth[int(image)] for image, tag in zip(found.image, found.tag, strict=True)])
    assert found.probability[fits].mean() == pytest.approx(0.6, abs=0.05)
    assert found.probability[~fits].mean() < 0.03
    assert set(model.annotate(unseen, threshold=0.9).tag) == {"photo"}
    assert model.annotate(unseen, threshold=1).empty


def test_suggestions_keep_the_spelling_of_the_images_own_tags():
    counts, tags = varied(60)
    model = tt.CorrLDA(N_THEMES, n_sweeps=20).fit(tt.Corpus(counts, tags))
    unseen = tt.Corpus(varied(2, seed=1)[0], [["theme 0", "ALSO 0", "THEME 3"], ["theme 1"]])
    table = model.refine(unseen)
    table = table[(table.image == "1") | (table.action == "doubt")]
    assert (listed(table, "doubt"), listed(table, "add")) == ({("0", "THEME 3")}, {("1", "Also 1")})


@pytest.mark.parametrize(("explained", "least", "most"), [(3.0, 0.35, 0.45), (0.15, 0, 0.05)])
def test_a_floor_counts_as_mistakes_only_if_most_tags_are_explained(explained, least, most):
    """Each image gets 0.4 of its 20 tags at random. On Flickr those are most of its tags, and they are right."""
    rng, n_pairs = np.random.default_rng(0), 5000 * 20
    fits = rng.random(n_pairs) < explained / 20
    odds = rng.normal(np.where(fits, 6, -9), 2)
    given = (rng.random(n_pairs) < sigmoid(odds)) | (rng.random(n_pairs) < 0.4 / 20)
    pairs = Pairs(np.column_stack([odds, np.ones(n_pairs)]), np.full((n_pairs, 2), 1 / 20))
    assert least <= Calibration.fit(pairs, given, np.ones(n_pairs)).rates.sum() <= most
