"""What a corpus's visual words mean: how photos were described, and the cluster centres that became the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Settings = dict[str, Any]  # `name`, and that extractor's arguments


@dataclass(frozen=True, eq=False)
class Codebook:
    """Each channel (shape, colour) has its own centres; words are numbered through the channels in order."""

    settings: Settings
    centres: list[NDArray]  # by channel: words x dimensions

    @property
    def n_words(self) -> int:
        return sum(map(len, self.centres))

    @cached_property
    def _half_norms(self) -> list[NDArray]:
        return [(centres**2).sum(1) / 2 for centres in self.centres]

    def __eq__(self, other: object) -> bool:
        same_shape = isinstance(other, Codebook) and self.settings == other.settings
        return same_shape and all(map(np.array_equal, self.centres, other.centres, strict=True))  # type: ignore[attr-defined]

    def words(self, channels: Sequence[NDArray]) -> NDArray:
        """The nearest word to each of one photo's descriptors."""
        words, first = [np.empty(0, np.intp)], 0
        for descriptors, centres, half_norms in zip(channels, self.centres, self._half_norms, strict=True):
            if len(descriptors) and len(centres):
                if descriptors.shape[1] != centres.shape[1]:
                    raise InputError(
                        f"Descriptors have {descriptors.shape[1]} values; the codebook's {centres.shape[1]}."
                    )
                closeness = descriptors @ centres.T
                closeness -= half_norms
                words.append(first + closeness.argmax(1))
            first += len(centres)
        return np.concatenate(words)
