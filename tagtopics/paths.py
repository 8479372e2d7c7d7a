"""Photos' paths."""

import os
from pathlib import Path


def locate(name: str, folder: Path) -> Path:
    """Backslashes separate folders, as on Windows, unless a file really has one in its name."""
    return folder / (name if "\\" not in name or os.path.exists(folder / name) else name.replace("\\", "/"))


def relative(path: Path, start: Path) -> str:
    """Relative where it can be, so that a folder of photos and models can be moved or shared as a whole."""
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
