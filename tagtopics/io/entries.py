"""What every reader of photo collections returns."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path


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


def locate(name: str, folder: Path) -> Path:
    """Backslashes separate folders, as on Windows, unless a file really has one in its name."""
    return folder / (name if "\\" not in name or os.path.exists(folder / name) else name.replace("\\", "/"))
