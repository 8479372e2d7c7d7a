"""What every reader of photo collections returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..paths import locate


@dataclass
class Entry:
    name: str  # as the source spells it
    folder: Path  # that the name starts from
    where: str  # the file and row that list it, for messages
    tags: list[str] = field(default_factory=list)
    labels: list[str] | None = None

    @cached_property
    def path(self) -> Path:
        return locate(self.name, self.folder)
