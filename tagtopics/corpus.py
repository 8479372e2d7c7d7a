"""The one data type: visual word counts, tags, labels and links."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import archive
from .codebook import Codebook
from .errors import InputError
from .paths import locate, relative

MAX_TOKENS = 2_000_000_000  # counts are 32-bit
MAX_IMAGE_TOKENS = 1_000_000
MAX_WORDS = 10_000_000


def _visible(text: str) -> str:
    """Without the padding and invisible marks that exports leave."""
    return re.sub("[\\x00\\u200b\\ufeff]", "", text).strip()


@lru_cache(1 << 16)
def fold(text: str) -> str:
    """The form in which tags and category names are compared."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", _visible(text)).casefold()).split())


def _counts(counts: Any) -> sparse.csr_array:
    try:
        counts = counts if sparse.issparse(counts) else np.asarray(counts)
        if counts.dtype.kind == "O":
            counts = counts.astype(float)
    except ValueError as error:
        raise InputError(f"counts must be a table of numbers, images x visual words: {error}") from error
    # Some of these messages have the words that scikit-learn's estimator checks look for.
    if counts.dtype.kind not in "biuf":
        kind = "Complex data" if counts.dtype.kind == "c" else f"The type {counts.dtype}"
        raise InputError(f"{kind} not supported: counts must be a 2-D table of numbers.")
    if counts.ndim != 2:
        raise InputError(f"counts must be 2-D, not {counts.ndim}-D. Reshape your data to images x visual words.")
    if not counts.shape[1]:
        raise InputError(f"counts has 0 feature(s) (shape={counts.shape}) while a minimum of 1 is required.")
    if not counts.shape[0] or counts.shape[1] > MAX_WORDS:
        raise InputError(
            f"counts needs an image and from 1 to {MAX_WORDS:,} visual words; its shape is {counts.shape}."
        )
    table = sparse.csr_array(counts.astype(np.float32) if counts.dtype == np.float16 else counts)
    try:
        table.check_format()
    except ValueError as error:
        raise InputError(f"counts is not a valid sparse matrix: {error}") from error
    values = table.data
    faults = {
        "is negative. Negative values in data cannot be counts": values < 0,
        f"is past the limit of {MAX_IMAGE_TOKENS:,}": values > np.int64(MAX_IMAGE_TOKENS),
    }
    if values.dtype.kind == "f":
        faults = {
            "is not finite, but NaN or inf": ~np.isfinite(values),
            **faults,
            "is not a whole number": values != np.rint(values),
        }
    for fault, where in faults.items():
        if where.any():
            at = where.argmax()
            image = np.searchsorted(table.indptr, at, "right") - 1
            raise InputError(f"The count {values[at]} of word {table.indices[at]} in image {image} {fault}.")
    if values.sum(dtype=np.int64) > MAX_TOKENS:
        raise InputError(f"The corpus has more than the limit of {MAX_TOKENS:,} visual words in all.")
    table = sparse.csr_array(tuple(a.astype(np.int32) for a in (values, table.indices, table.indptr)), table.shape)
    table.sum_duplicates()
    table.eliminate_zeros()
    if (lengths := table.sum(1)).max() > MAX_IMAGE_TOKENS:
        raise InputError(f"Image {lengths.argmax()} has more than the limit of {MAX_IMAGE_TOKENS:,} visual words.")
    return table


def _per_image(what: str, values: Iterable, n_images: int) -> list:
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list with one entry an image, not a {type(values).__name__}.")
    if len(values := list(values)) != n_images:
        raise InputError(f"{what} has {len(values)} entries, but counts has {n_images} images.")
    return values


def _strings(what: str, items: Any) -> list[str]:
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else None
    if listed is None or not all(isinstance(item, str) for item in listed):
        raise InputError(f"{what} must be a list of strings, such as ['sky', 'sea']; not {items!r}.")
    return [str(item) for item in listed if _visible(item)]


def _labels(labels: list) -> list[list[str] | None]:
    spelling: dict[str, str] = {}

    def distinct(image: int, names: Any) -> list[str]:
        names = _strings(f"The labels of image {image}", names)
        return list(dict.fromkeys(spelling.setdefault(fold(name), _visible(name)) for name in names))

    return [None if names is None else distinct(image, names) for image, names in enumerate(labels)]


def _links(links: Any, n_images: int) -> NDArray:
    """Each pair once, the smaller index first."""
    try:
        given = np.asarray(links if hasattr(links, "shape") else list(links), float)
        given = given.reshape(len(given), 3)
    except (TypeError, ValueError) as error:
        raise InputError("links must be (i, j, +1 or -1) triples.") from error
    pairs, signs = np.sort(given[:, :2], 1), given[:, 2]
    faults = {
        f"names an image outside 0 to {n_images - 1}": (
            (pairs < 0) | (pairs >= n_images) | (pairs != np.rint(pairs))
        ).any(1),
        "joins an image to itself": pairs[:, 0] == pairs[:, 1],
        "has a sign other than +1 or -1": np.abs(signs) != 1,
    }
    for fault, where in faults.items():
        if where.any():
            raise InputError(f"Link {where.argmax()}, ({', '.join(f'{x:g}' for x in given[where.argmax()])}), {fault}.")
    pair, positive = np.divmod(np.unique((pairs.astype(np.int64) @ [n_images, 1]) * 2 + (signs > 0)), 2)
    if len(twice := pair[1:][pair[1:] == pair[:-1]]):
        raise InputError(
            "Images {} and {} have both a positive and a negative link.".format(*divmod(twice[0], n_images))
        )
    return np.column_stack([*np.divmod(pair, n_images), 2 * positive - 1]).astype(np.int32)


class Corpus:
    """Images as bags of visual words, with whatever else is known of them.

    Args:
        counts: images x visual words; NumPy, SciPy sparse or pandas.
        tags: a list of strings for each image. They are trimmed and case-folded; repeats are kept.
        labels: a list of category names for each image; None is unlabelled, and [] in no category.
        links: (i, j, +1 or -1) triples. If None, a model that needs links derives them from the tags.
        names: what results call the images; by default their numbers.
        tag_vocabulary: every possible tag, in order; by default those in use, sorted.
        codebook, folders: what the visual words mean, and the folder that each name starts from. `read` sets them.

    >>> corpus = Corpus([[2, 0, 1], [0, 3, 0]], tags=[["Sky", "sea"], []])
    >>> corpus.tag_vocabulary
    ['sea', 'sky']
    """

    def __init__(
        self,
        counts: Any,
        tags: Iterable[Iterable[str] | None] | None = None,
        labels: Iterable[Iterable[str] | None] | None = None,
        links: Any = None,
        names: Iterable[Any] | None = None,
        tag_vocabulary: Iterable[str] | None = None,
        codebook: Codebook | None = None,
        folders: Iterable[Path | None] | None = None,
    ) -> None:
        self.counts = _counts(counts)
        n_images = len(self)
        self.tags = [
            [] if own is None else [fold(tag) for tag in _strings(f"The tags of image {image}", own)]
            for image, own in enumerate([None] * n_images if tags is None else _per_image("tags", tags, n_images))
        ]
        self.labels = _labels([None] * n_images if labels is None else _per_image("labels", labels, n_images))
        self.links = None if links is None else _links(links, n_images)
        self.names = list(map(str, range(n_images) if names is None else _per_image("names", names, n_images)))
        used = {tag for own in self.tags for tag in own}
        given = sorted(used) if tag_vocabulary is None else map(fold, _strings("tag_vocabulary", tag_vocabulary))
        self.tag_vocabulary = list(dict.fromkeys(given))
        if unknown := used.difference(self.tag_vocabulary):
            raise InputError(f"The tag {min(unknown)!r} is not in tag_vocabulary.")
        if codebook is not None and codebook.n_words != self.n_words:
            raise InputError(f"counts has {self.n_words} visual words, but the codebook has {codebook.n_words}.")
        self.codebook = codebook
        self.folders = [None] * n_images if folders is None else _per_image("folders", folders, n_images)

    def __len__(self) -> int:
        return self.counts.shape[0]

    @property
    def n_words(self) -> int:
        """V, the size of the visual vocabulary."""
        return self.counts.shape[1]

    @cached_property
    def lengths(self) -> NDArray:
        """The number of visual words in each image."""
        return self.counts.sum(1)

    @property
    def categories(self) -> list[str]:
        return sorted({name for names in self.labels for name in names or ()})

    def path(self, image: int) -> Path | None:
        """Where an image's photo was; None if it came as counts."""
        folder = self.folders[image]
        return folder and locate(self.names[image], folder)

    def tag_counts(self, vocabulary: Sequence[str] | None = None) -> sparse.csr_array:
        """Images x tags, leaving out tags that are not in `vocabulary`."""
        column = {tag: i for i, tag in enumerate(self.tag_vocabulary if vocabulary is None else vocabulary)}
        pairs = [(image, column[tag]) for image, own in enumerate(self.tags) for tag in own if tag in column]
        where = np.array(pairs, np.int32).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs), np.int32), tuple(where)), (len(self), len(column)))

    def label_signs(self, categories: Sequence[str]) -> NDArray:
        """Images x categories: +1 in the category, -1 not in it, 0 unlabelled."""
        signs = np.zeros((len(self), len(categories)), np.int8)
        for image, names in enumerate(self.labels):
            if names is not None:
                own = set(map(fold, names))
                signs[image] = [1 if fold(category) in own else -1 for category in categories]
        return signs

    def check_same_words(self, other: "Corpus", what: str = "The corpus") -> None:
        """Counts from another codebook would give answers that look fine and mean nothing."""
        advice = "Read the photos with like=model (`extract --like MODEL`)."
        if other.n_words != self.n_words:
            raise InputError(f"{what} has a vocabulary of {other.n_words} visual words, not {self.n_words}. {advice}")
        if self.codebook and other.codebook and self.codebook != other.codebook:
            raise InputError(f"{what} has another vocabulary: its visual words come from another codebook. {advice}")

    def replace(self, **changes: Any) -> "Corpus":
        """A copy with some of the constructor's arguments changed."""
        fields = ("counts", "tags", "labels", "links", "names", "codebook", "folders")
        vocabulary = None if "tags" in changes else self.tag_vocabulary
        kept: dict[str, Any] = {name: getattr(self, name) for name in fields} | {"tag_vocabulary": vocabulary}
        return Corpus(**kept | changes)

    def __getitem__(self, indices: Any) -> "Corpus":
        """Some of the images, by index, slice or mask, with the links among them."""
        chosen = np.atleast_1d(np.arange(len(self))[indices])
        links = self.links
        if links is not None:
            place = np.full(len(self), -1)
            place[chosen] = np.arange(len(chosen))
            links = np.column_stack([place[links[:, :2]], links[:, 2]])
            links = links[(links[:, :2] >= 0).all(1)]
        lists = {name: [getattr(self, name)[i] for i in chosen] for name in ("tags", "labels", "names", "folders")}
        return self.replace(counts=self.counts[chosen], links=links, tag_vocabulary=self.tag_vocabulary, **lists)

    def __repr__(self) -> str:
        return (
            f"<Corpus: {len(self):,} images, {self.lengths.sum():,} visual words of {self.n_words:,} kinds, "
            f"{len(self.tag_vocabulary):,} tags, {len(self.categories):,} categories>"
        )

    def content(self, path: archive.PathLike) -> dict[str, Any]:
        """The corpus as `archive` stores it at `path`."""
        home = Path(path).resolve().parent
        places = {folder: number for number, folder in enumerate(dict.fromkeys(self.folders))}
        folders = {
            "places": [folder and relative(folder, home) for folder in places],
            "images": archive.compact(np.array([places[folder] for folder in self.folders])),
        }
        arrays = [archive.compact(part) for part in (self.counts.data, self.counts.indices, self.counts.indptr)]
        codebook = self.codebook and {"settings": self.codebook.settings, "centres": self.codebook.centres}
        fields = {name: getattr(self, name) for name in ("tags", "labels", "links", "names", "tag_vocabulary")}
        return {"counts": arrays, "shape": self.counts.shape, "codebook": codebook, "folders": folders, **fields}

    @classmethod
    def from_content(cls, content: dict[str, Any], path: archive.PathLike) -> "Corpus":
        fields = dict(content)
        counts = sparse.csr_array(tuple(fields.pop("counts")), tuple(fields.pop("shape")))
        codebook, stored = fields.pop("codebook"), fields.pop("folders")
        places = [place and (Path(path).resolve().parent / place).resolve() for place in stored["places"]]
        folders = [places[number] for number in stored["images"].tolist()]
        return cls(counts, codebook=codebook and Codebook(**codebook), folders=folders, **fields)

    def save(self, path: archive.PathLike) -> None:
        """Write one self-contained file, which `tagtopics.load` and every command read."""
        archive.write(path, "corpus", {"corpus": self.content(path)})


def as_corpus(data: Any) -> Corpus:
    return data if isinstance(data, Corpus) else Corpus(data)
