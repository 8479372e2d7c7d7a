"""With a tiny network of random weights in a folder, so nothing is downloaded."""

import numpy as np
import pytest

import tagtopics as tt
from tagtopics.features import descriptors, network, photos
from tagtopics.report.regions import regions


def save_network(folder, seed):
    torch, transformers = (
        pytest.importorskip(name, reason="needs the dinov2 extra") for name in ("torch", "transformers")
    )
    torch.manual_seed(seed)
    config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, patch_size=14)
    transformers.Dinov2Model(config).save_pretrained(folder)
    transformers.BitImageProcessorPil().save_pretrained(folder)
    network._load.cache_clear()
    return f"dinov2:{folder}"


def test_without_the_extra_it_says_what_to_install(scenes, monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    with pytest.raises(tt.InputError, match=r"pip install '\.\[dinov2\]'"):
        tt.read(scenes / "photos.csv", "dinov2")


def test_words_from_a_local_network(scenes, tmp_path):
    features = save_network(tmp_path / "net", seed=0)
    tt.CTMB(3, n_sweeps=5).fit(corpus := tt.read(scenes / "photos.csv", features, 200)).save(tmp_path / "m.npz")
    model, photo = tt.load(tmp_path / "m.npz"), scenes / "photos/003.jpg"
    assert (tt.read(photo, features, like=model).counts != corpus.counts[[3]]).nnz == 0
    found = regions(model, photo)
    assert len(found.places) == 14 * 18
    assert (found.places.max(0) < found.pixels.shape[1::-1]).all()

    save_network(tmp_path / "net", seed=1)
    with pytest.raises(tt.InputError, match="not those that these visual words were made with"):
        tt.read(photo, like=model)
    with pytest.raises(tt.InputError, match="cannot be loaded"):
        tt.read(photo, f"dinov2:{scenes}")


def test_the_summary_words_give_back_the_photos_vector(scenes, tmp_path):
    settings, photo = descriptors.settings_for(save_network(tmp_path, seed=0)), scenes / "photos/003.jpg"
    positive, negative = np.bincount(descriptors.describe(photo, settings)[1][:, 0].astype(int), minlength=64).reshape(
        2, -1
    )
    decoded = np.sqrt(positive) - np.sqrt(negative)
    whole = network.network(settings["model"]).tokens(photos.load(photo, settings["max_pixels"]), 256)[0]
    assert decoded @ whole / np.linalg.norm(decoded) / np.linalg.norm(whole) > 0.99


@pytest.mark.parametrize("shape", [(1, 1), (2, 30_000), (300, 7)])
def test_any_shape_gives_a_bounded_number_of_patches(tmp_path, shape):
    model = save_network(tmp_path, seed=0).removeprefix("dinov2:")
    rows, columns, _ = network.network(model).tokens(np.zeros((*shape, 3), np.uint8), 256)[1].shape
    assert 128 <= rows * columns <= 384
