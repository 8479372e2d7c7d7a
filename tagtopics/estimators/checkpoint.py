"""A long fit's progress on disk, so that it can go on after an interruption to the result of an unbroken run."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import archive
from ..corpus import Corpus
from ..errors import InputError

EVERY = 5.0  # seconds at least
COST = 0.02  # of the time at most


class Checkpoint:
    """With no path, it does nothing."""

    def __init__(self, path: archive.PathLike | None, corpus: Corpus, settings: dict[str, Any]) -> None:
        self.path, self.due = path and Path(path), time.monotonic() + EVERY
        digest = hashlib.sha256()
        if path:
            digest.update(
                json.dumps([settings, corpus.n_words, corpus.tags, corpus.tag_vocabulary], default=str).encode()
            )
            for part in corpus.counts.data, corpus.counts.indices, corpus.counts.indptr:
                digest.update(part)
        self.job = digest.hexdigest()

    def load(self) -> dict[str, Any] | None:
        if not self.path or not self.path.exists():
            return None
        with archive.reading(self.path) as content:
            if content["kind"] != "checkpoint" or content["job"] != self.job:
                raise InputError("not a checkpoint of this corpus, these settings and this number of threads.")
            return content["progress"]

    def offer(self, progress: Callable[[], dict[str, Any]]) -> None:
        """Save, if it is time to."""
        if self.path and (start := time.monotonic()) >= self.due:
            archive.write(self.path, "checkpoint", {"job": self.job, "progress": progress()})
            self.due = start + max(EVERY, (time.monotonic() - start) / COST)
