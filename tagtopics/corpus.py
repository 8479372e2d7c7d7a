"""The one data type: visual word counts, with tags, labels, links and covariates."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from . import archive, fields
from .codebook import Codebook
from .errors import InputError
from .fields import MAX_WORDS as MAX_WORDS
from .fields import Table
from .paths import locate, relative
from .spelling import Spellings, fold

PER_IMAGE = ("tags", "labels", "names", "folders")  # the fields that are lists with an entry for each image


class Corpus:
    """Images as bags of visual words, with whatever else is known of them. Texts and their words work as well.

    Args:
        counts: images x visual words; NumPy, SciPy sparse or pandas.
        tags: a list of strings for each image; repeats are kept. Tags that differ only in letter case or Unicode form
            are one tag, spelled as it first was.
        labels: a list of category names for each image; None is unlabelled, and [] in no category.
        links: (i, j, +1 or -1) triples, (i, j) pairs for positive links, or a sparse images x images matrix whose
            signs are the links'. Direction, repeats and self-loops are dropped. If None, a model that needs links
            derives them from the tags.
        names: what results call the images; by default their numbers.
        tag_vocabulary: every possible tag, in order; by default those in use, sorted.
        codebook: what the visual words mean. `read` sets it.
        folders: the folder that each name starts from. `read` sets them.
        covariates: arrays of numbers by name, each with a row for each image, for the factors of a `TopicModel`.
        words: a name for each column of counts; by default a DataFrame's own. A model matches columns by them.
        source: the table or folder that the photos and their tags were read from. `read` sets it, and `apply` uses it.

    Each argument is an attribute too, `counts` as a SciPy CSR array. `corpus[indices]` picks images.

    >>> corpus = Corpus([[2, 0, 1], [0, 3, 0]], tags=[["Sky", "sea"], ["sky"]])
    >>> corpus.tag_vocabulary
    ['sea', 'Sky']
    """

    def __init__(
        self,
        counts: Table,
        tags: Iterable[Iterable[str] | None] | None = None,
        labels: Iterable[Iterable[str] | None] | None = None,
        links: Table = None,
        names: Iterable[object] | None = None,
        tag_vocabulary: Iterable[str] | None = None,
        codebook: Codebook | None = None,
        folders: Iterable[Path | None] | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        words: Iterable[object] | None = None,
        source: Path | None = None,
    ) -> None:
        self.counts = fields.count_table(counts)
        n_images = len(self)
        unknown = [None] * n_images
        self._set_tags(fields.per_image("tags", unknown if tags is None else tags, n_images), tag_vocabulary)
        self.labels = fields.label_lists(fields.per_image("labels", unknown if labels is None else labels, n_images))
        self.links = None if links is None else fields.link_triples(links, n_images)
        self.names = list(map(str, fields.per_image("names", range(n_images) if names is None else names, n_images)))
        self.folders = fields.per_image("folders", unknown if folders is None else folders, n_images)
        self.covariates = fields.covariate_arrays({} if covariates is None else covariates, n_images)
        self.words = fields.column_names(counts) if words is None else fields.word_names(words, self.n_words)
        if codebook is not None and codebook.n_words != self.n_words:
            raise InputError(f"counts has {self.n_words} visual words, but the codebook has {codebook.n_words}.")
        self.codebook, self.source = codebook, source

    def _set_tags(self, tags: Sequence[Iterable[str] | None], vocabulary: Iterable[str] | None) -> None:
        spell = Spellings()
        listed = None if vocabulary is None else list(map(spell, fields.strings("tag_vocabulary", vocabulary)))
        self.tags = [
            [] if given is None else list(map(spell, fields.strings(f"The tags of image {image}", given)))
            for image, given in enumerate(tags)
        ]
        used = {tag for given in self.tags for tag in given}
        self.tag_vocabulary = sorted(used, key=fold) if listed is None else list(dict.fromkeys(listed))
        if unlisted := used.difference(self.tag_vocabulary):
            raise InputError(f"The tag {min(unlisted)!r} is not in tag_vocabulary.")

    def __len__(self) -> int:
        return self.counts.shape[0]

    @property
    def n_words(self) -> int:
        """The size of the visual vocabulary, V."""
        return self.counts.shape[1]

    @cached_property
    def lengths(self) -> NDArray:
        """The number of visual words in each image."""
        return self.counts.sum(1)

    @property
    def categories(self) -> list[str]:
        """Every category that some image is in, sorted."""
        return sorted({name for names in self.labels for name in names or ()})

    def path(self, image: int) -> Path | None:
        """Where the photo of the image with this number was; None if it came as counts.

        >>> Corpus([[1]], names=["a.jpg"], folders=[Path("photos")]).path(0).as_posix()
        'photos/a.jpg'
        """
        folder = self.folders[image]
        return folder and locate(self.names[image], folder)

    def tag_counts(self, vocabulary: Sequence[str] | None = None) -> sparse.csr_array:
        """How often each image has each tag, as a sparse images x tags table.

        Args:
            vocabulary: the columns, in any spelling; by default `tag_vocabulary`. Other tags are left out.

        >>> Corpus([[1], [1]], tags=[["sea"], ["sky", "sea"]]).tag_counts(["SKY"]).toarray().tolist()
        [[0], [1]]
        """
        vocabulary = self.tag_vocabulary if vocabulary is None else vocabulary
        by_fold = {fold(tag): i for i, tag in enumerate(vocabulary)}
        column = {tag: by_fold[fold(tag)] for tag in self.tag_vocabulary if fold(tag) in by_fold}
        pairs = [(image, column[tag]) for image, given in enumerate(self.tags) for tag in given if tag in column]
        where = np.array(pairs, np.int32).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs), np.int32), tuple(where)), (len(self), len(vocabulary)))

    def label_signs(self, categories: Sequence[str]) -> NDArray:
        """The labels as an images x `categories` table: +1 in the category, -1 not in it, 0 unlabelled.

        >>> Corpus([[1]] * 3, labels=[["cat"], [], None]).label_signs(["cat"]).ravel().tolist()
        [1, -1, 0]
        """
        signs = np.zeros((len(self), len(categories)), np.int8)
        for image, names in enumerate(self.labels):
            if names is not None:
                given = set(map(fold, names))
                signs[image] = [1 if fold(category) in given else -1 for category in categories]
        return signs

    def match_words(self, other: "Corpus", what: str = "X", owner: str = "the model") -> "Corpus":
        """Another corpus, with its columns in the order of this one's.

        Args:
            other: a corpus of the same words. Columns are matched by name if both have names, and else by place.
            what, owner: what an error calls the other corpus, and this one.

        Raises:
            InputError: if its words are not these. They would give answers that look fine and mean nothing.

        >>> ours, theirs = Corpus([[1, 2]], words=["a", "b"]), Corpus([[3, 4]], words=["b", "a"])
        >>> ours.match_words(theirs).counts.toarray().tolist()
        [[4, 3]]
        """
        advice = " Read the photos with like=model (`extract --like MODEL`)." if self.codebook else ""
        if other.n_words != self.n_words:
            raise InputError(  # scikit-learn's estimator checks look for the first words
                f"{what} has {other.n_words} features, but {owner} is expecting {self.n_words} features as input: "
                f"it has a vocabulary of {other.n_words} visual words, not {self.n_words}.{advice}"
            )
        if self.codebook and other.codebook and self.codebook != other.codebook:
            raise InputError(f"{what} has another vocabulary: its visual words come from another codebook.{advice}")
        if other.words in (None, self.words):
            return other
        wanted = self.words or list(map(str, range(self.n_words)))  # a DataFrame's columns may be numbered
        column = {word: i for i, word in enumerate(other.words or ())}
        if lacking := [word for word in wanted if word not in column]:
            if self.words is None:
                return other
            raise InputError(f"{what} has no column named {lacking[0]!r}, which {owner} has. Give it the same words.")
        if len(set(wanted)) < len(wanted):
            raise InputError(f"{what} has its columns in another order, and some share a name. Keep their order.")
        return other.replace(counts=other.counts[:, [column[word] for word in wanted]], words=self.words)

    def replace(self, **changes: Any) -> "Corpus":
        """A copy with some of the constructor's arguments changed.

        >>> Corpus([[1], [2]]).replace(names=["a", "b"]).names
        ['a', 'b']
        """
        kept = {name: getattr(self, name) for name in (*PER_IMAGE, "counts", "links", "codebook", "covariates")}
        if "tags" not in changes:
            kept |= {"tag_vocabulary": self.tag_vocabulary, "source": self.source}
        counts = changes.get("counts", self.counts)
        if fields.column_names(counts) is None:
            kept["words"] = self.words
        return Corpus(**kept | changes)

    def __getitem__(self, indices: ArrayLike | slice) -> "Corpus":
        """Some of the images, by index, slice or mask, with the links among them."""
        chosen = np.atleast_1d(np.arange(len(self))[indices])  # type: ignore[index]
        # The tags and the rest have been checked and spelled once, which takes longer than many uses of a part.
        part = copy(self)
        vars(part).pop("lengths", None)
        part.counts, part.tag_vocabulary = fields.count_table(self.counts[chosen]), list(self.tag_vocabulary)
        part.covariates = {name: values[chosen] for name, values in self.covariates.items()}
        for name in PER_IMAGE:
            values = getattr(self, name)
            setattr(part, name, [list(own) if isinstance(own := values[i], list) else own for i in chosen.tolist()])
        if self.links is not None:
            place = np.full(len(self), -1)
            place[chosen] = np.arange(len(chosen))
            first, second, signs = self.links.T
            links = np.column_stack([place[first], place[second], signs])
            is_within = (links[:, :2] >= 0).all(1)
            part.links = fields.link_triples(links[is_within], len(chosen))
        return part

    @property
    def description(self) -> str:
        """Its sizes, in a line."""
        return (
            f"{len(self):,} images, {self.lengths.sum():,} visual words of {self.n_words:,} kinds, "
            f"{len(self.tag_vocabulary):,} tags, {len(self.categories):,} categories"
        )

    def __repr__(self) -> str:
        return f"<Corpus: {self.description}>"

    def content(self, path: archive.PathLike) -> archive.Content:
        """The corpus as `archive` stores it at `path`."""
        home = Path(path).resolve().parent
        places = {folder: number for number, folder in enumerate(dict.fromkeys(self.folders))}
        folders = {
            "places": [folder and relative(folder, home) for folder in places],
            "images": archive.compact(np.array([places[folder] for folder in self.folders])),
            "source": self.source and relative(self.source, home),
        }
        arrays = [archive.compact(part) for part in (self.counts.data, self.counts.indices, self.counts.indptr)]
        codebook = self.codebook and {"settings": self.codebook.settings, "centres": self.codebook.centres}
        plain = "tags", "labels", "links", "names", "tag_vocabulary", "covariates", "words"
        rest = {name: getattr(self, name) for name in plain}
        return {"counts": arrays, "shape": self.counts.shape, "codebook": codebook, "folders": folders, **rest}

    @classmethod
    def from_content(cls, content: archive.Content, path: archive.PathLike) -> "Corpus":
        """The corpus whose `content` was stored at `path`."""
        rest = dict(content)
        counts = sparse.csr_array(tuple(rest.pop("counts")), tuple(rest.pop("shape")))
        codebook, stored = rest.pop("codebook"), rest.pop("folders")
        places = [place and (Path(path).resolve().parent / place).resolve() for place in stored["places"]]
        folders = [places[number] for number in stored["images"].tolist()]
        source = stored.get("source") and Path(os.path.normpath(Path(path).resolve().parent / stored["source"]))
        return cls(counts, codebook=codebook and Codebook(**codebook), folders=folders, source=source, **rest)

    def save(self, path: archive.PathLike) -> None:
        """Write one self-contained file, which `tagtopics.load` and every command read.

        >>> Corpus([[1, 2]]).save("corpus.npz")
        """
        archive.write(path, "corpus", {"corpus": self.content(path)})


@runtime_checkable
class HasCorpus(Protocol):
    """A fitted model, as the layers below the estimators know it."""

    @property
    def corpus(self) -> Corpus: ...

    @property
    def codebook(self) -> Codebook | None: ...


def as_corpus(data: Corpus | Table) -> Corpus:
    """A corpus as it is, or a table of counts as a corpus."""
    return data if isinstance(data, Corpus) else Corpus(data)
