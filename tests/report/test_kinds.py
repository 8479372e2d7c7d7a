"""The page for each kind of model and of collection."""

import base64
import io
import logging
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tagtopics as tt
from tagtopics.estimators.loading import MODELS
from tagtopics.experiments.scenes import draw
from tagtopics.report import page, pictures, write_report

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger("tagtopics"), "warning", lambda text, *parts: said.append(text % parts))
    return said


def visit_everything(reader):
    """Each tab, and the first topic, category and photo that it leads to. Returns the tabs."""
    tabs, seen = reader.each("header nav a", "own.hash"), set()
    queue = list(tabs)
    for address in queue:
        reader.go(address)
        assert not re.search(r"Not found|undefined|NaN|false|null|\[object", reader.text()), address
        for onward in reader.each("main a", "own.hash"):
            if (view := re.split("[/?]", onward)[0]) not in seen and onward not in tabs:
                seen.add(view)
                queue.append(onward)
    return [tab[1:] for tab in tabs]


@pytest.mark.parametrize(
    ("name", "has", "lacks"),
    [
        ("v1-ctmb", "review", "categories"),
        ("v1-lda", "topics", "review"),
        ("v1-rtm", "topics", "review"),
        ("v1-ssrtm", "categories", "topics"),
    ],
)
def test_saved_models(reader, name, has, lacks):
    reader.open(tt.load(FIXTURES / f"{name}.npz"))
    tabs = visit_everything(reader)
    assert has in tabs
    assert lacks not in tabs


@pytest.mark.long
@pytest.mark.parametrize("kind", [*MODELS.values(), tt.TopicModel])
def test_every_kind_with_an_empty_image(reader, themed, kind):
    corpus = themed()
    counts = corpus.counts * (np.arange(60) > 0)[:, None]
    reader.open(kind(3, n_sweeps=8).fit(corpus.replace(counts=counts, labels=[None] * 9 + corpus.labels[9:])))
    assert {"topics", "photos", "tags", "training"} <= set(visit_everything(reader))
    reader.go("photo/0")
    assert "nothing to go by" in reader.text()


@pytest.mark.long
def test_topics_of_bare_counts_are_named_by_their_words(reader):
    corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]], words=["river", "boat", "loan", "money"])
    reader.open(tt.LDA(2, n_sweeps=20).fit(corpus), "topics")
    assert sorted(reader.each(".card h2")) == ["money, loan", "river, boat"]
    assert visit_everything(reader) == ["overview", "topics", "photos", "training"]
    assert not reader.find("#query").is_displayed()


def test_recognition_gives_its_reasons_and_marks_given_labels(reader, themed):
    corpus = themed()
    model = tt.SSRTM(3, omega=3, n_sweeps=20).fit(corpus.replace(labels=[None, *corpus.labels[1:]]))
    reader.open(model, "categories")
    assert reader.each(".card .given", "own.parentNode.textContent") == [
        f"Given {n} labelled photos" for n in (20, 19, 20)
    ]
    assert reader.each(".card .badge:not(.given)", "own.nextSibling.data") == [
        f" {n} at 50% or more" for n in (0, 1, 0)
    ]

    reader.follow("coast")
    ends = model.links_[(model.links_[:, 2] > 0) & (model.links_[:, :2] == 0).any(1), :2].sum(1)
    assert reader.each(".caption p") == [
        f"{min(int(100 * model.transduction_[0, 1]), 99)}% likely",
        f"{(ends % 3 == 0).sum()} of its {len(ends)} labelled neighbours are in it. Shared tags: boat, sea.",
    ]
    reader.click(".card a")
    assert sorted(reader.photos("section:nth-of-type(2)")) == sorted(ends)
    reader.back()
    reader.follow("Given")
    assert reader.photos() == list(range(3, 60, 3))
    assert "%" not in reader.text()


@pytest.mark.long
def test_past_the_limit_the_page_is_a_sample_and_says_so(reader, monkeypatch, warnings):
    monkeypatch.setattr(page, "MAX_PHOTOS", 7)
    for name in "v1-ssrtm", "v1-ctmb":
        warnings.clear()
        reader.open(model := tt.load(FIXTURES / f"{name}.npz"))
        for text in warnings[0], reader.text():
            assert f"even sample of the model's {len(model.corpus)}" in text
        visit_everything(reader)
        reader.go("photos")
        names = reader.each(".name")
        assert (len(names), names[0], names[-1]) == (7, model.corpus.names[0], model.corpus.names[-1])


# Photos


@pytest.fixture(scope="module")
def drawn(scenes):
    return tt.CTMB(8, n_sweeps=60).fit(tt.read(scenes / "photos.csv", n_words=90))


def test_photos_that_cannot_be_found_are_reported(reader, drawn, tmp_path, monkeypatch, warnings):
    monkeypatch.setattr(drawn.corpus, "folders", [tmp_path / "gone"] * 4 + drawn.corpus.folders[4:])
    reader.open(drawn)
    for text in warnings[0], reader.text():
        assert "4 of the 40 photos could not be found" in text
        assert "tagtopics add" in text
    assert str(tmp_path) not in (tmp_path / "report.html").read_text("utf-8")
    visit_everything(reader)
    reader.go("photos")
    assert reader.each(".card", "own.querySelector('img')?.naturalWidth ?? 0") == [0] * 4 + [160] * 36


def test_the_legend_explains_every_colour_of_the_map(reader, drawn):
    reader.open(drawn)
    n_colours = []
    for photo in range(6):
        reader.go(f"photo/{photo}")
        (pixels,) = reader.each(
            ".topical canvas", "[...own.getContext('2d').getImageData(0, 0, own.width, own.height).data]"
        )
        colours = {f"rgb({red}, {green}, {blue})" for red, green, blue, _ in np.reshape(pixels, (-1, 4))}
        assert sorted(colours) == sorted(reader.each(".swatch", "own.style.backgroundColor"))
        n_colours.append(len(colours))
    assert np.median(n_colours) > 1
    reader.click(".legend a")
    assert reader.each(".patch img", "own.naturalWidth")[:3] == [160] * 3


@pytest.mark.long
def test_each_tags_region_is_where_segment_finds_it(reader, tmp_path):
    rng, rows = np.random.default_rng(0), ["image,tags"]
    for number, layers in enumerate([["water", "water", "grass"]] + [["water"], ["grass"]] * 4):
        draw(rng, layers).save(tmp_path / f"{number}.jpg")
        rows.append(f"{number}.jpg,{layers[0]}")
    (tmp_path / "photos.csv").write_text("\n".join(rows))
    reader.open(model := tt.CTMB(2, n_sweeps=40).fit(tt.read(tmp_path / "photos.csv", n_words=30)), "photo/0")
    veils = dict(reader.each(".region canvas", "[own.closest('.card').dataset.tag, own.toDataURL()]"))
    assert sorted(veils) == ["grass", "water"]
    for tag, source in veils.items():
        veil = Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).getchannel("A").resize((160, 120))
        found = model.segment(tmp_path / "0.jpg", tag).values[0]
        assert np.corrcoef(np.ravel(veil), found.ravel())[0, 1] < -0.9


def test_a_photo_without_maps_says_how_to_get_them(reader, drawn, tmp_path):
    write_report(drawn, path := tmp_path / "few.html", n_maps=9)
    reader.open(path)
    mapped = set(reader.run("return Object.keys(maps()).map(Number)"))
    assert len(mapped) == 9
    assert drawn.theta_[:, drawn.theta_.sum(0).argmax()].argmax() in mapped
    reader.go(f"photo/{min(set(range(40)) - mapped)}")
    assert "--maps all" in reader.text()
    assert (page.is_report(path), page.is_report(tmp_path)) == (True, False)


def test_thumbnails_are_upright_small_and_without_metadata(tmp_path):
    photo, exif = Image.linear_gradient("L").resize((120, 80)), Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "at home"
    photo.save(tmp_path / "turned.jpg", exif=exif)
    photo.save(tmp_path / "remark.jpg", comment="at home")
    photo.save(tmp_path / "bare.jpg")
    bare = (tmp_path / "bare.jpg").read_bytes()
    (tmp_path / "trailer.jpg").write_bytes(bare + b"at home\xff\xd9")
    (tmp_path / "cut.jpg").write_bytes(bare[:500])

    def made(name, max_pixels=20_000):
        return base64.b64decode(pictures.thumbnail(tmp_path / f"{name}.jpg", max_pixels))

    assert (made("bare"), made("cut")) == (bare, b"")
    assert Image.open(io.BytesIO(made("bare", 600))).size == (30, 20)
    assert Image.open(io.BytesIO(made("turned"))).size == (80, 120)
    assert [b"at home" in made(name) for name in ("turned", "remark", "trailer")] == [False] * 3
