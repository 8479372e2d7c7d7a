"""The papers' data sets in their published layouts: MIRFLICKR-25k, IAPR TC-12 and NUS-WIDE.

LabelMe needs no reader of its own, as its XML is read in any folder.
"""

import logging
import os
import re
from pathlib import Path

import numpy as np
from scipy import sparse

from ..corpus import Corpus, fold
from ..errors import InputError
from ..features.photos import SUFFIXES
from .entries import Entry
from .keywords import MAX_BYTES
from .text import read_bytes, read_text

ROWS = 8192  # of a NUS-WIDE table at a time


def _find(root: Path, pattern: str, depth: int = 2) -> list[Path]:
    """Archives unpack into a folder or two of their own."""
    return [path for level in range(depth + 1) for path in sorted(root.glob("*/" * level + pattern))]


def _one(root: Path, pattern: str, data_set: str) -> Path:
    if len(found := _find(root, pattern)) != 1:
        raise InputError(f"{root} looks like {data_set}, which needs one {pattern}; it has {len(found)}.")
    return found[0]


def _check_alone(root: Path, home: Path, data_set: str) -> None:
    """Reading only the data set would silently leave out the folder's other photos."""
    for path in root.rglob("*") if home != root else ():
        if path.suffix.lower() in SUFFIXES and not path.is_relative_to(home):
            raise InputError(f"{root} holds {data_set} in {home}, and other photos such as {path}. Give one of them.")


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def _mirflickr(root: Path, tags: Path) -> list[Entry]:
    """A category's `_r1` file is a stricter list, which the paper does not use."""
    lists = {p.stem: read_bytes(p).split() for p in _find(root, "*.txt", 1) if not p.stem.endswith("_r1")}
    members = {name: set(map(int, own)) for name, own in lists.items() if own and all(map(bytes.isdigit, own))}
    photos = {int(p.stem[2:]): p for p in tags.parents[1].glob("im*.jpg") if p.stem[2:].isdecimal()}

    def entry(number: int) -> Entry:
        labels = [name for name, own in members.items() if number in own] if members else None
        name = photos[number].relative_to(root).as_posix()
        return Entry(name, root, str(root), _lines(tags / f"tags{number}.txt"), labels)

    return list(map(entry, sorted(photos)))


def _iapr(root: Path, annotations: Path) -> list[Entry]:
    """Tags are the list's words in a photo's description, singular or with a regular plural."""
    vocabulary = list(map(fold, _lines(_one(root, "*dictionary*.txt", "IAPR TC-12"))))

    def entry(photo: Path) -> Entry:
        # As bytes: the published files are Latin-1 and not always well-formed XML, and the list's words are ASCII.
        path = annotations / photo.parent.name / f"{photo.stem}.eng"
        found = path.is_file() and re.search(rb"<description>([^<]*)", read_bytes(path, MAX_BYTES).lower())
        words = {word.decode() for word in re.findall(rb"[a-z]+(?:-[a-z]+)*", found[1])} if found else set()
        tags = [tag for tag in vocabulary if words & {tag, f"{tag}s", re.sub("(s|x|ch|sh)$", r"\1es", tag)}]
        return Entry(photo.relative_to(root).as_posix(), root, str(root), tags)

    return list(map(entry, sorted(annotations.parent.glob("images/*/*.jpg"))))


def photo_data_set(root: Path) -> list[Entry] | None:
    """The photos of MIRFLICKR-25k or IAPR TC-12; None for any other folder."""
    if found := _find(root, "meta/tags/tags1.txt", 1):
        _check_alone(root, found[0].parents[2], "MIRFLICKR-25k")
        return _mirflickr(root, found[0].parent)
    if found := _find(root, "annotations_complete_eng", 1):
        _check_alone(root, found[0].parent, "IAPR TC-12")
        return _iapr(root, found[0])
    return None


def is_nuswide(root: Path) -> bool:
    return bool(_find(root, "BoW_int.dat"))


def _table(path: Path, n_rows: int | None = None) -> sparse.csr_array:
    import pandas

    try:
        with pandas.read_csv(path, sep=r"\s+", header=None, dtype=np.int32, chunksize=ROWS) as blocks:
            table = sparse.vstack([sparse.csr_array(block.to_numpy()) for block in blocks], "csr")
    except ValueError as error:
        raise InputError(f"{path}: expected rows of whole numbers, all of one length: {error}") from error
    if n_rows not in (None, table.shape[0]):
        raise InputError(f"{path} has {table.shape[0]:,} rows for {n_rows:,} images.")
    return table


def read_nuswide(root: Path) -> Corpus:
    """Its own 500 SIFT words, its 1,000 tags, and whichever concepts' labels and image names are there."""
    words, tag_list, path = (_one(root, name, "NUS-WIDE") for name in ("BoW_int.dat", "TagList1k.txt", "AllTags1k.txt"))
    _check_alone(root, Path(os.path.commonpath([words, tag_list, path])), "NUS-WIDE")
    counts = _table(words)
    n_images, vocabulary = counts.shape[0], np.array(_lines(tag_list), object)
    given = _table(path, n_images)
    if given.shape[1] != len(vocabulary):
        raise InputError(f"{path} has {given.shape[1]:,} columns for {len(vocabulary):,} tags.")
    concepts = [p for p in _find(root, "Labels_*.txt") if not p.stem.endswith(("_Train", "_Test"))]
    labels: list[list[str]] = [[] for _ in range(n_images)]
    for path in concepts:
        marks = _table(path, n_images).toarray()[:, 0]
        for row in np.flatnonzero((marks != 0) & (marks != 1))[:1]:
            logging.getLogger("tagtopics").warning("%s, row %d: %d is read as 0.", path, row + 1, marks[row])
        for image in np.flatnonzero(marks == 1):
            labels[image].append(path.stem.removeprefix("Labels_"))
    names = next(map(_lines, _find(root, "Imagelist.txt")), None)
    tags = np.split(vocabulary[given.indices], given.indptr[1:-1])
    try:
        return Corpus(counts, tags, labels if concepts else None, names=names)
    except InputError as error:
        raise InputError(f"{root}: {error}") from error
