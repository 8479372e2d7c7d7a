"""A list of photos to a corpus. Photos that cannot be read are named, and the work on the others is kept."""

import hashlib
import json
import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from .. import archive
from ..codebook import Codebook
from ..corpus import Corpus
from ..errors import InputError
from ..features import descriptors, words
from .entries import Entry, distinct

NAMED = 20  # unreadable photos in one error
SAVE_EVERY = 60.0  # seconds, so that a kill loses little


def _stamp(path: Path) -> str:
    """Changes when the photo does."""
    status = path.stat()
    return f"{path.absolute()} {status.st_size} {status.st_mtime_ns}"


class Unfinished:
    """The words of an extraction that has not ended well yet, in the user's cache until a rerun completes it."""

    def __init__(self, source: Path, recipe: object) -> None:
        job = json.dumps([str(source.resolve()), recipe], default=lambda array: hashlib.sha256(array).hexdigest())
        self.path = user_cache_path("tagtopics") / "unfinished" / f"{hashlib.sha256(job.encode()).hexdigest()}.npz"

    def load(self, stamps: list[str]) -> tuple[Codebook | None, dict[str, NDArray]]:
        with suppress(OSError, InputError), archive.reading(self.path) as content:
            done = Corpus.from_content(content["corpus"], self.path)
            if 2 * len(set(done.names).intersection(stamps)) > len(done):  # else it is another collection by now
                rows = np.split(np.stack([done.counts.indices, done.counts.data]), done.counts.indptr[1:-1], axis=1)
                return done.codebook, dict(zip(done.names, rows, strict=True))
        return None, {}

    def save(self, codebook: Codebook, rows: dict[str, NDArray]) -> None:
        if rows:
            with suppress(OSError):  # the error on its way to the user matters more
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                Corpus(words.stack(rows.values(), codebook.n_words), names=list(rows), codebook=codebook).save(
                    self.path
                )


def _report(faults: list[str], skip: bool, n_photos: int) -> None:
    if faults and (not skip or len(faults) == n_photos):
        more = [f"and {len(faults) - NAMED:,} more."] * (len(faults) > NAMED)
        advice = "Mend or remove them and run again, or leave them out with --skip-unreadable (skip_unreadable=True)."
        lines = [f"{len(faults):,} of {n_photos:,} photos cannot be read:", *faults[:NAMED], *more, advice]
        raise InputError(faults[0] if n_photos == 1 else "\n  ".join(lines))


def extract(
    source: Path,
    entries: list[Entry],
    codebook: Codebook | None,
    features: str,
    n_words: int | None,
    seed: int,
    n_jobs: int | None,
    skip_unreadable: bool,
) -> Corpus:
    """Use `codebook`, or learn one for `features`."""
    settings = codebook.settings if codebook else descriptors.settings_for(features)
    descriptors.check(settings)
    n_words = descriptors.extractor(settings["name"]).n_words if n_words is None else n_words

    # Missing files are found before any work is done.
    faults = {e.path: f"{e.where}: there is no file {e.path}." for e in entries if not os.path.isfile(e.path)}
    _report(list(faults.values()), skip_unreadable, len(entries))
    present = {_stamp(entry.path): entry for entry in entries if entry.path not in faults}

    def describe(stamp: str) -> list[NDArray] | None:
        entry = present[stamp]
        try:
            return descriptors.describe(entry.path, settings)
        except InputError as error:
            faults[entry.path] = str(error) if entry.where == str(source) else f"{entry.where}: {error}"
            return None

    def report() -> None:
        _report([faults[e.path] for e in entries if e.path in faults], skip_unreadable, len(entries))

    unfinished = Unfinished(source, [settings, codebook.centres if codebook else [int(n_words), int(seed)]])
    earlier, rows = unfinished.load(list(present))
    try:
        codebook = codebook or earlier or words.learn_codebook(list(present), describe, settings, n_words, seed, n_jobs)
    except InputError:
        report()
        raise
    try:
        left = [stamp for stamp in present if stamp not in rows]
        saved = time.monotonic()
        for row, stamp in zip(words.word_rows(left, describe, codebook, n_jobs), left, strict=True):
            if row is not None:
                rows[stamp] = row
            if time.monotonic() - saved >= SAVE_EVERY:
                unfinished.save(codebook, rows)
                saved = time.monotonic()
        report()
    except InputError, KeyboardInterrupt:
        unfinished.save(codebook, rows)
        raise
    with suppress(OSError):
        unfinished.path.unlink()

    for entry in entries:
        if entry.path in faults:
            logging.getLogger("tagtopics").warning("Left out: %s", faults[entry.path])
    kept = {stamp: entry for stamp, entry in present.items() if stamp in rows}
    return Corpus(
        words.stack((rows[stamp] for stamp in kept), codebook.n_words),
        tags=[distinct(entry.tags) for entry in kept.values()],
        labels=[entry.labels for entry in kept.values()],
        names=[entry.name for entry in kept.values()],
        codebook=codebook,
        folders=[entries[0].folder.resolve()] * len(kept),
        source=source.resolve() if source.is_dir() else source.parent.resolve() / source.name,  # it may be a link
    )
