"""A photo's own tags: in sidecar text files, Pascal VOC or LabelMe XML, and XMP, IPTC or Windows keywords."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from PIL import Image, IptcImagePlugin

from ..errors import InputError
from ..features.photos import open_photo
from .text import read_bytes, read_text, split_items

MAX_BYTES = 1 << 24
SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
ITEM = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}li"
IPTC_KEYWORDS, WINDOWS_KEYWORDS = (2, 25), 0x9C9E


def _parse(data: bytes, path: Path) -> Element:
    try:
        return ElementTree.fromstring(
            data.strip(b"\0").lstrip() if data[:2] not in (b"\xff\xfe", b"\xfe\xff") else data
        )
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: its XML cannot be read: {error}.") from error


def _xml_tags(data: bytes, path: Path) -> Iterator[str]:
    root = _parse(data, path)
    for subject in root.iter(SUBJECT):
        yield from (item.text or "" for item in subject.iter(ITEM))
    for thing in root.findall("{*}object"):
        if thing.findtext("{*}deleted", "").strip() != "1":
            yield thing.findtext("{*}name", "")


def sidecar_tags(path: Path) -> list[str]:
    if path.suffix.lower() == ".txt":
        return split_items(read_text(path, MAX_BYTES))
    return list(_xml_tags(read_bytes(path, MAX_BYTES), path))


def embedded_tags(path: Path) -> list[str]:
    """Photo managers write the same keywords in several places. XMP is preferred, as it is always Unicode."""
    try:
        with open_photo(path) as image:
            xmp = image.info.get("xmp")
            if xmp and (tags := list(_xml_tags(xmp.encode() if isinstance(xmp, str) else xmp, path))):
                return tags
            iptc = (IptcImagePlugin.getiptcinfo(image) or {}).get(IPTC_KEYWORDS) or []
            windows = image.getexif().get(WINDOWS_KEYWORDS, b"") if image.format != "PNG" else b""
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return []  # extraction names the photos that cannot be read
    if windows:
        return split_items(bytes(windows).decode("utf-16-le", "replace").rstrip("\0"), ";")
    try:
        return [keyword.decode() for keyword in (iptc if isinstance(iptc, list) else [iptc])]
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: its IPTC keywords are not UTF-8. Have your photo manager write them as XMP."
        ) from error
