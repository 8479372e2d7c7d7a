"""Blei's LDA-C counts (`3 0:2 5:1 7:4` for each image), with the files of labels, links and words beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from ..corpus import MAX_WORDS, Corpus
from ..errors import InputError
from .text import read_text, split_items

COUNTS = re.compile(r"\d{1,9}(?:\s+\d{1,9}:\d{1,9})*+", re.ASCII)
LINK = re.compile(r"(\d{1,9})[\s,;]+(\d{1,9})(?:[\s,;]+([+-]?1))?", re.ASCII)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    numbered = enumerate(read_text(path).splitlines(), 1)
    return ((f"{path}, row {number}", line.strip()) for number, line in numbered if line.strip())


def _counts(path: Path, n_words: int | None) -> sparse.csr_array:
    rows = []
    for where, line in _lines(path):
        if not COUNTS.fullmatch(line):
            raise InputError(f"{where}: expected LDA-C, such as '2 0:3 17:1'; found {line[:40]!r}.")
        stated, *pairs = map(int, line.replace(":", " ").split())
        if 2 * stated != len(pairs):
            raise InputError(f"{where}: it announces {stated} words, but lists {len(pairs) // 2}.")
        if (largest := max(pairs[::2], default=0)) >= (n_words or MAX_WORDS):
            raise InputError(f"{where}: word {largest} is outside a vocabulary of {n_words or MAX_WORDS:,} words.")
        rows.append(np.array(pairs, np.int32).reshape(-1, 2))
    if not rows:
        raise InputError(f"{path} is empty.")
    words, counts = np.concatenate(rows).T
    shape = len(rows), n_words or words.max(initial=0) + 1
    return sparse.csr_array((counts, words, np.cumsum([0, *map(len, rows)])), shape)


def _labels(path: Path, n_images: int) -> list[list[str] | None]:
    lines = read_text(path).splitlines()
    if len(lines) < n_images or any(line.strip() for line in lines[n_images:]):
        lines = [line for line in lines if line.strip()]  # a row too many: the empty ones were not images
    if len(lines) < n_images or any(line.strip() for line in lines[n_images:]):
        raise InputError(f"{path} has {len(lines)} rows of labels for {n_images} images.")
    return [[] if line.strip() == "-" else split_items(line) or None for line in lines[:n_images]]


def _links(path: Path, n_images: int) -> Iterator[tuple[int, int, int]]:
    for where, line in _lines(path):
        if not (match := LINK.fullmatch(line)):
            raise InputError(f"{where}: expected two image numbers and perhaps +1 or -1; found {line[:40]!r}.")
        first, second, sign = map(int, match.groups("1"))
        if first == second or max(first, second) >= n_images:
            raise InputError(f"{where}: a link joins two different images, numbered from 0 to {n_images - 1}.")
        yield first, second, sign


def read_ldac(path: Path, n_words: int | None) -> Corpus:
    """Beside NAME.ldac may be NAME.labels, NAME.links and NAME.vocab; beside NAME-data.dat, NAME-label.dat."""
    labels, links, vocabulary = (path.with_suffix(suffix) for suffix in (".labels", ".links", ".vocab"))
    if path.stem.endswith("-data"):
        labels = path.with_stem(path.stem.removesuffix("data") + "label")
    counts = _counts(path, len(list(_lines(vocabulary))) if vocabulary.is_file() else n_words)
    n_images = counts.shape[0]
    own_labels = _labels(labels, n_images) if labels.is_file() else None
    own_links = list(_links(links, n_images)) if links.is_file() else None
    try:
        return Corpus(counts, labels=own_labels, links=own_links)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
