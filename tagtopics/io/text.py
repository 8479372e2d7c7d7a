"""Text files, and lists of tags as people type them."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError

MAX_BYTES = 1 << 30
SEPARATORS = ";|,"  # in order of precedence
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20:,} MiB.")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Unicode only: the bytes of a legacy code page do not say which one it is."""
    match = from_bytes(read_bytes(path, limit), cp_isolation=["utf_8", "utf_16", "utf_32"], threshold=1e9).best()
    if match is None:
        raise InputError(f"{path} is not Unicode text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8').")
    return str(match)


def split_items(text: str, separator: str | None = None) -> list[str]:
    """The items on each line, divided at `separator`, or else at the first of ; | , that the text holds."""
    separator = separator or next((s for s in SEPARATORS if s in text), ";")
    return [item.strip() for line in text.splitlines() for item in line.split(separator) if item.strip()]


def guard(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell != "-" and FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
