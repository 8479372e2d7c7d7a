"""A folder tree of photos."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..corpus import fold
from ..features.photos import SUFFIXES
from ..progress import track
from .entries import Entry
from .keywords import embedded_tags, sidecar_tags

SIDECARS = (".txt", ".xml", ".xmp")
# Listed so that they are reported as unreadable rather than passed over, unless a readable twin is beside them.
UNSUPPORTED = (
    ".heic",
    ".heif",
    ".avif",
    ".jxl",
    ".jp2",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".raf",
    ".orf",
    ".rw2",
)
# Pascal VOC and LabelMe keep XML in a tree beside the photos' tree.
PHOTO_TREES, XML_TREE = ("jpegimages", "images"), "Annotations"


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _files(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(f for f in folders if not _hidden(f) and os.path.realpath(Path(folder, f)) not in seen)
        yield from (Path(folder, name) for name in sorted(names) if not _hidden(name))


def _key(path: Path) -> str:
    """Equal for a photo and its sidecars, whatever their letter case and whichever of the twin trees holds them."""
    return "/".join(fold(XML_TREE) if part in PHOTO_TREES else part for part in map(fold, path.parts))


def _tags(photo: Path, sidecars: list[Path]) -> list[str]:
    return embedded_tags(photo) + [tag for sidecar in sidecars for tag in sidecar_tags(sidecar)]


def read_folder(root: Path, folder_labels: bool) -> list[Entry]:
    """With `folder_labels`, a photo's category is the subfolder of `root` that it is under."""
    files = list(_files(root))
    twin = root.resolve().parent / XML_TREE
    sidecars = defaultdict(list)
    for base, paths in (
        (root, files),
        (twin, _files(twin) if fold(root.resolve().name) in PHOTO_TREES and twin.is_dir() else ()),
    ):
        for path in paths:
            if path.suffix.lower() in SIDECARS:
                sidecars[_key(path.relative_to(base).with_suffix(""))].append(path)
    readable = {path.with_suffix("") for path in files if path.suffix.lower() in SUFFIXES}
    photos = [
        path
        for path in files
        if path.suffix.lower() in SUFFIXES
        or (path.suffix.lower() in UNSUPPORTED and path.with_suffix("") not in readable)
    ]

    def entry(path: Path) -> Entry:
        name = path.relative_to(root)
        own = sidecars[_key(name)] + sidecars[_key(name.with_suffix(""))]
        labels = [name.parts[0]] if folder_labels and len(name.parts) > 1 else None
        return Entry(name.as_posix(), root, str(root), _tags(path, own), labels)

    return list(map(entry, track(photos, "Reading tags")))


def read_photo(path: Path) -> Entry:
    """One photo, with the tags that it would have in its folder."""
    beside = (stem.with_name(stem.name + suffix) for stem in (path, path.with_suffix("")) for suffix in SIDECARS)
    return Entry(str(path), Path(), str(path), _tags(path, [sidecar for sidecar in beside if sidecar.is_file()]))
