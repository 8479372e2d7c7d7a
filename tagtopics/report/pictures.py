"""The photos' pictures on the page: a thumbnail of each, and for some a map of its topics and of each tag."""

import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..archive import Content
from ..errors import InputError
from ..estimators.annotating import Annotates
from ..features import photos
from ..features.placed import PlacedWords
from ..parallel import in_threads
from ..progress import track
from ..readouts.index import best
from ..readouts.looks import blocks
from .contents import Contents
from .packing import as_text, sketched
from .regions import Topical, regions

ALL_PIXELS = 165_000_000  # shared among the thumbnails, which bounds the file's size
MAX_PIXELS = 120_000  # in one of them
QUALITY = 70
MAX_BYTES_A_PIXEL = 0.4  # in a file that serves as its own thumbnail
BATCH = 32  # photos that a thread takes at a time

JFIF_START, JPEG_END = b"\xff\xd8\xff\xe0", b"\xff\xd9"
EXTRAS = re.compile(rb"\xff[\xe0-\xef\xfe\xd9]")  # the markers of metadata, of a comment, and of an early end

ACROSS = 16  # cells along a map's longer side
MAX_MAPPED_TAGS = 24  # for one photo
CLEAR_SHARE = 0.12  # of a photo is shown quite clearly for each tag
EM_STEPS = 10


def _as_it_is(path: Path, max_pixels: int) -> bytes | None:
    """The file itself, if it is a whole JPEG that is as small as a thumbnail, and holds nothing but its pixels."""
    with suppress(OSError):
        if path.stat().st_size <= MAX_BYTES_A_PIXEL * max_pixels:
            data = path.read_bytes()
            if data.startswith(JFIF_START) and data.endswith(JPEG_END) and not EXTRAS.search(data, 4, len(data) - 2):
                return data
    return None


def thumbnail(path: Path | None, max_pixels: int) -> str:
    """A JPEG with no metadata, in base64; empty if there is no photo, or it cannot be read."""
    if path is None:
        return ""
    if data := _as_it_is(path, max_pixels):
        return as_text(data)
    try:
        pixels = photos.load(path, max_pixels)
    except InputError:
        return ""
    Image.fromarray(pixels).save(file := io.BytesIO(), "jpeg", quality=QUALITY)
    return as_text(file.getvalue())


def thumbnails(contents: Contents) -> list[str]:
    """One for each photo. The more photos there are, the smaller each is."""
    corpus = contents.corpus
    max_pixels, batches = min(ALL_PIXELS // len(corpus), MAX_PIXELS), blocks(len(corpus), BATCH)

    def draw(batch: slice) -> list[str]:
        return [thumbnail(corpus.path(photo), max_pixels) for photo in range(batch.start, batch.stop)]

    drawn = in_threads(draw, batches, contents.model.n_jobs)
    return [picture for batch in track(drawn, "Drawing photos", len(batches)) for picture in batch]


def to_map(contents: Contents, readable: NDArray, most: int) -> list[int]:
    """At most so many of the readable photos: in turn, typical ones of the topics and those to be reviewed first."""
    mixtures = contents.mixtures
    largest_first = np.argsort(-mixtures.sum(0), kind="stable")
    n_each = -(-most // len(largest_first))
    typical = np.array([best(np.where(readable, mixtures[:, topic], -1), n_each) for topic in largest_first]).T.ravel()
    urgency = contents.verdicts.max(1).toarray() if contents.tags else np.zeros(len(readable))
    urgent = np.argsort(-urgency, kind="stable")
    turns = np.concatenate([np.arange(len(typical)) / 2, np.arange(len(urgent))])  # the topics get two turns in three
    queue = np.concatenate([typical, urgent])[np.argsort(turns, kind="stable")]
    is_readable = readable[queue]
    return list(dict.fromkeys(queue[is_readable].tolist()))[:most]


class _Mapper:
    """Maps a model's own photos. Their topics are known, so no sampler runs."""

    def __init__(self, model: Topical, contents: Contents) -> None:
        self.model, self.contents, self.sources = model, contents, model.sources
        self.tag_maps = model.tag_maps if isinstance(model, Annotates) and contents.learned_tags else None

    def _mixture(self, placed: PlacedWords, theta: NDArray) -> NDArray:
        """Theta, beside the background's share if there is one. A fit does not keep that, so EM finds it again."""
        if len(self.sources) == len(theta):
            return theta
        by_topics, by_background, share = (theta @ self.sources[:-1])[placed.words], self.sources[-1, placed.words], 0.5
        for _ in range(EM_STEPS):
            share = np.mean(share * by_background / (share * by_background + (1 - share) * by_topics))
        return np.append((1 - share) * theta, share)

    def _tags(self, placed: PlacedWords, photo: int) -> dict[int, str]:
        """For the likely tags and the photo's own: how clearly to show each cell, even if the tag is faint."""
        if self.tag_maps is None:
            return {}
        contents, row = self.contents, self.contents.rows[photo]
        given = contents.given[[photo]].indices
        likely = np.setdiff1d(contents.verdicts[[photo]].indices, given)
        tags = np.append(likely, given[given < len(contents.learned_tags)])[:MAX_MAPPED_TAGS].tolist()
        if not tags:
            return {}
        scores = self.model.index().tag_scores(slice(row, row + 1), "best")[0]
        found = np.array([own.ravel() for own in self.tag_maps.coarse(placed, scores, tags, ACROSS)])
        clearness = found / np.quantile(found, 1 - CLEAR_SHARE, axis=1, keepdims=True).clip(1e-30)
        return dict(zip(tags, sketched(clearness, 1), strict=True))

    def __call__(self, photo: int) -> Content | None:
        path, theta = self.contents.corpus.path(photo), self.model.theta_[self.contents.rows[photo]]
        assert path is not None
        try:
            placed = PlacedWords.read(path, self.model.codebook)
        except InputError:
            return None
        if not len(placed.words):  # the file has changed since training
            return None
        cells = regions(self.model, placed, self._mixture(placed, theta)).cells(ACROSS)
        return {"topics": np.where(cells.any(-1), cells.argmax(-1), -1).tolist(), "tags": self._tags(placed, photo)}


def maps(model: Topical, contents: Contents, chosen: list[int]) -> dict[int, Content]:
    """For each of these photos: each cell's topic, or -1 where it has no word; and a sketch of each tag's map."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        drawn = in_threads(_Mapper(model, contents), chosen, model.n_jobs)
        pairs = zip(track(drawn, "Mapping photos", len(chosen)), chosen, strict=True)
        return {photo: found for found, photo in pairs if found}
