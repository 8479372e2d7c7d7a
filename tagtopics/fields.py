"""What users pass to `Corpus`, checked and put in one form. JAX never raises on a bad index, so it is done here."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .errors import InputError
from .spelling import Spellings, tidy

MAX_TOKENS = 2_000_000_000  # counts are 32-bit
MAX_IMAGE_TOKENS = 1_000_000
MAX_WORDS = 10_000_000

type Table = Any  # nested lists, NumPy, SciPy sparse or pandas, which share no type


def count_table(counts: Table) -> sparse.csr_array:
    """Whole numbers from 0 up, as a table of our own in which each row's words are sorted."""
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


def per_image[Item](what: str, values: Iterable[Item], n_images: int) -> list[Item]:
    """A list that has one entry for each image."""
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list with one entry an image, not a {type(values).__name__}.")
    if len(values := list(values)) != n_images:
        raise InputError(f"{what} has {len(values)} entries, but counts has {n_images} images.")
    return values


def strings(what: str, items: object) -> list[str]:
    """A list of strings, without the blank ones."""
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else None
    if listed is None or not all(isinstance(item, str) for item in listed):
        raise InputError(f"{what} must be a list of strings, such as ['sky', 'sea']; not {items!r}.")
    return [str(item) for item in listed if tidy(item)]


def label_lists(labels: list[Iterable[str] | None]) -> list[list[str] | None]:
    """Each image's distinct categories, in one spelling each. None, for unlabelled, stays None."""
    spell = Spellings()

    def distinct(image: int, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(spell, strings(f"The labels of image {image}", names))))

    return [None if names is None else distinct(image, names) for image, names in enumerate(labels)]


def column_names(counts: Table) -> list[str] | None:
    """The names of a DataFrame's columns; None for any other table."""
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it, and others need not wait for it
    return list(map(str, counts.columns)) if pandas and isinstance(counts, pandas.DataFrame) else None


def word_names(words: Iterable[object], n_words: int) -> list[str]:
    """A name for each column of counts."""
    if isinstance(words, str | Mapping) or not isinstance(words, Iterable):
        raise InputError(f"words must be a list with a name for each column of counts, not a {type(words).__name__}.")
    if len(names := list(map(str, words))) != n_words:
        raise InputError(f"words has {len(names):,} names, but counts has {n_words:,} columns.")
    return names


def covariate_arrays(covariates: Mapping[str, ArrayLike], n_images: int) -> dict[str, NDArray]:
    """Arrays of numbers, each with a row for each image, under names that a function's arguments can have."""
    try:
        given = dict(covariates)
    except (TypeError, ValueError) as error:
        raise InputError('covariates must map names to arrays, such as {"rating": [4, 2.5]}.') from error
    arrays = {}
    for name, values in given.items():
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"A covariate needs a name that a Python argument could have, not {name!r}.")
        try:
            array = np.array(values)
        except ValueError as error:
            raise InputError(f"The rows of the covariate {name!r} must all have one shape.") from error
        if array.dtype.kind not in "biuf":
            raise InputError(f"The covariate {name!r} must hold numbers. Number its categories first.")
        if array.shape[:1] != (n_images,):
            raise InputError(f"The covariate {name!r} has the shape {array.shape}, but counts has {n_images} images.")
        arrays[name] = array
    return arrays


def _listed_links(links: Table, n_images: int) -> NDArray:
    """Links in any of their forms, as rows of i, j and sign."""
    forms = "links must be (i, j) pairs, (i, j, +1 or -1) triples, or a sparse images x images matrix"
    if sparse.issparse(links):
        if links.shape != (n_images, n_images):
            raise InputError(f"{forms}; this one is {links.shape} for {n_images} images.")
        i, j, weight = sparse.find(links)
        return np.column_stack([i, j, np.sign(weight.astype(float))])
    try:
        if column_names(links) or (isinstance(links, np.ndarray) and links.ndim == 2):
            rows = np.asarray(links, float)
            rows = np.column_stack([rows, np.ones(len(rows))]) if rows.shape[1] == 2 else rows
        else:
            rows = np.array([(*link, 1) if len(link) == 2 else tuple(link) for link in links], float)
        return rows.reshape(len(rows), 3)
    except (TypeError, ValueError) as error:
        raise InputError(f"{forms}.") from error


def link_triples(links: Table, n_images: int) -> NDArray:
    """Rows of i, j and sign: each pair once, the smaller index first, and no image linked to itself."""
    given = _listed_links(links, n_images)
    pairs, signs = np.sort(given[:, :2], 1), given[:, 2]
    no_image = (pairs < 0) | (pairs >= n_images) | (pairs != np.rint(pairs))
    faults = {
        f"names an image outside 0 to {n_images - 1}": no_image.any(1),
        "has a sign other than +1 or -1": np.abs(signs) != 1,
    }
    for fault, where in faults.items():
        if where.any():
            raise InputError(f"Link {where.argmax()}, ({', '.join(f'{x:g}' for x in given[where.argmax()])}), {fault}.")

    # One number for each pair and sign, so that sorting brings repeats and contradictions together.
    codes = 2 * (pairs.astype(np.int64) @ [n_images, 1]) + (signs > 0)
    joins_two = pairs[:, 0] != pairs[:, 1]
    pair, positive = np.divmod(np.unique(codes[joins_two]), 2)
    if len(twice := pair[1:][pair[1:] == pair[:-1]]):
        i, j = divmod(twice[0], n_images)
        raise InputError(f"Images {i} and {j} have both a positive and a negative link.")
    return np.column_stack([*np.divmod(pair, n_images), 2 * positive - 1]).astype(np.int32)
