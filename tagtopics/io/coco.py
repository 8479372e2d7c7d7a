"""COCO's instances JSON: an image's tags are the categories of its objects."""

from pathlib import Path

from ..errors import InputError
from ..paths import locate
from .entries import Entry
from .tables import parse_json
from .text import read_text


def _photo_folder(path: Path, first: str) -> Path:
    """COCO keeps `val2017/` beside `instances_val2017.json`, or beside the folder that holds it."""
    split = path.stem.rpartition("_")[2]
    folders = [base / name for base in (path.parent, path.absolute().parent.parent) for name in (split, "images", ".")]
    return next((folder for folder in folders if locate(first, folder).is_file()), path.parent)


def read_coco(path: Path) -> list[Entry]:
    content = parse_json(read_text(path), str(path))
    where = str(path)
    try:
        names = {category["id"]: category["name"].strip() for category in content["categories"]}
        folder = _photo_folder(path, content["images"][0]["file_name"])
        entries: dict[object, Entry] = {}
        for number, image in enumerate(content["images"], 1):
            where = f"{path}, image {number}"
            if image["id"] in entries:
                raise InputError(f"{where}: the id {image['id']!r} is used twice.")
            entries[image["id"]] = Entry(str(image["file_name"]), folder, where)
        for number, annotation in enumerate(content.get("annotations", []), 1):
            where = f"{path}, annotation {number}"
            entries[annotation["image_id"]].tags.append(names[annotation["category_id"]])
    except (LookupError, TypeError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"{where}: not COCO instances JSON (images, annotations, categories): {cause}.") from error
    return list(entries.values())
