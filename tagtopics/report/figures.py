"""Each function returns a matplotlib figure. Those that show photos read them from where they were in training."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ..archive import PathLike
from ..corpus import Corpus
from ..errors import InputError
from ..estimators.annotating import Annotates
from ..estimators.base import Estimator
from ..features import photos
from ..figure import Figure
from .regions import Topical, regions

if TYPE_CHECKING:
    from pandas import DataFrame

SHOWN_PIXELS = 1 << 18
ALL_MAPS_CELLS = 1 << 26  # with many tags, their maps are made smaller
PATCH = 32  # pixels


def _panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, NDArray]:
    figure = Figure((columns * width, rows * height), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    return figure, panels


def _label(model: Topical, topic: int) -> str:
    return ", ".join(model.collection.tags.top(topic, 2)) or f"topic {topic}"


def _over(axes: Axes, pixels: NDArray, layer: NDArray) -> None:
    axes.imshow(pixels)
    axes.imshow(layer, extent=(-0.5, pixels.shape[1] - 0.5, pixels.shape[0] - 0.5, -0.5), interpolation="bilinear")


def _legend(figure: Figure, colours: NDArray, names: Iterable[str]) -> None:
    handles = [Patch(color=colour) for colour in colours]
    for text in figure.legend(handles, names, loc="outside right center", frameon=False).get_texts():
        text.set_parse_math(False)


def _path(corpus: Corpus, image: int) -> Path:
    if (path := corpus.path(image)) is None:
        raise InputError(f"{corpus.names[image]!r} came as counts, so there is no photo to show.")
    return path


def word_topics(model: Topical, photo: PathLike) -> Figure:
    """A photo, and its words coloured by topic with the background grey, as in CTMB's Fig. 1."""
    found, n_topics = regions(model, Path(photo)), len(model.components_)
    topic = found.sources.argmax(1)
    sizes = np.bincount(topic, minlength=n_topics)[:n_topics]
    largest = [t for t in np.argsort(-sizes)[:7].tolist() if sizes[t]]
    colours = np.tile([1.0, 1.0, 1.0, 1.0], (n_topics + 1, 1))
    colours[largest], colours[-1] = colormaps["tab10"](np.arange(len(largest))), (0.5, 0.5, 0.5, 1)
    figure, ((plain, marked),) = _panels(1, 2, 4.6, 3)
    plain.imshow(found.photo.pixels)
    marked.imshow(found.photo.pixels, alpha=0.45)
    marked.scatter(*found.photo.places.T, c=colours[topic], s=14, linewidths=0)
    names = [_label(model, t) for t in largest] + ["background"] * int((topic == n_topics).any())
    _legend(figure, colours[[*largest, n_topics][: len(names)]], names)
    return figure


def tag_regions(model: Annotates, photo: PathLike, top: int = 3, tags: str | Sequence[str] | None = None) -> Figure:
    """A photo once for each tag, lit where `segment` finds it. By default the tags are the `top` of `annotate`."""
    if tags is None:
        tags = model.annotate(model.tag_maps.read(Path(photo)).corpus, top).tag.tolist()
    maps, pixels = model.segment(photo, tags, SHOWN_PIXELS), photos.load(Path(photo), SHOWN_PIXELS)
    if not len(maps):
        raise InputError("Name at least one tag to show.")
    columns = min(len(maps), 4)
    figure, panels = _panels(-(-len(maps) // columns), columns, 3, 2.6)
    for axes, tag, chances in zip(panels.flat, maps.tag.values, maps.values, strict=False):
        shade = np.zeros((*chances.shape, 4))
        shade[..., 3] = 0.85 * (1 - np.sqrt(chances))  # the root lets a faint region be seen
        _over(axes, pixels, shade)
        axes.set_title(f"{tag} (at most {chances.max():.0%})", parse_math=False)
    return figure


def tag_map(model: Annotates, photo: PathLike, tags: str | Sequence[str] | None = None) -> Figure:
    """A photo beside each pixel's likeliest tag, of `tags` or else of all, as in CTMB's Fig. 1.

    Tags that get under a hundredth of the photo, or are not among the ten that get most, are left uncoloured.
    """
    n_maps = max(len(model.tags_), 1) if tags is None else 1
    maps = model.segment(photo, tags, min(SHOWN_PIXELS, ALL_MAPS_CELLS // n_maps))
    if not len(maps):
        raise InputError("Name at least one tag to show.")
    pixels, likeliest = photos.load(Path(photo), SHOWN_PIXELS), maps.values.argmax(0)
    areas = np.bincount(likeliest.ravel(), minlength=len(maps)) / likeliest.size
    shown = [tag for tag in np.argsort(-areas)[:10] if areas[tag] >= 0.01]
    colours = np.zeros((len(maps), 4))
    colours[shown] = colormaps["tab10"](np.arange(len(shown)), alpha=0.6)
    figure, ((plain, marked),) = _panels(1, 2, 4.6, 3)
    plain.imshow(pixels)
    _over(marked, np.broadcast_to(pixels.mean(-1, keepdims=True) / 255, pixels.shape), colours[likeliest])
    _legend(figure, colours[shown], maps.tag.values[shown])
    return figure


def topics(model: Topical, n_topics: int = 10, n_patches: int = 8) -> Figure:
    """The largest topics, each as its top tags and a typical patch from the photos that have most of it."""
    chosen = np.argsort(-model.theta_.sum(0))[:n_topics]
    figure, panels = _panels(len(chosen), n_patches + 1, 0.8, 0.8)
    for topic, (heading, *row) in zip(chosen, panels, strict=True):
        heading.text(
            0,
            0.5,
            "\n".join(model.collection.tags.top(topic)) or f"topic {topic}",
            va="center",
            size=8,
            parse_math=False,
        )
        for axes, image in zip(row, np.argsort(-model.theta_[:, topic]), strict=False):
            found = regions(model, _path(model.corpus, image))
            cells = found.cells(6)[..., topic]
            middle = (
                (np.array(np.unravel_index(cells.argmax(), cells.shape)) + 0.5)
                / cells.shape
                * found.photo.pixels.shape[:2]
            )
            top, left = (middle - PATCH / 2).clip(0).astype(int)
            axes.imshow(found.photo.pixels[top : top + PATCH, left : left + PATCH])
    return figure


def contact_sheet(collection: Estimator | Corpus, results: "DataFrame", columns: int = 5) -> Figure:
    """The photos that `search` found, as in CTMB's Fig. 5. `collection` is the model, or the corpus searched."""
    corpus = collection if isinstance(collection, Corpus) else collection.corpus
    figure, panels = _panels(-(-len(results) // columns), columns, 2, 1.8)
    for axes, name, score in zip(panels.flat, results["image"], results["score"], strict=False):
        axes.imshow(photos.load(_path(corpus, corpus.names.index(name)), 1 << 16))
        axes.set_title(f"{name[-24:]}\n{score:.3g}", size=8, parse_math=False)
    return figure


def convergence(model: Topical) -> Figure:
    """The collapsed log joint and Eq. 11 during the fit, as in CTMB's Fig. 4a."""
    figure = Figure((8, 2.8), layout="constrained")
    series = {"log joint per word": model.log_joint_, "Eq. 11 per word": model.log_likelihood_}
    for axes, (name, values) in zip(figure.subplots(1, 2), series.items(), strict=True):
        axes.plot(model.sweeps_, values, ".-")
        axes.set(xlabel="sweep", ylabel=name)
    return figure
