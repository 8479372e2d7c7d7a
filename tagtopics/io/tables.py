"""Tables of photos: CSV with any usual separator, and JSON Lines."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Any

from ..corpus import fold
from ..errors import InputError
from .entries import Entry
from .text import SEPARATORS, read_text, split_items, unguard

HEADINGS = {  # each column's names, the preferred first
    "image": ("image", "images", "imagepath", "imagefile", "photo", "path", "filepath", "file", "filename"),
    "tags": ("tags", "tag", "keywords", "keyword"),
    "labels": ("labels", "label", "categories", "category"),
}
HEADER_WITHIN = 50  # rows
LIST = re.compile(r"""\[\s*(['"].*['"]\s*)?\]""", re.DOTALL)  # how pandas saves a column of lists

Row = tuple[str, dict[str, Any]]  # where it is, and its cells by column


def _columns(header: list[str]) -> dict[str, list[int]]:
    """Where each of our columns is. Several columns, such as `tag 1` and `tag 2`, may hold tags or labels."""
    plain = [re.sub(r"[\W_]+", "", fold(cell)) for cell in header]
    found = {}
    for column, names in HEADINGS.items():
        cells = plain if column == "image" else [cell.rstrip("0123456789") for cell in plain]
        if name := next((name for name in names if name in cells), None):
            found[column] = [i for i, cell in enumerate(cells) if cell == name]
    return found


def _check_header(where: str, header: list[str], columns: dict[str, list[int]]) -> None:
    if len(columns.get("image", [])) != 1:
        raise InputError(f"{where}: exactly one column must be named 'image'; found {header}.")
    if {"score", "action"} <= set(map(fold, header)):
        raise InputError(f"{where}: this lists suggestions, doubts included. `refine --table` writes one to train on.")
    for column in {"tags", "labels"} - set(columns):
        for cell in header:
            if fold(cell)[:1] == column[0] and SequenceMatcher(None, fold(cell), column).ratio() >= 0.75:
                raise InputError(
                    f"{where}: there is no column {column!r}. If {cell!r} is meant, rename it; or remove it."
                )


def _csv_rows(path: Path) -> Iterator[Row]:
    text = read_text(path)

    def reader(separator: str, strict: bool = True) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)

    starts = []
    try:
        for separator in ",;\t|":
            for index, cells in enumerate(islice(rows := reader(separator, False), HEADER_WITHIN)):
                if "image" in (columns := _columns(cells)):
                    starts.append((len(columns), len(cells) > 1, -index, separator))
        if not starts:
            raise InputError(f"{path}: no header row with a column named 'image'. Expected image,tags,labels.")
        *_, index, separator = max(starts, key=lambda start: start[:-1])
        rows = reader(separator)
        header = next(islice(rows, -index, None))
        _check_header(f"{path}, row {1 - index}", header, columns := _columns(header))
        width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
        for number, cells in enumerate(rows, 2 - index):
            cells = [cell.strip() for cell in cells]
            if any(cells[width:]):
                raise InputError(
                    f"{path}, row {number}: more cells than the header's {width}. Quote any that holds {separator!r}."
                )
            cells += [""] * width
            if any(cells) and list(map(fold, cells[:width])) != list(map(fold, header[:width])):
                own = {column: "\n".join(unguard(cells[i]) for i in places) for column, places in columns.items()}
                yield f"{path}, row {number}", own
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Is a quotation mark unmatched?") from error


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{where}: not valid JSON: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{where}: its JSON is nested too deeply.") from error


def _json_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line.strip():
            record = parse_json(line, where := f"{path}, row {number}")
            if not isinstance(record, dict):
                raise InputError(f'{where}: expected an object such as {{"image": "a.jpg", "tags": ["sky"]}}.')
            _check_header(where, list(record), columns := _columns(list(record)))
            values = list(record.values())
            yield where, {column: values[places[0]] for column, places in columns.items()}


def _literal(cell: str, where: str) -> Any:
    try:
        return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))  # NumPy prints no commas
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"{where}: {cell!r} looks like a list, but is not a valid one.") from error


def _column_items(rows: list[Row], column: str) -> Iterator[list[str] | None]:
    """Each row's items; None for an empty cell. A column has one separator, so items may hold the others."""
    texts = [cell for _, cells in rows if isinstance(cell := cells.get(column), str) and not LIST.fullmatch(cell)]
    separator = next((s for s in SEPARATORS if any(s in text for text in texts)), ";")
    for where, cells in rows:
        cell = cells.get(column)
        if isinstance(cell, str) and LIST.fullmatch(cell):
            cell = _literal(cell, where)
        if isinstance(cell, str):
            if separator not in cell and any(s in cell for s in SEPARATORS):
                raise InputError(
                    f"{where}: {cell!r} could be one item or several, as other rows separate {column} with "
                    f"{separator!r}. Use {separator!r} between the items, or after a single one."
                )
            yield split_items(cell, separator) or None
        elif cell is None:
            yield None
        else:
            items = cell if isinstance(cell, list) else [cell]
            if not all(type(item) in (str, int) for item in items):
                raise InputError(f"{where}: {column} must be text or a list of text, not {cell!r}.")
            yield list(map(str, items))


def read_table(path: Path) -> list[Entry]:
    """Rows that name the same photo are merged, so a table may have one row for each image and tag."""
    rows = list((_json_rows if path.suffix.lower() in (".jsonl", ".ndjson") else _csv_rows)(path))
    entries: dict[Path, Entry] = {}
    items = _column_items(rows, "tags"), _column_items(rows, "labels")
    for (where, cells), tags, labels in zip(rows, *items, strict=True):
        name = cells["image"]
        if not isinstance(name, str) or not name or "\0" in name:
            raise InputError(f"{where}: the image cell must name a photo, not {name!r}.")
        entry = Entry(name, path.parent, where)
        entry = entries.setdefault(entry.path, entry)
        entry.tags += tags or []
        if labels is not None:
            entry.labels = (entry.labels or []) + [label for label in labels if label != "-"]
    return list(entries.values())


def table_columns(names: list[str], tags: list[list[str]], labels: list[list[str] | None]) -> dict[str, list[str]]:
    """The cells from which `read_table` gets these back."""

    def joined(items: list[str]) -> str:
        if any(";" in item or item.startswith("[") for item in items):
            return json.dumps(items, ensure_ascii=False)
        return ";".join(items) + ";" * (len(items) == 1 and any(s in items[0] for s in SEPARATORS))

    label_cells = ["" if own is None else joined(own) or "-" for own in labels]
    return {"image": names, "tags": list(map(joined, tags)), "labels": label_cells}
